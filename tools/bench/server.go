package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

const unmountTimeout = 30 * time.Second

// A server is a running `halofs mount`.
type server struct {
	cmd        *exec.Cmd
	binary     string
	mountpoint string
	log        bytes.Buffer
	exited     chan struct{}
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
	s := &server{cmd: exec.Command(line[0], line[1:]...), binary: t.binary, mountpoint: mountpoint, exited: make(chan struct{})}
	s.cmd.Stdout, s.cmd.Stderr = &s.log, &s.log
	start := time.Now()
	if err := s.cmd.Start(); err != nil {
		return "", errors.Join(err, os.Remove(mountpoint))
	}
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()
	t.servers = append(t.servers, s)
	for {
		if _, err := os.Stat(filepath.Join(mountpoint, "stats.json")); err == nil {
			t.Figures[mountSeconds] = time.Since(start).Seconds()
			return mountpoint, nil
		}
		select {
		case <-s.exited:
			return "", errors.New("the mount failed")
		case <-t.ctx.Done():
			return "", t.ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
}

// stop records the server's figures and unmounts.
func (s *server) stop(into figures) error {
	pid, err := s.record(into)
	if err != nil {
		pid = s.cmd.Process.Pid
	}
	select {
	case <-s.exited:
	default:
		_ = syscall.Kill(pid, syscall.SIGINT)
	}
	select {
	case <-s.exited:
	case <-time.After(unmountTimeout):
		_ = s.cmd.Process.Kill()
		<-s.exited
	}
	into[serverCPU] = cpuSeconds(s.cmd)
	if !s.cmd.ProcessState.Success() {
		_ = exec.Command(s.binary, "unmount", s.mountpoint).Run()
		err = fmt.Errorf("halofs ended with %v\n%s", s.cmd.ProcessState, &s.log)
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
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(status, []byte("VmHWM:"))
	var kibibytes float64
	_, err = fmt.Sscan(string(rest), &kibibytes)
	into[serverPeak] = kibibytes * 1024
	return pid, err
}
