package mount

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/mount/internal/readers"
)

// keeper is the watchdog's state. The paths of a reader of series.zarr must lead to the mount
// for as long as that reader lives, so the keeper holds the mount open, which makes it busy.
// In case an unmount is forced, it also puts a link in the folder beneath, which leads through
// /proc to the mount that it holds. If a reader cannot follow that link, the mount stays in place.
type keeper struct {
	assignment
	mounted entry
	folder  readers.Folder
	readers readers.Set

	holding    bool             // rootFD is open on the mount.
	marked     []readers.Reader // What the folder lists.
	linked     bool             // The folder's link leads to the mount.
	displaced  bool             // The folder has been emptied, or is another watchdog's.
	leaving    bool             // The mount is to go as soon as it can.
	serverGone bool

	adopted map[string]bool // Other mounts' folders that lead here, and whether each is temporary.
	offered bool            // Other watchdogs have been asked to adopt this folder.
}

func newKeeper(job assignment) *keeper {
	k := &keeper{
		assignment: job,
		mounted:    entry{string(job.Point), fsType, job.Major, job.Minor},
		folder:     folderAt(folderFD),
		adopted:    map[string]bool{},
	}
	earlier, _ := k.folder.Readers()
	k.readers.Inherit(earlier)
	if k.hasReaders() {
		k.hold()
		k.mark()
	} else if k.isAttached() {
		k.folder.Clear()
	}
	return k
}

func folderAt(fd int) readers.Folder { return readers.Folder(fmt.Sprintf("/proc/self/fd/%d", fd)) }

func (k *keeper) hasReaders() bool { return len(k.readers.List()) > 0 }

// isAttached reports whether the mount is at its folder. Once it has ended, its device number may be another's.
func (k *keeper) isAttached() bool {
	now, _ := mountedAt(k.mounted.point)
	return now == k.mounted && isConnected()
}

func (k *keeper) answer(q question) (a answer) {
	switch q.Verb {
	case leave:
		k.leaving = true
		k.settle()
	case looksUp:
		if p := readers.Of(int(q.Thread)); k.readers.IsOutdated(p) {
			a.Refusal = outdated(p)
		}
	case opensChunk, opensMetadata:
		a.Refusal = k.admit(readers.Of(int(q.Thread)), q.Verb == opensMetadata)
	}
	a.Readers = len(k.readers.List())
	return a
}

func (k *keeper) admit(p readers.Process, metadata bool) (refusal string) {
	reader := k.readers.Opened(p, metadata)
	k.hold()
	k.mark()
	switch {
	case reader.Outdated:
		return outdated(p)
	case reader.Near && !k.holding && !k.mounted.isListed(): // Its next path would lead nowhere.
		return fmt.Sprintf("%v opened %s after the unmount", holderOf(p.PID), seriesName)
	}
	return ""
}

func outdated(p readers.Process) string {
	return fmt.Sprintf("%v opened %s on an earlier mount of this folder, and must open it again", holderOf(p.PID), seriesName)
}

func (k *keeper) hold() {
	if k.holding || k.Private || k.displaced {
		return
	}
	root, err := unix.Open(k.mounted.point, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(root)
	k.holding = k.isAttached() && unix.Dup3(root, rootFD, unix.O_CLOEXEC) == nil
}

func (k *keeper) letGo() {
	k.holding = k.holding && unix.Dup3(ownDeviceFD, rootFD, unix.O_CLOEXEC) != nil
}

// mark writes the list of readers, and the link, into the folder beneath the mount.
func (k *keeper) mark() {
	living := k.readers.List()
	if !k.holding || k.displaced || slices.Equal(living, k.marked) {
		return
	}
	root := descriptorPath(os.Getpid(), rootFD)
	if slices.ContainsFunc(living, func(r readers.Reader) bool { return !r.Near }) && k.isAttached() {
		root = "" // To that reader, a link through /proc may lead nowhere.
	}
	k.marked, k.linked = nil, false
	if k.folder.Mark(living, root) == nil {
		k.marked, k.linked = living, root != ""
	}
}

// settle runs after every event. It drops the readers that have ended, and then lets go of, unmounts or removes what none needs.
func (k *keeper) settle() {
	k.readers.Refresh()
	if k.marked != nil && !k.folder.IsMine() {
		k.marked, k.linked, k.displaced = nil, false, !k.isAttached()
	}
	if k.hasReaders() {
		k.mark()
	} else {
		k.clear()
	}
	if !k.hasReaders() || k.displaced && len(k.adopted) == 0 {
		k.letGo()
	}
	if k.leaving && (k.linked || !k.hasReaders()) && k.isAttached() {
		_ = release(k.mounted.point, true) // Nobody is left to tell.
	}
	if k.leaving && k.Temporary && !k.hasReaders() && !k.displaced {
		os.Remove(k.mounted.point)
	}
	if k.canAdopt() && len(k.adopted) == 0 && !k.offered {
		k.offer()
	}
}

func (k *keeper) clear() {
	if k.marked != nil {
		k.folder.Clear()
	}
	k.marked, k.linked = nil, false
	for point, temporary := range k.adopted {
		if folder := readers.Folder(point); folder.IsMine() {
			folder.Clear()
			if temporary {
				os.Remove(point)
			}
		}
	}
	clear(k.adopted)
}

// awaited is the process to wait for: any reader, or else a server that is still dying.
func (k *keeper) awaited() (p readers.Process, ok bool) {
	if living := k.readers.List(); len(living) > 0 {
		return living[len(living)-1].Process, true
	}
	return k.Server, k.serverGone
}

// isDone waits for a dying server too, whose last thread may need a request answered.
func (k *keeper) isDone() bool {
	if k.hasReaders() {
		return k.displaced && !k.holding && !isConnected()
	}
	return k.serverGone && (!isConnected() || !k.Server.Alive())
}

// abandon points each link at itself. Readers then get ELOOP, where a dangling link would mean an absent chunk.
func (k *keeper) abandon() {
	folders := []readers.Folder{k.folder}
	for point := range k.adopted {
		folders = append(folders, readers.Folder(point))
	}
	for _, folder := range folders {
		if folder.IsMine() {
			_ = folder.Mark(k.readers.List(), "") // Nothing else can be done.
		}
	}
}

func (k *keeper) receive(message string) {
	if message == askToLeave {
		k.leaving = true
		return
	}
	k.settle() // It may have been adopted itself.
	if len(message) > 1 && k.canAdopt() {
		k.adopt(message[1:], message[:1] == askToAdoptTemporary)
	}
}

// A program that mounts in a loop, and reads series.zarr each time, would leave a watchdog for each mount.
// Ended mounts all answer alike, so one watchdog adopts the others' folders, by pointing their links at its own mount.

func (k *keeper) canAdopt() bool { return k.serverGone && k.holding && k.leaving && !k.isAttached() }

func (k *keeper) offer() {
	k.offered = true
	message := askToAdopt
	if k.Temporary {
		message = askToAdoptTemporary
	}
	for _, pid := range watchdogs() {
		if k.linked && os.Args[1] != "0" && pid != os.Getpid() && slices.Equal(readers.Arguments(pid), os.Args) {
			_ = post(pid, message+k.mounted.point) // If none adopts the folder, this watchdog stays.
		}
	}
}

func (k *keeper) adopt(point string, temporary bool) {
	folder := readers.Folder(point)
	if theirs, _ := folder.Readers(); len(theirs) > 0 && folder.Mark(theirs, descriptorPath(os.Getpid(), rootFD)) == nil {
		k.readers.Inherit(theirs)
		k.adopted[point] = temporary
	}
}
