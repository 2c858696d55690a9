package sweep

import (
	"context"
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// A layout is what all parts of a sweep must share, and what only its first can decide. It is stored with the sweep.
type layout struct {
	Halo  int   `json:"halo"`
	Along []int `json:"halo_along,omitempty"`
	// Found lists the dimensions whose halo comes from a sample, and so is checked where tiles meet.
	Found []int `json:"found,omitempty"`
	// Chunks is the shape of the result's chunks.
	Chunks []int `json:"chunks"`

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

// lay decides on a new sweep's layout.
func (s *Sweep) lay(ctx context.Context, j *job) (layout, error) {
	l := asPlanned(j.plan)
	if j.findsHalo {
		return s.probe(ctx, j, l)
	}
	return l, nil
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
	return recut(s.partOf(plan), l.grid)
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
	spec.Tiles = grid
	whole, err := planner.New(spec)
	if err != nil {
		return nil, err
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
