package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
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

	ctx   context.Context // of the call that the cube was read for
	run   *run
	held  [][]byte
	write func(Destination, []Result) error // nil outside ForEachChunk
}

// Write stores the owned part of some results in a destination, from a callback of ForEachChunk. A result
// on disk opens once every chunk is written. Every tile is visited and written again after an interruption; Map resumes.
func (c *Cube) Write(dst Destination, results ...Result) error {
	if c.write == nil {
		return errors.New("a Function returns its results, and does not write them")
	}
	return c.write(dst, results)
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
	cube := &Cube{Chunk: chunk, Values: blocks[0], With: blocks[1:], ctx: ctx, run: r}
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
func (s *Sweep) ForEachChunk(ctx context.Context, plan *planner.Plan, visit func(*Cube) error, with ...string) (err error) {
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
	j.workspace.perOwned, j.keepsTiles = 0, true
	if plan == nil && !isRegular(j.plan.Spec().Tiles) { // so that any destination can hold them
		if j.plan, err = recut(j.plan, regular(j.plan.Spec().Tiles)); err != nil {
			return err
		}
	}
	stores := map[Destination]store{}
	defer func() {
		outcome := err
		for _, out := range stores {
			err = cmp.Or(err, out.close(ctx, outcome))
		}
	}()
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
		cube.write = func(dst Destination, results []Result) error { return s.writeCube(ctx, stores, dst, j, chunk, results) }
		if err := inOrder.take(ctx, func() error { return visit(cube) }); err != nil {
			return err
		}
		meter.add(1, 0)
		return nil
	})
}

// writeCube opens a destination when it is first written to.
func (s *Sweep) writeCube(ctx context.Context, stores map[Destination]store, dst Destination, j *job, chunk *planner.Chunk, results []Result) error {
	defer release(results)
	if dst == nil {
		return errors.New("the sweep has no destination")
	}
	if stores[dst] == nil {
		out, err := dst.open(ctx, s, j)
		if err != nil {
			return err
		}
		if !out.wantsChunks() {
			return option.Errorf("the destination is complete or only to be prepared: set --overwrite to write it again")
		}
		stores[dst] = out
	}
	out, results := stores[dst], slices.Clone(results)
	grid := out.layout().grid
	index := grid.Cover(chunk.Owned).Start()
	if !slices.Equal(grid.Chunk(index), chunk.Owned) {
		return fmt.Errorf("the destination has chunks of shape %v, so the plan's must be those", grid.Largest())
	}
	if err := locate(results, chunk); err != nil {
		return err
	}
	if err := out.accept(results); err != nil {
		return err
	}
	return putChunk(out, index, results)
}
