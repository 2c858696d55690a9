// Package cache holds decoded chunks under one byte budget. A chunk is loaded
// once however many readers ask, and a Window keeps only the chunks around each
// reader's clock. The package knows nothing of what the bytes mean.
package cache

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
)

// entryOverhead is what the bookkeeping of one chunk costs, so that tiny chunks stay within the budget too.
const entryOverhead = 512

// Source is one array's chunks, in one cache. Those at the same place along time form
// a slab, and those at the same place along every other dimension form a column.
type Source struct {
	// Time is the levels, cut into slabs. It is the zero Axis for an array without time.
	Time nd.Axis
	// Size is a chunk's decoded size.
	Size func(slab, column int) int
	// Runs is how many separate runs of bytes a level takes in a column's chunks. Nil stands for 1, as where time comes first.
	Runs func(column int) int
	// Load writes every byte of a chunk into dst.
	Load func(ctx context.Context, slab, column int, dst []byte) error
	// Borrows is the size of a larger chunk that Load may decode in order to crop it.
	Borrows int
	// Counted sources add their loads to Stats.Decoded.
	Counted bool

	// The cache's lock guards these.
	loads  loads
	demand demand
}

// levels is all of a slab's.
func (s *Source) levels(slab int) nd.Range {
	if s.Time.Len() == 0 {
		return nd.Range{}
	}
	return s.Time.Chunk(slab)
}

// Key names a chunk.
type Key struct {
	Source       *Source
	Slab, Column int
	// Levels are those that are wanted of the chunk. None stands for all.
	Levels nd.Range
}

func (k Key) levels() nd.Range {
	if k.Levels.Len() == 0 {
		return k.Source.levels(k.Slab)
	}
	return k.Levels
}

// A Chunk is decoded bytes, and the levels that they hold. Under a short budget, those may be only some of the slab's.
type Chunk struct {
	Data   []byte
	Levels nd.Range
}

type slabKey struct {
	source *Source
	slab   int
}

type state int

const (
	queued state = iota // wanted, but holding no memory yet
	loading
	ready
	failed
)

type entry struct {
	key   Key // with the levels that it holds
	size  int
	state state
	data  []byte
	err   error
	other *entry // the next that holds levels of the same chunk

	users   int  // readers that use the data or wait for it
	used    bool // by any reader, ever
	removed bool // out of the table; its last user frees it
	load    *load
}

// defaultPatience is the Patience of Options that set none.
const defaultPatience = 2 * time.Minute

// Options configures a Cache.
type Options struct {
	Budget int64 // ceiling on decoded bytes held
	// Distant says that loads mostly wait on a network. Many then run at once,
	// and windows keep more of what their readers have left.
	Distant bool
	// Patience is how long a reader waits for a load that hangs, besides a second
	// for each MiB of the chunk.
	Patience time.Duration
	// Warn, if set, is called once, in a goroutine of its own, with the first Stats.Needed.
	Warn func(needed int64)
}

// Stats is a snapshot of a cache's counters.
type Stats struct {
	Decoded      int64 // chunks of counted sources loaded
	Hits, Misses int64 // uses of a chunk that found it decoded, and that had to wait for it
	Resident     int64 // decoded bytes held
	PeakResident int64
	// Needed is the budget that would have held the chunks under the clocks. It is 0 until one is decoded again for lack of room.
	Needed int64
}

// Cache is safe for concurrent use. Its lock is taken after a Window's, never before.
type Cache struct {
	Options
	ctx    context.Context // loads are shared, so no single reader may cancel one
	cancel context.CancelFunc

	cropping sync.Mutex // lets one chunk at a time be cropped, and is taken before mu

	mu    sync.Mutex
	slabs map[slabKey]map[int]*entry
	// Each ready entry is in one of these. A spare one stays only while nothing else wants its room, not even a prefetch.
	recent, spare *simplelru.LRU[*entry, struct{}]
	charged       int64 // against the budget: data, overhead and loads' scratch space
	stats         Stats
	scheduler
	demands
}

// New returns an empty cache.
func New(options Options) *Cache {
	c := &Cache{Options: options, slabs: map[slabKey]map[int]*entry{}}
	c.Patience = cmp.Or(c.Patience, defaultPatience)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.idle.L = &c.mu
	c.recent, _ = simplelru.NewLRU[*entry, struct{}](math.MaxInt, nil) // Fails only for a size below 1.
	c.spare, _ = simplelru.NewLRU[*entry, struct{}](math.MaxInt, nil)
	return c
}

// Close cancels all loads. It does not wait for them, since one may hang.
func (c *Cache) Close() { c.cancel() }

// Use calls use with a chunk, loading it first if need be. use must neither keep nor change
// its bytes, nor use another chunk: that way a budget of one chunk is enough for any
// number of readers. If ctx ends, the wait does, but a load that has begun goes on.
func (c *Cache) Use(ctx context.Context, key Key, use func(Chunk)) error {
	e, err := c.acquire(ctx, key)
	if err != nil {
		return err
	}
	defer c.release(e)
	use(Chunk{e.data, e.key.Levels})
	return nil
}

// Borrow is Use for a caller that gives the chunk back later, by calling release once.
func (c *Cache) Borrow(ctx context.Context, key Key) (chunk Chunk, release func(), err error) {
	e, err := c.acquire(ctx, key)
	if err != nil {
		return Chunk{}, nil, err
	}
	return Chunk{e.data, e.key.Levels}, func() { c.release(e) }, nil
}

// Peek is Use for a chunk that is already decoded. It reports whether it was.
func (c *Cache) Peek(key Key, use func(Chunk)) bool {
	c.mu.Lock()
	e := c.find(key)
	if e == nil || e.state != ready {
		c.mu.Unlock()
		return false
	}
	e.users++
	c.mu.Unlock()
	defer c.release(e)
	use(Chunk{e.data, e.key.Levels})
	return true
}

// Has reports whether all the chunks are decoded or on their way.
func (c *Cache) Has(keys ...Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(keys, func(key Key) bool { return c.find(key) == nil })
}

// Offer stores data, which came from buffers.Get, as a chunk if there is room to spare.
func (c *Cache) Offer(key Key, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offer(key, data)
}

func (c *Cache) offer(key Key, data []byte) {
	if c.find(key) != nil || !c.makeRoom(int64(len(data))+entryOverhead, c.spare) {
		buffers.Put(data)
		return
	}
	e := c.insert(key, len(data))
	c.charge(e)
	e.state, e.data, e.used = ready, data, true
	c.recent.Add(e, struct{}{})
}

// Evict removes chunks, and cancels their loads if these have not begun.
func (c *Cache) Evict(keys ...Key) { c.each(keys, c.remove) }

// Spare says that nobody is known to need the chunks. They stay until anything else wants their room.
func (c *Cache) Spare(keys ...Key) { c.each(keys, c.makeSpare) }

func (c *Cache) each(keys []Key, do func(*entry)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		for e := c.slabs[slabKey{key.Source, key.Slab}][key.Column]; e != nil; e = e.other {
			do(e)
		}
	}
}

// eachInSlab lets do remove the entry that it is given.
func (c *Cache) eachInSlab(slab slabKey, do func(*entry)) {
	for _, e := range c.slabs[slab] {
		for ; e != nil; e = e.other {
			do(e)
		}
	}
}

func (c *Cache) eachOf(source *Source, do func(*entry)) {
	for slab := range c.slabs {
		if slab.source == source {
			c.eachInSlab(slab, do)
		}
	}
}

// Stats returns the counters.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// ResidentLevels returns, for each source, the levels that have a decoded chunk, as ascending runs.
func (c *Cache) ResidentLevels() map[*Source]nd.Runs {
	c.mu.Lock()
	held := map[*Source][]nd.Range{}
	for slab := range c.slabs {
		var last nd.Range
		c.eachInSlab(slab, func(e *entry) {
			if e.state == ready && e.key.Levels != last {
				last = e.key.Levels
				held[slab.source] = append(held[slab.source], last)
			}
		})
	}
	c.mu.Unlock()

	resident := map[*Source]nd.Runs{}
	for source, ranges := range held {
		slices.SortFunc(ranges, func(a, b nd.Range) int { return cmp.Compare(a.Start, b.Start) })
		runs := nd.Runs{ranges[0]}
		for _, r := range ranges {
			if last := &runs[len(runs)-1]; r.Start <= last.Stop {
				*last = last.Hull(r)
			} else {
				runs = append(runs, r)
			}
		}
		resident[source] = runs
	}
	return resident
}

// find returns an entry that holds the levels wanted, or will, and a ready one if it can.
func (c *Cache) find(key Key) (found *entry) {
	wanted := key.levels()
	for e := c.slabs[slabKey{key.Source, key.Slab}][key.Column]; e != nil; e = e.other {
		if e.key.Levels.Covers(wanted) && (found == nil || e.state == ready) {
			found = e
		}
	}
	return found
}

func (c *Cache) insert(key Key, size int) *entry {
	slab := slabKey{key.Source, key.Slab}
	if c.slabs[slab] == nil {
		c.slabs[slab] = map[int]*entry{}
	}
	e := &entry{key: key, size: size, other: c.slabs[slab][key.Column]}
	c.slabs[slab][key.Column] = e
	return e
}

// remove leaves e.other as it is, for a caller that is walking the list.
func (c *Cache) remove(e *entry) {
	if e.removed {
		return
	}
	e.removed = true
	slab := slabKey{e.key.Source, e.key.Slab}
	switch before := c.slabs[slab][e.key.Column]; {
	case before != e:
		for before.other != e {
			before = before.other
		}
		before.other = e.other
	case e.other != nil:
		c.slabs[slab][e.key.Column] = e.other
	case len(c.slabs[slab]) > 1:
		delete(c.slabs[slab], e.key.Column)
	default:
		delete(c.slabs, slab)
	}
	c.recent.Remove(e)
	c.spare.Remove(e)
	c.freeIfUnused(e)
}

// makeSpare cancels a load that has not begun. One that has goes on, and gives a spare chunk.
func (c *Cache) makeSpare(e *entry) {
	switch {
	case e.state == queued && e.users == 0:
		c.remove(e)
	case e.state == loading:
		e.load.spare = true
	case c.recent.Remove(e):
		c.spare.Add(e, struct{}{})
	}
}

// refresh makes an entry the last to be evicted.
func (c *Cache) refresh(e *entry) {
	if e.state != ready {
		e.load.spare = false
	} else if _, ok := c.recent.Get(e); !ok && c.spare.Remove(e) {
		c.recent.Add(e, struct{}{})
	}
}

func (c *Cache) release(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unpin(e)
}

func (c *Cache) unpin(e *entry) {
	e.users--
	c.freeIfUnused(e)
	if e.users == 0 && c.starved {
		c.dispatch()
	}
}

func (c *Cache) charge(e *entry) {
	c.charged += int64(e.size) + entryOverhead
	c.stats.Resident += int64(e.size)
	c.stats.PeakResident = max(c.stats.PeakResident, c.stats.Resident)
}

func (c *Cache) freeIfUnused(e *entry) {
	if !e.removed || e.users > 0 || e.data == nil {
		return
	}
	buffers.Put(e.data)
	e.data = nil
	c.charged -= int64(e.size) + entryOverhead
	c.stats.Resident -= int64(e.size)
}

// makeRoom evicts the least recently used chunks of a list until need more bytes fit, and reports whether they do.
func (c *Cache) makeRoom(need int64, list *simplelru.LRU[*entry, struct{}]) bool {
	for tries := list.Len(); tries > 0 && c.charged+need > c.Budget; tries-- {
		if oldest, _, _ := list.GetOldest(); oldest.users == 0 {
			c.remove(oldest)
		} else {
			list.Get(oldest)
		}
	}
	return c.charged+need <= c.Budget
}
