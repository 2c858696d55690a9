package mount

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/mount/internal/readers"
)

// Unmount removes a halofs mount, whichever process serves it. It fails with a
// *BusyError if the mount is in use, unless it is lazy or the server has died.
// Even then the mount stays for a reader of series.zarr that would lose its way
// to it, as one in a container would, and the error says that it is Leaving.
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
		if tidy(point) {
			return nil
		}
		return fmt.Errorf("%s is not a halofs mount", mountpoint)
	}
	if lazy {
		err = mounted.detach()
	} else if err = mounted.unmount(); isBusy(err) && isDead(point) {
		err = mounted.detach()
	}
	if err == nil {
		tidy(point)
	}
	return err
}

// tidy looks after a folder whose watchdog was killed, and reports whether it was one.
func tidy(point string) bool {
	folder := readers.Folder(point)
	listed, keeper := folder.Readers()
	if keeper == 0 || isWatchdog(keeper) {
		return false
	}
	var living readers.Set
	living.Inherit(listed)
	if len(living.List()) > 0 {
		return folder.Mark(living.List(), "") == nil
	}
	folder.Clear()
	return true
}

func (e entry) unmount() error {
	err := release(e.point, false)
	// The kernel lets go of a reader's last file, and the watchdog of the mount, a moment after the reader has gone.
	for delay := 5 * time.Millisecond; errors.Is(err, unix.EBUSY) && delay < 200*time.Millisecond; delay *= 2 {
		if pid, _ := e.keeper(); pid != 0 {
			_ = post(pid, askToLookAgain) // Nothing wakes it when a reader calls exec.
		}
		time.Sleep(delay)
		err = release(e.point, false)
	}
	if errors.Is(err, unix.EBUSY) {
		return &BusyError{Mountpoint: e.point, Holders: e.holders()}
	}
	return e.failure(err)
}

// detach is a lazy unmount. It does not wait for a reader that would never be seen to end.
func (e entry) detach() error {
	if pid, listed := e.keeper(); pid != 0 {
		leaving := &BusyError{Mountpoint: e.point, Leaving: true}
		for _, reader := range listed {
			if !reader.Near && reader.PID != 0 && reader.Alive() {
				leaving.Holders = append(leaving.Holders, holderOf(reader.PID))
			}
		}
		// With no list, the folder cannot be written, and has no link either.
		if (listed == nil || leaving.Holders != nil) && post(pid, askToLeave) == nil {
			return leaving
		}
	}
	return e.failure(release(e.point, true))
}

func (e entry) failure(err error) error {
	if err != nil {
		return fmt.Errorf("cannot unmount %s: %w", e.point, err)
	}
	return nil
}

// keeper returns the watchdog that holds the mount, if any, and the readers that it lists.
func (e entry) keeper() (pid int, listed []readers.Reader) {
	for _, pid := range watchdogs() {
		if held, _ := os.Readlink(descriptorPath(pid, rootFD)); held == e.point {
			listed, _ = readers.Folder(descriptorPath(pid, folderFD)).Readers()
			return pid, listed
		}
	}
	return 0, nil
}

// BusyError means that a mount is in use.
type BusyError struct {
	Mountpoint string
	Holders    []Holder // Those that this user may see.
	Leaving    bool     // The mount goes by itself when they have ended.
}

func isBusy(err error) bool {
	_, busy := errors.AsType[*BusyError](err)
	return busy
}

// Holder is a process that has an open file, a memory map or its working folder in a mount, or has read its series.zarr.
type Holder struct {
	PID     int // 0 for one outside this PID namespace.
	Command string
}

func holderOf(pid int) Holder { return Holder{pid, readers.Command(pid)} }

func (h Holder) String() string {
	if h.PID == 0 {
		return "a process in another PID namespace"
	}
	return fmt.Sprintf("%q (pid %d)", h.Command, h.PID)
}

func (e *BusyError) Error() string {
	const named = 8
	var names []string
	for _, holder := range e.Holders[:min(len(e.Holders), named)] {
		names = append(names, holder.String())
	}
	switch more := len(e.Holders) - named; {
	case len(names) == 0 && e.Leaving:
		names = []string{"its readers"}
	case len(names) == 0:
		names = []string{"a process that this user cannot see, or another mount"}
	case more > 0:
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	if e.Leaving {
		return fmt.Sprintf("%s stays until %s is no longer in use by %s", e.Mountpoint, seriesName, strings.Join(names, ", "))
	}
	return fmt.Sprintf("%s is busy: in use by %s", e.Mountpoint, strings.Join(names, ", "))
}

func (e entry) holders() (holders []Holder) {
	pids := readers.All()
	maps.DeleteFunc(pids, func(pid int, _ bool) bool { return !e.isHeldBy("/proc/"+strconv.Itoa(pid)) || isWatchdog(pid) })
	_, listed := e.keeper()
	for _, reader := range listed {
		if reader.Alive() {
			pids[reader.PID] = true
		}
	}
	for _, pid := range slices.Sorted(maps.Keys(pids)) {
		holders = append(holders, holderOf(pid))
	}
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
	mapped, _ := os.ReadFile(process + "/maps")
	return bytes.Contains(mapped, fmt.Appendf(nil, " %02x:%02x ", e.major, e.minor))
}
