package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

// focalJob is what built-in and custom kernels share.
type focalJob struct {
	name      string
	isBuiltin bool
	units     string
	settings  map[string]string // what else decides the result
	result    cellType          // by default a float
	stencil   Stencil           // which the halo must cover
	with      []string
	locator   *locator // nil if the kernel needs no coordinates
	window    func(planner.Spec) (*focal.Window, error)
	// kernel must not look at the tile before it computes.
	kernel func(*focal.Window, *focalTile) focal.Kernel
}

// focalTile is what a kernel reads besides the swept variable.
type focalTile struct {
	with        []focal.Input
	coordinates [2]focal.Input // see locator.read
	places      focal.Places   // of the latest patch
	held        [][]byte
}

func (t *focalTile) read(ctx context.Context, r *run, in input, chunk *planner.Chunk) (focal.Input, error) {
	block, err := r.read(ctx, in, chunk)
	if err != nil {
		return focal.Input{}, err
	}
	t.held = append(t.held, block.Cells)
	return in.forKernel(block), nil
}

func (in input) forKernel(block Block) focal.Input {
	if block.DType == array.Float16 {
		block = Block{DType: array.Float64, Cells: array.BytesOf(block.Floats())}
	}
	missing := math.NaN()
	if block.Missing != nil && block.DType.IsNumber() {
		missing = packing.Floats(block.DType, block.Missing)[0]
	}
	return focal.Input{Cells: block.Cells, DType: block.DType, Dims: in.dims, Missing: missing}
}

// A plannedKernel is a job that suits a plan.
type plannedKernel struct {
	focalJob
	inputs []input // the swept variable, and those of with
	cells  *focal.Window
}

func (s *Sweep) planKernel(j focalJob, spec planner.Spec) (k *plannedKernel, err error) {
	switch radius := j.stencil.radius; {
	case s.ds.Options().Values == dataset.Stored:
		return nil, option.Errorf("kernels compute on physical values, so --values stored cannot apply")
	case len(s.variable.Dims) == 0:
		return nil, fmt.Errorf("%s is a single number, so it has no neighbours", s.variable.Name)
	case spec.Halo < radius:
		return nil, fmt.Errorf("%s needs a halo of width %d, but the plan's has width %d", j.name, radius, spec.Halo)
	case spec.Grid == nil && (radius > 0 || j.locator != nil):
		return nil, errors.New(cmp.Or(s.variable.Space.Why, "the plan has no grid, so its cells have no neighbours"))
	}
	k = &plannedKernel{focalJob: j}
	if k.inputs, err = s.inputs(j.with); err != nil {
		return nil, err
	}
	switch dtype := k.inputs[0].values.DType; {
	case j.result.Missing != nil:
	case dtype == array.Float32 || dtype == array.Float16 || s.ds.Options().Float32:
		k.result = floatType(array.Float32)
	default:
		k.result = floatType(array.Float64)
	}
	k.cells, err = j.window(spec)
	return k, err
}

// compute fills out with the results for a chunk's owned cells.
func (k *plannedKernel) compute(ctx context.Context, r *run, chunk *planner.Chunk, values Block, out []byte) error {
	t := &focalTile{}
	defer func() {
		for _, buffer := range t.held {
			buffers.Put(buffer)
		}
	}()
	for _, in := range k.inputs[1:] {
		further, err := t.read(ctx, r, in, chunk)
		if err != nil {
			return err
		}
		t.with = append(t.with, further)
	}
	if k.locator != nil {
		if err := k.locator.read(ctx, r, t, chunk); err != nil {
			return err
		}
	}
	return k.kernel(k.cells, t).Apply(ctx, k.cells, chunk, k.inputs[0].forKernel(values), out, k.result.DType)
}

func (s *Sweep) mapFocal(ctx context.Context, dst Destination, j focalJob, plan *planner.Plan) (err error) {
	if plan == nil {
		if plan, err = s.Plan(ctx, j.stencil.radius); err != nil {
			return err
		}
	}
	k, err := s.planKernel(j, plan.Spec())
	if err != nil {
		return err
	}
	inputs, sized := k.inputs, k.kernel(k.cells, &focalTile{})
	room := workspace{perOwned: resultCopies * k.result.DType.Size, scratch: func(owned []int) int64 { return sized.Memory(k.cells, owned) }}
	for _, in := range inputs {
		if room.perCell += in.cellBytes(); in.values.DType == array.Float16 {
			room.perCell += 8
		}
	}
	if j.locator != nil {
		inputs = slices.Concat(inputs, j.locator.inputs)
		room.perCell += j.locator.cellBytes()
	}
	// The time to find a cell's neighbours follows their number, while vectors of levels make little of using them.
	cost := s.costOf(kernelCost)
	cost.Place *= float64(j.stencil.radius * j.stencil.radius)
	settings := map[string]string{"kernel": j.name, "neighbours": j.stencil.String(), "further variables": fmt.Sprintf("%q", j.with)}
	maps.Copy(settings, j.settings)
	return s.execute(ctx, dst, &job{
		name: j.name, plan: plan, inputs: inputs, workspace: room, cost: cost, units: j.units, settings: settings, isBuiltin: j.isBuiltin,
		compute: func(ctx context.Context, r *run, chunk *planner.Chunk) ([]Result, error) {
			values, err := r.read(ctx, inputs[0], chunk)
			if err != nil {
				return nil, err
			}
			defer buffers.Put(values.Cells)
			out := buffers.Get(chunk.Owned.Cells() * k.result.DType.Size)
			return []Result{pooled("", k.result, out)}, k.compute(ctx, r, chunk, values, out)
		},
	})
}

// mapFocal computes a kernel on a cube's Values.
func (c *Cube) mapFocal(j focalJob) (Result, error) {
	k, err := c.run.planKernel(j, c.Spec())
	if err != nil {
		return Result{}, err
	}
	if len(c.Values.Cells) != len(c.held[0])/k.inputs[0].values.DType.Size*c.Values.DType.Size {
		return Result{}, fmt.Errorf("the cube's Values no longer have the tile's shape, %v", c.Shape())
	}
	block := Block{c.Values.Dims, c.Owned.Shape(), k.result.DType, make([]byte, c.Owned.Cells()*k.result.DType.Size), k.result.Missing}
	return Result{Units: j.units, Block: block}, k.compute(c.ctx, c.run, c.Chunk, c.Values, block.Cells)
}
