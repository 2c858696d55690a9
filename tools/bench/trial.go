package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// The variables that name interpreters. Parcels pins Zarr 2, so it has its own.
const (
	peersPython   = "HALOFS_PYTHON"
	parcelsPython = "HALOFS_PARCELS_PYTHON"
)

// figures holds what was measured, by name: the constants below, the numbers of
// stats.json, and whatever else a reader reports.
type figures map[string]float64

const (
	seconds      = "seconds"
	readerCPU    = "reader_cpu_seconds"
	readerPeak   = "reader_peak_bytes" // resident, mapped files included; summed over processes
	serverCPU    = "server_cpu_seconds"
	serverPeak   = "server_peak_bytes"
	mountSeconds = "mount_seconds"
	// share is the part of the job that a slow reader did. Its other figures are scaled up to the whole.
	share = "share"
)

// A sample is the outcome of one side in one round.
type sample struct {
	Digest  string  `json:"digest"`
	Figures figures `json:"figures"`
}

// agreesWith compares results. A reader that did a share of the job has the start of the whole digest.
func (s sample) agreesWith(other sample) bool {
	return s.Digest == other.Digest ||
		s.Figures[share] > 0 && strings.HasPrefix(other.Digest, s.Digest) ||
		other.Figures[share] > 0 && strings.HasPrefix(s.Digest, other.Digest)
}

// A trial is one side in one round. Its methods fill the sample in; a side that
// measures in Go sets Digest and Figures itself.
type trial struct {
	*bench
	sample
	ctx     context.Context
	folder  string // for outputs; removed afterwards
	servers []*server
}

// direct is a side whose script reads the fixture itself. The script gets the fixture's path, then args.
func direct(f fixture, script string, args ...string) func(*trial) error {
	return func(t *trial) error { return t.python(script, append([]string{t.path(f)}, args...)...) }
}

// mounted is a side whose script reads a fresh mount of the fixture. The script gets the mountpoint, then args.
func mounted(f fixture, script string, args ...string) func(*trial) error {
	return onMount(f, func(t *trial, mountpoint string) error {
		return t.python(script, append([]string{mountpoint}, args...)...)
	})
}

// onMount is a side that reads a fresh mount of the fixture, made with the given flags, in any way.
func onMount(f fixture, read func(t *trial, mountpoint string) error, flags ...string) func(*trial) error {
	return func(t *trial) error {
		mountpoint, err := t.mount(t.path(f), flags...)
		if err != nil {
			return err
		}
		return read(t, mountpoint)
	}
}

// python runs a script that times its work with scripts/stopwatch.py.
func (t *trial) python(script string, args ...string) error {
	return t.readers(1, t.script(peersPython, script, args...))
}

// readers runs copies of a command that times its work with scripts/stopwatch.py.
// They start together once all are ready, and the time runs until the last is done.
func (t *trial) readers(copies int, line []string) error {
	ctx, cancel := context.WithCancel(t.ctx)
	var running []*reader
	defer func() {
		cancel()
		for _, r := range running {
			_ = r.cmd.Wait()
		}
	}()
	for range copies {
		r, err := startReader(ctx, line)
		if err != nil {
			return err
		}
		running = append(running, r)
	}
	for _, r := range running {
		if _, err := r.await("ready"); err != nil {
			return err
		}
	}
	for _, r := range running {
		_ = r.start.Close()
	}
	for i, r := range running {
		got, err := r.result()
		if err != nil {
			return err
		}
		if i > 0 && got.Digest != t.Digest {
			return errors.New("copies of the reader have different results")
		}
		t.Digest = got.Digest
		for name, value := range got.Figures {
			if name == seconds {
				t.Figures[name] = max(t.Figures[name], value)
			} else {
				t.Figures[name] += value
			}
		}
	}
	return nil
}

// command times a whole run of halofs, such as a sweep. The side sets the digest.
func (t *trial) command(args ...string) (stdout []byte, err error) {
	line, err := t.halofs(t.ctx, args...)
	if err != nil {
		return nil, err
	}
	return t.timed(line)
}

// timed runs any command from start to end. Its figures, with its children's, count as the server's.
func (t *trial) timed(line []string) (stdout []byte, err error) {
	// A child inherits its parent's peak of memory, so this process gives back what it can, and resets its own.
	debug.FreeOSMemory()
	if err := os.WriteFile("/proc/self/clear_refs", []byte("5"), 0); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(t.ctx, line[0], line[1:]...)
	start := time.Now()
	if stdout, err = output(cmd); err != nil {
		return nil, err
	}
	t.Figures[seconds] = time.Since(start).Seconds()
	t.Figures[serverCPU] = cpuSeconds(cmd)
	t.Figures[serverPeak] = float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10)
	return stdout, nil
}

// digestBy sets the digest to what a script prints, for a side whose result is a file.
func (t *trial) digestBy(script string, args ...string) error {
	line := t.script(peersPython, script, args...)
	out, err := output(exec.CommandContext(t.ctx, line[0], line[1:]...))
	t.Digest = strings.TrimSpace(string(out))
	return err
}

// output is cmd.Output with the command's complaint in the error.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exited, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w\n%s", err, exited.Stderr)
	}
	return out, err
}

func cpuSeconds(cmd *exec.Cmd) float64 {
	return (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
}

// A reader is a process that speaks the protocol of scripts/stopwatch.py.
type reader struct {
	cmd    *exec.Cmd
	start  io.Closer
	lines  *bufio.Reader
	stderr bytes.Buffer
}

func startReader(ctx context.Context, line []string) (*reader, error) {
	r := &reader{cmd: exec.CommandContext(ctx, line[0], line[1:]...)}
	r.cmd.Stderr, r.cmd.WaitDelay = &r.stderr, 5*time.Second
	stdout, err := r.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	r.lines = bufio.NewReader(stdout)
	if r.start, err = r.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	return r, r.cmd.Start()
}

// await returns the rest of the line that holds a message, and skips what libraries print.
func (r *reader) await(message string) (string, error) {
	for {
		line, err := r.lines.ReadString('\n')
		if _, rest, ok := strings.Cut(line, "stopwatch "+message); ok {
			return rest, nil
		}
		if err != nil {
			return "", fmt.Errorf("the reader ended early: %w\n%s", cmp.Or(r.cmd.Wait(), err), &r.stderr)
		}
	}
}

func (r *reader) result() (got sample, err error) {
	text, err := r.await("result")
	if err != nil {
		return got, err
	}
	_, _ = io.Copy(io.Discard, r.lines)
	if err := r.cmd.Wait(); err != nil {
		return got, fmt.Errorf("%w\n%s", err, &r.stderr)
	}
	return got, json.Unmarshal([]byte(text), &got)
}
