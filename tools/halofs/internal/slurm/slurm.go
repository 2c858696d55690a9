// Package slurm submits the parts of a sweep as a job array.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// script starts a task. The starter arrives as its arguments, so no shell ever parses it.
// Each has an = in front, because sbatch takes a lone colon for its own, even there.
const script = `#!/bin/sh
for argument; do shift; set -- "$@" "${argument#=}"; done
exec "$@" "$SLURM_ARRAY_TASK_ID/%d" <<END
%s
END
`

// Job is a command to run once for each part.
type Job struct {
	// Starter is the command of each task, which gets the path of a key and then I/N as
	// further arguments, and calls Unseal. Every user of the cluster can read it.
	Starter []string
	// Args reach the tasks through Unseal alone.
	Args []string
	// KeyFolder is where the key is left. The tasks must see it.
	KeyFolder string
	Parts     int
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

// sourceVariables decide which server a URL leads to, and who asks. Without them, as under
// --export=NONE, a task would read Amazon's bucket of the same name.
var sourceVariables = regexp.MustCompile(`^(AWS_\w+|STORAGE_EMULATOR_HOST|SSL_CERT_(FILE|DIR)|(?i:(https?|no)_proxy))=`)

// environment is the variables that go with the arguments. One that an option sets for the tasks stays behind.
func (job Job) environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		assignment := sourceVariables.FindString(entry)
		return assignment == "" || strings.Contains(strings.Join(job.Options, " "), assignment)
	})
}

// Submit runs sbatch, which reports the job's number on out. What else it says goes to log.
func Submit(ctx context.Context, job Job, out, log io.Writer) error {
	sealed, keyPath, err := seal(job.KeyFolder, job.Args, job.environment())
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "halofs-sweep-*.sh")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = fmt.Fprintf(file, script, job.Parts, sealed)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	args := append([]string{"--job-name=halofs-sweep", fmt.Sprintf("--array=0-%d", job.Parts-1)}, job.Options...)
	if job.Wait {
		args = append(args, "--wait")
	}
	args = append(args, file.Name())
	for _, arg := range append(slices.Clip(job.Starter), keyPath) {
		args = append(args, "="+arg)
	}

	var receipt, remarks strings.Builder
	cmd := exec.CommandContext(ctx, "sbatch", args...)
	cmd.Stdout, cmd.Stderr = io.MultiWriter(out, &receipt), &remarks
	err = cmd.Run()
	message := strings.Join(strings.Fields(remarks.String()), " ")
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("stopped waiting; a job that was submitted goes on until scancel ends it")
	case err != nil && strings.Contains(message, "Invalid job array specification"):
		return job.explainArray(ctx, message)
	case err != nil && (!job.Wait || receipt.Len() == 0 && message != ""):
		return fmt.Errorf("sbatch failed (%w): %s", err, message)
	}
	// Sites greet and warn on standard error, some with the word "error", and the job runs all the same.
	_, _ = io.WriteString(log, remarks.String())
	if err != nil {
		return fmt.Errorf("a part failed (%w): its log, by default slurm-JOB_PART.out, says why", err)
	}
	return nil
}

var arrayLimits = regexp.MustCompile(`(MaxArraySize|max_array_tasks)\s*=\s*(\d+)`)

// explainArray names the limit that sbatch leaves unsaid.
func (job Job) explainArray(ctx context.Context, message string) error {
	settings, _ := exec.CommandContext(ctx, "scontrol", "show", "config").Output() // Without them there is only the message.
	name, most := "", job.Parts
	for _, limit := range arrayLimits.FindAllStringSubmatch(string(settings), -1) {
		if n, _ := strconv.Atoi(limit[2]); n < most {
			name, most = limit[1], n
		}
	}
	switch {
	case name == "":
		return fmt.Errorf("sbatch refused an array of %d parts, which may be more than the cluster's MaxArraySize: %s", job.Parts, message)
	case most == 0:
		return fmt.Errorf("this cluster runs no job arrays (%s is 0): submit each --part I/N as a job", name)
	}
	return fmt.Errorf("%d parts are more than this cluster's %s of %d: give --slurm %[3]d or fewer", job.Parts, name, most)
}
