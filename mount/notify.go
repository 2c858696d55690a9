package mount

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// notifier makes a server's calls into the kernel's caches so that a job can always be killed.
//
// A thread that drops or stores a page waits for any read of that page, and not even SIGKILL ends the
// wait. Its process would keep its descriptors, the kernel would go on waiting for an answer through
// them, and with the watchdog killed too, each would wait for the other for ever. So these threads share
// no descriptors with the rest, and have a device of their own. At a kill, the server's device is closed,
// which fails the reads that it has taken. Those that it has not taken end with their readers, provided
// that the mount has SyncRead: read-ahead in the background would outlive them.
type notifier struct {
	server    *fuse.Server
	requests  int // The descriptor that the server writes to.
	ownDevice int
	idle      chan func()
	done      <-chan struct{}
}

func (n *notifier) call(notify func() fuse.Status) (status fuse.Status) {
	var called sync.WaitGroup
	called.Add(1)
	work := func() {
		defer called.Done()
		status = notify()
	}
	select {
	case n.idle <- work:
	default: // The others may be waiting for a read that has stalled.
		go n.work(work)
	}
	called.Wait()
	return status
}

func (n *notifier) work(first func()) {
	runtime.LockOSThread() // For good, so that the thread ends with this function.
	if unix.Gettid() == os.Getpid() {
		// Go never ends the main thread, and /proc/self shows its descriptors.
		<-inBackground(func() { n.work(first) })
		runtime.UnlockOSThread()
		return
	}
	n.isolateThread()
	for work := first; ; {
		work()
		select {
		case work = <-n.idle:
		case <-n.done:
			return
		}
	}
}

// isolateThread keeps only the descriptors that Go's runtime may use on any thread.
func (n *notifier) isolateThread() {
	if unix.Unshare(unix.CLONE_FILES) != nil {
		return
	}
	_ = unix.Dup3(n.ownDevice, n.requests, unix.O_CLOEXEC) // It fails only when the mount has ended.
	for _, fd := range openDescriptors() {
		kind, _ := os.Readlink(fmt.Sprintf("/proc/thread-self/fd/%d", fd))
		if fd != n.requests && kind != "anon_inode:[eventpoll]" && kind != "anon_inode:[eventfd]" {
			unix.Close(fd)
		}
	}
}

// InodeNotify implements fs.Kernel.
func (n *notifier) InodeNotify(id uint64, offset, length int64) fuse.Status {
	return n.call(func() fuse.Status { return n.server.InodeNotify(id, offset, length) })
}

// InodeNotifyStoreCache implements fs.Kernel.
func (n *notifier) InodeNotifyStoreCache(id uint64, offset int64, data []byte) fuse.Status {
	return n.call(func() fuse.Status { return n.server.InodeNotifyStoreCache(id, offset, data) })
}

// EntryNotify implements fs.Kernel.
func (n *notifier) EntryNotify(parent uint64, name string) fuse.Status {
	return n.call(func() fuse.Status { return n.server.EntryNotify(parent, name) })
}

// PruneNotify implements fs.Kernel.
func (n *notifier) PruneNotify(ids []uint64) fuse.Status {
	return n.call(func() fuse.Status { return n.server.PruneNotify(ids) })
}
