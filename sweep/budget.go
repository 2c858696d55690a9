package sweep

import (
	"slices"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

const (
	// resultCopies counts a chunk's result, its padded form and its encoding.
	resultCopies = 3
	// widestCell stands for the size of a result's cells, where that is not known beforehand.
	widestCell = 8
)

// workspace is the memory that a tile takes while it is in work.
type workspace struct {
	perCell, perOwned int // bytes for each of the tile's cells, and more for each that it owns
	// scratch, if set, gives the bytes that a kernel takes besides.
	scratch func(owned []int) int64
}

func (w workspace) of(shape, owned []int) int64 {
	bytes := int64(nd.Cells(shape)*w.perCell + nd.Cells(owned)*w.perOwned)
	if w.scratch != nil {
		bytes += w.scratch(owned)
	}
	return bytes
}

// typical is the bytes of a raster's tile that owns some shape. A cell axis's halos
// are known only once they are planned, so it takes them to add an eighth.
func (w workspace) typical(spec planner.Spec, owned []int) int64 {
	shape := slices.Clone(owned)
	for d := range shape {
		if len(spec.Space) == 1 && spec.Space[0] == d {
			shape[d] += min(shape[d]/8, spec.Tiles[d].Len()-shape[d])
		} else {
			shape[d] += 2 * spec.Width(d)
		}
	}
	return w.of(shape, owned)
}

// halfBudget is what tiles and the cache can each count on. Two fifths of the
// memory are left for the runtime, and for buffers that wait to be reused.
func (s *Sweep) halfBudget() int64 { return s.options.Memory / 10 * 3 }

// roomFor returns whether some tiles that own a shape fit at once.
func (s *Sweep) roomFor(tiles int, spec planner.Spec, w workspace) func(owned []int) bool {
	room := min(s.halfBudget(), 2*s.halfBudget()-s.oneChunk)
	return func(owned []int) bool { return w.typical(spec, owned) <= room/int64(tiles) }
}

// divideBudget shares memory between the tiles in work and the cache of source chunks. Each gets room for at least one.
func (s *Sweep) divideBudget(plan *planner.Plan, w workspace) (tileRoom, cacheRoom int64, err error) {
	oneTile, oneChunk := w.typical(plan.Spec(), plan.Spec().Tiles.Largest()), s.oneChunk
	if oneTile+oneChunk > s.options.Memory {
		return 0, 0, tooSmall(s.options.Memory, oneTile+oneChunk)
	}
	budget := max(2*s.halfBudget(), oneTile+oneChunk)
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
