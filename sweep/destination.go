package sweep

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// resultCopies counts a chunk's result, its padded form and its encoding.
const resultCopies = 3

// job is a computation that gives each owned cell a value.
type job struct {
	plan      *planner.Plan
	inputs    []input
	workspace workspace
	settings  map[string]string // what else decides the result
	units     string
	isProgram bool
	// compute returns a chunk's owned cells, for buffers.Put when done.
	compute func(ctx context.Context, r *run, chunk *planner.Chunk) (cellType, []byte, error)
}

// Destination is where results go: a *Memory or a *Zarr.
type Destination interface {
	// planFor may cut the plan's cells into other chunks.
	planFor(plan *planner.Plan) (*planner.Plan, error)
	fill(ctx context.Context, r *run, j job) error
}

func (s *Sweep) execute(ctx context.Context, dst Destination, j job) (err error) {
	if err := s.checkPlan(j.plan); err != nil {
		return err
	}
	if j.plan, err = dst.planFor(j.plan); err != nil {
		return err
	}
	r, err := s.newRun(j.plan, j.inputs, j.workspace)
	if err != nil {
		return err
	}
	defer r.reader.Cache().Close()
	return dst.fill(ctx, r, j)
}

// computeInto computes each chunk that has not been done before, and hands it to put.
func (r *run) computeInto(ctx context.Context, j job, has func([]int) (bool, error), put func(*planner.Chunk, cellType, []byte) error) error {
	return r.forEach(ctx, has, func(ctx context.Context, chunk *planner.Chunk, _ turn) error {
		kind, cells, err := j.compute(ctx, r, chunk)
		if err != nil {
			return err
		}
		defer buffers.Put(cells)
		return put(chunk, kind, cells)
	})
}

// cellType is what all chunks of a result must agree on.
type cellType struct {
	DType   array.DType
	Missing []byte // the cell that marks missing data, or nil
}

// floatType is a float type in which NaN is missing.
func floatType(dtype array.DType) cellType {
	return cellType{dtype, packing.Encoding{DType: dtype}.Physical().Missing}
}

// marker is Missing as a number.
func (t cellType) marker() any {
	switch t.DType.Kind {
	case array.Int:
		return packing.Ints(t.DType, t.Missing)[0]
	case array.Uint:
		return uint64(packing.Ints(t.DType, t.Missing)[0])
	}
	return packing.Floats(t.DType, t.Missing)[0]
}

func (t cellType) String() string {
	if t.Missing == nil {
		return t.DType.String() + " with no missing value"
	}
	return fmt.Sprintf("%s with the missing value %v", t.DType, t.marker())
}

func (t cellType) mustMatch(earlier cellType) error {
	if t.DType == earlier.DType && bytes.Equal(t.Missing, earlier.Missing) {
		return nil
	}
	return fmt.Errorf("the result is %s, but other tiles' is %s", t, earlier)
}

// Memory holds a result whole, outside the sweep's budget. The zero Memory is
// ready for use. Cells of chunks that no sweep has computed are missing, or 0
// if the type has no missing value.
type Memory struct {
	Block

	mu sync.Mutex
}

func (m *Memory) planFor(plan *planner.Plan) (*planner.Plan, error) { return plan, nil }

func (m *Memory) fill(ctx context.Context, r *run, j job) error {
	shape := r.variable.Shape()
	return r.computeInto(ctx, j, nothingKept, func(chunk *planner.Chunk, kind cellType, cells []byte) error {
		if err := m.allocate(r.variable.Dims, shape, kind); err != nil {
			return err
		}
		nd.Copy(m.Cells, nd.Whole(shape), cells, chunk.Owned, kind.DType.Size)
		return nil
	})
}

func (m *Memory) allocate(dims []string, shape []int, kind cellType) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Cells == nil {
		if int64(nd.Cells(shape)) > memory.Available()/int64(kind.DType.Size) {
			return fmt.Errorf("a result of shape %v does not fit in memory: write it to Zarr", shape)
		}
		m.Block = Block{dims, shape, kind.DType, make([]byte, nd.Cells(shape)*kind.DType.Size), kind.Missing}
		nd.Fill(m.Cells, m.Missing)
	}
	if !slices.Equal(m.Shape, shape) {
		return fmt.Errorf("the destination holds shape %v, not %v", m.Shape, shape)
	}
	return kind.mustMatch(cellType{m.DType, m.Missing})
}

func nothingKept([]int) (bool, error) { return false, nil }
