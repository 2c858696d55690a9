// Package mounttest gives a Go test a temporary mount. Another process serves
// it, so the test may map its files, and it is cleaned up however the test ends.
package mounttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/testing/child"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount"
	"github.com/halofs/halofs/views"
)

// patience is how long a server may take to start or to stop.
const patience = 2 * time.Minute

// Mounted is a mount and the process that serves it.
type Mounted struct {
	PID int

	t      testing.TB
	point  string
	server *child.Server
}

// Mount runs halofs mount with the flags, and fails the test if that does.
// The test also fails if the server panics or has a data race.
func Mount(t testing.TB, source string, flags ...string) *Mounted {
	t.Helper()
	m, err := Try(t, source, flags...)
	testenv.Check(t, err)
	return m
}

// Try is Mount for a source that may be refused. The error holds the command's message.
func Try(t testing.TB, source string, flags ...string) (*Mounted, error) {
	t.Helper()
	point := Mountpoint(t)
	return Start(t, point, exec.Command(Binary(t), append([]string{"mount", source, point}, flags...)...))
}

// Demo mounts the built-in dataset.
func Demo(t testing.TB, flags ...string) *Mounted {
	t.Helper()
	point := Mountpoint(t)
	m, err := Start(t, point, exec.Command(Binary(t), append([]string{"demo", point}, flags...)...))
	testenv.Check(t, err)
	return m
}

// Mountpoint returns an empty folder, from which any mount is removed when the test ends.
func Mountpoint(t testing.TB) string {
	t.Helper()
	NeedFUSE(t)
	point, err := filepath.EvalSymlinks(t.TempDir())
	testenv.Check(t, err)
	t.Cleanup(func() { _ = mount.Unmount(point, true) }) // The test may have unmounted.
	return point
}

// NeedFUSE skips the test, or fails it in CI, if this user cannot mount.
func NeedFUSE(t testing.TB) {
	t.Helper()
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	if err != nil {
		testenv.Missing(t, "FUSE is not available: %v", err)
	}
	device.Close()
	if os.Geteuid() != 0 {
		testenv.Tool(t, "fusermount3")
	}
}

// Start runs a command that mounts on point and stays in the foreground, and
// waits until it has mounted. It serves tests that need their own environment or mountpoint.
func Start(t testing.TB, point string, cmd *exec.Cmd) (*Mounted, error) {
	t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // For a test binary that times out.
	server, err := child.Start(cmd)
	if err != nil {
		return nil, err
	}
	m := &Mounted{PID: cmd.Process.Pid, t: t, point: point, server: server}
	t.Cleanup(m.cleanUp)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := server.Await(ctx, time.Millisecond, func() bool { return strings.Contains(m.Log(), "Ctrl-C unmounts") }); err != nil {
		return nil, err
	}
	return m, nil
}

// Path returns a path in the mount, or the mountpoint.
func (m *Mounted) Path(names ...string) string {
	return filepath.Join(m.point, filepath.Join(names...))
}

// Stats reads stats.json.
func (m *Mounted) Stats() views.Stats {
	m.t.Helper()
	var stats views.Stats
	text, err := os.ReadFile(m.Path("stats.json"))
	testenv.Check(m.t, err)
	testenv.Check(m.t, json.Unmarshal(text, &stats))
	return stats
}

// Log is what the server has printed. A line may arrive a moment after the read that it explains has failed.
func (m *Mounted) Log() string { return m.server.Log() }

// AwaitLog waits until the log holds the text, and fails the test if it never does.
func (m *Mounted) AwaitLog(text string) {
	m.t.Helper()
	testenv.Eventually(m.t, fmt.Sprintf("the log has %q", text), func() bool { return strings.Contains(m.Log(), text) })
}

// PeakMemory is the most memory that the server has had resident, in bytes.
func (m *Mounted) PeakMemory() int64 {
	m.t.Helper()
	peak, err := memory.Peak(m.PID)
	if err != nil {
		m.t.Fatalf("the server's memory is unknown: %v", err)
	}
	return peak
}

// Signal sends a signal to the server, if it is still running.
func (m *Mounted) Signal(signal os.Signal) { _ = m.server.Cmd.Process.Signal(signal) }

// Wait waits for the server to exit, and returns nil if its status is 0.
func (m *Mounted) Wait() error {
	err := m.server.Wait(patience)
	if errors.Is(err, child.ErrHung) {
		m.t.Error(err)
	}
	return err
}

func (m *Mounted) cleanUp() {
	if m.server.Running() {
		_ = mount.Unmount(m.point, true) // It may not have mounted.
		m.Signal(syscall.SIGTERM)
		_ = m.Wait() // The log shows a crash.
	}
	for _, sign := range []string{"internal error (panic)", "panic: ", "fatal error: ", "WARNING: DATA RACE"} {
		if strings.Contains(m.Log(), sign) {
			m.t.Errorf("the server's log has %q", sign)
		}
	}
	if m.t.Failed() {
		m.t.Logf("the server's log:\n%.20000s", m.Log())
	}
}
