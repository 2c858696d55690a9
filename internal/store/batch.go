package store

import (
	"sync"
	"sync/atomic"
)

// spare bounds the requests that all batches have under way, beside one for each caller.
var spare = make(chan struct{}, 128)

// A Batch makes the requests of one read side by side while the process has room
// for more, and otherwise in turn. So it never waits for another read that has stalled.
type Batch struct {
	InTurn  bool // as suits a file system
	running sync.WaitGroup
	failure atomic.Pointer[error]
}

// Do makes a request, unless one has failed.
func (b *Batch) Do(request func() error) {
	run := func() {
		if b.failure.Load() != nil {
			return
		}
		if err := request(); err != nil {
			b.failure.CompareAndSwap(nil, &err)
		}
	}
	if b.InTurn || !b.start(run) {
		run()
	}
}

// Try makes a request in the background if there is room. Its failure does not count.
func (b *Batch) Try(request func()) { b.start(request) }

func (b *Batch) start(run func()) bool {
	select {
	case spare <- struct{}{}:
		b.running.Go(func() {
			defer func() { <-spare }()
			run()
		})
		return true
	default:
		return false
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
