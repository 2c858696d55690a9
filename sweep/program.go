package sweep

import (
	"context"
	"fmt"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/outdir"
	"github.com/halofs/halofs/sweep/internal/program"
	"github.com/halofs/halofs/sweep/internal/readback"
)

// Program describes a sweep with a command as its kernel.
type Program struct {
	// Args is the command. {in.tif}, {in.nc} or {in.npy} stands for a tile, and
	// {out.tif}, {out.nc} or {out.npy} for the result, which has the tile's shape.
	// {in.NAME.tif} is one of several variables, and {out.NAME.tif} one of several results.
	Args []string
	// With names further variables. {in.nc} holds them all.
	With []string
	// Plan is the chunks to compute. By default that is all, with the halo that the program turns out to need.
	Plan *planner.Plan
	// Variable names the result in {out.nc}, where that is not plain, and Variables names several.
	Variable  string
	Variables []string
}

// ProgramError is the failure of a program, with what it printed.
type ProgramError = program.Error

const (
	programKernel = "a program"
	commandCode   = "the command line"
)

// MapProgram runs a program on each tile and streams its results, less the
// halo, into dst. They keep their type and missing value, unless they are packed.
func (s *Sweep) MapProgram(ctx context.Context, dst Destination, p Program) error {
	command, err := program.Parse(p.Args)
	if err != nil {
		return err
	}
	inputs, err := s.inputs(p.With)
	if err != nil {
		return err
	}
	plan, err := s.orWhole(ctx, p.Plan)
	if err != nil {
		return err
	}
	var variables []*dataset.Variable
	for _, in := range inputs {
		variables = append(variables, in.Variable)
	}
	tiler, err := tile.NewFiles(s.ds).Of(variables...)
	if err != nil {
		return err
	}
	if p.Variable != "" {
		p.Variables = append([]string{p.Variable}, p.Variables...)
	}
	runner, err := program.NewRunner(ctx, command, tiler, plan, p.Variables, s.describing(variables...))
	if err != nil {
		return err
	}
	j := &job{
		name: p.Args[0], plan: p.Plan, inputs: inputs, seesTiles: true, keepsSingleLevels: true, cost: s.costOf(programCost),
		workspace: workspace{perCell: 2 * widestCell * max(len(command.Outputs), len(p.Variables), len(inputs)), perOwned: widestCell},
		settings:  map[string]string{"kernel": programKernel},
	}
	if len(p.With) > 0 {
		j.settings["further variables"] = fmt.Sprintf("%q", p.With)
	}
	if len(p.Variables) > 1 {
		j.settings["results"] = fmt.Sprintf("%q", p.Variables)
	}
	// Arguments may hold secrets. Version 1 stored them in this spelling.
	line := outdir.Digest(fmt.Sprintf("%q", p.Args))
	j.code = func() map[string]string {
		code := runner.Files.Digests()
		code[commandCode] = line
		return code
	}
	j.compute = func(ctx context.Context, r *run, chunk *planner.Chunk) (results []Result, err error) {
		arrays, err := runner.Run(ctx, r.reader, r.plan, chunk)
		for _, a := range arrays {
			results = append(results, plain(a))
		}
		return results, err
	}
	return s.execute(ctx, dst, j)
}

// plain gives a program's result the values that its type and one missing value explain.
func plain(a *readback.Array) Result {
	values := packing.Encoding{DType: a.DType, Attrs: a.Attrs, NoData: a.NoData}.Plain()
	cells := a.Cells
	if values.Convert != nil {
		cells = buffers.Get(nd.Cells(a.Shape) * values.DType.Size)
		values.Convert(cells, a.Cells)
		buffers.Put(a.Cells)
	}
	return pooled(a.Name, cellType{values.DType, values.Missing}, cells)
}
