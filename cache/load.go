package cache

import (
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
func (s *Source) Need(size int) int64 { return int64(size) + entryOverhead + s.scratch(size) }

// weight is half the scratch space of a load.
func (s *Source) weight(size int) int64 { return int64(max(size, s.Borrows*3/2)) }

func (s *Source) scratch(size int) int64 { return 2 * max(s.weight(size)-freeInFlight, 0) }

func (e *entry) need() int64 { return e.key.Source.Need(e.size) }

// acquire returns a ready entry that the caller must release.
func (c *Cache) acquire(key Key) (*entry, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for attempt := 0; ; attempt++ {
		e := c.find(key)
		if e == nil {
			e = c.insert(key, key.Source.Size(key.Slab, key.Column))
		}
		e.users++
		if e.state == ready {
			c.stats.Hits++
			c.recent.Get(e)
			return e, nil
		}
		c.stats.Misses++
		joined := e.state == loading
		err := c.await(e)
		if err == nil {
			return e, nil
		}
		e.users--
		c.freeIfUnused(e)
		// A load that began before this read may have failed for a reason that had passed by then.
		if !joined || attempt > 0 || e.state != failed {
			return nil, err
		}
	}
}

// await starts an entry's load if nobody has, ahead of any that are queued, and
// waits for it. The load has a goroutine of its own, as a system call on a dead
// file server cannot be interrupted.
func (c *Cache) await(e *entry) error {
	patience := stall.Limit(c.Patience, e.key.Source.weight(e.size))
	if e.state == queued && !e.claimed {
		e.claimed = true
		if err := c.awaitRoom(e, patience); err != nil {
			c.fail(e, err)
			return err
		}
		c.begin(e)
		go func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.load(e)
		}()
	}
	for e.state == queued {
		c.changed.Wait()
	}
	timer := stall.Start(time.Until(e.began.Add(patience)), c.wake)
	defer timer.Stop()
	for e.state == loading {
		if timer.Stalled() {
			return stall.Err
		}
		c.changed.Wait()
	}
	return e.err
}

func (c *Cache) awaitRoom(e *entry, patience time.Duration) error {
	if e.need() > c.Budget {
		return fmt.Errorf("a chunk of %d bytes needs a memory budget of %d", e.size, e.need())
	}
	c.starved++
	defer func() {
		c.starved--
		c.changed.Broadcast()
	}()
	timer := stall.Start(patience, c.wake)
	defer timer.Stop()
	for !c.mayStart(e) || !c.makeRoom(e.need()) {
		if timer.Stalled() {
			return stall.Err
		}
		ended := c.ended
		c.changed.Wait()
		if c.ended > ended {
			timer.Progress()
		}
	}
	return nil
}

// wake makes those who wait for a change look at their timers.
func (c *Cache) wake() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed.Broadcast()
}

func (c *Cache) mayStart(e *entry) bool {
	return c.inFlight == 0 || c.inFlight+e.key.Source.weight(e.size) <= max(freeInFlight, c.Budget/16)
}

// begin reserves the memory of a load for which there is room.
func (c *Cache) begin(e *entry) {
	e.state, e.began = loading, time.Now()
	e.users++
	c.charge(e)
	c.charged += e.key.Source.scratch(e.size)
	c.inFlight += e.key.Source.weight(e.size)
}

// load fills an entry after begin. It unlocks the cache meanwhile.
func (c *Cache) load(e *entry) {
	c.mu.Unlock()
	data := buffers.Get(e.size)
	err := c.decode(e.key, data)
	c.mu.Lock()

	c.inFlight -= e.key.Source.weight(e.size)
	c.charged -= e.key.Source.scratch(e.size)
	c.ended++
	e.users--
	e.data = data
	if err != nil {
		c.fail(e, err)
	} else {
		c.succeed(e)
	}
	c.freeIfUnused(e)
}

func (c *Cache) decode(key Key, dst []byte) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	return contain.Panics(func() error { return key.Source.Load(c.ctx, key.Slab, key.Column, dst) })()
}

func (c *Cache) succeed(e *entry) {
	e.state = ready
	if e.key.Source.Counted {
		c.stats.Decoded++
	}
	if !e.removed {
		c.recent.Add(e, struct{}{})
	}
	c.changed.Broadcast()
}

// fail removes the entry, so that a failure is never remembered.
func (c *Cache) fail(e *entry, err error) {
	e.state, e.err = failed, err
	c.remove(e)
	c.changed.Broadcast()
}
