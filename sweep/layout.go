package sweep

import (
	"cmp"
	"context"
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/tiling"
)

// A layout is what all parts of a sweep must share, and what only its first can decide. It is stored with the sweep.
type layout struct {
	Halo  int   `json:"halo"`
	Along []int `json:"halo_along,omitempty"`
	// Found lists the dimensions whose halo comes from a sample, and so is checked where tiles meet.
	Found []int `json:"found,omitempty"`
	// Chunks is the shape of the result's chunks.
	Chunks []int `json:"chunks"`
	// Merged lists the dimensions along which a tile may hold several of them.
	Merged []int `json:"merged,omitempty"`
	// Start, if a sample has shown a job to be slow, is the work for each tile in place of the usual.
	Start int `json:"start,omitempty"`

	grid nd.Grid // those chunks
}

// asPlanned takes a plan as it is. Only its irregular axes are cut evenly, as most readers of Zarr need.
func asPlanned(plan *planner.Plan) layout {
	spec := plan.Spec()
	return layout{Halo: spec.Halo, Along: spec.Along, Chunks: spec.Tiles.Largest(), grid: regular(spec.Tiles)}
}

func regular(grid nd.Grid) nd.Grid { return nd.RegularGrid(grid.Shape(), grid.Largest()) }

func isRegular(grid nd.Grid) bool {
	return !slices.ContainsFunc(grid, func(axis nd.Axis) bool { return !axis.IsRegular() })
}

// mayMerge is false where the caller has chosen the tiles.
func (s *Sweep) mayMerge(j *job) bool {
	spec := j.plan.Spec()
	return !j.keepsTiles && len(s.options.Space.Chunks) == 0 && slices.EqualFunc(spec.Tiles, s.variable.Chunks, sameAxis)
}

// lay decides on a new sweep's layout.
func (s *Sweep) lay(ctx context.Context, j *job) (l layout, err error) {
	l, spec := asPlanned(j.plan), j.plan.Spec()
	for d := range spec.Tiles {
		// Whether a user's code treats several levels as it does one is for a sample to show.
		if s.mayMerge(j) && (!j.seesTiles || slices.Contains(spec.Space, d) || spec.Width(d) > 0) {
			l.Merged = append(l.Merged, d)
		}
	}
	if j.seesTiles && !j.keepsTiles {
		if err := s.probe(ctx, j, &l); err != nil {
			return l, err
		}
	}
	if spec.Halo, spec.Along = l.Halo, l.Along; l.Merged != nil {
		// Nothing has shown that a program with a halo of the user's choosing can do with part of a row.
		limits := tiling.Limits{Dims: l.Merged, KeepsStrips: j.seesTiles && !j.findsHalo, Fits: s.roomFor(2, spec, j.workspace)}
		l.Chunks = tiling.Chunks(spec, limits)
		l.grid = nd.RegularGrid(spec.Tiles.Shape(), l.Chunks)
	}
	return l, nil
}

// Chunks returns a variable's plan as a sweep writes it and shares it out, where no tile lengths are
// given. Its chunks are the stored ones, made regular, and merged where those are small.
func Chunks(plan *planner.Plan) (*planner.Plan, error) {
	spec := plan.Spec()
	shape := tiling.Chunks(spec, tiling.Limits{Dims: nd.Runs{{Stop: len(spec.Tiles)}}.Indices()})
	return recut(plan, nd.RegularGrid(spec.Tiles.Shape(), shape))
}

// tilesOf merges this call's chunks, as far as that saves time and its memory allows.
func (s *Sweep) tilesOf(chunks *planner.Plan, j *job, l layout) (*planner.Plan, error) {
	limits := tiling.Limits{Dims: l.Merged, Fits: s.roomFor(s.options.Workers, chunks.Spec(), j.workspace)}
	room := tiling.Room{Workers: s.options.Workers, CachedCells: int(s.halfBudget()) / s.variable.DType.Size / len(j.inputs)}
	return tiling.Merge(chunks, limits, tiling.Cost{Start: cmp.Or(l.Start, j.cost.Start), Place: j.cost.Place}, room)
}

// chunksOf returns the result's chunks that are this call's to compute, with their halos.
func (s *Sweep) chunksOf(j *job, l layout) (plan *planner.Plan, err error) {
	if plan = j.plan; j.findsHalo {
		spec := plan.Spec()
		spec.Halo, spec.Along = l.Halo, l.Along
		if plan, err = planner.New(spec); err != nil {
			return nil, err
		}
	}
	if l.Merged == nil {
		return recut(s.partOf(plan), l.grid)
	}
	if plan, err = recut(plan, l.grid); err != nil {
		return nil, err
	}
	return s.partOf(plan), nil
}

// partOf returns the chunks of Options.Part. Where there are more parts than chunks, the last ones have none.
func (s *Sweep) partOf(plan *planner.Plan) *planner.Plan {
	if s.options.Parts == 0 {
		return plan
	}
	if pieces := plan.Split(s.options.Parts); s.options.Part < len(pieces) {
		return pieces[s.options.Part]
	}
	return plan.Slice(0, 0)
}

func sameAxis(a, b nd.Axis) bool {
	if a.Count() != b.Count() || a.Longest() != b.Longest() || a.IsRegular() != b.IsRegular() {
		return false
	}
	for i := 0; !a.IsRegular() && i < a.Count(); i++ {
		if a.Chunk(i) != b.Chunk(i) {
			return false
		}
	}
	return true
}

// recut gives each chunk of a grid to the plan's chunk that owns its first
// cell. The order thus stays, and the pieces of a plan still share no chunk.
func recut(plan *planner.Plan, grid nd.Grid) (*planner.Plan, error) {
	spec := plan.Spec()
	if slices.EqualFunc(spec.Tiles, grid, sameAxis) {
		return plan, nil
	}
	isWhole := plan.Len() == nd.Cells(spec.Tiles.Counts()) && tiling.IsConsecutive(plan)
	spec.Tiles = grid
	whole, err := planner.New(spec)
	if err != nil || isWhole {
		return whole, err
	}
	var order []int
	taken := make([]bool, whole.Len())
	for i := range plan.Len() {
		owned := plan.Owned(i)
		starting := grid.Cover(owned)
		for d, axis := range grid {
			if axis.Chunk(starting[d].Start).Start < owned[d].Start {
				starting[d].Start++
			}
		}
		for index := range starting.Indices() {
			number := nd.Ravel(index, grid.Counts())
			order, taken[number] = append(order, number), true
		}
	}
	count := len(order)
	for number := range taken {
		if !taken[number] {
			order = append(order, number)
		}
	}
	if whole, err = whole.Reorder(order); err != nil {
		return nil, err
	}
	return whole.Slice(0, count), nil
}
