package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

// Stencil says which cells are a cell's neighbours.
type Stencil struct {
	radius int
	isRing bool
}

// Disc is every other cell within k rings.
func Disc(k int) Stencil { return Stencil{radius: k} }

// Ring is the cells at exactly k rings.
func Ring(k int) Stencil { return Stencil{radius: k, isRing: true} }

// Halo is the width of the halo that a sweep with this stencil has by default.
func (s Stencil) Halo() int { return max(s.radius, 1) }

func (s Stencil) String() string {
	if s.isRing {
		return fmt.Sprintf("ring %d", s.radius)
	}
	return fmt.Sprintf("disc %d", s.radius)
}

func (s Stencil) rings() planner.Stencil {
	if s.isRing {
		return planner.Ring(s.radius)
	}
	return planner.Disc(s.radius)
}

// focalJob is what built-in and custom kernels share.
type focalJob struct {
	name       string
	units      string
	stencil    Stencil
	plan       *planner.Plan
	with       []string
	locator    *locator // nil if the kernel needs no positions
	extraBytes int      // that kernel takes for each cell
	kernel     func(*focalTile) focal.Kernel
}

// focalTile is one tile as planes of float64.
type focalTile struct {
	frame  *focal.Frame
	planes [][]float64 // for each input
	places focal.Places
	held   [][]byte
}

// floats returns n numbers that last until the tile is done.
func (t *focalTile) floats(n int) []float64 {
	buffer := buffers.Get(8 * n)
	t.held = append(t.held, buffer)
	return array.As[float64](buffer)
}

// load reads an input into n cells of the frame: all planes, or one.
func (t *focalTile) load(ctx context.Context, r *run, in input, chunk *planner.Chunk, n int) ([]float64, error) {
	block, err := r.read(ctx, in, chunk)
	if err != nil {
		return nil, err
	}
	defer buffers.Put(block.Cells)
	if block.DType == array.Float16 {
		block = Block{DType: array.Float64, Cells: array.BytesOf(block.Floats())}
	}
	planes := t.floats(n)
	t.frame.Load(planes, block.Cells, block.DType, in.dims)
	block.mask(planes)
	return planes, nil
}

func (s *Sweep) planFor(ctx context.Context, j focalJob) (plan *planner.Plan, err error) {
	switch radius := j.stencil.radius; {
	case radius < 0 || radius == 0 && j.stencil.isRing:
		return nil, fmt.Errorf("%s is no neighbourhood: a disc's radius starts at 0 and a ring's at 1", j.stencil)
	case radius > focal.MaxRadius:
		return nil, fmt.Errorf("%s is past the limit of %d rings for a kernel", j.stencil, focal.MaxRadius)
	case j.plan == nil:
		return s.Plan(ctx, j.stencil.Halo())
	case j.plan.Halo() < radius:
		return nil, fmt.Errorf("%s needs a halo of width %d, but the plan's has width %d", j.stencil, radius, j.plan.Halo())
	case j.plan.Spec().Grid == nil:
		return nil, errors.New(cmp.Or(s.variable.Space.Why, "the plan has no grid, so its cells have no neighbours"))
	}
	return j.plan, nil
}

func (s *Sweep) mapFocal(ctx context.Context, dst Destination, j focalJob) error {
	if s.ds.Options().Values == dataset.Stored {
		return option.Errorf("kernels compute on physical values, so --values stored cannot apply")
	}
	inputs, err := s.inputs(j.with)
	if err != nil {
		return err
	}
	plan, err := s.planFor(ctx, j)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(plan.Spec().Along, func(width int) bool { return width > 0 }) {
		return option.Errorf("a kernel computes each level by itself, so --halo-along is for a program or a function")
	}
	result := floatType(array.Float64)
	if dtype := inputs[0].values.DType; dtype == array.Float32 || dtype == array.Float16 || s.ds.Options().Float32 {
		result = floatType(array.Float32)
	}
	loaded := len(inputs)
	f := workspace{perCell: j.extraBytes, perOwned: resultCopies * result.DType.Size, padding: j.stencil.radius}
	if j.locator != nil {
		inputs = append(inputs, j.locator.inputs...)
		f.perCell += 16
	}
	for _, in := range inputs {
		f.perCell += in.cellBytes() + 8
	}
	return s.execute(ctx, dst, &job{
		name: j.name, plan: plan, inputs: inputs, workspace: f, cost: s.costOf(kernelStart), units: j.units,
		settings: map[string]string{"kernel": j.name, "neighbours": j.stencil.String(), "further variables": fmt.Sprintf("%q", j.with)},
		compute: func(ctx context.Context, r *run, chunk *planner.Chunk) (_ []Result, err error) {
			t := &focalTile{planes: make([][]float64, loaded)}
			defer func() {
				for _, buffer := range t.held {
					buffers.Put(buffer)
				}
			}()
			if t.frame, err = focal.NewFrame(r.plan, chunk, j.stencil.rings()); err != nil {
				return nil, err
			}
			for i := range t.planes {
				if t.planes[i], err = t.load(ctx, r, inputs[i], chunk, t.frame.Len()); err != nil {
					return nil, err
				}
			}
			if j.locator != nil {
				if t.places, err = j.locator.places(ctx, r, t, chunk); err != nil {
					return nil, err
				}
			}
			out := buffers.Get(chunk.Owned.Cells() * result.DType.Size)
			return []Result{pooled("", result, out)}, t.frame.Apply(ctx, j.kernel(t), t.planes[0], out, result.DType)
		},
	})
}
