package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/store/remote"
)

// Go cannot fork, so --daemon runs the same command again in a session of its own.
// That process reports to the terminal until it has mounted, and then to its log.

const (
	// daemonVariable marks the daemon and carries its arguments: a URL may hold a
	// secret, and every user can read a command line.
	daemonVariable = "HALOFS_DAEMON"
	// readyDescriptor is a pipe on which the daemon says that it has mounted.
	readyDescriptor = 3
)

func isDaemon() bool { return os.Getenv(daemonVariable) != "" }

// arguments are those that the user typed.
func arguments() []string {
	if carried, _ := url.ParseQuery(os.Getenv(daemonVariable)); isDaemon() {
		return carried["arg"]
	}
	return os.Args[1:]
}

// launchDaemon returns once the daemon has mounted or failed.
func launchDaemon(source, mountpoint string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	ready, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	defer ready.Close()

	cmd := exec.Command(program, "mount", "--daemon", remote.Redact(source), remote.Redact(mountpoint)) // For ps to show.
	cmd.Env = append(os.Environ(), daemonVariable+"="+url.Values{"arg": arguments()}.Encode())
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stdout, os.Stderr, []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	signals := stopSignals()
	defer signal.Stop(signals)
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return err
	}
	go func() {
		<-signals
		_ = cmd.Process.Signal(syscall.SIGTERM) // It may have ended already.
	}()

	if word, _ := io.ReadAll(ready); len(word) > 0 {
		return nil
	}
	return statusOf(cmd.Wait())
}

// daemonReady sends the daemon's output to its log, and lets the command that launched it return.
func daemonReady(logFile *os.File) error {
	err := errors.Join(redirectOutput(logFile), os.Chdir("/"))
	ready := os.NewFile(readyDescriptor, "ready")
	defer ready.Close()
	_, _ = ready.WriteString("ready") // The mount is good even if nobody waits for it any more.
	return err
}

// redirectOutput works on the descriptors, so that a crash is logged too.
func redirectOutput(file *os.File) error {
	return errors.Join(unix.Dup3(int(file.Fd()), unix.Stdout, 0), unix.Dup3(int(file.Fd()), unix.Stderr, 0))
}

func openLog(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// openDaemonLog opens a log in the user's state folder, or a temporary file for a
// user without one. A cluster's nodes share a home, so the name includes the host.
func openDaemonLog(mountpoint string) (*os.File, error) {
	home, _ := os.UserHomeDir()
	host, _ := os.Hostname()
	folder := filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "halofs")
	if filepath.IsAbs(folder) && os.MkdirAll(folder, 0o700) == nil {
		name := fmt.Sprintf("%.100s-%s.log", url.PathEscape(filepath.Base(mountpoint)), host)
		if file, err := openLog(filepath.Join(folder, name)); err == nil {
			return file, nil
		}
	}
	return os.CreateTemp("", "halofs-*.log")
}
