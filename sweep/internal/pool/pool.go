// Package pool hands tiles to the threads of another process, which run a function on them. Messages are
// lines of JSON on Unix sockets, and cells are in shared memory, as in package socket.
//
// The other process, which is tools/python/src/halofs/_workers.py, greets on a first socket. On that one it is then
// sent a socket for each worker that is needed, and at last the number of the exception that ended the sweep, if one did.
package pool

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/socket"
)

const protocol = 1

// A Pool has as many workers as have had a tile at once. It is safe for concurrent use.
type Pool struct {
	// Name is the function's.
	Name    string
	control link

	mu   sync.Mutex
	code map[string]string
	idle []*worker
}

// Open waits for the other process's greeting, and calls gone if that process hangs up later.
func Open(control *net.UnixConn, gone func()) (*Pool, error) {
	var greeting struct {
		Protocol int
		Name     string
		Code     map[string]string
	}
	p := &Pool{control: newLink(control)}
	if err := p.control.receive(&greeting); err != nil {
		return nil, err
	}
	if greeting.Protocol != protocol {
		return nil, errors.New("the Python package and the halofs command are of different releases")
	}
	p.Name, p.code = greeting.Name, greeting.Code
	go func() {
		_, _ = io.Copy(io.Discard, p.control.lines)
		gone()
	}()
	return p, nil
}

// Code returns a digest of each thing that the function is made of, by name.
func (p *Pool) Code() map[string]string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.code)
}

// forget leaves out of the code what the function changes as it runs.
func (p *Pool) forget(names []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range names {
		delete(p.code, name)
	}
}

// Close ends the workers, and tells the other process which of its exceptions is the cause of an outcome.
func (p *Pool) Close(outcome error) {
	if raised, ok := errors.AsType[*exception](outcome); ok {
		_ = p.control.send(map[string]int{"raised": raised.Number}, nil) // A process that has gone needs no cause.
	}
	for _, w := range p.idle {
		w.close()
	}
}

// Run returns the function's results for a tile. Their cells last until release is called, which must be done unless there is an error.
func (p *Pool) Run(ctx context.Context, t Tile) (results []Result, release func(), err error) {
	w, err := p.take()
	if err != nil {
		return nil, nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = w.Close() })
	results, err = w.run(ctx, t)
	if _, raised := errors.AsType[*exception](err); !stop() || err != nil && !raised {
		w.close()
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return nil, nil, err
	}
	if err != nil {
		p.put(w)
		return nil, nil, err
	}
	return results, func() { p.put(w) }, nil
}

func (p *Pool) take() (*worker, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w := p.idle[last]
		p.idle = p.idle[:last]
		return w, nil
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	theirs := os.NewFile(uintptr(ends[1]), "worker")
	defer theirs.Close()
	ours, err := Conn(ends[0])
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	w := &worker{link: newLink(ours), pool: p}
	if err := p.control.send(map[string]bool{"worker": true}, theirs); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (p *Pool) put(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, w)
}

// Conn takes over the descriptor of a Unix socket.
func Conn(fd int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(fd), "socket")
	defer file.Close()
	conn, err := net.FileConn(file)
	if unixConn, ok := conn.(*net.UnixConn); ok {
		return unixConn, nil
	}
	return nil, fmt.Errorf("descriptor %d is no Unix socket: %w", fd, err)
}

// A link carries messages, each with one file at most.
type link struct {
	*net.UnixConn
	lines *bufio.Reader
}

func newLink(conn *net.UnixConn) link { return link{conn, bufio.NewReader(conn)} }

var errGone = errors.New("the process of the function has hung up")

func (l link) send(message any, file *os.File) error {
	line, err := json.Marshal(message)
	if err != nil {
		return err
	}
	line = append(line, '\n')
	var rights []byte
	if file != nil {
		rights = unix.UnixRights(int(file.Fd()))
	}
	n, _, err := l.WriteMsgUnix(line, rights, nil)
	if err == nil && n < len(line) {
		_, err = l.Write(line[n:])
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errGone, err)
	}
	return nil
}

func (l link) receive(message any) error {
	line, err := l.lines.ReadBytes('\n')
	if err != nil {
		return errGone
	}
	return json.Unmarshal(line, message)
}

// A shelf is shared memory that is replaced when it is too small.
type shelf struct{ *socket.Memory }

// leastShelf spares most sweeps a replacement. Pages take room only once they are touched.
const leastShelf = 64 << 20

// hold makes room for some bytes. It returns the file of new memory, which the other process must be sent.
func (s *shelf) hold(size int) (file *os.File, err error) {
	if s.Memory != nil && len(s.Bytes) >= size {
		return nil, nil
	}
	s.clear()
	if s.Memory, err = socket.NewMemory(max(size+size/2, leastShelf)); err != nil {
		return nil, err
	}
	return s.File, nil
}

func (s *shelf) clear() {
	if s.Memory != nil {
		s.Close()
		s.Memory = nil
	}
}
