package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// Function describes a sweep with a function of whole tiles.
type Function struct {
	// Compute is called concurrently, and on samples as well as tiles. Its results may be the cube's own cells.
	Compute func(ctx context.Context, cube *Cube) ([]Result, error)
	// With names further variables for Cube.With. Their dimensions must be among the swept one's.
	With []string
	// Plan is the chunks to compute. By default that is all, with the halo that Compute turns out to need.
	Plan *planner.Plan
	// Name is for messages. A result resumes only under the same one.
	Name string
	// Code is any text that changes whenever Compute does, such as its source. Only a digest is stored.
	Code string
}

// Map streams a function's results, less the halo, into dst.
func (s *Sweep) Map(ctx context.Context, dst Destination, f Function) error {
	if f.Compute == nil {
		return errors.New("Function has no Compute")
	}
	j, err := s.functionJob(f)
	if err != nil {
		return err
	}
	j.workspace.perCell += widestCell
	j.compute = func(ctx context.Context, r *run, chunk *planner.Chunk) ([]Result, error) {
		cube, err := r.cube(ctx, chunk)
		if err != nil {
			return nil, err
		}
		results, err := f.Compute(ctx, cube)
		if len(results) == 0 {
			cube.release()
			return nil, err
		}
		results = slices.Clone(results) // The function may return the same slice each time.
		own := results[0]
		results[0].Release = func() {
			release([]Result{own})
			cube.release()
		}
		return results, err
	}
	return s.execute(ctx, dst, j)
}

// functionJob has all but its compute.
func (s *Sweep) functionJob(f Function) (*job, error) {
	inputs, err := s.inputs(f.With)
	j := &job{
		name: "the function", plan: f.Plan, inputs: inputs, seesTiles: true, cost: s.costOf(functionCost), workspace: workspace{perOwned: widestCell},
		settings: map[string]string{"kernel": "function " + f.Name, "further variables": fmt.Sprintf("%q", f.With)},
	}
	if f.Name != "" {
		j.name = f.Name
	}
	code := map[string]string{"the function": outdir.Digest(f.Code)}
	j.code = func() map[string]string { return code }
	for _, in := range inputs {
		j.workspace.perCell += in.cellBytes()
	}
	return j, err
}
