package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/testing/child"
)

// server is a running `halofs mount`.
type server struct {
	*child.Server
	point   string
	metrics string // its URL
}

var announcement = regexp.MustCompile(`metrics are at (\S+)\n`)

func startServer(ctx context.Context, binary, folder string, args ...string) (_ *server, err error) {
	if binary == "" {
		binary = filepath.Join(folder, "halofs")
		if err := child.Build(ctx, ".", binary); err != nil {
			return nil, err
		}
	}
	s := &server{point: filepath.Join(folder, "mount")}
	cmd := exec.Command(binary, slices.Concat([]string{"mount", "--metrics=127.0.0.1:0"}, args, []string{s.point})...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C stops the readers first.
	if s.Server, err = child.Start(cmd); err != nil {
		return nil, err
	}
	if err := s.Await(ctx, 10*time.Millisecond, func() bool { return announcement.MatchString(s.Log()) }); err != nil {
		_ = s.stop() // The error holds the log already.
		return nil, fmt.Errorf("the mount failed: %w", err)
	}
	s.metrics = announcement.FindStringSubmatch(s.Log())[1]
	return s, nil
}

var client = http.Client{Timeout: time.Minute, Transport: &http.Transport{}}

func (s *server) sample() (now sample, err error) {
	response, err := client.Get(s.metrics)
	if err != nil {
		return now, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	for name, value := range map[string]*float64{
		"process_resident_memory_bytes": &now.resident, "go_goroutines": &now.goroutines, "process_open_fds": &now.descriptors,
	} {
		_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
		if _, scanErr := fmt.Sscan(rest, value); scanErr != nil {
			return now, errors.Join(err, fmt.Errorf("the metric %s: %w", name, scanErr))
		}
	}
	peak, err := memory.Peak(s.Cmd.Process.Pid)
	shared, sharedErr := memory.Shared(s.Cmd.Process.Pid)
	now.peak, now.shared, now.resident = float64(peak), float64(shared), now.resident-float64(shared)
	return now, errors.Join(err, sharedErr)
}

func (s *server) quit() { _ = s.Cmd.Process.Signal(syscall.SIGQUIT) } // It may have ended.

// stop unmounts, and fails if the server did not end cleanly or has recovered from a panic.
func (s *server) stop() error {
	_ = exec.Command(s.Cmd.Path, "unmount", "--lazy", s.point).Run() // The server's status tells.
	// It would stay for as long as this process, which has read series.zarr.
	_ = s.Cmd.Process.Signal(syscall.SIGTERM)
	if s.Wait(hangAfter) != nil || strings.Contains(s.Log(), "panic") {
		return fmt.Errorf("the server ended with %v, and this log:\n%s", s.Cmd.ProcessState, s.Log())
	}
	return nil
}
