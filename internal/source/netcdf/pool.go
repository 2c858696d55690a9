package netcdf

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/halofs/halofs/internal/store"
)

// Pool bounds what many files hold at once. Only the most recently used keep their
// descriptor and their parsed metadata; the others get them back when they are read.
type Pool struct {
	traffic *store.Traffic

	mu       sync.Mutex // taken after File.mu
	sessions *simplelru.LRU[*File, *session]
}

// NewPool returns a pool that keeps up to size files open, besides those being read.
func NewPool(size int, traffic *store.Traffic) *Pool {
	sessions, _ := simplelru.NewLRU(max(size, 1), func(_ *File, s *session) { s.release() }) // fails only for a size below 1
	return &Pool{traffic: traffic, sessions: sessions}
}

// get returns the file's session, if it has one. The caller releases it.
func (p *Pool) get(f *File) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	s, ok := p.sessions.Get(f)
	if ok {
		s.users.Add(1)
	}
	return s
}

func (p *Pool) add(f *File, s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users.Add(1)
	p.sessions.Add(f, s)
}

// drop forgets the file's session, if it is the given one or that is nil.
func (p *Pool) drop(f *File, s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if held, _ := p.sessions.Peek(f); s == nil || held == s {
		p.sessions.Remove(f)
	}
}

// session is an open descriptor, and the metadata of one version of its file.
type session struct {
	*contents
	descriptor *os.File
	stamp      stamp
	traffic    *store.Traffic
	users      atomic.Int32
}

// openSession opens the file and leaves it unparsed. The caller releases the session.
func (p *Pool) openSession(path string) (*session, error) {
	// Opening a pipe would wait for its writer.
	if _, err := stampAt(path); err != nil {
		return nil, err
	}
	descriptor, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	s := &session{descriptor: descriptor, traffic: p.traffic}
	s.users.Add(1)
	if s.stamp, err = stampOf(descriptor.Stat()); err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *session) parse() (err error) {
	s.contents, err = parse(s, s.stamp.size)
	return err
}

func (s *session) release() {
	if s.users.Add(-1) == 0 {
		_ = s.descriptor.Close() // it was only read
	}
}

// ReadAt reads all of dst or fails.
func (s *session) ReadAt(dst []byte, at int64) (int, error) {
	n, err := s.descriptor.ReadAt(dst, at)
	s.traffic.Add(n)
	if errors.Is(err, io.EOF) {
		return n, fmt.Errorf("truncated: it ends before byte %d", at+int64(len(dst)))
	}
	return n, withoutPath(err)
}

// withoutPath leaves the naming of the file to the caller, so that a message has it once.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
