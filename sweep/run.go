package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// A run is one call's reading of a plan's tiles.
type run struct {
	*Sweep
	plan      *planner.Plan
	keys      *planner.Plan // whose chunks the tiles are made of, and named after the first of
	inputs    []input
	workspace workspace
	tileRoom  int64 // for the workspaces of all tiles in work
	reader    *region.Reader
}

func (s *Sweep) newRun(plan *planner.Plan, inputs []input, w workspace) (*run, error) {
	tileRoom, cacheRoom, err := s.divideBudget(plan, w)
	if err != nil {
		return nil, err
	}
	reader, err := region.New(s.ds, cacheRoom)
	return &run{Sweep: s, plan: plan, keys: plan, inputs: inputs, workspace: w, tileRoom: tileRoom, reader: reader}, err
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

// forEach calls work, in parallel, for each tile whose owned cells are not skipped.
// work may use its turn for a step that must happen in plan order.
func (r *run) forEach(ctx context.Context, skip func(owned nd.Box) (bool, error), work func(context.Context, *planner.Chunk, turn) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(r.options.Workers)
	pass := tile.Pass{Plan: r.plan}
	for _, in := range r.inputs {
		pass.Variables = append(pass.Variables, in.Variable)
	}
	policy := tile.NewPolicy(r.ds, r.reader, tile.PolicyOptions{Workers: r.options.Workers})
	defer policy.Flush()
	room := semaphore.NewWeighted(r.tileRoom)
	admissions, steps := firstTurn(), firstTurn()
	for i := 0; i < r.plan.Len() && groupCtx.Err() == nil; i++ {
		if skipped, err := skip(r.plan.Owned(i)); err != nil {
			group.Go(func() error { return err })
			break
		} else if skipped {
			continue
		}
		admissions, steps = admissions.next(), steps.next()
		admission, step := admissions, steps
		group.Go(func() error {
			chunk, err := r.keys.Around(r.plan.Owned(i))
			if err != nil {
				return err
			}
			need := r.workspace.of(chunk.Shape(), chunk.Owned.Shape())
			if need > r.tileRoom {
				return tooSmall(r.options.Memory, 4*need)
			}
			// Room is given out in plan order. Otherwise a later tile could take it all, and then wait for an earlier one's turn for ever.
			if err := admission.take(groupCtx, func() error { return room.Acquire(groupCtx, need) }); err != nil {
				return err
			}
			defer room.Release(need)
			visit := policy.Visit(pass, i, chunk)
			visit.Begin()
			if err := work(groupCtx, chunk, step); err != nil {
				return fmt.Errorf("tile %s: %w", chunk.Key, err)
			}
			visit.Finish()
			return nil
		})
	}
	err := group.Wait()
	return cmp.Or(ctx.Err(), err)
}

func skipNone(nd.Box) (bool, error) { return false, nil }

// A meter counts chunks for Options.Progress. A nil meter counts nothing.
type meter struct {
	report func(done, kept, total int)

	mu                sync.Mutex
	done, kept, total int
}

func (s *Sweep) newMeter(total int) *meter {
	if s.options.Progress == nil {
		return nil
	}
	return &meter{report: s.options.Progress, total: total}
}

func (m *meter) add(done, kept int) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done, m.kept = m.done+done, m.kept+kept
	m.report(m.done, m.kept, m.total)
}

// read returns an input's cells in a tile, for buffers.Put when done.
func (r *run) read(ctx context.Context, in input, chunk *planner.Chunk) (Block, error) {
	selection, values := tile.Align(chunk.Cells, r.variable, in.Variable), in.values
	var blank []byte
	if !in.isPosition {
		values, blank = tile.Blankable(r.ds, r.plan, in.Variable, values)
	}
	block := Block{Dims: slices.Clone(in.Dims), Shape: selection.Shape(), DType: values.DType, Missing: values.Missing}
	stored := buffers.Get(nd.Cells(block.Shape) * in.DType.Size)
	if err := r.reader.Region(in.Variable, selection).ReadAt(ctx, stored, 0); err != nil {
		return block, err
	}
	if block.Cells = stored; values.Convert != nil {
		block.Cells = buffers.Get(nd.Cells(block.Shape) * block.DType.Size)
		values.Convert(block.Cells, stored)
		buffers.Put(stored)
	}
	switch inside := tile.Inside(chunk, r.variable, in.Variable); {
	case inside.Cells() == nd.Cells(block.Shape):
	case in.isPosition:
		tile.Continue(array.As[float64](block.Cells), block.Shape, inside)
	case blank != nil:
		tile.Blank(block.Cells, 0, block.Shape, inside, blank)
	}
	return block, nil
}
