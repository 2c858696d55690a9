// Package program runs a user's command on one tile. No shell is involved:
// placeholders become paths, and all else in an argument stays as it is.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// formats are the file formats that placeholders can name.
var formats = []string{"tif", "nc", "npy"}

// Command is a program and its arguments, with placeholders such as {in.tif} and {out.npy}.
type Command struct {
	Args []string
	// Inputs are the formats in which it wants the tile, and Output is the one it writes.
	Inputs []string
	Output string
}

// Parse checks that the program exists and finds its placeholders.
func Parse(args []string) (*Command, error) {
	if len(args) == 0 {
		return nil, errors.New("no program follows --")
	}
	named := func(role string) []string {
		return slices.DeleteFunc(slices.Clone(formats), func(format string) bool {
			return !slices.ContainsFunc(args[1:], func(arg string) bool { return strings.Contains(arg, "{"+role+"."+format+"}") })
		})
	}
	inputs, outputs := named("in"), named("out")
	switch {
	case len(inputs) == 0:
		return nil, errors.New("the command names no tile: one argument must hold {in.tif}, {in.nc} or {in.npy}")
	case len(outputs) != 1:
		return nil, errors.New("the command must name exactly one result: {out.tif}, {out.nc} or {out.npy}")
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", args[0], errors.Unwrap(err))
	}
	return &Command{Args: args, Inputs: inputs, Output: outputs[0]}, nil
}

// inputPath is where Run expects the tile in a format.
func inputPath(folder, format string) string { return filepath.Join(folder, "in."+format) }

// Run runs the command on the tile in folder, and returns the path of its result.
// $HALOFS_TILE tells the program the tile's key. An error holds what it printed.
func (c *Command) Run(ctx context.Context, folder, key string) (string, error) {
	result := filepath.Join(folder, "out."+c.Output)
	pairs := []string{"{out." + c.Output + "}", result}
	for _, format := range c.Inputs {
		pairs = append(pairs, "{in."+format+"}", inputPath(folder, format))
	}
	cmd := exec.CommandContext(ctx, c.Args[0])
	replacer := strings.NewReplacer(pairs...)
	for _, arg := range c.Args[1:] {
		cmd.Args = append(cmd.Args, replacer.Replace(arg))
	}
	var stdout, stderr excerpt
	cmd.Env = append(os.Environ(), "HALOFS_TILE="+key)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	// Cancelling ends the program's children too, and the program ends with halofs. The kernel ties the latter to this thread.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	runtime.LockOSThread()
	err := cmd.Run()
	runtime.UnlockOSThread()

	message := cmp.Or(stderr.String(), stdout.String(), "it printed nothing")
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", fmt.Errorf("%s failed (%w): %s", c.Args[0], err, message)
	}
	if _, err := os.Stat(result); err != nil {
		return "", fmt.Errorf("%s did not write {out.%s}: %s", c.Args[0], c.Output, message)
	}
	return result, nil
}

// excerpt keeps both ends of a stream: GDAL gives the cause first, and Python gives it last.
type excerpt struct {
	text []byte
	cut  bool
}

const excerptEnd = 500

func (e *excerpt) Write(p []byte) (int, error) {
	e.text = append(e.text, p...)
	if len(e.text) > 2*excerptEnd {
		e.text, e.cut = slices.Delete(e.text, excerptEnd, len(e.text)-excerptEnd), true
	}
	return len(p), nil
}

// String is the excerpt as one line.
func (e *excerpt) String() string {
	text := string(e.text)
	if e.cut {
		text = text[:excerptEnd] + " ... " + text[excerptEnd:]
	}
	var lines []string
	for line := range strings.Lines(strings.ToValidUTF8(text, "")) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return strings.Join(lines, " | ")
}
