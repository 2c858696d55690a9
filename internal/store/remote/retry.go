package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/stall"
	"github.com/halofs/halofs/internal/store"
)

const (
	firstBackoff = 50 * time.Millisecond
	maxBackoff   = 5 * time.Second
	// An attempt has stalled if fewer than progressBytes arrive in Timeout / stallsPerTimeout.
	// So a large object may take as long as it needs, but a trickle may not.
	stallsPerTimeout = 3
	progressBytes    = 16 << 10
	// firstDials is how often a server is tried that cannot be reached and has never answered.
	firstDials = 3
)

// A transientError is a failure that another attempt may not meet.
type transientError struct {
	error
	wait time.Duration // what the server asked for
}

func (e *transientError) Unwrap() error { return e.error }

// do sends a request and hands the response to read, again and again while
// either fails with a transientError and time is left.
func (c *Client) do(ctx context.Context, r *request, read func(*http.Response) error) error {
	start := time.Now()
	backoff := firstBackoff
	for attempts := 1; ; attempts++ {
		err := c.attempt(ctx, *r, read)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		failure, transient := errors.AsType[*transientError](err)
		if !transient {
			return err
		}
		if isDialFailure(err) && attempts >= firstDials && !c.answered.Load() {
			return fmt.Errorf("cannot connect: %w; %w", failure.error, store.ErrGaveUp)
		}
		// Jitter keeps requests that failed together from coming back together.
		wait := failure.wait + backoff/2 + rand.N(backoff/2)
		if time.Since(start)+wait > c.options.Timeout {
			return option.Errorf("%w; %w, as --timeout is %v", failure.error, store.ErrGaveUp, c.options.Timeout)
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		backoff = min(2*backoff, maxBackoff)
	}
}

func sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(wait):
	}
	return context.Cause(ctx)
}

func (c *Client) attempt(ctx context.Context, r request, read func(*http.Response) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	limit := c.options.Timeout / stallsPerTimeout
	r.timer = stall.Start(limit, cancel)
	defer r.timer.Stop()

	response, err := c.send(ctx, r)
	if err == nil {
		r.timer.Progress()
		err = read(response)
		_ = response.Body.Close()
	}
	if err != nil && ctx.Err() != nil {
		return &transientError{error: fmt.Errorf("the server stalled for %v", limit.Round(time.Millisecond))}
	}
	return err
}

// A watchedBody counts its bytes, reports its progress, and marks its failures as transient.
type watchedBody struct {
	io.ReadCloser
	ctx        context.Context
	traffic    *store.Traffic
	timer      *stall.Timer
	unreported int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.traffic.Add(b.ctx, 0, n)
	if b.unreported += n; b.unreported >= progressBytes {
		b.unreported = 0
		b.timer.Progress()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = &transientError{error: fmt.Errorf("the answer was cut short: %w", withoutPorts(err))}
	}
	return n, err
}
