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
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// placeholder matches {in.tif}, and {in.U.tif} for one of several variables or results.
var placeholder = regexp.MustCompile(`\{(in|out)\.(?:([^{}]+)\.)?(tif|nc|npy)\}`)

// A Slot is a file that a placeholder stands for.
type Slot struct {
	Placeholder string
	Name        string // of a variable or a result; "" where the placeholder gives none
	Format      string
	file        string // in the tile's folder
}

// Command is a program and its arguments, with placeholders such as {in.tif} and {out.npy}.
type Command struct {
	Args            []string
	Inputs, Outputs []Slot
}

// Parse checks that the program exists and finds its placeholders.
func Parse(args []string) (*Command, error) {
	if len(args) == 0 {
		return nil, errors.New("no program follows --")
	}
	c := &Command{Args: args}
	for _, arg := range args[1:] {
		for _, match := range placeholder.FindAllStringSubmatch(arg, -1) {
			slots := map[string]*[]Slot{"in": &c.Inputs, "out": &c.Outputs}[match[1]]
			slot := Slot{Placeholder: match[0], Name: match[2], Format: match[3], file: match[1] + "." + match[3]}
			if slot.Name != "" { // A name may be anything, so it stays out of the path.
				slot.file = fmt.Sprintf("%s%d.%s", match[1], len(*slots), slot.Format)
			}
			if !slices.ContainsFunc(*slots, func(s Slot) bool { return s.Placeholder == slot.Placeholder }) {
				*slots = append(*slots, slot)
			}
		}
	}
	if len(c.Inputs) == 0 {
		return nil, errors.New("the command names no tile: one argument must hold {in.tif}, {in.nc} or {in.npy}")
	}
	names := map[string]bool{}
	for _, slot := range c.Outputs {
		names[slot.Name] = true
	}
	if len(names) == 0 || len(names) < len(c.Outputs) || names[""] && len(names) > 1 {
		return nil, errors.New("the command must name exactly one result, as {out.tif}, {out.nc} or {out.npy}, or several by their names, as {out.NAME.tif}")
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return nil, fmt.Errorf("cannot run %q: %w", args[0], errors.Unwrap(err))
	}
	return c, nil
}

func (s Slot) path(folder string) string { return filepath.Join(folder, s.file) }

// Run runs the command on the tile in folder, where it leaves its results. $HALOFS_TILE tells the program the tile's key.
func (c *Command) Run(ctx context.Context, folder, key string) error {
	var pairs []string
	for _, slot := range slices.Concat(c.Inputs, c.Outputs) {
		pairs = append(pairs, slot.Placeholder, slot.path(folder))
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

	output := cmp.Or(stderr.String(), stdout.String())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return &Error{fmt.Sprintf("%s failed (%v)", c.Args[0], err), output, err}
	}
	for _, slot := range c.Outputs {
		if _, err := os.Stat(slot.path(folder)); err != nil {
			return &Error{Summary: fmt.Sprintf("%s did not write %s", c.Args[0], slot.Placeholder), Output: output}
		}
	}
	return nil
}
