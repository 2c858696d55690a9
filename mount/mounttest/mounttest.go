// Package mounttest gives a Go test a temporary mount. Another process serves
// it, so the test may map its files, and it is cleaned up however the test ends.
package mounttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount"
	"github.com/halofs/halofs/views"
)

// patience is how long a server may take to start or to stop.
const patience = 2 * time.Minute

// Mounted is a mount and the process that serves it.
type Mounted struct {
	PID int

	t       testing.TB
	point   string
	process *os.Process
	log     *serverLog
	exited  chan struct{}
	status  error // Set before exited is closed.
}

// Mount runs halofs mount with the flags, and fails the test if that does.
// The test also fails if the server panics or has a data race.
func Mount(t testing.TB, source string, flags ...string) *Mounted {
	t.Helper()
	m, err := Try(t, source, flags...)
	if err != nil {
		t.Fatal(err)
	}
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
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Mountpoint returns an empty folder, from which any mount is removed when the test ends.
func Mountpoint(t testing.TB) string {
	t.Helper()
	NeedFUSE(t)
	point, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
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
	m := &Mounted{t: t, point: point, log: &serverLog{mounted: make(chan struct{})}, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = m.log, m.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} // For a test binary that times out.
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // The signal is sent when this thread ends.
		defer close(m.exited)
		started <- cmd.Start()
		m.status = cmd.Wait()
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	m.process, m.PID = cmd.Process, cmd.Process.Pid
	t.Cleanup(m.cleanUp)

	select {
	case <-m.log.mounted:
		return m, nil
	case <-m.exited:
		return nil, fmt.Errorf("%s (%w)", strings.TrimSpace(m.Log()), m.status)
	case <-time.After(patience):
		return nil, fmt.Errorf("halofs did not mount in %v:\n%s", patience, m.Log())
	}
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
	if err == nil {
		err = json.Unmarshal(text, &stats)
	}
	if err != nil {
		m.t.Fatal(err)
	}
	return stats
}

// Log is what the server has printed. A line may arrive a moment after the read that it explains has failed.
func (m *Mounted) Log() string { return m.log.String() }

// AwaitLog waits until the log holds the text, and fails the test if it never does.
func (m *Mounted) AwaitLog(text string) {
	m.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !strings.Contains(m.Log(), text); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			m.t.Fatalf("the log does not have %q", text)
		}
	}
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
func (m *Mounted) Signal(signal os.Signal) { _ = m.process.Signal(signal) }

// Wait waits for the server to exit, and returns nil if its status is 0.
func (m *Mounted) Wait() error {
	select {
	case <-m.exited:
		return m.status
	case <-time.After(patience):
		m.Signal(syscall.SIGQUIT) // It logs its goroutines.
		m.t.Errorf("the server did not exit in %v", patience)
		time.Sleep(time.Second)
		return m.process.Kill()
	}
}

func (m *Mounted) cleanUp() {
	select {
	case <-m.exited:
	default:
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

// serverLog collects the server's output, and notices when it says that it has mounted.
type serverLog struct {
	mounted chan struct{}

	mu        sync.Mutex
	text      bytes.Buffer
	announced bool
}

func (l *serverLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text.Write(p)
	if !l.announced && bytes.Contains(l.text.Bytes(), []byte("Ctrl-C unmounts")) {
		l.announced = true
		close(l.mounted)
	}
	return len(p), nil
}

func (l *serverLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
