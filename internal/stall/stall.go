// Package stall gives up on work that has stopped making progress.
package stall

import (
	"context"
	"errors"
	"time"

	"github.com/halofs/halofs/internal/contain"
)

// Err means that a wait outlasted its limit.
var Err = errors.New("the source has stopped answering")

// Limit is how long a read of some bytes may take: patience, and a second for each MiB.
func Limit(patience time.Duration, bytes int64) time.Duration {
	return patience + time.Duration(bytes>>20)*time.Second
}

// Timer tells when there has been no progress for some time. Its methods are for one goroutine at a time.
type Timer struct {
	limit time.Duration
	alarm *time.Timer
}

// Start returns a Timer that calls wake, in a goroutine of its own, when limit passes without progress.
func Start(limit time.Duration, wake func()) *Timer {
	return &Timer{limit, time.AfterFunc(limit, wake)}
}

// Progress starts the limit afresh.
func (t *Timer) Progress() { t.alarm.Reset(t.limit) }

// Stop ends the timer.
func (t *Timer) Stop() { t.alarm.Stop() }

// Run returns the error of work, or its panic as one, or Err once limit has
// passed. work then goes on in its own goroutine, as a system call on a dead
// file server cannot be interrupted, so what it uses must not be reused.
func Run(limit time.Duration, work func() error) error {
	result := make(chan error, 2) // Neither sender may block.
	go func() { result <- contain.Panics(work)() }()
	defer Start(limit, func() { result <- Err }).Stop()
	return <-result
}

// ListenerKey is the key under which a context may hold a Listener.
type ListenerKey struct{}

// A Listener hears, again and again, that the work under a context waits for something
// which makes no progress. It may then end the context, to free what the work holds.
type Listener interface{ Stuck() }

// Report tells a context's Listener, if it has one.
func Report(ctx context.Context) {
	if listener, ok := ctx.Value(ListenerKey{}).(Listener); ok {
		listener.Stuck()
	}
}
