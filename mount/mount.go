// Package mount serves a tree of views at a mountpoint: it checks the folder,
// mounts, publishes metrics and unmounts.
package mount

import (
	"errors"
	"fmt"
	"log"
	"math/bits"
	"os"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/fs"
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
}

// Server is a mount that this process serves.
type Server struct {
	mounted entry
	done    chan struct{}
}

// Start mounts a tree on a path that Prepare returned. Readers may use it as soon as Start returns.
func Start(served Tree, point string, options Options) (*Server, error) {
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
	fd, err := attach(point, tableName(options.Name), maxRead, options.AllowOther)
	if err != nil {
		return nil, err
	}
	s := &Server{done: make(chan struct{})}
	defer func() {
		if err != nil {
			close(s.done)
			err = errors.Join(err, release(point, true))
		}
	}()
	if s.mounted, err = mountedAt(point); err != nil {
		unix.Close(fd)
		return nil, err
	}
	if err := startWatchdog(fd, s.mounted, s.done); err != nil {
		unix.Close(fd)
		return nil, fmt.Errorf("starting the watchdog: %w", err)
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
	server, err := fuse.NewServer(files, fmt.Sprintf("/dev/fd/%d", fd), files.MountOptions())
	if err != nil {
		return nil, err
	}
	options.Metrics.publish(served, files, s.done)
	go func() {
		defer close(s.done)
		server.Serve()
	}()
	return s, nil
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

// Done is closed when the mount has gone, whoever unmounted it, and its last file is closed.
func (s *Server) Done() <-chan struct{} { return s.done }

// Unmount removes the mount. If that fails with a *BusyError, the server goes on serving.
func (s *Server) Unmount() error { return s.unmount(false) }

// Detach removes the mount even if it is in use. Open files work for as long as this process lives.
func (s *Server) Detach() error { return s.unmount(true) }

func (s *Server) unmount(lazy bool) error {
	select {
	case <-s.done: // Its device number may be another mount's by now.
		return nil
	default:
	}
	if now, err := mountedAt(s.mounted.point); err != nil || now != s.mounted {
		return err // Someone has detached it, and what is there now is not this server's to remove.
	}
	return s.mounted.unmount(lazy)
}
