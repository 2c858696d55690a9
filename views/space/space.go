// Package space binds a dataset's variables to the planner's grids, and writes
// plans as JSON. It reads no data: only a cell axis's ids or its mesh, once,
// when the first plan on that axis is wanted.
package space

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/raster"
)

// keptPlans bounds the plans that are kept, since any width can be typed into a path.
const keptPlans = 32

// EachSpatialDim is the key of Options.Chunks that stands for each spatial dimension that has no key of its own.
const EachSpatialDim = ""

// Options apply to every plan of a dataset.
type Options struct {
	Connectivity planner.Connectivity
	// Chunks gives tile lengths by dimension. Other dimensions keep their stored chunks.
	Chunks map[string]int
	// HaloAlong gives further dimensions, such as time, halos of their own widths.
	HaloAlong map[string]int
	Pad       planner.Pad
}

// Spaces makes the plans of one dataset. It is safe for concurrent use.
type Spaces struct {
	options Options
	axes    map[*cellgrid.Description]*lazyAxis
	plans   *lru.Cache[planKey, *planner.Plan]
}

type planKey struct {
	variable *dataset.Variable
	halo     int
}

// New checks the options against the dataset. It reads nothing.
func New(ds *dataset.Dataset, options Options) (*Spaces, error) {
	var err error
	if options.Chunks, err = byDimension(ds, options.Chunks, 1, math.MaxInt); err != nil {
		return nil, option.Errorf("--chunks: %w", err)
	}
	_, bare := options.Chunks[EachSpatialDim]
	if bare && !slices.ContainsFunc(ds.Variables, func(v *dataset.Variable) bool { return len(v.Space.Dims) > 0 }) {
		return nil, option.Errorf("--chunks: no variable has spatial dimensions, so name the dimension of each length")
	}
	if _, bare := options.HaloAlong[EachSpatialDim]; bare {
		return nil, option.Errorf("--halo-along: a width names no dimension")
	}
	if options.HaloAlong, err = byDimension(ds, options.HaloAlong, 0, planner.MaxHalo); err != nil {
		return nil, option.Errorf("--halo-along: %w", err)
	}
	for _, dim := range slices.Sorted(maps.Keys(options.HaloAlong)) {
		if isOnlySpace(ds, dim) {
			return nil, option.Errorf("--halo-along: %s is a spatial dimension, so --halo gives its width", dim)
		}
	}
	plans, _ := lru.New[planKey, *planner.Plan](keptPlans) // Fails only for a size below 1.
	s := &Spaces{options: options, axes: map[*cellgrid.Description]*lazyAxis{}, plans: plans}
	for _, v := range ds.Variables {
		if grid := v.Space.Cells; grid != nil && s.axes[grid] == nil {
			s.axes[grid] = &lazyAxis{grid: grid, turn: make(chan struct{}, 1)}
		}
	}
	return s, nil
}

// byDimension spells the dimensions of some lengths as the dataset does.
func byDimension(ds *dataset.Dataset, typed map[string]int, least, most int) (map[string]int, error) {
	lengths := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		dim, err := ds.Dimension(name)
		if err != nil && name != EachSpatialDim {
			return nil, err
		}
		if lengths[dim] = typed[name]; lengths[dim] < least {
			return nil, fmt.Errorf("the length along %s must be at least %d, not %d", dim, least, lengths[dim])
		} else if lengths[dim] > most {
			return nil, fmt.Errorf("%d along %s is %w of %d", lengths[dim], dim, planner.ErrLimit, most)
		}
	}
	return lengths, nil
}

// isGridDim reports whether a dimension of v gets rings.
func isGridDim(v *dataset.Variable, d int) bool {
	return v.Space.Why == "" && slices.Contains(v.Space.Dims, d)
}

// isOnlySpace reports whether a dimension gets rings in some data variable, and is a further one in none.
func isOnlySpace(ds *dataset.Dataset, dim string) (found bool) {
	for _, v := range ds.Variables {
		if d := slices.Index(v.Dims, dim); d >= 0 && v.IsData {
			if found = isGridDim(v, d); !found {
				return false
			}
		}
	}
	return found
}

// along is the width of v's halo along each dimension but its grid's, or nil if the options name none of them.
func (s *Spaces) along(v *dataset.Variable) (widths []int) {
	for d, dim := range v.Dims {
		if width, ok := s.options.HaloAlong[dim]; ok && !isGridDim(v, d) {
			if widths == nil {
				widths = make([]int, len(v.Dims))
			}
			widths[d] = width
		}
	}
	return widths
}

// tiles is how v's plans cut it up.
func (s *Spaces) tiles(v *dataset.Variable) nd.Grid {
	tiles := slices.Clone(v.Chunks)
	for d, dim := range v.Dims {
		length, ok := s.options.Chunks[dim]
		if !ok && slices.Contains(v.Space.Dims, d) {
			length, ok = s.options.Chunks[EachSpatialDim]
		}
		if ok {
			tiles[d] = nd.Regular(tiles[d].Len(), length)
		}
	}
	return tiles
}

// Plan returns v's plan for a halo width. Width 0 works whatever the grid: where
// that is unknown or refused, the plan has no Grid. An error that is not a failed
// read satisfies IsRefusal.
func (s *Spaces) Plan(ctx context.Context, v *dataset.Variable, halo int) (*planner.Plan, error) {
	key := planKey{v, halo}
	if plan, ok := s.plans.Get(key); ok {
		return plan, nil
	}
	spec := s.bareSpec(v)
	spec.Halo = halo
	switch grid, err := s.grid(ctx, v); {
	case err == nil:
		spec.Grid, spec.Space = grid, v.Space.Dims
	case halo != 0 || !IsRefusal(err):
		return nil, err
	}
	plan, err := newPlan(spec)
	if err == nil {
		s.plans.Add(key, plan)
	}
	return plan, err
}

// Keys returns a plan with the chunks and keys of every plan of v, but no grid.
// It reads nothing, so it suits a listing.
func (s *Spaces) Keys(v *dataset.Variable) (*planner.Plan, error) {
	return newPlan(s.bareSpec(v))
}

func (s *Spaces) bareSpec(v *dataset.Variable) planner.Spec {
	return planner.Spec{
		Variable: v.Name, Dims: v.Dims, Stored: v.Chunks, Tiles: s.tiles(v),
		Connectivity: s.options.Connectivity, Along: s.along(v), Pad: s.options.Pad, CellSize: v.DType.Size,
	}
}

func newPlan(spec planner.Spec) (*planner.Plan, error) {
	plan, err := planner.New(spec)
	if err != nil {
		return nil, refusal{fmt.Errorf("%s: %w", spec.Variable, err)}
	}
	return plan, nil
}

func (s *Spaces) grid(ctx context.Context, v *dataset.Variable) (planner.Grid, error) {
	switch space := v.Space; {
	case space.Why != "":
		return nil, refusal{fmt.Errorf("%s has only halo 0: %s", v.Name, space.Why)}
	case space.Cells != nil:
		return s.axes[space.Cells].get(ctx)
	default:
		axes := make([]raster.Axis, len(space.Dims))
		for k, d := range space.Dims {
			axes[k] = raster.Axis{Len: v.Chunks[d].Len(), Period: space.Wraps[k].Period}
		}
		return raster.New(axes...)
	}
}

// refusal is an error that asking again would not cure.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// IsRefusal reports whether err says that a plan or a chunk cannot exist, as
// opposed to a read that failed: the grid is unknown or faulty, or a limit is passed.
func IsRefusal(err error) bool {
	return errors.As(err, new(refusal)) || errors.Is(err, planner.ErrLimit)
}
