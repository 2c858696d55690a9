package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// workspace is the memory that a tile takes while it is in work.
type workspace struct {
	perCell, perOwned int
	// padding is the rings around the owned cells that count even where the halo is clipped.
	padding int
}

func (f workspace) of(spec planner.Spec, shape, owned []int) int64 {
	if len(spec.Space) == 2 {
		for _, d := range spec.Space {
			shape[d] = max(shape[d], owned[d]+2*f.padding)
		}
	}
	return int64(nd.Cells(shape)*f.perCell + nd.Cells(owned)*f.perOwned)
}

// typical is a raster's largest tile. A cell axis's halos are known only once they are planned.
func (f workspace) typical(spec planner.Spec) int64 {
	shape := spec.Tiles.Largest()
	for _, d := range spec.Space {
		if len(spec.Space) == 2 {
			shape[d] += 2 * spec.Halo
		} else {
			shape[d] += min(shape[d]/8, spec.Tiles[d].Len()-shape[d])
		}
	}
	return f.of(spec, shape, spec.Tiles.Largest())
}

// A run is one call's work on a plan. Most of its budget is divided between the tiles in work and a cache of source chunks.
type run struct {
	*Sweep
	plan      *planner.Plan
	inputs    []input
	workspace workspace
	tileRoom  int64
	cache     *cache.Cache
	reader    *region.Reader

	mu         sync.Mutex // orders calls of Progress
	done, kept int
}

func (s *Sweep) newRun(plan *planner.Plan, inputs []input, f workspace) (*run, error) {
	var chunkRoom int64
	for _, v := range s.ds.Variables {
		chunkRoom = max(chunkRoom, (&cache.Source{Borrows: v.Scratch}).Need(v.ChunkBytes()))
	}
	budget, tile := s.options.Memory, f.typical(plan.Spec())
	if tile+chunkRoom > budget {
		return nil, tooSmall(budget, tile+chunkRoom)
	}
	// The rest is for the runtime, and for buffers that wait to be reused.
	budget = max(budget/5*3, tile+chunkRoom)
	r := &run{Sweep: s, plan: plan, inputs: inputs, workspace: f}
	if axis, _ := plan.CellAxis(); axis != nil || int64(s.options.Workers) > budget/max(tile, 1) {
		r.tileRoom = budget / 2
	} else {
		r.tileRoom = min(budget/2, tile*int64(s.options.Workers))
	}
	r.tileRoom = min(max(r.tileRoom, tile), budget-chunkRoom)
	r.cache = region.NewCache(s.ds, budget-r.tileRoom)
	var err error
	if r.reader, err = region.New(r.cache, s.ds); err != nil {
		r.cache.Close()
		return nil, err
	}
	return r, nil
}

func tooSmall(budget, needed int64) error {
	return option.Errorf("a memory budget of %.1f MiB is too small for one tile and one source chunk: give --memory %dMiB or more, or smaller --chunks",
		float64(budget)/(1<<20), needed>>20+1)
}

// turn lets goroutines do one step in the order that they started in.
type turn struct{ previous, own chan struct{} }

func firstTurn() turn {
	t := turn{own: make(chan struct{})}
	close(t.own)
	return t
}

func (t turn) next() turn { return turn{t.own, make(chan struct{})} }

// take runs step after the previous turn's has succeeded.
func (t turn) take(ctx context.Context, step func() error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-t.previous:
	}
	if err := step(); err != nil {
		return err
	}
	close(t.own)
	return nil
}

// forEach calls work, in parallel, for each chunk that has not been done before.
// work may use its turn for a step that must happen in plan order.
func (r *run) forEach(ctx context.Context, has func(index []int) (bool, error), work func(context.Context, *planner.Chunk, turn) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(r.options.Workers)
	room, finished := semaphore.NewWeighted(r.tileRoom), newReleaser(r)
	admissions, steps := firstTurn(), firstTurn()
	for i := 0; i < r.plan.Len() && groupCtx.Err() == nil; i++ {
		if kept, err := has(r.plan.Index(i)); err != nil {
			group.Go(func() error { return err })
			break
		} else if kept {
			r.count(1)
			continue
		}
		admissions, steps = admissions.next(), steps.next()
		admission, step := admissions, steps
		group.Go(func() error {
			chunk, err := r.plan.Chunk(i)
			if err != nil {
				return err
			}
			need := r.workspace.of(r.plan.Spec(), chunk.Shape(), chunk.Owned.Shape())
			if need > r.tileRoom {
				return tooSmall(r.options.Memory, 4*need)
			}
			// In order, or a later tile could hold the room that an earlier one needs while it waits for that one.
			if err := admission.take(groupCtx, func() error { return room.Acquire(groupCtx, need) }); err != nil {
				return err
			}
			defer room.Release(need)
			r.prefetch(i + r.options.Workers)
			if err := work(groupCtx, chunk, step); err != nil {
				return fmt.Errorf("tile %s: %w", chunk.Key, err)
			}
			finished.add(chunk)
			r.count(0)
			return nil
		})
	}
	err := group.Wait()
	return cmp.Or(ctx.Err(), err)
}

func (r *run) count(kept int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.done, r.kept = r.done+1, r.kept+kept
	if r.options.Progress != nil {
		r.options.Progress(r.done, r.kept, r.plan.Len())
	}
}

// prefetch hides a remote source's latency. On a local one the workers keep every processor busy as it is.
func (r *run) prefetch(i int) {
	if !r.ds.Remote || i >= r.plan.Len() {
		return
	}
	if chunk, err := r.plan.Chunk(i); err == nil {
		for _, in := range r.inputs {
			r.reader.Region(in.Variable, in.pick(chunk.Cells)).Prefetch()
		}
	}
}

// pick returns the input's part of a selection of the swept variable.
func (in input) pick(all nd.Selection) nd.Selection {
	picked := make(nd.Selection, len(in.dims))
	for i, d := range in.dims {
		picked[i] = all[d]
	}
	return picked
}

// read returns an input's cells in a tile, for buffers.Put when done.
func (r *run) read(ctx context.Context, in input, chunk *planner.Chunk) (Block, error) {
	selection := in.pick(chunk.Cells)
	block := Block{Dims: slices.Clone(in.Dims), Shape: selection.Shape(), DType: in.values.DType}
	stored := buffers.Get(nd.Cells(block.Shape) * in.DType.Size)
	if err := r.reader.Region(in.Variable, selection).ReadAt(ctx, stored, 0); err != nil {
		return block, err
	}
	if block.Cells = stored; in.values.Convert != nil {
		block.Cells = buffers.Get(nd.Cells(block.Shape) * block.DType.Size)
		in.values.Convert(block.Cells, stored)
		buffers.Put(stored)
	}
	return block, nil
}
