package sweep

import (
	"context"
	"errors"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/tiling"
)

// A job turns tiles of several inputs into named results. Kernels, programs and functions are all jobs, and
// this file runs any of them: choosing tiles, checking their reach, resuming, parts and progress are written once.
type job struct {
	name      string        // for messages
	plan      *planner.Plan // the chunks to compute; nil for all, with a halo that is found on a sample
	inputs    []input
	workspace workspace
	settings  map[string]string        // what else decides the result
	code      func() map[string]string // digests of what it is made of, if that can change under one name
	// seesTiles is true of a user's code that gets whole tiles, and may do anything with them.
	seesTiles bool
	// keepsSingleLevels is true of programs. Where chunks have one level, so have their tile files, unless more change nothing.
	keepsSingleLevels bool
	// isBuiltin is true of halofs's own kernels, whose results are right whatever an earlier release made of them.
	isBuiltin bool
	// keepsTiles takes the plan's chunks for tiles, and merges none.
	keepsTiles bool
	cost       tiling.Cost
	units      string // of a result that gives none
	compute    func(ctx context.Context, r *run, chunk *planner.Chunk) ([]Result, error)

	findsHalo bool         // plan was nil
	sampled   []resultType // the results' types, if a sample has shown them
}

// Starting a tile takes about 50 µs at a kernel's pace, a millisecond at NumPy's, and 50 ms at CDO's.
var (
	kernelCost   = tiling.Cost{Start: 1 << 14}
	functionCost = tiling.Cost{Start: 1 << 17}
	// A program sets up its grid and a level's buffers once, so many small levels suit it better than a few large.
	programCost = tiling.Cost{Start: 5 << 20, Place: 2}
)

// costOf adds that a cell axis's neighbours take a few times as long to find as to use.
func (s *Sweep) costOf(cost tiling.Cost) tiling.Cost {
	if s.variable.Space.Cells != nil {
		cost.Place = 4
	}
	return cost
}

func (s *Sweep) execute(ctx context.Context, dst Destination, j *job) (err error) {
	if dst == nil {
		return errors.New("the sweep has no destination")
	}
	j.findsHalo = j.plan == nil
	if j.plan, err = s.orWhole(ctx, j.plan); err != nil {
		return err
	}
	out, err := dst.open(ctx, s, j)
	if err != nil {
		return err
	}
	if out.wantsChunks() {
		err = s.computeInto(ctx, out, j)
	}
	return out.close(ctx, err)
}

// computeInto computes each tile in which out lacks a chunk.
func (s *Sweep) computeInto(ctx context.Context, out store, j *job) error {
	l := out.layout()
	chunks, err := s.chunksOf(j, l)
	if err != nil {
		return err
	}
	tiles, err := s.tilesOf(chunks, j, l)
	if err != nil {
		return err
	}
	r, err := s.newRun(tiles, j.inputs, j.workspace)
	if err != nil {
		return err
	}
	r.keys = chunks
	defer r.reader.Cache().Close()
	meter, seams := s.newMeter(chunks.Len()), newSeams(j, l, s.options.Memory)
	isDone := func(owned nd.Box) (bool, error) {
		cover := l.grid.Cover(owned)
		for index := range cover.Indices() {
			if has, err := out.has(index); !has {
				return false, err
			}
		}
		meter.add(cover.Cells(), cover.Cells())
		return true, nil
	}
	return r.forEach(ctx, isDone, func(ctx context.Context, chunk *planner.Chunk, _ turn) error {
		results, err := j.run(ctx, r, chunk)
		if err != nil {
			return err
		}
		defer release(results)
		if err := out.accept(results); err != nil {
			return err
		}
		if err := seams.check(chunk, results); err != nil {
			out.condemn(err)
			return err
		}
		return deliver(out, chunk, results, meter)
	})
}

// run returns a tile's results, for release when done.
func (j *job) run(ctx context.Context, r *run, chunk *planner.Chunk) ([]Result, error) {
	results, err := j.compute(ctx, r, chunk)
	if err == nil {
		err = locate(results, chunk)
	}
	if err != nil {
		release(results)
		return nil, err
	}
	return results, nil
}

// deliver stores the chunks of a tile that are not there yet.
func deliver(out store, chunk *planner.Chunk, results []Result, meter *meter) error {
	cover, kept := out.layout().grid.Cover(chunk.Owned), 0
	for index := range cover.Indices() {
		has, err := out.has(index)
		if has {
			kept++
		} else if err == nil {
			err = putChunk(out, index, results)
		}
		if err != nil {
			return err
		}
	}
	meter.add(cover.Cells(), kept) // All at once, or the first would seem to have taken the whole tile's time.
	return nil
}

func putChunk(out store, index []int, results []Result) error {
	box := out.layout().grid.Chunk(index)
	for i, result := range results {
		cells := result.Cells
		if box.Cells() < result.box.Cells() {
			cells = result.cut(box)
		}
		err := out.put(i, index, cells)
		if len(cells) < len(result.Cells) {
			buffers.Put(cells)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
