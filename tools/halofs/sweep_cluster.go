package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/tools/halofs/internal/slurm"
)

// maxParts keeps a mistyped count from filling memory with pieces.
const maxParts = 1 << 22

// clusterFlags spread a sweep over processes.
type clusterFlags struct {
	part   partFlag
	slurm  int
	sbatch []string
	wait   bool
}

// submitterFlags are for the process that submits a job, and not for its tasks.
var submitterFlags = []string{"slurm", "sbatch", "wait", "overwrite", "cpu-profile", "heap-profile"}

func (f *clusterFlags) register(flags *pflag.FlagSet) {
	flags.Var(&f.part, "part", "compute only part I of N, counting from 0; the last part to finish completes the result")
	flags.IntVar(&f.slurm, "slurm", 0, "submit the sweep to Slurm as an array of `N` parts")
	flags.StringArrayVar(&f.sbatch, "sbatch", nil, "pass one `OPTION` to sbatch, such as --sbatch=--time=30; may be repeated")
	flags.BoolVar(&f.wait, "wait", false, "with --slurm, return once the job has ended")
}

func (f *clusterFlags) check(flags *pflag.FlagSet) error {
	switch given := flags.Changed; {
	case given("slurm") && (f.slurm < 1 || f.slurm > maxParts):
		return fmt.Errorf("--slurm takes from 1 to %d parts, not %d", maxParts, f.slurm)
	case !given("slurm") && (given("sbatch") || f.wait):
		return errors.New("--sbatch and --wait need --slurm N")
	case given("slurm") && (given("part") || given("prepare")), given("part") && given("prepare"):
		return errors.New("give only one of --slurm, --part and --prepare")
	}
	return nil
}

// partFlag is I/N. The zero partFlag is the whole.
type partFlag struct{ index, count int }

// noChunks is a part that computes nothing, and finishes a result that has all its chunks.
var noChunks = partFlag{index: 1, count: 1}

func (p *partFlag) Type() string   { return "I/N" }
func (p *partFlag) String() string { return "" }

func (p *partFlag) Set(text string) error {
	before, after, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(strings.TrimSpace(before))
	count, countErr := strconv.Atoi(strings.TrimSpace(after))
	switch {
	case indexErr != nil || countErr != nil:
		return errors.New("give a part and a count, such as 3/8")
	case count < 1 || count > maxParts:
		return fmt.Errorf("the count must be from 1 to %d", maxParts)
	case index < 0 || index >= count:
		return fmt.Errorf("parts count from 0, so these run from 0/%d to %d/%[1]d", count, count-1)
	}
	*p = partFlag{index, count}
	return nil
}

// submit claims the output, so that a mistake shows here and not in every task, and hands the parts to Slurm.
func (c *sweepCommand) submit(ctx context.Context, cmd *cobra.Command, ds *dataset.Dataset, log io.Writer) error {
	job := slurm.Job{Parts: c.jobs.slurm, Options: c.jobs.sbatch, Wait: c.jobs.wait}
	if err := job.Check(); err != nil {
		return err
	}
	c.out.Prepare = true
	status, err := c.sweep(ctx, ds, log, io.Discard)
	if err != nil {
		return err
	}
	if status != sweep.FinishedBefore {
		if err := c.describeTasks(cmd, &job); err != nil {
			return err
		}
		if err := slurm.Submit(ctx, job, cmd.OutOrStdout(), cmd.ErrOrStderr()); err != nil || !job.Wait {
			return err
		}
		// The parts have nearly always finished the result, but a filesystem may have hidden their chunks from each other.
		c.out.Prepare, c.out.Overwrite, c.jobs.part = false, false, noChunks
		if status, err = c.sweep(ctx, ds, io.Discard, io.Discard); err != nil {
			return err
		}
		if status == sweep.Unfinished {
			return fmt.Errorf("the job has ended, but %s lacks chunks: submit it again", c.out.Path)
		}
		status = sweep.Finished
	}
	c.tell(log, status)
	return nil
}

// describeTasks has each task run this command as it was typed, less the submitter's flags.
func (c *sweepCommand) describeTasks(cmd *cobra.Command, job *slurm.Job) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	out := c.out
	if out.Path, err = filepath.Abs(out.Path); err != nil {
		return err
	}
	job.Starter, job.KeyFolder = []string{self, taskCommandName, out.Path}, out.StateFolder()
	args, dash := cmd.Flags().Args(), cmd.ArgsLenAtDash()
	typed := pflag.NewFlagSet(cmd.Name(), pflag.ContinueOnError)
	typed.SetNormalizeFunc(cmd.Flags().GetNormalizeFunc())
	typed.AddFlagSet(cmd.Flags())
	err = typed.ParseAll(os.Args[1:], func(flag *pflag.Flag, value string) error {
		if !slices.Contains(submitterFlags, flag.Name) {
			job.Args = append(job.Args, "--"+flag.Name+"="+value)
		}
		return nil
	})
	if dash >= 0 {
		args = slices.Insert(slices.Clone(args), dash, "--")
	}
	job.Args = append(job.Args, args...)
	return err
}

const taskCommandName = "sweep-task"

// newTaskCommand is what each task of a Slurm job runs.
func newTaskCommand() *cobra.Command {
	return &cobra.Command{
		Use:    taskCommandName + " OUT KEY I/N",
		Short:  "Run one part of a sweep that was submitted to Slurm",
		Hidden: true,
		Args:   exactArgs("OUT", "KEY", "I/N"),
		RunE:   func(cmd *cobra.Command, args []string) error { return runTask(cmd, args[0], args[1], args[2]) },
	}
}

func runTask(cmd *cobra.Command, out, keyPath, part string) error {
	args, err := slurm.Unseal(keyPath, cmd.InOrStdin())
	if errors.Is(err, fs.ErrNotExist) {
		// The key goes with the sweep's state, so other parts may have left nothing to do.
		if exists(out) && !exists(filepath.Dir(keyPath)) {
			_, err := fmt.Fprintf(cmd.ErrOrStderr(), "%s was complete already\n", out)
			return err
		}
		return fmt.Errorf("the sweep in %s was replaced or removed, or this node cannot see it", out)
	} else if err != nil {
		return err
	}
	task := acceptTypedForms(newSweepCommand())
	task.SilenceErrors, task.SilenceUsage = true, true
	task.SetArgs(append([]string{"--part=" + part}, args...))
	if err := task.ExecuteContext(cmd.Context()); err != nil {
		report(err, args)
		return exitStatus(1)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
