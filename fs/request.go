package fs

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/halofs/halofs/internal/stall"
)

// killPoll is how often an interrupted caller is looked at again. The kernel
// tells of only the first signal, which may be harmless and be followed by SIGKILL.
const killPoll = 50 * time.Millisecond

var errKilled = errors.New("the caller is being killed")

// A request is the context of one call from the kernel. It ends with the mount, when its caller is being
// killed, or when it is stuck in the way of others. Most calls never wait, so it costs nothing until it is first asked for Done.
type request struct {
	context.Context // the mount's
	interrupt       <-chan struct{}
	thread          int
	seat            // in a lane

	mu     sync.Mutex
	waited context.Context // nil until it has been asked for Done
	cancel context.CancelCauseFunc
}

var requests = sync.Pool{New: func() any { return new(request) }}

// newRequest returns a request that the caller finishes.
func (f *FileSystem) newRequest(interrupt <-chan struct{}, thread uint32) *request {
	r := requests.Get().(*request)
	r.Context, r.interrupt, r.thread, r.seat = f.ctx, interrupt, int(thread), seat{}
	return r
}

func (r *request) Value(key any) any {
	if key == (stall.ListenerKey{}) {
		return r
	}
	return r.Context.Value(key)
}

func (r *request) Done() <-chan struct{} { return r.cancellable().Done() }

func (r *request) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waited != nil {
		return r.waited.Err()
	}
	return r.Context.Err()
}

func (r *request) cancellable() context.Context {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waited == nil {
		r.waited, r.cancel = context.WithCancelCause(r.Context)
		go r.watchForKill()
	}
	return r.waited
}

// watchForKill ends the request of a caller that cannot die before it has its answer.
func (r *request) watchForKill() {
	select {
	case <-r.waited.Done():
		return
	case <-r.interrupt:
	}
	for !isDying(r.thread) {
		select {
		case <-r.waited.Done():
			return
		case <-time.After(killPoll):
		}
	}
	r.cancel(errKilled)
}

// finish returns the error of the call's work, or the cause if that failed because the request had ended.
func (r *request) finish(err error) error {
	r.mu.Lock()
	waited := r.waited
	r.mu.Unlock()
	if waited == nil {
		requests.Put(r) // Any other may still be held, by what was derived from it.
		return err
	}
	if err != nil && waited.Err() != nil {
		err = context.Cause(waited)
	}
	r.cancel(nil)
	return err
}
