package fs

import (
	"errors"
	"slices"
	"sort"
	"sync"
)

var errStuck = errors.New("the read holds up others")

// A lane bounds the bytes of the reads that run at once, and so the memory of their buffers.
type lane struct {
	stopsStuck bool // so that reads of a source that has stalled make way

	mu      sync.Mutex
	room    int
	running int
	waiting []*request // by ticket
}

// A seat is a request's place in a lane.
type seat struct {
	lane     *lane
	bytes    int
	ticket   uint64 // the lowest goes first
	admitted chan struct{}
}

// tryToEnter reports whether the read may run now. If so, it must leave.
func (l *lane) tryToEnter(r *request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.waiting) == 0 && l.admit(r)
}

// enter waits until the read may run. Unless that fails, it must leave.
func (l *lane) enter(r *request) error {
	r.admitted = make(chan struct{})
	l.mu.Lock()
	at := sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].ticket > r.ticket })
	l.waiting = slices.Insert(l.waiting, at, r)
	l.admitWaiting()
	l.mu.Unlock()

	select {
	case <-r.admitted:
		return nil
	case <-r.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.waiting, r)
	if i < 0 {
		return nil
	}
	l.waiting = slices.Delete(l.waiting, i, i+1)
	l.admitWaiting()
	return r.Err()
}

func (l *lane) leave(r *request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running--
	l.room += r.bytes
	l.admitWaiting()
}

func (l *lane) admit(r *request) bool {
	if r.bytes > l.room && l.running > 0 {
		return false
	}
	l.running++
	l.room -= r.bytes
	return true
}

func (l *lane) admitWaiting() {
	for len(l.waiting) > 0 && l.admit(l.waiting[0]) {
		close(l.waiting[0].admitted)
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
}

// Stuck implements stall.Listener. It stops a read that others wait behind.
func (r *request) Stuck() {
	l := r.lane
	if l == nil || !l.stopsStuck {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) > 0 {
		r.cancellable()
		r.cancel(errStuck)
	}
}
