// Package child builds and runs the servers that tests, the benchmark and the soak talk to.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Build compiles the halofs command of the checkout around folder into path.
func Build(ctx context.Context, folder, path string, flags ...string) error {
	args := slices.Concat([]string{"build", "-o", path}, flags, []string{"github.com/halofs/halofs/tools/halofs"})
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = folder
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building halofs: %w\n%s", err, out)
	}
	return nil
}

// A Server is a process whose output is kept.
type Server struct {
	Cmd    *exec.Cmd
	exited chan struct{}
	status error // set before exited is closed

	mu  sync.Mutex
	log bytes.Buffer
}

// Start runs cmd in the background.
func Start(cmd *exec.Cmd) (*Server, error) {
	s, started := &Server{Cmd: cmd, exited: make(chan struct{})}, make(chan error)
	cmd.Stdout, cmd.Stderr = s, s
	go func() {
		runtime.LockOSThread() // A Pdeathsig is sent when this thread ends, so nobody else may end it.
		defer close(s.exited)
		started <- cmd.Start()
		s.status = cmd.Wait()
	}()
	return s, <-started
}

// Write adds to the log.
func (s *Server) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

// Log is what the server has printed so far.
func (s *Server) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// Running reports whether the server has yet to exit.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return true
	}
}

// Await asks ready at intervals until it holds. It fails, with the log, if the server exits or ctx ends first.
func (s *Server) Await(ctx context.Context, interval time.Duration, ready func() bool) error {
	for !ready() {
		select {
		case <-s.exited:
			return fmt.Errorf("%s (%w)", strings.TrimSpace(s.Log()), s.status)
		case <-ctx.Done():
			return fmt.Errorf("the server is not ready: %w\n%s", ctx.Err(), s.Log())
		case <-time.After(interval):
		}
	}
	return nil
}

// ErrHung means that a server did not exit in time.
var ErrHung = errors.New("the server did not exit")

// Wait returns nil if the server exits with status 0. One that outlasts patience is killed.
func (s *Server) Wait(patience time.Duration) error {
	select {
	case <-s.exited:
		return s.status
	case <-time.After(patience):
		_ = s.Cmd.Process.Signal(syscall.SIGQUIT) // It logs its goroutines.
		time.Sleep(time.Second)
		return errors.Join(fmt.Errorf("%w in %v", ErrHung, patience), s.Cmd.Process.Kill())
	}
}
