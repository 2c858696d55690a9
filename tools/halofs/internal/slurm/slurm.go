// Package slurm submits the parts of a sweep as a job array.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

// script is the same for every job. The command arrives as its arguments, so no shell ever parses it.
// Each has an = in front, because sbatch takes a lone colon for its own, even there.
const script = `#!/bin/sh
for argument; do shift; set -- "$@" "${argument#=}"; done
parts=$1 program=$2 subcommand=$3
shift 3
exec "$program" "$subcommand" "--part=$SLURM_ARRAY_TASK_ID/$parts" "$@"
`

// Job is a command to run once for each part.
type Job struct {
	// Command is a program, its subcommand and their arguments. Each task adds --part=I/N after the subcommand.
	Command []string
	Parts   int
	// Options go to sbatch as they are, after halofs's own, which they override.
	Options []string
	// Wait makes Submit return only when every task has ended, with an error if one failed.
	Wait bool
}

// Check refuses a job that Submit could not hand over.
func (job Job) Check() error {
	for _, option := range job.Options {
		if !strings.HasPrefix(option, "-") {
			return fmt.Errorf("%q is no option of sbatch: write each as one word, such as --sbatch=--time=30", option)
		}
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("sbatch is not on PATH: run --slurm on a node that can submit jobs")
	}
	return nil
}

// Submit runs sbatch, which reports the job's number on out.
func Submit(ctx context.Context, job Job, out io.Writer) error {
	file, err := os.CreateTemp("", "halofs-sweep-*.sh")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.WriteString(script)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	args := append([]string{"--job-name=halofs-sweep", fmt.Sprintf("--array=0-%d", job.Parts-1)}, job.Options...)
	if job.Wait {
		args = append(args, "--wait")
	}
	args = append(args, file.Name(), fmt.Sprint("=", job.Parts))
	for _, arg := range job.Command {
		args = append(args, "="+arg)
	}

	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, "sbatch", args...)
	cmd.Stdout, cmd.Stderr = out, &complaint
	err = cmd.Run()
	switch message := strings.Join(strings.Fields(complaint.String()), " "); {
	case err == nil:
		_, err = io.WriteString(out, complaint.String())
		return err
	case ctx.Err() != nil:
		return errors.New("stopped waiting; a job that was submitted goes on until scancel ends it")
	case message == "" && job.Wait:
		return fmt.Errorf("a part failed (%w): its log, by default slurm-JOB_PART.out, says why", err)
	default:
		return fmt.Errorf("sbatch failed (%w): %s", err, message)
	}
}
