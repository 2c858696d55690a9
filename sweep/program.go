package sweep

import (
	"cmp"
	"context"
	"fmt"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/program"
)

// Program describes a sweep with a command as its kernel.
type Program struct {
	// Args is the command. {in.tif}, {in.nc} or {in.npy} stands for a tile, and
	// {out.tif}, {out.nc} or {out.npy} for the result, which has the tile's shape.
	Args []string
	// Plan is the chunks to compute, by default all with a halo of one ring.
	Plan *planner.Plan
	// Variable names the result in {out.nc}, where that is not plain.
	Variable string
}

// MapProgram runs a program on each tile and streams its results, less the
// halo, into dst. They keep their type and missing value, unless they are packed.
func (s *Sweep) MapProgram(ctx context.Context, dst Destination, p Program) error {
	command, err := program.Parse(p.Args)
	if err != nil {
		return err
	}
	inputs, err := s.inputs(nil)
	if err != nil {
		return err
	}
	if p.Plan == nil {
		if p.Plan, err = s.Plan(ctx, 1); err != nil {
			return err
		}
	}
	tiler, err := tile.NewFiles(s.ds).Of(s.variable)
	if err = cmp.Or(err, s.checkPlan(p.Plan)); err != nil {
		return err
	}
	runner, err := program.NewRunner(ctx, command, tiler, p.Plan, p.Variable, s.describing())
	if err != nil {
		return err
	}
	const widest = 8 // The result's type is not known yet.
	return s.execute(ctx, dst, job{
		plan: p.Plan, inputs: inputs, isProgram: true,
		workspace: workspace{perCell: 2 * widest, perOwned: widest},
		settings:  map[string]string{"kernel": fmt.Sprintf("%q", p.Args), "halo": fmt.Sprint(p.Plan.Halo())},
		compute: func(ctx context.Context, r *run, chunk *planner.Chunk) (cellType, []byte, error) {
			result, err := runner.Run(ctx, r.reader, r.plan, chunk)
			if err != nil {
				return cellType{}, nil, err
			}
			cells := buffers.Get(chunk.Owned.Cells() * result.DType.Size)
			nd.Copy(cells, chunk.Local, result.Cells, nd.Whole(result.Shape), result.DType.Size)
			values := packing.Encoding{DType: result.DType, Attrs: result.Attrs, NoData: result.NoData}.Plain()
			return cellType{values.DType, values.Missing}, values.Apply(cells, chunk.Owned.Cells()), nil
		},
	})
}
