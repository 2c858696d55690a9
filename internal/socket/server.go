// Package socket serves selections of a dataset to other processes of the same user. Requests and
// replies are lines of JSON on a Unix socket, and cells are in shared memory; docs/socket.md has the protocol.
//
// A client never sees the cache's own buffers, and the server waits for a client only between requests, when it holds no chunk.
package socket

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/views/space"
)

const (
	// maxConnections stays well below the 10,000 threads at which Go gives up. Each connection has one.
	maxConnections = 4096
	// hangUpsEvery is how soon the work for a client that has gone is cancelled.
	hangUpsEvery = 250 * time.Millisecond
)

// Options say what a Server serves.
type Options struct {
	Dataset *dataset.Dataset
	Reader  *region.Reader
	// Space is what plans have unless a request says otherwise.
	Space space.Options
	// Stats gives the reply to a request for the counters.
	Stats func() any
	// CountRead is told the outcome of each request for cells.
	CountRead func(bytes int, err error)
	Origin
}

// Origin is how a client finds a server, and starts its like where it cannot.
type Origin struct {
	// Address is the socket's name in Linux's abstract namespace, which leaves no file behind. By default it is random.
	Address string `json:"address"`
	// Arguments are the flags and the source of a command that opens the same dataset, if it runs in Folder.
	Arguments []string `json:"arguments"`
	Folder    string   `json:"folder"`
}

// A Server answers on one socket.
type Server struct {
	Options
	listener *net.UnixListener
	plans    *plans

	mu          sync.Mutex
	unused      sync.Cond // signals that a connection has ended
	connections map[*connection]struct{}
	processes   map[int]*process
	watching    bool
	closed      bool
}

// Listen starts a server.
func Listen(options Options) (*Server, error) {
	options.Address = cmp.Or(options.Address, "halofs-"+rand.Text())
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@" + options.Address})
	if err != nil {
		return nil, err
	}
	s := &Server{
		Options: options, listener: listener, plans: newPlans(options),
		connections: map[*connection]struct{}{}, processes: map[int]*process{},
	}
	s.unused.L = &s.mu
	go s.accept()
	return s, nil
}

// Close cuts every client off.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.close()
}

// CloseWhenUnused waits until no client is connected, and then closes the server.
func (s *Server) CloseWhenUnused() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.connections) > 0 {
		s.unused.Wait()
	}
	s.close()
}

func (s *Server) close() {
	s.closed = true
	s.listener.Close()
	for c := range s.connections {
		c.cancel()
		_ = unix.Shutdown(c.fd, unix.SHUT_RDWR)
	}
}

func (s *Server) accept() {
	for {
		accepted, err := s.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // As a rule, no file descriptor is left.
			time.Sleep(hangUpsEvery)
			continue
		}
		if raw, err := accepted.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { s.admit(int(fd)) })
		}
		accepted.Close()
	}
}

// admit serves a copy of a connection, unless it is another user's: an abstract socket has no permissions of its own.
func (s *Server) admit(accepted int) {
	peer, err := unix.GetsockoptUcred(accepted, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.connections) == maxConnections {
		return
	}
	fd, err := unix.FcntlInt(uintptr(accepted), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return
	}
	pid := int(peer.Pid)
	if s.processes[pid] == nil {
		s.processes[pid] = &process{id: pid}
	}
	c := &connection{stream: stream{fd}, server: s, process: s.processes[pid]}
	c.process.connections.Add(1)
	c.follower = s.Reader.Selector(c.process)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	s.connections[c] = struct{}{}
	if !s.watching {
		s.watching = true
		go s.watch()
	}
	go func() {
		defer s.forget(c)
		c.serve()
	}()
}

func (s *Server) forget(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.cancel()
	unix.Close(c.fd)
	delete(s.connections, c)
	if c.process.connections.Add(-1) == 0 {
		delete(s.processes, c.process.id)
	}
	s.unused.Broadcast()
}

// watch cancels the requests of clients that have hung up, for as long as there are any clients.
func (s *Server) watch() {
	for watching := true; watching; {
		time.Sleep(hangUpsEvery)
		s.mu.Lock()
		for c := range s.connections {
			if events, _ := unix.Poll([]unix.PollFd{{Fd: int32(c.fd)}}, 0); events > 0 {
				c.cancel()
			}
		}
		watching = len(s.connections) > 0
		s.watching = watching
		s.mu.Unlock()
	}
}
