package fs

import (
	"errors"
	"slices"
	"sort"
	"sync"
	"time"
)

// A lane that has reads waiting checks every laneTick that its running ones are not stuck:
// that some have ended since the last tick, and that none has run for maxTicks.
const (
	laneTick = 100 * time.Millisecond
	maxTicks = 20
)

var errStuck = errors.New("the read holds up others")

// A lane bounds the bytes of the reads that run at once, and so the memory of their buffers.
type lane struct {
	stopsStuck bool // so that reads of a source that has stalled make way

	mu      sync.Mutex
	room    int
	running []*request
	waiting []*request // by ticket
	ended   bool       // a read has, since the last tick
	ticking bool
}

// A seat is a request's place in a lane.
type seat struct {
	bytes    int
	ticket   uint64 // the lowest goes first
	index    int    // in running
	ticks    int    // that it has run for
	admitted chan struct{}
}

// tryToEnter reports whether the read may run now. If so, it must leave.
func (l *lane) tryToEnter(r *request) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) > 0 || !l.hasRoom(r) {
		return false
	}
	l.admit(r)
	return true
}

// enter waits until the read may run. Unless that fails, it must leave.
func (l *lane) enter(r *request) error {
	r.admitted = make(chan struct{})
	l.mu.Lock()
	at := sort.Search(len(l.waiting), func(i int) bool { return l.waiting[i].ticket > r.ticket })
	l.waiting = slices.Insert(l.waiting, at, r)
	l.admitWaiting()
	if l.stopsStuck && !l.ticking {
		l.ticking = true
		time.AfterFunc(laneTick, l.tick)
	}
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
	last := len(l.running) - 1
	l.running[r.index], l.running[last].index = l.running[last], r.index
	l.running = slices.Delete(l.running, last, last+1)
	l.room += r.bytes
	l.ended = l.ended || r.Err() == nil
	l.admitWaiting()
}

func (l *lane) hasRoom(r *request) bool { return r.bytes <= l.room || len(l.running) == 0 }

func (l *lane) admit(r *request) {
	r.index, r.ticks = len(l.running), 0
	l.running = append(l.running, r)
	l.room -= r.bytes
}

func (l *lane) admitWaiting() {
	for len(l.waiting) > 0 && l.hasRoom(l.waiting[0]) {
		l.admit(l.waiting[0])
		close(l.waiting[0].admitted)
		l.waiting = slices.Delete(l.waiting, 0, 1)
	}
}

func (l *lane) tick() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ticking = len(l.waiting) > 0
	if !l.ticking {
		return
	}
	for _, r := range l.running {
		r.ticks++
		if r.ticks > 1 && !l.ended || r.ticks > maxTicks {
			r.stop(errStuck)
		}
	}
	l.ended = false
	time.AfterFunc(laneTick, l.tick)
}
