package cache

import (
	"slices"

	"github.com/halofs/halofs/nd"
)

// This file decides which clock a read belongs to. It goes by slab and column before
// process, and never by file handle: processes share a clock, one process may run
// several, and readers reopen.

const (
	maxClocks = 128
	// A clock is abandoned once its own process has made idleTicks moves
	// elsewhere, and four more for each clock that it keeps moving.
	idleTicks = 16
	// strideAfter is how many like leaps tell a stride from evenly spaced clocks.
	strideAfter = 5
	never       = -1 << 30
)

// clockFor returns the read's clock, and whether that moved or began.
func (w *Window) clockFor(t Touch) (k *clock, changed bool) {
	w.noteDisorder(t)
	if w.disordered() {
		if k, moved := w.gather(t); k != nil {
			return k, moved
		}
	}
	if k := w.find(func(k *clock) bool { return w.atFront(k, t) && (k.knows(t) || k.reader == t.Reader) }); k != nil {
		return k, false
	}
	if k, moved := w.stepOrHold(t, func(k *clock) bool { return k.knows(t) }); k != nil {
		return k, moved
	}
	if k := w.find(func(k *clock) bool { return w.atFront(k, t) }); k != nil {
		return k, false
	}
	if k, moved := w.stepOrHold(t, func(k *clock) bool { return k.reader == t.Reader }); k != nil {
		return k, moved
	}
	w.dropClocks(func(k *clock) bool { return k.orphaned() && !w.leadsTo(k, t) })
	if k := w.find(func(k *clock) bool { return w.looksBack(k, t) }); k != nil {
		return k, w.stretchOrTurn(k, t)
	}
	return w.start(t), true
}

func (w *Window) find(match func(*clock) bool) *clock {
	if i := slices.IndexFunc(w.clocks, match); i >= 0 {
		return w.clocks[i]
	}
	return nil
}

func (w *Window) atFront(k *clock, t Touch) bool {
	slabs := w.unroll(k, t)
	return slabs.Contains(k.front) && k.bracket().Covers(slabs)
}

// stepOrHold looks among some clocks for one that a read moves, or else for one that holds its slabs.
func (w *Window) stepOrHold(t Touch, among func(*clock) bool) (k *clock, moved bool) {
	if k := w.stepOn(t, among); k != nil {
		return k, true
	}
	return w.find(func(k *clock) bool { return among(k) && k.held(k.slack).Covers(w.unroll(k, t)) }), false
}

// unroll turns a read's slabs into the positions nearest to the clock, for which they may lie past an end.
func (w *Window) unroll(k *clock, t Touch) nd.Range {
	slabs, shift := t.Slabs, k.front-w.slab(k.front)
	step := max(k.steps[0], k.steps[1], 1)
	wraps := k.direction > 0 && slabs.Start+w.slabs-w.slab(k.front) <= step ||
		k.direction < 0 && w.slab(k.front)+w.slabs-(slabs.Stop-1) <= step
	switch {
	// A reader that starts again with other columns, or another reader, has not looped.
	case wraps && (k.looped || k.reader == t.Reader) && k.knows(t) && w.slabs > 2 && !slabs.Contains(w.slab(k.front)):
		shift += k.direction * w.slabs
	case k.looped && k.held(k.slack).Contains(slabs.Start+shift-k.direction*w.slabs) && !k.held(0).Contains(slabs.Start+shift):
		shift -= k.direction * w.slabs
	}
	return nd.Range{Start: slabs.Start + shift, Stop: slabs.Stop + shift}
}

// stepOn moves the clock that the read lies closest ahead of, if there is one.
func (w *Window) stepOn(t Touch, among func(*clock) bool) *clock {
	var best struct {
		*clock
		near, far, direction, cost int
	}
	for _, k := range w.clocks {
		slabs := w.unroll(k, t)
		near, far, direction := slabs.Start, slabs.Stop-1, 1
		if k.direction < 0 || k.direction == 0 && slabs.Start < k.back && far <= k.front {
			near, far, direction = far, near, -1
		}
		gap := (near - k.front) * direction
		if k.direction == 0 && direction < 0 {
			gap = k.back - near
		}
		if (far-k.front)*direction <= 0 || gap > max(maxStep, len(k.upcoming)+1) || !among(k) {
			continue
		}
		// Between equals, the reader's own clock wins.
		cost := 2 * max(gap, 1)
		if k.reader != t.Reader {
			cost++
		}
		if best.clock == nil || cost < best.cost {
			best.clock, best.near, best.far, best.direction, best.cost = k, near, far, direction, cost
		}
	}
	if best.clock != nil {
		best.advance(best.near, best.far, best.direction)
		best.looped = best.looped || best.front != w.slab(best.front)
	}
	return best.clock
}

// leadsTo reports whether the read falls just behind the clock: one short-lived
// process for each level can run backward too.
func (w *Window) leadsTo(k *clock, t Touch) bool {
	return k.moves <= 1 && w.behind(k, t) == 1
}

// behind is how many slabs the read reaches behind all that the clock holds.
func (w *Window) behind(k *clock, t Touch) int {
	slabs, held := w.unroll(k, t), k.held(k.slack)
	if k.forward() > 0 {
		return held.Start - slabs.Start
	}
	return slabs.Stop - held.Stop
}

// looksBack reports whether the read falls close enough behind a clock to be its reader's.
func (w *Window) looksBack(k *clock, t Touch) bool {
	distance := w.behind(k, t)
	return distance >= 1 && k.knows(t) && (distance <= t.Slabs.Len() || w.wasRetired(t.Slabs.Start) && distance <= maxLookBack+k.slack)
}

// stretchOrTurn makes a clock hold a read that looks back, and reports whether that turned it.
func (w *Window) stretchOrTurn(k *clock, t Touch) bool {
	if k.lookBacks++; k.lookBacks < turnAfter && (k.moves > 1 || w.wasRetired(t.Slabs.Start)) {
		k.trail = max(k.trail, k.lead) + w.behind(k, t)
		return false
	}
	if slabs := w.unroll(k, t); k.forward() > 0 {
		k.turn(slabs.Start)
	} else {
		k.turn(slabs.Stop - 1)
	}
	return true
}

func (w *Window) start(t Touch) *clock {
	k := &clock{back: t.Slabs.Start, front: t.Slabs.Stop - 1, origin: t.Slabs.Start, span: t.Slabs.Len(), ahead: w.Ahead}
	own := slices.IndexFunc(w.clocks, func(other *clock) bool { return other.reader == t.Reader })
	if own >= 0 && w.clocks[own].moves <= 1 && w.clocks[own].knows(t) {
		previous := w.clocks[own]
		k.follow(previous)
		if k.striding() {
			var chunks []Key
			for column := range previous.columns {
				chunks = append(chunks, Key{Slab: k.front, Column: column})
			}
			w.extendFootprint(k, Touch{Chunks: chunks, Slabs: t.Slabs}, false)
		}
	}
	w.clocks = slices.Insert(w.clocks, 0, k)
	return k
}

// dropStaleClocks forgets the clocks that current's move shows to be abandoned.
func (w *Window) dropStaleClocks(current *clock) {
	var leftBehind []*clock
	if current.leaps >= strideAfter && current.moves == 0 {
		for k := current.previous.previous; k != nil && k.moves <= 1; k = k.previous {
			leftBehind = append(leftBehind, k)
		}
	}
	idle := idleTicks
	for _, k := range w.clocks {
		if k.reader == current.reader && k.moves > 0 && k != current {
			idle += 4
		}
	}
	surplus := w.clocks[min(len(w.clocks), maxClocks):]
	leftBehind = append(leftBehind, surplus...)
	w.dropClocks(func(k *clock) bool {
		caughtUp := w.slab(k.front) == w.slab(current.front) && k.forward() == current.forward() && k.overlaps(&current.footprint)
		abandoned := k.reader == current.reader && w.tick-k.active > idle || k.reader != current.reader && k.orphaned()
		return k != current && (caughtUp || abandoned || slices.Contains(leftBehind, k))
	})
}

func (w *Window) dropClocks(drop func(*clock) bool) {
	w.clocks = slices.DeleteFunc(w.clocks, func(k *clock) bool {
		if !drop(k) {
			return false
		}
		w.cache.mu.Lock()
		defer w.cache.mu.Unlock()
		w.source.demand.footprint -= k.bytes
		w.cache.forgetAll(&k.footprint)
		k.previous, k.leaps = nil, 0
		return true
	})
}
