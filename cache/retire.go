package cache

import (
	"slices"

	"github.com/halofs/halofs/nd"
)

// This file decides what becomes of the slabs that no clock holds any more.

const (
	// keepAfter is how often a retired slab must be wanted again before it stays, if nothing else speaks for that.
	keepAfter = 2
	// smallPass is the largest first pass along a local series that stays. Beyond it, a reader is held to its window.
	smallPass = 128 << 20
)

// slabHistory tells a series that is read once from one that is read again and again.
type slabHistory struct {
	retired  bool
	revivals uint8 // times that it was wanted again after being retired, up to keepAfter
	stays    bool  // it is retired, but has been wanted so often that its chunks stay
}

// A liveSlab is one to retire once no clock holds it.
type liveSlab struct {
	read  bool
	share float64 // levels' worth of its cells that have been read at one visit
	visit int     // the tick at which that began
	by    Reader
	again bool // that reader had been here before
	left  int  // the tick at which it was retired but for its unread chunks, or 0
}

func (w *Window) wasRetired(slab int) bool {
	return w.history != nil && w.history[slab] != slabHistory{}
}

func (w *Window) revive(slab int) {
	if w.history != nil && w.history[slab].retired {
		w.history[slab] = slabHistory{revivals: min(w.history[slab].revivals+1, keepAfter)}
	}
	live := w.live[slab]
	live.left = 0
	w.live[slab] = live
}

func (w *Window) noteShare(slab int, by Reader, share float64) {
	live := w.live[slab]
	if !live.read || w.tick-live.visit > maxLookBack {
		live = liveSlab{read: true, visit: w.tick, by: by, again: live.read && live.by == by}
	}
	live.share += share
	w.live[slab] = live
}

func (w *Window) held(slab int) bool {
	for _, k := range w.clocks {
		positions := k.kept()
		if !k.looped {
			positions = positions.Intersect(nd.Range{Stop: w.slabs})
		}
		if w.covers(positions, slab) || k.striding() && slices.Contains(k.upcoming, slab) {
			return true
		}
	}
	return false
}

// retire takes the slabs that no clock holds out of the window.
// It makes spare those that may well be read again, and returns the rest, to be evicted.
func (w *Window) retire() (leaving []nd.Range) {
	c := w.cache
	c.mu.Lock()
	slabBytes := c.footprints()
	c.mu.Unlock()
	w.allowForLag(slabBytes)
	if w.history == nil {
		w.history = make([]slabHistory, w.slabs)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	var evicted []int
	for slab := range w.live {
		if w.held(slab) {
			continue
		}
		h := &w.history[slab]
		h.retired = true
		if w.mayStay(slab, slabBytes) {
			w.retirements++
			h.stays = h.revivals == keepAfter
			delete(w.live, slab)
			c.eachInSlab(slabKey{w.source, slab}, c.makeSpare)
		} else {
			evicted = append(evicted, slab)
		}
	}
	slices.Sort(evicted)
	return nd.RunsOf(evicted)
}

// WorthKeeping says whether chunks that a pass of some bytes has finished with should be spare, not evicted.
// Those of a pass that does not fit would as a rule be gone again before the next pass came to them.
func (c *Cache) WorthKeeping(pass float64, repeated bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.worthKeeping(pass, repeated)
}

func (c *Cache) worthKeeping(pass float64, repeated bool) bool {
	fits := pass <= float64(c.Budget)
	switch {
	case repeated:
		// Replacing the oldest chunks of a pass that does not fit would leave none for the next.
		return fits || c.charged < c.Budget*3/4
	case c.Distant:
		return fits || c.charged < c.Budget/8
	}
	return fits
}

func (w *Window) partlyRead(slab int) bool {
	share := w.live[slab].share
	return 0 < share && share <= float64(w.source.levels(slab).Len())/2
}

// mayStay holds a reader of whole local levels to its window for two passes. A reader of one station soon reads the next.
func (w *Window) mayStay(slab int, footprints int64) bool {
	c, revivals, partial := w.cache, w.history[slab].revivals, w.partlyRead(slab)
	if !partial && !c.Distant && revivals < keepAfter {
		return false
	}
	var bytes int64
	c.eachInSlab(slabKey{w.source, slab}, func(e *entry) { bytes += int64(e.size) + entryOverhead })
	if !partial {
		bytes = max(bytes, footprints)
	}
	pass, repeated := float64(bytes)*float64(w.slabs), revivals > 0 || partial && w.live[slab].again
	return (repeated || c.Distant || pass <= smallPass) && c.worthKeeping(pass, repeated)
}

// evict removes a retired slab's chunks, but for the unread ones if they may linger for a thread that is late.
func (w *Window) evict(slab int, linger bool) {
	live, ok := w.live[slab]
	if !ok || !w.history[slab].retired {
		return // Another read has wanted it since.
	}
	if live.left == 0 {
		live.left = w.tick
		w.retirements++
	}
	linger = linger && w.tick-live.left < maxDisorder && (live.read || w.tick-max(w.skipped, w.leftPart) < maxDisorder)
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(w.live, slab)
	c.eachInSlab(slabKey{w.source, slab}, func(e *entry) {
		switch {
		case e.used && c.spare.Contains(e): // It stays from an earlier pass.
		case linger && !e.used:
			c.makeSpare(e)
			w.live[slab] = live
		default:
			c.remove(e)
		}
	})
}

// Retirements counts the slabs retired so far.
func (w *Window) Retirements() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.retirements
}

// A Standing is what a window thinks of a slab.
type Standing int

// The standings of a slab.
const (
	Gone    Standing = iota
	Held             // for a clock
	Staying          // for the next of many passes
)

// Standing says whether a slab is still of use.
func (w *Window) Standing(slab int) Standing {
	w.mu.Lock()
	defer w.mu.Unlock()
	var h slabHistory
	if w.history != nil {
		h = w.history[slab]
	}
	if live, ok := w.live[slab]; ok && live.left == 0 {
		return Held
	}
	if h.stays {
		return Staying
	}
	return Gone
}
