package sweep

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/pool"
)

// Pool describes a sweep with a function that runs in another process. It is how the Python package sweeps,
// and what is said on the socket changes from release to release.
type Pool struct {
	// Socket is the descriptor of a Unix socket to that process. The sweep takes it over.
	Socket int
	// With names further variables. Their dimensions must be among the swept one's.
	With []string
	// Plan is the chunks to compute. By default that is all, with the halo that the function turns out to need.
	Plan *planner.Plan
}

// MapPool is Map for a function in another process. It stops if that process hangs up.
func (s *Sweep) MapPool(ctx context.Context, dst Destination, p Pool) (err error) {
	control, err := pool.Conn(p.Socket)
	if err != nil {
		return err
	}
	defer control.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	workers, err := pool.Open(control, cancel)
	if err != nil {
		return err
	}
	defer func() { workers.Close(err) }()
	j, err := s.functionJob(Function{Name: workers.Name, With: p.With, Plan: p.Plan})
	if err != nil {
		return err
	}
	tiler, err := tile.NewFiles(s.ds).Of(s.variable)
	if err != nil {
		return err
	}
	j.settings["kernel"], j.code = "a Python function", workers.Code
	// A result is there twice, as the function returns it and in shared memory.
	j.workspace.perCell += 2 * widestCell * len(j.inputs)
	j.compute = func(ctx context.Context, r *run, chunk *planner.Chunk) (results []Result, err error) {
		spec := tile.Spec{Reader: r.reader, Plan: r.plan, Chunk: chunk}
		t := pool.Tile{Chunk: chunk, Tables: tiler.Tables(spec)}
		for _, in := range j.inputs {
			operand, err := tiler.Operand(ctx, spec, in.Variable)
			if err != nil {
				return nil, err
			}
			t.Inputs = append(t.Inputs, operand)
		}
		arrays, release, err := workers.Run(ctx, t)
		if err != nil {
			return nil, err
		}
		for _, a := range arrays {
			if !fitsTile(a.Shape, chunk) {
				release()
				return nil, fmt.Errorf("%s returned shape %v, but the tile has shape %v with its halo", j.name, a.Shape, chunk.Shape())
			}
			results = append(results, Result{Name: a.Name, Units: a.Units, Block: Block{DType: a.DType, Cells: a.Cells}})
		}
		if results == nil {
			release()
		} else {
			results[0].Release = release
		}
		return results, nil
	}
	return s.execute(ctx, dst, j)
}

// fitsTile reports whether a shape is a tile's or that of its owned cells, but for dimensions of length 1.
func fitsTile(shape []int, chunk *planner.Chunk) bool {
	squeezed := func(shape []int) []int {
		return slices.DeleteFunc(slices.Clone(shape), func(length int) bool { return length == 1 })
	}
	return slices.Equal(squeezed(shape), squeezed(chunk.Shape())) || slices.Equal(squeezed(shape), squeezed(chunk.Owned.Shape()))
}
