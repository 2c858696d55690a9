package store

import (
	"sync"
	"sync/atomic"

	"github.com/halofs/halofs/internal/contain"
)

// sharedRoom bounds the requests that the process makes ahead of need or side by side, beside one for each Batch.
var sharedRoom = make(chan struct{}, 128)

// Ahead makes a request in the background, if there is room.
func Ahead(request func()) {
	select {
	case sharedRoom <- struct{}{}:
		go func() {
			defer func() { <-sharedRoom }()
			request()
		}()
	default:
	}
}

// A Batch makes the requests of one read side by side while there is room,
// and otherwise in turn. So it never waits for another read that has stalled.
type Batch struct {
	own     chan struct{} // nil if requests are always made in turn
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

// NewBatch is for a server, or else for a file system, where only one read at a time pays.
func NewBatch(remote bool) *Batch {
	if remote {
		return &Batch{own: make(chan struct{}, 1)}
	}
	return new(Batch)
}

// Do makes a request, unless one has failed.
func (b *Batch) Do(request func() error) {
	if b.own == nil {
		b.run(request)
		return
	}
	room := b.own
	select {
	case room <- struct{}{}:
	case sharedRoom <- struct{}{}:
		room = sharedRoom
	}
	b.running.Go(func() {
		defer func() { <-room }()
		b.run(contain.Panics(request))
	})
}

func (b *Batch) run(request func() error) {
	if b.failure.Load() != nil {
		return
	}
	if err := request(); err != nil {
		b.failure.CompareAndSwap(nil, new(err))
	}
}

// Wait returns the first error, once every request has ended.
func (b *Batch) Wait() error {
	b.running.Wait()
	if err := b.failure.Load(); err != nil {
		return *err
	}
	return nil
}
