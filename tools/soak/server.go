package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/halofs/halofs/internal/memory"
)

// server is a running `halofs mount`.
type server struct {
	cmd     *exec.Cmd
	point   string
	log     string
	metrics string // its URL
	exited  chan struct{}
}

var announcement = regexp.MustCompile(`metrics are at (\S+)\n`)

func startServer(ctx context.Context, binary, folder, source string, budget int64) (_ *server, err error) {
	if binary == "" {
		binary = filepath.Join(folder, "halofs")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/halofs/halofs/tools/halofs").CombinedOutput(); err != nil {
			return nil, fmt.Errorf("building halofs: %w\n%s", err, out)
		}
	}
	s := &server{point: filepath.Join(folder, "mount"), log: filepath.Join(folder, "log"), exited: make(chan struct{})}
	log, err := os.Create(s.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s.cmd = exec.Command(binary, "mount", source, s.point, fmt.Sprint("--memory=", budget), "--metrics=127.0.0.1:0")
	s.cmd.Stdout, s.cmd.Stderr = log, log
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Ctrl-C stops the readers first.
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = s.cmd.Wait() // stop looks at its state.
		close(s.exited)
	}()
	for {
		select {
		case <-s.exited:
			return nil, fmt.Errorf("the mount failed: %s", s.logged())
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), s.stop())
		case <-time.After(10 * time.Millisecond):
		}
		if match := announcement.FindStringSubmatch(s.logged()); match != nil {
			s.metrics = match[1]
			return s, nil
		}
	}
}

func (s *server) logged() string {
	text, _ := os.ReadFile(s.log) // It is ours, and only explains other failures.
	return string(text)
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
	peak, err := memory.Peak(s.cmd.Process.Pid)
	now.peak = float64(peak)
	return now, err
}

func (s *server) quit() { _ = s.cmd.Process.Signal(syscall.SIGQUIT) } // It may have ended.

// stop unmounts, and fails if the server did not end cleanly or has recovered from a panic.
func (s *server) stop() error {
	_ = exec.Command(s.cmd.Path, "unmount", "--lazy", s.point).Run() // The server's status tells.
	defer time.AfterFunc(hangAfter, s.quit).Stop()
	<-s.exited
	if text := s.logged(); !s.cmd.ProcessState.Success() || strings.Contains(text, "panic") {
		return fmt.Errorf("the server ended with %v, and this log:\n%s", s.cmd.ProcessState, text)
	}
	return nil
}
