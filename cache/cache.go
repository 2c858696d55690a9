// Package cache holds decoded chunks under one byte budget. A chunk is loaded
// once however many readers ask, and a Window keeps only the chunks around each
// reader's clock. The package knows nothing of what the bytes mean.
package cache

import (
	"cmp"
	"context"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/halofs/halofs/internal/buffers"
)

// entryOverhead is what the bookkeeping of one chunk costs, so that tiny chunks stay within the budget too.
const entryOverhead = 512

// Source is one array's chunks. Those at the same place along time form a slab,
// and those at the same place along every other dimension form a column.
type Source struct {
	// Size is a chunk's decoded size.
	Size func(slab, column int) int
	// Load writes every byte of a chunk into dst.
	Load func(ctx context.Context, slab, column int, dst []byte) error
	// Borrows is the size of a larger chunk that Load may decode in order to crop it.
	Borrows int
	// Counted sources add their loads to Stats.Decoded.
	Counted bool
}

// Key names a chunk.
type Key struct {
	Source       *Source
	Slab, Column int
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
	key     Key
	size    int
	state   state
	data    []byte
	err     error
	users   int  // readers that use the data or wait for it
	removed bool // out of the table; its last user frees it
	claimed bool // a reader starts the load, so the background must not
	began   time.Time
}

// defaultPatience is the Patience of Options that set none.
const defaultPatience = 2 * time.Minute

// Options configures a Cache.
type Options struct {
	Budget int64 // ceiling on decoded bytes held
	// Distant says that loads mostly wait on a network. Many then run at once,
	// and windows reach further ahead when readers still have to wait.
	Distant bool
	// Patience is how long a reader waits for a load that hangs, besides a second
	// for each MiB of the chunk.
	Patience time.Duration
}

// Stats is a snapshot of a cache's counters.
type Stats struct {
	Decoded      int64 // chunks of counted sources loaded
	Hits, Misses int64 // uses of a chunk that found it decoded, and that had to wait for it
	Resident     int64 // decoded bytes held
	PeakResident int64
}

// Cache is safe for concurrent use. Its lock is taken after a Window's, never before.
type Cache struct {
	Options
	ctx    context.Context // loads are shared, so no single reader may cancel one
	cancel context.CancelFunc

	mu             sync.Mutex
	changed        sync.Cond // a load ended or memory was freed
	slabs          map[slabKey]map[int]*entry
	recent         *simplelru.LRU[*entry, struct{}] // the ready entries
	charged        int64                            // against the budget: data, overhead and loads' scratch space
	inFlight       int64                            // decoded size of the running loads
	ended          int                              // loads that have ended
	starved        int                              // readers waiting for room
	urgent         queue
	ahead          queue
	workers        int
	footprintBytes int64 // the sum of all clocks'
	stats          Stats
}

// New returns an empty cache.
func New(options Options) *Cache {
	c := &Cache{Options: options, slabs: map[slabKey]map[int]*entry{}}
	c.Patience = cmp.Or(c.Patience, defaultPatience)
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.changed.L = &c.mu
	c.recent, _ = simplelru.NewLRU[*entry, struct{}](math.MaxInt, nil) // Fails only for a size below 1.
	return c
}

// Close cancels all loads. It does not wait for them, since one may hang.
func (c *Cache) Close() { c.cancel() }

// Use calls use with a chunk's bytes, loading them first if need be. use must
// neither keep nor change them, nor use another chunk: that way a budget of one
// chunk is enough for any number of readers.
func (c *Cache) Use(key Key, use func(data []byte)) error {
	e, err := c.acquire(key)
	if err != nil {
		return err
	}
	defer c.release(e)
	use(e.data)
	return nil
}

// Peek is Use for a chunk that is already decoded. It reports whether it was.
func (c *Cache) Peek(key Key, use func(data []byte)) bool {
	c.mu.Lock()
	e := c.find(key)
	if e == nil || e.state != ready {
		c.mu.Unlock()
		return false
	}
	e.users++
	c.mu.Unlock()
	defer c.release(e)
	use(e.data)
	return true
}

// Has reports whether all the chunks are decoded or on their way.
func (c *Cache) Has(keys []Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(keys, func(key Key) bool { return c.find(key) == nil })
}

func (c *Cache) isPending(key Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.find(key)
	return e != nil && e.state != ready
}

// Offer stores data, which came from buffers.Get, as a chunk if there is room to spare.
func (c *Cache) Offer(key Key, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.find(key) != nil || c.charged+int64(len(data))+entryOverhead > c.Budget {
		buffers.Put(data)
		return
	}
	e := c.insert(key, len(data))
	c.charge(e)
	e.state, e.data = ready, data
	c.recent.Add(e, struct{}{})
}

// Evict removes chunks, and cancels their loads if these have not begun.
func (c *Cache) Evict(keys ...Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if e := c.find(key); e != nil {
			c.remove(e)
		}
	}
}

func (c *Cache) evictSlab(source *Source, slab int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.slabs[slabKey{source, slab}] {
		c.remove(e)
	}
}

// Stats returns the counters.
func (c *Cache) Stats() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

// ResidentSlabs returns, for each source, the ascending slabs that have a decoded chunk.
func (c *Cache) ResidentSlabs() map[*Source][]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	resident := map[*Source][]int{}
	for key, entries := range c.slabs {
		for _, e := range entries {
			if e.state == ready {
				resident[key.source] = append(resident[key.source], key.slab)
				break
			}
		}
	}
	for slabs := range maps.Values(resident) {
		slices.Sort(slabs)
	}
	return resident
}

func (c *Cache) find(key Key) *entry { return c.slabs[slabKey{key.Source, key.Slab}][key.Column] }

func (c *Cache) insert(key Key, size int) *entry {
	slab := slabKey{key.Source, key.Slab}
	if c.slabs[slab] == nil {
		c.slabs[slab] = map[int]*entry{}
	}
	e := &entry{key: key, size: size}
	c.slabs[slab][key.Column] = e
	return e
}

func (c *Cache) remove(e *entry) {
	if e.removed {
		return
	}
	e.removed = true
	slab := slabKey{e.key.Source, e.key.Slab}
	if delete(c.slabs[slab], e.key.Column); len(c.slabs[slab]) == 0 {
		delete(c.slabs, slab)
	}
	c.recent.Remove(e)
	c.freeIfUnused(e)
}

func (c *Cache) release(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e.users--
	c.freeIfUnused(e)
	if e.users == 0 && c.starved > 0 {
		c.changed.Broadcast()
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
	c.changed.Broadcast()
}

// makeRoom evicts the least recently used chunks until need more bytes fit, and reports whether they do.
func (c *Cache) makeRoom(need int64) bool {
	for tries := c.recent.Len(); tries > 0 && c.charged+need > c.Budget; tries-- {
		if oldest, _, _ := c.recent.GetOldest(); oldest.users == 0 {
			c.remove(oldest)
		} else {
			c.recent.Get(oldest)
		}
	}
	return c.charged+need <= c.Budget
}

// maxWorkers is how many loads run in the background at once.
func (c *Cache) maxWorkers() int {
	if c.Distant {
		return 64
	}
	return min(runtime.GOMAXPROCS(0), runtime.NumCPU())
}
