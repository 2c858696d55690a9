package mount

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The kernel fails a mount's requests once its server has exited. But a server
// cannot exit, even after SIGKILL, while one of its threads is dropping or storing
// a page that an unanswered read has locked: each would wait for the other for
// ever. So a second process, the watchdog, fails the requests of a dying server.

const (
	watchdogName       = "fuse-watchdog" // Not "halofs", so that killing the server by name spares it.
	watchdogConnection = 3               // The descriptor.
	serverDying        = syscall.SIGUSR1
)

// The watchdog is the mounting program, run again, and that may be any Go program
// that calls Start. Only init can take over before such a program's main, which
// would otherwise run a second time while the mount failed for want of a watchdog.
func init() {
	if len(os.Args) == 2 && os.Args[0] == watchdogName {
		watch(os.Args[1])
	}
}

// startWatchdog guards a connection until stop is closed or this process has gone.
func startWatchdog(fd int, mounted entry, stop <-chan struct{}) error {
	copied, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	connection := os.NewFile(uintptr(copied), device)
	defer connection.Close()
	cmd := &exec.Cmd{
		Path:        "/proc/self/exe",
		Args:        []string{watchdogName, strconv.Itoa(mounted.minor)},
		Env:         []string{"GOMAXPROCS=1"},
		Dir:         "/",
		ExtraFiles:  []*os.File{connection},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true, Pdeathsig: serverDying},
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	ready, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	started := make(chan error)
	go func() {
		// The signal is sent when this thread ends, which must not be the one that is stuck.
		runtime.LockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			<-stop
			lifeline.Close()
			_ = cmd.Wait() // It has nothing to report.
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	_, err = ready.Read(make([]byte, 1)) // Until then it would miss the signal.
	return err
}

func watch(connection string) {
	dying := make(chan os.Signal, 1)
	signal.Notify(dying, serverDying)
	fmt.Println("ready")
	go func() {
		<-dying
		// Most systems let a mount's owner abort it. Containers often hide this file.
		if os.WriteFile(fmt.Sprintf("/sys/fs/fuse/connections/%s/abort", connection), []byte("1"), 0) != nil {
			failRequests()
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin) // The pipe closes when the server's last thread has gone.
	os.Exit(0)
}

// failRequests answers every request with ENOTCONN. It has the kernel send again
// those that the server took (Linux 6.9 and later).
func failRequests() {
	const notifyResend, uniqueOffset = 7, 8
	go func() {
		for {
			sendHeader(notifyResend, 0)
			time.Sleep(50 * time.Millisecond)
		}
	}()
	request := make([]byte, 2*largestRead)
	for {
		switch _, err := unix.Read(watchdogConnection, request); err {
		case nil:
			sendHeader(-int32(unix.ENOTCONN), binary.NativeEndian.Uint64(request[uniqueOffset:]))
		case unix.EINTR, unix.ENOENT:
		default:
			return
		}
	}
}

// sendHeader writes a fuse_out_header with no body. The kernel refuses one for a request that needs no answer.
func sendHeader(code int32, unique uint64) {
	header := binary.NativeEndian.AppendUint32(nil, 16)
	header = binary.NativeEndian.AppendUint32(header, uint32(code))
	_, _ = unix.Write(watchdogConnection, binary.NativeEndian.AppendUint64(header, unique))
}
