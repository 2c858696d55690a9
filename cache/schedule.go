package cache

import (
	"runtime"
	"slices"
	"sync"
	"time"
)

// This file decides when each load begins. Every source has queues of its own,
// so that one which has stopped answering holds up no other.

// A source is stalled while it has loads running and none has ended for stalledAfter.
const stalledAfter = 250 * time.Millisecond

type urgency int

const (
	awaited    urgency = iota // a reader waits for it
	expected                  // a read that is under way needs it
	prefetched                // a read may come that needs it
	unqueued
)

type scheduler struct {
	busy    []*Source // those with loads queued or running
	queued  int       // in all queues
	turns   int       // numbers the loads as they are queued
	ended   time.Time // when a load last did
	waiting int       // readers that wait for a load
	awaited int       // loads running that a reader waited for when they began
	starved bool      // a load waits for room that chunks in use take
	alarm   *time.Timer
	idle    sync.Cond // busy has become empty

	// While a load ends, its goroutine takes the first that begins.
	workerFree bool
	handedOver *entry
}

// loads is one source's share of the scheduler.
type loads struct {
	queues [unqueued][]turn
	inFlight
	progress time.Time // when a load last ended, or the first of those running began
	busy     bool
	blocked  bool // for the rest of one dispatch
}

type turn struct {
	*entry
	number int
}

// inFlight sums running loads.
type inFlight struct {
	weight, bytes int64
	background    int // those that no reader waited for when they began
}

func (f *inFlight) add(other inFlight, sign int) {
	f.weight += int64(sign) * other.weight
	f.bytes += int64(sign) * other.bytes
	f.background += sign * other.background
}

func (l *load) inFlight(size int) inFlight {
	f := inFlight{weight: l.weight, bytes: int64(size) + entryOverhead}
	if l.urgency != awaited {
		f.background = 1
	}
	return f
}

func (l *loads) stalled(now time.Time) bool { return l.bytes > 0 && now.Sub(l.progress) > stalledAfter }

// maxBackground is how many loads run at once that no reader waits for.
func (c *Cache) maxBackground() int {
	if c.Distant {
		return 64
	}
	return min(runtime.GOMAXPROCS(0), runtime.NumCPU())
}

// maxPrefetching leaves a core to the readers and their requests, unless one of them waits with nothing
// to run. They would otherwise queue behind the loads, and leave the cores idle once those are done.
func (c *Cache) maxPrefetching() int {
	if c.Distant || c.waiting > c.awaited {
		return c.maxBackground()
	}
	return max(c.maxBackground()-1, 1)
}

// Expect starts loading chunks that the caller is about to use one by one, so
// that they decode in parallel. It takes as many as a quarter of the budget
// holds, and returns how many that is: at least one.
func (c *Cache) Expect(keys []Key) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer c.dispatch()
	room := c.Budget / 4
	for i, key := range keys {
		e := c.find(key)
		if e == nil {
			if room -= key.Source.Need(key.Source.Size(key.Slab, key.Column)); i > 0 && room < 0 {
				return i
			}
			if i > 0 && c.mayQueue() {
				e = c.want(key)
			}
		}
		if e != nil {
			c.refresh(e) // Or loading its siblings might evict it.
			c.enqueue(e, expected)
		}
	}
	return len(keys)
}

// Prefetch loads chunks in the background, in order, as far as they fit without evicting any but spare ones.
func (c *Cache) Prefetch(keys ...Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if e := c.find(key); e != nil {
			c.refresh(e)
		} else if c.mayQueue() {
			c.enqueue(c.want(key), prefetched)
		}
	}
	c.dispatch()
}

// Settle waits until nothing is loading.
func (c *Cache) Settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.busy) > 0 {
		c.idle.Wait()
	}
}

// mayQueue bounds the loads that wait, whose entries are not charged to the budget.
func (c *Cache) mayQueue() bool {
	return int64(c.queued) < min(max(c.Budget/(4*entryOverhead), 2<<10), 1<<16)
}

// enqueue does nothing for an entry that is as urgent already. One that becomes more so is in two queues.
func (c *Cache) enqueue(e *entry, u urgency) {
	if e.state != queued || e.load.urgency <= u {
		return
	}
	l := &e.key.Source.loads
	e.load.urgency = u
	l.queues[u] = append(l.queues[u], turn{e, c.turns})
	c.turns++
	c.queued++
	if !l.busy {
		l.busy = true
		c.busy = append(c.busy, e.key.Source)
	}
}

// dispatch begins every load that may begin: the more urgent first, and else in their order.
func (c *Cache) dispatch() {
	c.starved = false
	if len(c.busy) == 0 {
		return
	}
	now := time.Now()
	var all, healthy inFlight
	for _, s := range c.busy {
		s.loads.blocked = false
		all.add(s.loads.inFlight, 1)
		if !s.loads.stalled(now) {
			healthy.add(s.loads.inFlight, 1)
		}
	}
	for e := c.next(); e != nil; e = c.next() {
		l := &e.key.Source.loads
		if !c.hasShare(e, all) {
			l.blocked = true
			continue
		}
		if c.tryToBegin(e, all, healthy, now) {
			all.add(e.load.inFlight(e.size), 1)
			if !l.stalled(now) {
				healthy.add(e.load.inFlight(e.size), 1)
			}
		} else if !e.removed || e.users > 0 {
			if l.blocked = true; !l.stalled(now) {
				c.dispatchLater() // What it waits for may turn out to be stalled.
				break
			}
		}
	}
	c.busy = slices.DeleteFunc(c.busy, func(s *Source) bool {
		s.loads.busy = s.loads.bytes > 0 || c.head(s).entry != nil
		return !s.loads.busy
	})
	if len(c.busy) == 0 {
		c.idle.Broadcast()
	}
}

func (c *Cache) dispatchLater() {
	if c.alarm != nil {
		c.alarm.Reset(stalledAfter)
		return
	}
	c.alarm = time.AfterFunc(stalledAfter, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.dispatch()
	})
}

// next is the load whose turn it is, among the sources that are not blocked.
func (c *Cache) next() *entry {
	var best turn
	for _, s := range c.busy {
		if s.loads.blocked {
			continue
		}
		t := c.head(s)
		switch {
		case t.entry == nil:
		case best.entry == nil, t.load.urgency < best.load.urgency, t.load.urgency == best.load.urgency && t.number < best.number:
			best = t
		}
	}
	return best.entry
}

// head is a source's first load that is still wanted, if it has one. It drops those before it.
func (c *Cache) head(s *Source) turn {
	for u := range s.loads.queues {
		for q := &s.loads.queues[u]; len(*q) > 0; c.queued-- {
			if t := (*q)[0]; t.state == queued && (!t.removed || t.users > 0) {
				return t
			}
			(*q)[0] = turn{}
			*q = (*q)[1:]
		}
	}
	return turn{}
}

// fits reports whether one more load may run beside others.
func (c *Cache) fits(l *load, others inFlight) bool {
	if l.urgency == prefetched && others.background >= c.maxPrefetching() {
		return false
	}
	if l.urgency != awaited && others.background >= c.maxBackground() {
		return false
	}
	return c.fitsFree(l, others)
}

func (c *Cache) fitsFree(l *load, others inFlight) bool {
	return others.bytes == 0 || others.weight+l.weight <= max(freeInFlight, c.Budget/16)
}

// hasShare reports whether a source may have one more load. Its loads
// may all hang, so they take at most half of what other sources' leave.
func (c *Cache) hasShare(e *entry, all inFlight) bool {
	own := e.key.Source.loads.inFlight
	return own.bytes == 0 || c.fits(e.load, own) && own.bytes+int64(e.size) <= (c.Budget-all.bytes+own.bytes)/2
}

// tryToBegin reports whether a load began. One that no reader waits for is dropped if it has no room.
func (c *Cache) tryToBegin(e *entry, all, healthy inFlight, now time.Time) bool {
	l, source := e.load, &e.key.Source.loads
	if !c.fits(l, healthy) {
		return false
	}
	l.scratch = scratch(l.weight)
	if !c.fitsFree(l, all) {
		l.scratch = 2 * l.weight // Stalled loads have the space that is free of charge.
	}
	need := int64(e.size) + entryOverhead + l.scratch
	if !c.makeRoom(need, c.spare) && (l.urgency == prefetched || !c.makeRoom(need, c.recent)) {
		if e.users > 0 {
			c.starved = true
		} else {
			c.remove(e)
		}
		return false
	}
	e.state, l.began = loading, now
	e.users++
	c.charge(e)
	c.charged += l.scratch
	if source.bytes == 0 {
		source.progress = now
	}
	source.add(l.inFlight(e.size), 1)
	if l.urgency == awaited {
		c.awaited++
	}
	if c.workerFree {
		c.workerFree, c.handedOver = false, e
	} else {
		go c.work(e, l)
	}
	return true
}

// end gives back what a load took.
func (c *Cache) end(e *entry, l *load) {
	c.charged -= l.scratch
	if l.urgency == awaited {
		c.awaited--
	}
	c.ended = time.Now()
	e.key.Source.loads.progress = c.ended
	e.key.Source.loads.add(l.inFlight(e.size), -1)
	c.dispatch()
}

// progressBefore is when the loads that a queued entry waits for last made any.
func (c *Cache) progressBefore(e *entry) time.Time {
	if l := &e.key.Source.loads; l.bytes > 0 {
		return l.progress
	}
	return c.ended
}
