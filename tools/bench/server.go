package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/testing/child"
)

const unmountTimeout = 30 * time.Second

// A server is a running `halofs mount`.
type server struct {
	*child.Server
	mountpoint string
}

// mount serves source until the trial ends, and returns the mountpoint.
func (t *trial) mount(source string, flags ...string) (string, error) {
	// Not below the trial's folder, whose removal must never walk into a mount.
	mountpoint, err := os.MkdirTemp("", "halofs-bench-mount-")
	if err != nil {
		return "", err
	}
	line, err := t.halofs(t.ctx, slices.Concat([]string{"mount", source, mountpoint}, flags, t.mountFlags)...)
	if err != nil {
		return "", errors.Join(err, os.Remove(mountpoint))
	}
	start := time.Now()
	running, err := child.Start(exec.Command(line[0], line[1:]...))
	if err != nil {
		return "", errors.Join(err, os.Remove(mountpoint))
	}
	t.servers = append(t.servers, &server{running, mountpoint})
	err = running.Await(t.ctx, time.Millisecond, func() bool {
		_, err := os.Stat(filepath.Join(mountpoint, "stats.json"))
		return err == nil
	})
	t.Figures[mountSeconds] = time.Since(start).Seconds()
	return mountpoint, err
}

// stop records the server's figures and unmounts.
func (t *trial) stop(s *server) error {
	pid, err := s.record(t.Figures)
	if err != nil {
		pid = s.Cmd.Process.Pid
	}
	if s.Running() {
		_ = syscall.Kill(pid, syscall.SIGINT)
	}
	if status := s.Wait(unmountTimeout); status != nil {
		_ = exec.Command(t.binary, "unmount", s.mountpoint).Run()
		err = fmt.Errorf("halofs ended with %w\n%s", status, s.Log())
	} else {
		t.Figures[serverCPU] = cpuSeconds(s.Cmd)
	}
	return errors.Join(err, os.Remove(s.mountpoint))
}

// record copies the numbers of stats.json and the peak memory. It returns the
// server's process, which under --wrap is not the one that was started.
func (s *server) record(into figures) (pid int, err error) {
	text, err := os.ReadFile(filepath.Join(s.mountpoint, "stats.json"))
	if err != nil {
		return 0, err
	}
	var stats map[string]any
	if err := json.Unmarshal(text, &stats); err != nil {
		return 0, fmt.Errorf("stats.json: %w", err)
	}
	for name, value := range stats {
		if number, ok := value.(float64); ok {
			into[name] = number
		}
	}
	pid = int(into["pid"])
	delete(into, "pid")
	peak, err := memory.Peak(pid)
	into[serverPeak] = float64(peak)
	return pid, err
}
