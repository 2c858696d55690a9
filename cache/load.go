package cache

import (
	"fmt"

	"github.com/halofs/halofs/internal/buffers"
)

// A load needs scratch space of up to twice its chunk: the encoded bytes, and a
// stage between two codecs. Running loads may decode up to freeInFlight bytes, or
// a sixteenth of the budget, with that space not charged to the budget.
const freeInFlight = 12 << 20

// maxQueued bounds the loads that wait in each queue.
const maxQueued = 1 << 15

// Need is the smallest budget in which a chunk of the given size can be loaded.
func Need(chunkBytes int) int64 { return int64(chunkBytes) + entryOverhead + scratch(chunkBytes) }

func scratch(chunkBytes int) int64 { return 2 * max(int64(chunkBytes)-freeInFlight, 0) }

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
		if e.state == queued && !e.claimed {
			c.loadForReader(e)
		}
		for e.state == queued || e.state == loading {
			c.changed.Wait()
		}
		if e.state == ready {
			return e, nil
		}
		e.users--
		c.freeIfUnused(e)
		// A prefetch may have failed for a reason that has since passed.
		if e.claimed || attempt > 0 {
			return nil, e.err
		}
	}
}

// loadForReader runs a load in the reader's own goroutine, ahead of any that are queued.
func (c *Cache) loadForReader(e *entry) {
	e.claimed = true
	if Need(e.size) > c.Budget {
		c.fail(e, fmt.Errorf("a chunk of %d bytes needs a memory budget of %d", e.size, Need(e.size)))
		return
	}
	c.starved++
	for !c.mayStart(e) || !c.makeRoom(Need(e.size)) {
		c.changed.Wait()
	}
	if c.starved--; c.starved == 0 && c.workers > 0 {
		c.changed.Broadcast()
	}
	c.load(e)
}

func (c *Cache) mayStart(e *entry) bool {
	return c.inFlight == 0 || c.inFlight+int64(e.size) <= max(freeInFlight, c.Budget/16)
}

// load fills an entry for which there is room. It unlocks the cache meanwhile.
func (c *Cache) load(e *entry) {
	e.state = loading
	e.users++
	c.charge(e)
	c.charged += scratch(e.size)
	c.inFlight += int64(e.size)

	c.mu.Unlock()
	data := buffers.Get(e.size)
	err := c.decode(e.key, data)
	c.mu.Lock()

	c.inFlight -= int64(e.size)
	c.charged -= scratch(e.size)
	e.users--
	e.data = data
	if err != nil {
		c.fail(e, err)
	} else {
		c.succeed(e)
	}
	c.freeIfUnused(e)
}

// decode turns a panic into an error, because in the background it would end the mount.
func (c *Cache) decode(key Key, dst []byte) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic while decoding a chunk: %v", cause)
		}
	}()
	if err := c.ctx.Err(); err != nil {
		return err
	}
	return key.Source.Load(c.ctx, key.Slab, key.Column, dst)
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

// Expect starts loading chunks that the caller is about to use one by one, so
// that they decode in parallel. It takes as many as a quarter of the budget
// holds, and returns how many that is: at least one.
func (c *Cache) Expect(keys []Key) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	room := c.Budget / 4
	for i, key := range keys {
		e := c.find(key)
		switch {
		case e == nil:
			size := key.Source.Size(key.Slab, key.Column)
			if room -= Need(size); i > 0 && room < 0 {
				return i
			}
			if i > 0 && c.urgent.len() < maxQueued {
				c.enqueue(&c.urgent, c.insert(key, size))
			}
		case e.state == ready:
			c.recent.Get(e) // Or loading its siblings might evict it.
		case e.state == queued && i > 0 && c.urgent.len() < maxQueued:
			c.enqueue(&c.urgent, e)
		}
	}
	return len(keys)
}

// Prefetch loads chunks in the background, in order, as far as they fit without evicting any.
func (c *Cache) Prefetch(keys ...Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if c.find(key) == nil && c.ahead.len() < maxQueued {
			c.enqueue(&c.ahead, c.insert(key, key.Source.Size(key.Slab, key.Column)))
		}
	}
}

func (c *Cache) enqueue(q *queue, e *entry) {
	q.push(e)
	if c.workers < c.maxWorkers() && c.ctx.Err() == nil {
		c.workers++
		c.running.Go(c.work)
	}
}

// work runs queued loads until there are none.
func (c *Cache) work() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.urgent.len()+c.ahead.len() > 0 {
		q := &c.urgent
		if q.len() == 0 {
			q = &c.ahead
		}
		e := q.first()
		switch {
		case e.state != queued || e.claimed || e.removed:
			q.pop()
		case c.starved > 0 || !c.mayStart(e):
			c.changed.Wait()
		case c.charged+Need(e.size) <= c.Budget || q == &c.urgent && c.makeRoom(Need(e.size)):
			q.pop()
			c.load(e)
		default:
			q.pop()
			c.remove(e)
		}
	}
	c.workers--
	c.changed.Broadcast()
}

// Settle waits until nothing is loading in the background.
func (c *Cache) Settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.workers > 0 {
		c.changed.Wait()
	}
}

type queue struct{ entries []*entry }

func (q *queue) len() int      { return len(q.entries) }
func (q *queue) first() *entry { return q.entries[0] }
func (q *queue) push(e *entry) { q.entries = append(q.entries, e) }

func (q *queue) pop() {
	q.entries[0] = nil
	q.entries = q.entries[1:]
}
