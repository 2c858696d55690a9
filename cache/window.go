package cache

import (
	"maps"
	"slices"
	"sync"

	"github.com/halofs/halofs/nd"
)

// WindowOptions configures a Window.
type WindowOptions struct {
	Ahead int // slabs to prefetch for each clock, at least
}

// A Window keeps one source's chunks around each reader's clock: the two slabs
// that bracket it, and those that it is about to reach. It learns where the
// clocks are from the reads alone.
type Window struct {
	WindowOptions
	cache  *Cache
	source *Source
	slabs  int

	mu           sync.Mutex
	clocks       []*clock // the one read last comes first
	tick         int      // counts moves and new clocks
	traces       map[Reader]*trace
	livingTraces int // when those of ended processes were last removed
	live         map[int]liveSlab
	history      []slabHistory // nil until a clock first moves or begins
	retirements  int
	// The ticks at which a read last skipped slabs, and came back to one.
	skipped, overtaken int
	// The tick at which a reader last went on from a slab that it had read only in part. Its threads may come in any order.
	leftPart int
}

// NewWindow returns a window on a source along time, with no clocks yet.
func (c *Cache) NewWindow(source *Source, options WindowOptions) *Window {
	return &Window{
		WindowOptions: options, cache: c, source: source, slabs: source.Time.Count(),
		traces: map[Reader]*trace{}, live: map[int]liveSlab{}, skipped: never, overtaken: never, leftPart: never,
	}
}

// Touch describes a read that is about to happen.
type Touch struct {
	Reader Reader
	Chunks []Key    // all that the read needs, by ascending slab
	Slabs  nd.Range // those of their slabs that show where the reader is
	// Share is how many levels' worth of cells the read takes, or 0 if that is not known.
	Share float64
	// Sampled says that only some of the reader's reads are seen, so that its columns tell nothing of which clock is its own.
	Sampled bool
	// Lead is how many slabs the read may run ahead of the reader.
	Lead int
}

// A Move is what follows from a read. Whoever gets one applies it.
type Move struct {
	Moved    bool       // the read moved a clock
	Upcoming []int      // the slabs to be prefetched for its clock
	Leaving  []nd.Range // the slabs to be evicted

	window  *Window
	linger  bool
	front   Key // the read's last chunk, if the rest of the footprint is to be prefetched beside it
	columns []int
}

// Touch follows a read: it moves a clock or starts one, and retires the slabs that no clock holds any more.
func (w *Window) Touch(t Touch) Move {
	w.visit(t)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.noteLatePrefetch(t.Chunks[0])
	w.noteLatePrefetch(t.Chunks[len(t.Chunks)-1])
	k, changed := w.clockFor(t)
	w.hold(t.Chunks)
	for slab := t.Slabs.Start; slab < t.Slabs.Stop; slab++ {
		w.revive(slab)
		w.noteShare(slab, t.Reader, t.Share/float64(t.Slabs.Len()))
	}
	w.trace(t)
	k.reader, k.active, k.lead = t.Reader, w.tick, max(k.lead, t.Lead)
	if i := slices.Index(w.clocks, k); i > 0 {
		copy(w.clocks[1:], w.clocks[:i])
		w.clocks[0] = k
	}

	move := Move{Moved: changed && k.moves > 0, window: w, linger: !t.Sampled}
	w.noteLostChunk(k, t.Chunks[0])
	confirms := k.moves == 0 || t.Sampled || k.touchedBefore(t.Chunks)
	move.columns = w.extendFootprint(k, t, changed)
	if changed {
		w.tick++
		w.dropStaleClocks(k)
		k.confirmed = false
		k.predict(w.depth(k))
		move.Leaving = w.retire()
	}
	if confirms && !k.confirmed {
		k.confirmed = true
		move.columns = slices.Sorted(maps.Keys(k.columns))
		if i := slices.IndexFunc(t.Chunks, func(key Key) bool { return key.Slab == w.slab(k.front) }); i >= 0 && k.moves > 0 {
			move.front = t.Chunks[i]
		}
	}
	if k.confirmed && len(move.columns) > 0 { // Most reads add none, and then allocate nothing.
		move.Upcoming = w.slabsAt(k, k.upcoming)
	}
	return move
}

// Apply evicts and prefetches. Until then, the caller can still get at the slabs that are leaving.
func (m Move) Apply() {
	w := m.window
	if len(m.Leaving)+len(m.columns) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, run := range m.Leaving {
		for slab := run.Start; slab < run.Stop; slab++ {
			w.evict(slab, m.linger)
		}
	}
	if m.front.Source != nil {
		w.prefetch(m.front, m.columns)
	}
	for _, slab := range m.Upcoming {
		w.prefetch(Key{Source: w.source, Slab: slab}, m.columns)
	}
}

// visit tells the cache of a read, so that it can share out a short budget.
func (w *Window) visit(t Touch) {
	c := w.cache
	var next []Key
	var tooLarge []*entry
	c.mu.Lock()
	woke := c.noteRead(t.Chunks[len(t.Chunks)-1])
	if w.source.Time.Longest() > 1 {
		next, tooLarge = c.visit(t.Chunks, woke)
	}
	c.mu.Unlock()
	for _, e := range tooLarge {
		c.crop(e)
	}
	if w.Ahead > 0 && len(next) > 0 {
		c.Prefetch(next...)
	}
}

// Hold has chunks retired in due course, for a read that shows nothing of where its reader is.
func (w *Window) Hold(chunks []Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cache.Distant { // A page fault at the end of a level waits a round trip for the next.
		w.noteLatePrefetch(chunks[len(chunks)-1])
	}
	w.hold(chunks)
}

func (w *Window) hold(chunks []Key) {
	for slab := chunks[0].Slab; slab <= chunks[len(chunks)-1].Slab; slab++ {
		if _, ok := w.live[slab]; !ok {
			w.live[slab] = liveSlab{}
		}
	}
}

// Keep says that chunks of an upcoming slab will be read where no Touch will
// tell of it, so that they stay in the footprint of the clock that is heading there.
func (w *Window) Keep(chunks []Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, k := range w.clocks {
		if slabs := one(chunks[0].Slab); k.moves > 0 && w.covers(k.held(0), slabs.Start) {
			w.extendFootprint(k, Touch{Chunks: chunks, Slabs: slabs}, false)
		}
	}
}

// A Bracket is the two slabs that a clock stands between, which may be the same.
type Bracket struct {
	Back, Front int
	Direction   int // +1 or -1; 0 until it first moves
}

// AppendBrackets appends those of all clocks to a list.
func (w *Window) AppendBrackets(list []Bracket) []Bracket {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, k := range w.clocks {
		list = append(list, Bracket{w.slab(k.back), w.slab(k.front), k.direction})
	}
	return list
}

func one(i int) nd.Range { return nd.Range{Start: i, Stop: i + 1} }

// slab is the slab at a position, which may have looped.
func (w *Window) slab(position int) int { return (position%w.slabs + w.slabs) % w.slabs }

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

// extendFootprint returns the columns that are new to the clock. At a move, it forgets those that the reader has left.
func (w *Window) extendFootprint(k *clock, t Touch, moved bool) (fresh []int) {
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	before := k.bytes
	for _, key := range t.Chunks {
		if t.Slabs.Contains(key.Slab) && c.touchColumn(&k.footprint, w.source, key.Column, k.moves) {
			fresh = append(fresh, key.Column)
		}
	}
	if moved {
		c.noteMove(w.source)
		if k.confirmed {
			c.trim(&k.footprint, w.source, k.moves-2)
		} else {
			c.trim(&k.footprint, w.source, k.moves-1)
		}
	}
	w.source.demand.footprint += k.bytes - before
	return fresh
}

// noteLostChunk reports a shortage if a reader comes back to a chunk of its bracket that has been evicted.
func (w *Window) noteLostChunk(k *clock, key Key) {
	move, known := k.columns[key.Column]
	if !known || move < k.moves && key.Slab != w.slab(k.back) {
		return
	}
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.find(key) == nil && !w.source.demand.stillGrowing() {
		c.noteShortage(max(c.needs().enough, c.footprints()))
	}
}

// noteLatePrefetch marks the clocks whose prefetch of a chunk that is needed now has not ended.
func (w *Window) noteLatePrefetch(key Key) {
	for _, k := range w.clocks {
		if slices.ContainsFunc(k.upcoming, func(position int) bool { return position == key.Slab || k.looped && w.slab(position) == key.Slab }) {
			w.cache.mu.Lock()
			e := w.cache.find(key)
			k.waited = k.waited || e != nil && e.state != ready
			w.cache.mu.Unlock()
		}
	}
}

// A run is how far one of a reader's clocks has come.
type run struct {
	reader Reader
	slabs  int
}

// depth is how many slabs to prefetch for a clock that has just moved. While
// its reader has to wait, that grows until it keeps every core or connection busy.
func (w *Window) depth(k *clock) int {
	if w.Ahead == 0 {
		return 0
	}
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eachInSlab(slabKey{w.source, w.slab(k.front)}, func(e *entry) { k.waited = k.waited || e.state != ready })
	come := (k.moves+1)*k.span - 1
	if c.Distant {
		if k.moves == 0 && c.lastRun.reader == k.reader {
			k.precedent = c.lastRun.slabs
		}
		c.lastRun = run{k.reader, come}
	}
	if k.waited || c.Distant && k.moves == 1 {
		useful, further := (c.maxBackground()-1)/max(len(k.columns), 1)+1, k.ahead+1
		if c.Distant {
			useful, further = useful+1, max(2*k.ahead, 2*k.span, k.precedent)
		}
		// It goes no further than the reader has come, here or just before, which bounds the waste when the reader stops.
		k.ahead = max(k.ahead, min(further, useful, max(come, k.precedent)))
	}
	k.waited = false
	// Every clock's bracket comes before any clock's prefetch.
	affordable := int(c.Budget/c.footprints()) - 2
	return max(min(max(k.ahead, k.span), affordable, w.slabs), 0)
}

// prefetch takes the slab and levels of a key, in each of some columns.
func (w *Window) prefetch(key Key, columns []int) {
	if w.Ahead == 0 || !w.held(key.Slab) {
		return
	}
	w.revive(key.Slab)
	keys := make([]Key, len(columns))
	for i, column := range columns {
		key.Column = column
		keys[i] = key
	}
	w.cache.Prefetch(keys...)
}
