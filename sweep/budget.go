package sweep

import (
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// workspace is the memory that a tile takes while it is in work.
type workspace struct {
	perCell, perOwned int // bytes for each of the tile's cells, and more for each that it owns
	// padding is the rings that a kernel keeps around a raster's owned cells, even where the data ends.
	padding int
}

func (w workspace) of(spec planner.Spec, shape, owned []int) int64 {
	if len(spec.Space) == 2 {
		for _, d := range spec.Space {
			shape[d] = max(shape[d], owned[d]+2*w.padding)
		}
	}
	return int64(nd.Cells(shape)*w.perCell + nd.Cells(owned)*w.perOwned)
}

// typical is the bytes of a raster's largest tile. A cell axis's halos are
// known only once they are planned, so it takes them to add an eighth.
func (w workspace) typical(spec planner.Spec) int64 {
	shape := spec.Tiles.Largest()
	for _, d := range spec.Space {
		if len(spec.Space) == 2 {
			shape[d] += 2 * spec.Halo
		} else {
			shape[d] += min(shape[d]/8, spec.Tiles[d].Len()-shape[d])
		}
	}
	return w.of(spec, shape, spec.Tiles.Largest())
}

// divideBudget shares memory between the tiles in work and the cache of source chunks. Each gets room for at least one.
func (s *Sweep) divideBudget(plan *planner.Plan, w workspace) (tileRoom, cacheRoom int64, err error) {
	oneChunk, _ := region.MinBudget(s.ds)
	oneTile := w.typical(plan.Spec())
	if oneTile+oneChunk > s.options.Memory {
		return 0, 0, tooSmall(s.options.Memory, oneTile+oneChunk)
	}
	// Two fifths are left for the runtime, and for buffers that wait to be reused.
	budget := max(s.options.Memory/5*3, oneTile+oneChunk)
	tileRoom = budget / 2
	if axis, _ := plan.CellAxis(); axis == nil && int64(s.options.Workers) <= tileRoom/max(oneTile, 1) {
		tileRoom = oneTile * int64(s.options.Workers)
	}
	tileRoom = min(max(tileRoom, oneTile), budget-oneChunk)
	return tileRoom, budget - tileRoom, nil
}

func tooSmall(budget, needed int64) error {
	return option.Errorf("a memory budget of %.1f MiB is too small for one tile and one source chunk: give --memory %dMiB or more, or smaller --chunks",
		float64(budget)/(1<<20), needed>>20+1)
}
