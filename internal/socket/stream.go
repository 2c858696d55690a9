package socket

import (
	"errors"
	"io"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// briefWait is how long a thread waits for the next request without telling Go's scheduler.
const briefWait = 2 * time.Millisecond

// briefWaiters counts such threads. Each takes up one of GOMAXPROCS.
var briefWaiters atomic.Int64

// A stream is a socket whose thread waits in the kernel, which wakes it directly. Go's poller would take longer,
// most of all while every core decodes.
type stream struct{ fd int }

func (s stream) prepare() error {
	if err := unix.SetNonblock(s.fd, false); err != nil {
		return err
	}
	// A read with a timeout also ends at the signal by which Go stops a thread.
	timeout := unix.NsecToTimeval(briefWait.Nanoseconds())
	return unix.SetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout)
}

func (s stream) Read(p []byte) (int, error) {
	n, err := s.readSoon(p)
	for errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR) {
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}}, -1) // The read meets any error again.
		n, err = unix.Read(s.fd, p)
	}
	if err != nil || n == 0 {
		return 0, io.EOF
	}
	return n, nil
}

// readSoon gives up after briefWait. A call that Go knows to block has its monitor thread wake every 20 µs,
// which costs a client in a loop a quarter of its round trip.
func (s stream) readSoon(p []byte) (int, error) {
	defer briefWaiters.Add(-1)
	if briefWaiters.Add(1) > int64(runtime.GOMAXPROCS(0)/2) {
		return unix.Read(s.fd, p)
	}
	n, _, errno := unix.RawSyscall(unix.SYS_READ, uintptr(s.fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

func (s stream) Write(p []byte) (written int, err error) {
	// The client often takes this core as soon as it has the reply, so even this call would look blocked.
	const flags = unix.MSG_NOSIGNAL | unix.MSG_DONTWAIT
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(s.fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	if errno == 0 {
		written = int(n)
	}
	for written < len(p) {
		n, err := unix.SendmsgN(s.fd, p[written:], nil, nil, unix.MSG_NOSIGNAL)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += n
	}
	return written, nil
}
