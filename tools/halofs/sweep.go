package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/tools/halofs/internal/progress"
)

type sweepCommand struct {
	source sourceFlags
	tiles  tileFlags
	memory memoryFlag
	jobs   clusterFlags
	kernel kernelFlags
	python pythonFlags

	variables     string
	halo, workers int
	quiet         bool
	out           sweep.Output

	program []string
	hasHalo bool // --halo is given
}

func newSweepCommand() *cobra.Command {
	var c sweepCommand
	cmd := &cobra.Command{
		Use:   "sweep [flags] SOURCE OUT [-- COMMAND [ARG...]]",
		Short: "Run a kernel or a program over every tile, into one seamless result",
		Long: `Sweep runs a built-in kernel, or a program, over every tile of a variable, trims the halos
and writes the result as GeoTIFF if OUT ends in .tif, as NetCDF if in .nc, and else as Zarr.
It needs no FUSE. In the program's arguments, {in.tif}, {in.nc} or {in.npy} is a tile,
and {out.tif}, {out.nc} or {out.npy} is what it writes.

The result opens only once every chunk is there. The same command resumes it.`,
		Example: `  halofs sweep dem.zarr out.zarr --var elevation --kernel mean --disc 2
  halofs sweep dem.tif shade.tif --kernel hillshade
  halofs sweep dem.zarr out.tif --var elevation -- gdaldem slope -q {in.tif} {out.tif}
  halofs sweep sst.zarr out.nc --var sst --halo-along time=2 -- python rolling.py {in.nc} {out.nc}
  halofs sweep dem.zarr out.zarr --var elevation --kernel maxdiff --part 3/8
  halofs sweep dem.zarr out.zarr --var elevation --kernel slope --slurm 8 --sbatch=--time=30 --wait`,
		DisableFlagsInUseLine: true,
		Args:                  c.check,
		RunE:                  c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.variables, "var", "", "the `NAME` of the variable to sweep, or for a program several: U,V (default: the only one with spatial dimensions)")
	c.kernel.register(cmd)
	flags.IntVar(&c.halo, "halo", 0, "the halo's width in `RINGS` (default: the kernel's radius, or what a program turns out to need)")
	flags.IntVar(&c.workers, "workers", 0, "work on up to `N` tiles at once (default: one for each processor)")
	flags.BoolVarP(&c.quiet, "quiet", "q", false, "show no progress")
	flags.StringVar(&c.out.Name, "name", "", "the result's `NAME`, or those of several in {out.nc} (default: the variable's)")
	flags.StringVar(&c.out.Units, "units", "", "the result's `UNITS` (default: the variable's, where they still hold)")
	flags.IntVar(&c.out.Format, "zarr-format", 0, "the result's Zarr `FORMAT`: 2, the default, or 3")
	flags.StringVar((*string)(&c.out.Compression), "codec", "", "the result's `COMPRESSION`: blosc, deflate, zstd or none (default: blosc for Zarr, and else deflate)")
	flags.BoolVar(&c.out.Overwrite, "overwrite", false, "delete the sweep or the Zarr store that the output holds, and start afresh")
	flags.BoolVar(&c.out.Resume, "resume", false, "keep the finished chunks although the program has changed")
	flags.BoolVar(&c.out.Prepare, "prepare", false, "check the settings and claim the output for parts, but compute nothing")
	c.jobs.register(flags)
	c.python.register(flags)
	c.memory.register(flags)
	c.tiles.register(flags)
	c.source.register(flags)
	return cmd
}

// check refuses what is wrong whatever the source holds.
func (c *sweepCommand) check(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args, c.program = args[:dash], args[dash:]
	}
	if len(args) > 2 && strings.Contains(strings.Join(args, " "), "{in.") {
		return errors.New("put -- before the program")
	}
	if err := exactArgs("SOURCE", "OUT")(cmd, args); err != nil {
		return err
	}
	c.out.Path = args[1]
	given := cmd.Flags().Changed
	switch {
	case given("function") && (c.kernel.Name != "" || len(c.program) > 0 || given("slurm")):
		return option.Errorf("a function runs in its own process, so it takes no --kernel and no --slurm: give each job a --part")
	case !given("function") && (c.kernel.Name == "") == (len(c.program) == 0):
		return fmt.Errorf("give either --kernel (%s) or a program after --", strings.Join(sweep.Builtins(), ", "))
	case c.out.Resume && c.out.Overwrite:
		return option.Errorf("give either --resume or --overwrite")
	case given("workers") && c.workers < 1:
		return option.Errorf("--workers must be at least 1, not %d", c.workers)
	}
	if err := c.kernel.check(cmd.Context(), cmd.Flags()); err != nil {
		return err
	}
	c.hasHalo = given("halo")
	return c.jobs.check(cmd.Flags())
}

func (c *sweepCommand) run(cmd *cobra.Command, args []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), stopping()...)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	log := cmd.ErrOrStderr()
	if c.quiet {
		log = io.Discard
	}
	ds, err := c.source.open(ctx, args[0])
	if err != nil {
		return err
	}
	defer func() { _ = ds.Close() }()
	if c.jobs.slurm > 0 {
		return c.submit(ctx, cmd, ds, log)
	}
	status, err := c.sweep(ctx, ds, log, log)
	if err != nil && ctx.Err() != nil {
		return option.Errorf("interrupted: the same command, without --overwrite, resumes the sweep")
	}
	if err == nil {
		c.tell(log, status)
	}
	return err
}

func (c *sweepCommand) tell(log io.Writer, status sweep.Status) {
	message := map[sweep.Status]string{
		sweep.Unfinished:     "%s opens once its other parts are done\n",
		sweep.Finished:       "%s is complete\n",
		sweep.FinishedBefore: "%s was complete already; --overwrite computes it again\n",
	}[status]
	if c.out.Prepare && status == sweep.Unfinished {
		message = "%s is ready for its parts\n"
	}
	_, _ = fmt.Fprintf(log, option.Text(message), c.out.Path)
}

func (c *sweepCommand) sweep(ctx context.Context, ds *dataset.Dataset, notes, log io.Writer) (status sweep.Status, err error) {
	v, with, err := c.chooseVariables(ds)
	if err != nil {
		return status, err
	}
	budget := c.memory.budget()
	if os.Getenv("GOMEMLIMIT") == "" {
		// A job's memory is a hard limit, so the whole process keeps within the budget if that leaves it room.
		const code = 32 << 20 // the program itself, and slack for a collector that runs late
		debug.SetMemoryLimit(max(budget-code, budget/5*3+code/2))
	}
	meter := progress.New(c.python.progressTo(log))
	defer meter.Close()
	note := func(text string) { _, _ = fmt.Fprintln(notes, "note:", quote.Printable(text)) }
	s, err := sweep.New(ds, v.Name, sweep.Options{
		Memory: budget, Workers: c.workers, Space: c.tiles.options, Part: c.jobs.part.index, Parts: c.jobs.part.count,
		Note: note, Progress: meter.Update,
	})
	if err != nil {
		return status, err
	}
	var plan *planner.Plan
	if c.hasHalo {
		if plan, err = s.Plan(ctx, c.halo); err != nil {
			return status, err
		}
	}
	if v.Space.Note != "" && (c.halo > 0 || !c.hasHalo) {
		note(v.Space.Note)
	}
	out := c.out
	out.Report = func(reported sweep.Status) { status = reported }
	if c.kernel.Name != "" {
		err = s.MapKernel(ctx, &out, c.kernel.Builtin, plan)
		return status, err
	}
	if c.python.function > 0 {
		err = s.MapPool(ctx, &out, sweep.Pool{Socket: c.python.function, With: with, Plan: plan})
		return status, err
	}
	program := sweep.Program{Args: c.program, With: with, Plan: plan, Variable: out.Name}
	if strings.Contains(out.Name, ",") && strings.Contains(strings.Join(c.program, " "), "{out.nc}") {
		for name := range strings.SplitSeq(out.Name, ",") {
			program.Variables = append(program.Variables, strings.TrimSpace(name))
		}
		program.Variable, out.Name = "", ""
	}
	err = s.MapProgram(ctx, &out, program)
	return status, err
}

// chooseVariables returns the variable whose tiles are swept, and the names of those that go with it.
func (c *sweepCommand) chooseVariables(ds *dataset.Dataset) (first *dataset.Variable, with []string, err error) {
	names := append(ds.SplitNames(c.variables), "")
	if first, err = chooseVariable(ds, names[0]); err != nil || len(names) <= 2 {
		return first, nil, err
	}
	if c.kernel.Name != "" {
		return nil, nil, errors.New("a kernel takes one variable: sweep each by itself, or give a program")
	}
	return first, names[1 : len(names)-1], nil
}
