// Package mount serves a tree of views at a mountpoint: it checks the folder,
// mounts, publishes metrics and unmounts.
package mount

import (
	"errors"
	"fmt"
	"log"
	"math/bits"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/fs"
	"github.com/halofs/halofs/mount/internal/readers"
	"github.com/halofs/halofs/views"
	"github.com/halofs/halofs/views/tree"
)

// Tree is what a mount serves, usually a *views.Tree.
type Tree interface {
	Root() tree.Dir
	CountRead(bytes int, err error)
	CountPages(file tree.Pages, offset, length int64)
	Stats() views.Stats
}

// Options configure a mount.
type Options struct {
	// Name is the source as the mount table shows it to every user. It holds no secret.
	Name string
	// Memory is the tree's budget, to which request buffers are scaled.
	Memory int64
	// AllowOther lets other users in.
	AllowOther bool
	// Metrics, if not nil, publishes the mount's counters while it lasts.
	Metrics *Metrics
	// Log gets the causes of failed requests.
	Log *log.Logger
	// Temporary removes the folder with the mount, even if this process is killed.
	Temporary bool
	// Command, if not nil, is all that needs the mount, and is started by StartCommand. If this user may
	// not mount, the mount is made in a user namespace for it alone. It has no SysProcAttr.
	Command *exec.Cmd
	// Caller, if not 0, is the process on whose behalf this one mounts. What its ended
	// mounts leave for the readers of series.zarr is then kept by one process.
	Caller int
}

// Server is a mount that this process serves.
type Server struct {
	mounted   entry // With only a point, if it is in the command's namespace.
	temporary bool
	files     *guard
	requests  int // The descriptor of the device that go-fuse reads, and closes.
	command   *exec.Cmd
	helper    *os.File // The socket to the helper that is waiting to become the command, or nil.
	done      chan struct{}
}

// Start mounts a tree on a path that Prepare returned. Readers may use it as soon as Start returns.
func Start(served Tree, point string, options Options) (*Server, error) {
	if err := clearDead(point); err != nil {
		return nil, err
	}
	created := os.Mkdir(point, 0o755)
	if created != nil && !errors.Is(created, os.ErrExist) {
		return nil, fmt.Errorf("cannot make the mountpoint %s: %w", point, errors.Unwrap(created))
	}
	server, err := start(served, point, options)
	if err != nil {
		if created == nil {
			os.Remove(point)
		}
		return nil, fmt.Errorf("cannot mount on %s: %w", point, err)
	}
	return server, nil
}

func start(served Tree, point string, options Options) (_ *Server, err error) {
	maxRead := maxReadFor(options.Memory)
	folder, err := os.OpenFile(point, unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer folder.Close()
	c, helper, err := attach(point, maxRead, options)
	if err != nil {
		return nil, err
	}
	defer c.requests.Close()
	defer c.standIn.Close()
	s := &Server{mounted: entry{point: point}, temporary: options.Temporary, command: options.Command, helper: helper, done: make(chan struct{})}
	defer func() {
		if err == nil {
			return
		}
		c.notices.Close()
		if helper != nil {
			helper.Close()
		} else {
			err = errors.Join(err, release(point, true))
		}
	}()
	if helper == nil {
		if s.mounted, err = mountedAt(point); err != nil {
			return nil, err
		}
	}

	files := fs.New(served.Root(), fs.Options{
		MaxRead:    maxRead,
		MaxReading: int(max(options.Memory/16, leastReading)),
		OnCached:   served.CountPages,
		Log:        options.Log,
		OnRead: func(bytes int, elapsed time.Duration, err error) {
			served.CountRead(bytes, err)
			options.Metrics.observeRead(elapsed)
		},
	})
	job := assignment{[]byte(point), s.mounted.major, s.mounted.minor, readers.Of(os.Getpid()), options.Temporary, helper != nil}
	watchdog, err := startWatchdog(c, folder, job, options, func() map[uint64]depth { return seriesFolders(served.Root(), files) })
	if err != nil {
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	s.files = &guard{FileSystem: files, watchdog: watchdog}
	if err := s.serve(c); err != nil {
		watchdog.stop()
		return nil, err
	}
	options.Metrics.publish(served, files, s.done)
	return s, nil
}

// serve answers in the background. If it succeeds, it closes the device for notices when the mount ends.
func (s *Server) serve(c connection) (err error) {
	if s.requests, err = unix.FcntlInt(c.requests.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return err
	}
	options := s.files.MountOptions()
	options.SyncRead = true // See notifier.
	server, err := fuse.NewServer(s.files, fmt.Sprintf("/dev/fd/%d", s.requests), options)
	if err != nil {
		return err
	}
	s.files.NotifyThrough(&notifier{server, s.requests, int(c.notices.Fd()), make(chan func()), s.done})
	go func() {
		defer close(s.done)
		defer c.notices.Close()
		defer s.files.watchdog.stop()
		server.Serve()
	}()
	return nil
}

// The bounds of one read request, in bytes.
const (
	smallestRead = 256 << 10
	largestRead  = 1 << 20
)

// The reads that run at once take a sixteenth of the budget for their buffers, or leastReading.
const leastReading = 8 << 20

// maxReadFor lets 64 reads run at once, or 32 under a small budget.
func maxReadFor(memory int64) int {
	size := min(max(memory/(16*64), smallestRead), largestRead)
	return 1 << (bits.Len64(uint64(size)) - 1)
}

// tableName shortens a name to fit the mount options, keeping its end.
func tableName(name string) string {
	const longest = 200
	switch {
	case name == "":
		return subtype
	case len(name) > longest:
		return "..." + strings.ToValidUTF8(name[len(name)-longest:], "")
	}
	return name
}

// Mountpoint is the resolved path of the mount.
func (s *Server) Mountpoint() string { return s.mounted.point }

// Done is closed when the mount has gone, whoever unmounted it, its last file
// is closed, and the last process that has read its series.zarr has ended.
func (s *Server) Done() <-chan struct{} { return s.done }

// Unmount removes the mount. If that fails with a *BusyError, the server goes on serving.
func (s *Server) Unmount() error { return s.remove(entry.unmount) }

// Detach removes the mount even if it is in use. Open files work for as long as this
// process lives. So does series.zarr for its readers, who get errors afterwards.
func (s *Server) Detach() error {
	if s.files.watchdog.leave() {
		return nil
	}
	return s.remove(func(e entry) error { return e.failure(release(e.point, true)) })
}

// Unused returns a channel that is closed when a detached mount has no open file left. Unlike Done,
// it does not wait for the readers of series.zarr. Only the last call's channel is ever closed.
func (s *Server) Unused() <-chan struct{} {
	if !s.files.watchdog.leave() {
		return s.done
	}
	unused := make(chan struct{})
	s.files.closeWhenShut(unused)
	return unused
}

func (s *Server) isServing() bool {
	select {
	case <-s.done:
		return false
	default:
		return true
	}
}

func (s *Server) remove(unmount func(entry) error) error {
	// If the mount has ended or been detached, what is there now is not this server's, even with the same device number.
	now, err := mountedAt(s.mounted.point)
	if now == s.mounted && s.isServing() {
		err = unmount(now)
	}
	if err == nil && s.temporary {
		os.Remove(s.mounted.point) // This also removes a mount in another namespace.
	}
	return err
}
