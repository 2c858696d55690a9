package cache

import (
	"context"
	"fmt"
	"time"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/contain"
	"github.com/halofs/halofs/internal/stall"
)

// A load needs scratch space of up to twice its chunk: the encoded bytes, and a
// stage between two codecs. Running loads may decode up to freeInFlight bytes, or
// a sixteenth of the budget, with that space not charged to the budget.
const freeInFlight = 12 << 20

// Need is the smallest budget in which a chunk of the given size can be loaded.
func (s *Source) Need(size int) int64 { return need(size, s.weight(size, false)) }

func need(size int, weight int64) int64 { return int64(size) + entryOverhead + scratch(weight) }

// weight is half the scratch space of loading a chunk. To keep only part of it, the whole is scratch too.
func (s *Source) weight(size int, part bool) int64 {
	weight := int64(max(size, s.Borrows*3/2))
	if part {
		weight += int64(size / 2)
	}
	return weight
}

func scratch(weight int64) int64 { return 2 * max(weight-freeInFlight, 0) }

// A load is what an entry needs until it is ready.
type load struct {
	whole    int // the chunk's size
	weight   int64
	urgency  urgency
	done     chan struct{} // made by the first reader to wait
	began    time.Time
	scratch  int64 // charged to the budget
	spare    bool  // what it gives is spare
	tooLarge bool  // what it gives must be cropped
}

func (e *entry) need() int64 { return need(e.size, e.load.weight) }

// want adds an entry, not yet queued, for a chunk that find did not give.
func (c *Cache) want(key Key) *entry {
	s := key.Source
	whole, all := s.Size(key.Slab, key.Column), s.levels(key.Slab)
	part, size := c.partFor(key), whole
	if part != all {
		size = whole / all.Len() * part.Len()
	}
	if need(size, s.weight(whole, true)) > c.Budget {
		part, size = all, whole // Only the chunk's own buffer fits.
	}
	key.Levels = part
	c.dropPassedParts(key)
	e := c.insert(key, size)
	e.load = &load{whole: whole, weight: s.weight(whole, part != all), urgency: unqueued}
	return e
}

// acquire returns a ready entry that the caller must release.
func (c *Cache) acquire(ctx context.Context, key Key) (*entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for attempt := 0; ; attempt++ {
		e := c.find(key)
		if e == nil {
			e = c.want(key)
		}
		e.users++
		e.used = true
		c.refresh(e)
		if e.state == ready {
			c.stats.Hits++
			return e, nil
		}
		c.stats.Misses++
		joined := e.state == loading
		err := c.await(ctx, e)
		if err == nil {
			return e, nil
		}
		if e.state == queued && e.users == 1 {
			c.remove(e)
			c.starved = true // Others may have waited behind it.
		}
		c.unpin(e)
		// A load that began before this read may have failed for a reason that had passed by then.
		if !joined || attempt > 0 || e.state != failed {
			return nil, err
		}
	}
}

// await has an entry loaded ahead of any that nobody waits for. It unlocks the cache meanwhile.
func (c *Cache) await(ctx context.Context, e *entry) error {
	if e.need() > c.Budget {
		return fmt.Errorf("a chunk of %d bytes needs a memory budget of %d", e.size, e.need())
	}
	l, since := e.load, time.Now()
	if l.done == nil {
		l.done = make(chan struct{})
	}
	c.waiting++
	defer func() { c.waiting-- }()
	c.enqueue(e, awaited)
	c.dispatch()
	patience := stall.Limit(c.Patience, l.weight)
	for e.state == queued || e.state == loading {
		progress := l.began
		if e.state == queued {
			progress = c.progressBefore(e)
		}
		quiet := time.Since(progress)
		left := patience - quiet
		if e.state == queued {
			left = max(left, patience-time.Since(since))
		}
		if left <= 0 {
			return stall.Err
		}
		c.mu.Unlock()
		if quiet >= stalledAfter {
			stall.Report(ctx)
		}
		err := wait(ctx, l.done, min(left, stalledAfter))
		c.mu.Lock()
		if err != nil {
			return err
		}
	}
	return e.err
}

func wait(ctx context.Context, done <-chan struct{}, limit time.Duration) error {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-done:
	case <-timer.C:
	}
	return nil
}

// work runs loads for as long as the end of one begins another: a new goroutine would cost a quarter of a tiny
// chunk's time. No reader runs them, as a system call on a dead file server cannot be interrupted.
func (c *Cache) work(e *entry, l *load) {
	for e != nil {
		e, l = c.run(e, l)
	}
}

// run fills an entry, and returns the one to fill next, if any.
func (c *Cache) run(e *entry, l *load) (*entry, *load) {
	data := buffers.Get(e.size)
	err := c.decode(e.key, data, l.whole)

	c.mu.Lock()
	defer c.mu.Unlock()
	e.data, e.err, e.load = data, err, nil
	switch {
	case err != nil:
		e.state = failed
		c.remove(e) // A failure is never remembered.
	case e.removed:
		e.state = ready
	default:
		e.state = ready
		c.recent.Add(e, struct{}{})
	}
	if err == nil && e.key.Source.Counted {
		c.stats.Decoded++
	}
	if l.spare {
		c.makeSpare(e)
	}
	if l.tooLarge {
		c.mu.Unlock()
		c.crop(e)
		c.mu.Lock()
	}
	e.users--
	c.freeIfUnused(e)
	c.workerFree = l.done == nil // Or else the reader that waits is to have this thread.
	c.end(e, l)
	next := c.handedOver
	c.workerFree, c.handedOver = false, nil
	if l.done != nil {
		close(l.done) // Last, since Go runs the goroutine that it woke last first.
	}
	if next == nil {
		return nil, nil
	}
	return next, next.load
}

func (c *Cache) decode(key Key, dst []byte, whole int) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	s := key.Source
	return contain.Panics(func() error {
		if len(dst) == whole {
			return s.Load(c.ctx, key.Slab, key.Column, dst)
		}
		all := Chunk{buffers.Get(whole), s.levels(key.Slab)}
		defer buffers.Put(all.Data)
		err := s.Load(c.ctx, key.Slab, key.Column, all.Data)
		s.copyLevels(Chunk{dst, key.Levels}, all, key.Column)
		return err
	})()
}
