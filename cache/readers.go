package cache

import (
	"sync"
	"time"
)

// reopenGrace is how long a process that closed its files still counts as
// reading: some programs reopen at every level.
const reopenGrace = 2 * time.Second

// Reader is a process that reads. Values for one process are equal; nil is an unknown one.
type Reader interface{ Alive() bool }

// Readers knows which processes are reading. Reads that the kernel answers from
// its own cache are never seen, so this is the only sign of a process that
// follows closely behind another.
type Readers struct {
	mu   sync.Mutex
	uses map[Reader]*use
}

type use struct {
	open   int
	closed time.Time
}

// Open records that a process opened a file, and returns the function to call when it closes it.
func (r *Readers) Open(reader Reader) (closed func()) {
	if reader == nil {
		return func() {}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	u := r.uses[reader]
	if u == nil {
		r.forgetGone()
		if r.uses == nil {
			r.uses = map[Reader]*use{}
		}
		u = &use{}
		r.uses[reader] = u
	}
	u.open++
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		u.open--
		u.closed = time.Now()
	}
}

func (r *Readers) count() int {
	if r == nil {
		return 0
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.uses) > 1 {
		r.forgetGone()
	}
	return len(r.uses)
}

func (r *Readers) forgetGone() {
	for reader, u := range r.uses {
		if u.open == 0 && (time.Since(u.closed) > reopenGrace || !reader.Alive()) {
			delete(r.uses, reader)
		}
	}
}
