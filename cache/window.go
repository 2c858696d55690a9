package cache

import (
	"maps"
	"slices"
	"sync"

	"github.com/halofs/halofs/nd"
)

const (
	// Processes that share a clock drift apart, so it then holds up to slackBytes
	// behind it, over all variables, and between minSlack and maxSlack slabs.
	slackBytes = 256 << 20
	minSlack   = 2
	maxSlack   = 256
	// keepAfter is how often a retired slab must be asked for again before it is left to the LRU.
	keepAfter = 2
)

// WindowOptions configures a Window.
type WindowOptions struct {
	Slabs   int // along time
	Ahead   int // slabs to prefetch for each clock
	Readers *Readers
	// Retiring, if set, is told of each run of slabs just before it is evicted, and
	// whether the slabs on either side stay. It must not block or call the window.
	Retiring func(slabs nd.Range, staysBefore, staysAfter bool)
}

// A Window keeps one source's chunks around each reader's clock: the two slabs
// that bracket it, and those that it is about to reach. It learns where the
// clocks are from the reads alone.
type Window struct {
	WindowOptions
	cache  *Cache
	source *Source

	mu      sync.Mutex
	clocks  []*clock         // the one read last comes first
	tick    int              // counts moves and new clocks
	live    map[int]struct{} // slabs to retire once no clock holds them
	history []slabHistory    // nil until a clock first moves or begins
	slack   int              // slabs held behind each clock for processes that lag
}

// slabHistory tells a series that is read once from one that is read again and again.
type slabHistory struct {
	retired  bool
	revivals uint8 // times that it was wanted again after being retired, up to keepAfter
}

// NewWindow returns a window on source, with no clocks yet.
func (c *Cache) NewWindow(source *Source, options WindowOptions) *Window {
	return &Window{WindowOptions: options, cache: c, source: source, live: map[int]struct{}{}}
}

// Touch describes a read that is about to happen.
type Touch struct {
	Reader Reader
	Chunks []Key    // all that the read needs, by ascending slab
	Slabs  nd.Range // those of their slabs that show where the reader is
	// Doubtful says that the read may be the kernel's read-ahead from a slab nearby.
	Doubtful bool
	// Lead is how many slabs the read may run ahead of the reader.
	Lead int
}

// Move tells the caller of Touch where the read's clock is heading.
type Move struct {
	Moved    bool
	Upcoming []int // the slabs being prefetched for it, if it moved
}

// Touch follows a read: it moves a clock or starts one, retires the slabs that
// no clock holds any more, and prefetches.
func (w *Window) Touch(t Touch) Move {
	w.mu.Lock()
	defer w.mu.Unlock()
	for slab := t.Chunks[0].Slab; slab <= t.Chunks[len(t.Chunks)-1].Slab; slab++ {
		w.live[slab] = struct{}{}
		if t.Slabs.Contains(slab) && !t.Doubtful {
			w.revive(slab)
		}
	}
	if w.cache.Distant {
		w.noteLatePrefetch(t.Chunks[0])
		w.noteLatePrefetch(t.Chunks[len(t.Chunks)-1])
	}
	k, changed := w.clockFor(t)
	if k == nil {
		return Move{}
	}
	k.reader, k.active, k.trail = t.Reader, w.tick, max(k.trail, t.Lead)
	if !t.Doubtful {
		k.sure = k.moves
	}
	if i := slices.Index(w.clocks, k); i > 0 {
		copy(w.clocks[1:], w.clocks[:i])
		w.clocks[0] = k
	}

	var columns []int
	for _, key := range t.Chunks {
		if t.Slabs.Contains(key.Slab) && w.extendFootprint(k, key) {
			columns = append(columns, key.Column)
		}
	}
	if !changed {
		if len(columns) > 0 { // Most reads add none, and then allocate nothing.
			w.prefetch(w.slabsAt(k, k.upcoming), columns)
		}
		return Move{}
	}

	w.tick++
	w.dropStaleClocks(k)
	w.trimFootprint(k)
	k.predict(w.depth(k, t.Slabs.Len()))
	w.retire()
	columns = slices.Sorted(maps.Keys(k.footprint))
	upcoming := w.slabsAt(k, k.upcoming)
	if k.moves > 0 {
		w.prefetch([]int{w.slab(k.front)}, columns)
	}
	w.prefetch(upcoming, columns)
	return Move{Moved: k.moves > 0, Upcoming: upcoming}
}

// Keep says that chunks of an upcoming slab will be read where no Touch will
// tell of it, so that they stay in the footprint of the clock that is heading there.
func (w *Window) Keep(chunks []Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, k := range w.clocks {
		for _, key := range chunks {
			if w.covers(k.held(0), key.Slab) && k.moves > 0 {
				w.extendFootprint(k, key)
			}
		}
	}
}

// Awaits reports whether a clock is heading for a slab that it has not reached yet.
func (w *Window) Awaits(slab int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.clocks, func(k *clock) bool { return w.headsFor(k, slab) })
}

// headsFor reports whether a slab is one of those being prefetched for a clock.
func (w *Window) headsFor(k *clock, slab int) bool {
	return slices.ContainsFunc(k.upcoming, func(position int) bool { return position == slab || k.looped && w.slab(position) == slab })
}

// slab is the slab at a position, which may have looped.
func (w *Window) slab(position int) int { return (position%w.Slabs + w.Slabs) % w.Slabs }

func (w *Window) covers(positions nd.Range, slab int) bool {
	return w.slab(slab-positions.Start) < positions.Len()
}

// slabsAt leaves out positions past the ends, unless the clock is known to loop.
func (w *Window) slabsAt(k *clock, positions []int) []int {
	var slabs []int
	for _, position := range positions {
		if k.looped || position == w.slab(position) {
			slabs = append(slabs, w.slab(position))
		}
	}
	return slabs
}

func (w *Window) revive(slab int) {
	if w.history != nil && w.history[slab].retired {
		w.history[slab] = slabHistory{revivals: min(w.history[slab].revivals+1, keepAfter)}
	}
	w.live[slab] = struct{}{}
}

// extendFootprint reports whether the column is new to the clock.
func (w *Window) extendFootprint(k *clock, key Key) bool {
	_, known := k.footprint[key.Column]
	if !known && w.cache.footprints() > w.cache.Budget {
		return false // So much could not be prefetched, and tiny chunks would fill the memory with columns.
	}
	k.footprint[key.Column] = k.moves
	if !known {
		w.resize(k, k.footprintBytes+w.columnBytes(key.Column))
	}
	return !known
}

// trimFootprint forgets the columns that the reader has left.
func (w *Window) trimFootprint(k *clock) {
	for column, move := range k.footprint {
		if k.moves-move > 2 {
			delete(k.footprint, column)
			w.resize(k, k.footprintBytes-w.columnBytes(column))
		}
	}
}

// columnBytes takes the second slab as typical, since a subset crops the first.
func (w *Window) columnBytes(column int) int64 {
	return int64(max(w.source.Size(0, column), w.source.Size(min(1, w.Slabs-1), column))) + entryOverhead
}

func (c *Cache) footprints() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.footprintBytes
}

func (w *Window) resize(k *clock, bytes int64) {
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	w.cache.footprintBytes += bytes - k.footprintBytes
	k.footprintBytes = bytes
}

// noteLatePrefetch marks the clocks whose prefetch of a chunk that is needed now has not ended. That need
// not be at a move: the last page of one slab has the first cells of the next.
func (w *Window) noteLatePrefetch(key Key) {
	for _, k := range w.clocks {
		if w.headsFor(k, key.Slab) {
			k.waited = k.waited || w.cache.isPending(key)
		}
	}
}

// depth is how many slabs to prefetch for a clock that has just moved by a read of span slabs.
func (w *Window) depth(k *clock, span int) int {
	if w.Ahead == 0 {
		return 0
	}
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.Distant {
		for _, e := range c.slabs[slabKey{w.source, w.slab(k.front)}] {
			k.waited = k.waited || e.state != ready
		}
	}
	if k.waited && k.ahead < maxAhead {
		k.ahead++
	}
	k.waited = false
	// Every clock's bracket comes before any clock's prefetch.
	affordable := int(c.Budget/max(c.footprintBytes, 1)) - 2
	return max(min(max(k.ahead, span), affordable, w.Slabs), 0)
}

func (w *Window) prefetch(slabs, columns []int) {
	if w.Ahead == 0 || len(columns) == 0 {
		return
	}
	keys := make([]Key, len(columns))
	for _, slab := range slabs {
		w.revive(slab)
		for i, column := range columns {
			keys[i] = Key{w.source, slab, column}
		}
		w.cache.Prefetch(keys...)
	}
}

func (w *Window) held(slab int) bool {
	for _, k := range w.clocks {
		positions := k.kept(w.slack)
		if !k.looped {
			positions = positions.Intersect(nd.Range{Stop: w.Slabs})
		}
		if w.covers(positions, slab) || k.striding() && slices.Contains(k.upcoming, slab) {
			return true
		}
	}
	return false
}

// retire evicts the slabs that no clock holds.
func (w *Window) retire() {
	w.cache.mu.Lock()
	slabBytes, spare := w.cache.footprintBytes, w.cache.Budget*3/4-w.cache.charged
	w.cache.mu.Unlock()

	w.slack = 0
	if w.Readers.count() > len(w.clocks) {
		affordable := w.cache.Budget*3/4/max(slabBytes, 1) - int64(2+w.Ahead)
		w.slack = int(max(min(max(slackBytes/max(slabBytes, 1), minSlack), maxSlack, affordable), 0))
	}
	if w.history == nil {
		w.history = make([]slabHistory, w.Slabs)
	}

	var retired []int
	for slab := range w.live {
		if w.held(slab) {
			continue
		}
		delete(w.live, slab)
		// A series that is read again and again stays while it leaves room for the windows.
		if w.history[slab].revivals < keepAfter || spare <= 0 {
			w.history[slab].retired = true
			retired = append(retired, slab)
		}
	}
	slices.Sort(retired)
	for _, run := range nd.RunsOf(retired) {
		if w.Retiring != nil {
			_, before := w.live[run.Start-1]
			_, after := w.live[run.Stop]
			w.Retiring(run, before, after)
		}
		for slab := run.Start; slab < run.Stop; slab++ {
			w.cache.evictSlab(w.source, slab)
		}
	}
}
