package mount

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Abandon detaches the mount and stops answering, as the last act of a program. Were it just to
// exit, a thread might take one more request as it dies, which the kernel would then fail. That
// may be the opening of a chunk, so the readers of series.zarr are handed to the watchdog first.
func (s *Server) Abandon() error {
	err := s.Detach()
	if s.files.watchdog.leave() {
		s.stopTakingRequests()
		s.files.watchdog.stop()
	}
	return err
}

// stopTakingRequests puts a silent socket in the device's place, and has the threads that wait on the device start their call again.
func (s *Server) stopTakingRequests() {
	silent, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil || !s.isServing() || unix.Dup3(silent[0], s.requests, unix.O_CLOEXEC) != nil {
		return
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		_ = unix.Tgkill(os.Getpid(), id, unix.SIGURG) // Go uses it for itself, and ignores one too many.
	}
	noneLeft := regexp.MustCompile(`SigPnd:\t0+\n`)
	for deadline := time.Now().Add(time.Second); len(threads) > 0 && time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
		threads = slices.DeleteFunc(threads, func(thread os.DirEntry) bool {
			status, err := os.ReadFile(fmt.Sprintf("/proc/self/task/%s/status", thread.Name()))
			return err != nil || noneLeft.Match(status)
		})
	}
}
