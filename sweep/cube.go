package sweep

import (
	"context"
	"errors"
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/planner"
)

// Block is an array in memory.
type Block struct {
	Dims  []string
	Shape []int
	DType array.DType
	Cells []byte // in C order; array.As views them as numbers
	// Missing is the cell that marks missing data, or nil. In a Cube's floats it is NaN.
	Missing []byte
}

// Floats returns a copy of the cells as float64, with NaN where they are missing.
func (b Block) Floats() []float64 {
	if b.DType.Kind == array.Bool {
		b.DType = array.Uint8
	}
	floats := packing.Floats(b.DType, b.Cells)
	b.mask(floats)
	return floats
}

// mask puts NaN where numbers that were made from the cells stand for missing ones.
func (b Block) mask(numbers []float64) {
	if b.Missing == nil {
		return
	}
	if missing := packing.Floats(b.DType, b.Missing); !math.IsNaN(missing[0]) {
		packing.Replacer(array.BytesOf(missing), floatType(array.Float64).Missing)(array.BytesOf(numbers), array.BytesOf(numbers))
	}
}

// Cube is one tile in memory. Its Chunk maps indices: Owned is the chunk's own
// cells in the source, Local is the same in the tile, and Indices and Halo list
// the source's indices along a dimension.
type Cube struct {
	*planner.Chunk
	// Values is the swept variable's masked values (see dataset.Masked), halo included.
	Values Block
	// With is the same for each further variable.
	With []Block

	held [][]byte
}

// cube reads a tile, for release when done.
func (r *run) cube(ctx context.Context, chunk *planner.Chunk) (*Cube, error) {
	blocks := make([]Block, len(r.inputs))
	for i, in := range r.inputs {
		var err error
		if blocks[i], err = r.read(ctx, in, chunk); err != nil {
			return nil, err
		}
	}
	cube := &Cube{Chunk: chunk, Values: blocks[0], With: blocks[1:]}
	for _, block := range blocks {
		cube.held = append(cube.held, block.Cells)
	}
	return cube, nil
}

func (c *Cube) release() {
	for _, cells := range c.held {
		buffers.Put(cells)
	}
}

// ForEachChunk calls visit for each chunk, one at a time and in plan order, while the next ones are
// read. A nil plan is all chunks, with a halo of one ring. A cube's cells are reused once visit returns.
// with names further variables, whose dimensions must be among the swept one's.
func (s *Sweep) ForEachChunk(ctx context.Context, plan *planner.Plan, visit func(*Cube) error, with ...string) error {
	j, err := s.functionJob(Function{With: with})
	if err != nil {
		return err
	}
	if visit == nil {
		return errors.New("ForEachChunk has nothing to call")
	}
	if j.plan, err = s.orWhole(ctx, plan); err != nil {
		return err
	}
	j.workspace.perOwned = 0
	r, err := s.newRun(s.partOf(j.plan), j.inputs, j.workspace)
	if err != nil {
		return err
	}
	defer r.reader.Cache().Close()
	meter := s.newMeter(r.plan.Len())
	return r.forEach(ctx, skipNone, func(ctx context.Context, chunk *planner.Chunk, inOrder turn) error {
		cube, err := r.cube(ctx, chunk)
		if err != nil {
			return err
		}
		defer cube.release()
		if err := inOrder.take(ctx, func() error { return visit(cube) }); err != nil {
			return err
		}
		meter.add(1, 0)
		return nil
	})
}
