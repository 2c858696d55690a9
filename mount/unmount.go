package mount

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Unmount removes a halofs mount, whichever process serves it. It fails with a
// *BusyError if the mount is in use, unless it is lazy or the server has died.
func Unmount(mountpoint string, lazy bool) error {
	point, err := resolve(mountpoint)
	if err != nil {
		return err
	}
	mounted, err := mountedAt(point)
	if err != nil {
		return err
	}
	if mounted.fsType != fsType {
		return fmt.Errorf("%s is not a halofs mount", mountpoint)
	}
	err = mounted.unmount(lazy)
	if _, busy := errors.AsType[*BusyError](err); busy && isDead(point) {
		return mounted.unmount(true)
	}
	return err
}

func (e entry) unmount(lazy bool) error {
	err := release(e.point, lazy)
	// The kernel lets go of a reader's last file a moment after the reader has gone.
	for delay := 5 * time.Millisecond; errors.Is(err, unix.EBUSY) && delay < 200*time.Millisecond; delay *= 2 {
		time.Sleep(delay)
		err = release(e.point, lazy)
	}
	switch {
	case errors.Is(err, unix.EBUSY):
		return &BusyError{Mountpoint: e.point, Holders: e.holders()}
	case err != nil:
		return fmt.Errorf("cannot unmount %s: %w", e.point, err)
	}
	return nil
}

// BusyError means that a mount is in use.
type BusyError struct {
	Mountpoint string
	Holders    []Holder // Those that this user may see.
}

// Holder is a process with an open file, a memory map or its working folder in a mount.
type Holder struct {
	PID     int
	Command string
}

func (e *BusyError) Error() string {
	const named = 8
	var names []string
	for _, holder := range e.Holders[:min(len(e.Holders), named)] {
		names = append(names, fmt.Sprintf("%q (pid %d)", holder.Command, holder.PID))
	}
	switch more := len(e.Holders) - named; {
	case len(names) == 0:
		names = []string{"another user's process or another mount"}
	case more > 0:
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Sprintf("%s is busy: in use by %s", e.Mountpoint, strings.Join(names, ", "))
}

func (e entry) holders() []Holder {
	var holders []Holder
	folders, _ := filepath.Glob("/proc/[0-9]*") // Only a bad pattern fails.
	for _, folder := range folders {
		if e.isHeldBy(folder) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			command, _ := os.ReadFile(folder + "/comm")
			holders = append(holders, Holder{pid, strings.TrimSpace(string(command))})
		}
	}
	slices.SortFunc(holders, func(a, b Holder) int { return a.PID - b.PID })
	return holders
}

// isHeldBy looks in a process's folder of /proc. It follows no link, since any mount may hang.
func (e entry) isHeldBy(process string) bool {
	links, _ := filepath.Glob(process + "/fd/*")
	for _, link := range append(links, process+"/cwd", process+"/root") {
		if target, err := os.Readlink(link); err == nil && within(target, e.point) {
			return true
		}
	}
	maps, _ := os.ReadFile(process + "/maps")
	return bytes.Contains(maps, fmt.Appendf(nil, " %02x:%02x ", e.major, e.minor))
}
