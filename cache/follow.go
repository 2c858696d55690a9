package cache

import (
	"slices"

	"github.com/halofs/halofs/nd"
)

// This file decides which clock a read belongs to. It goes by place and not by
// process or file handle: processes share a clock, one process may run several,
// and readers reopen.

const (
	maxClocks = 128
	// A clock is abandoned once its own process has made idleTicks moves
	// elsewhere, and four more for each clock that it keeps moving.
	idleTicks = 16
	// strideAfter is how many like leaps tell a stride from evenly spaced clocks.
	strideAfter = 5
	never       = -1 << 30
)

// clockFor returns the read's clock, or nil for read-ahead, and whether the clock moved or began.
func (w *Window) clockFor(t Touch) (k *clock, changed bool) {
	for _, k := range w.clocks {
		if slabs := w.unroll(k, t.Slabs); slabs.Contains(k.front) && slabs.Intersect(k.bracket()) == slabs {
			return k, false
		}
	}
	if t.Doubtful && slices.ContainsFunc(w.clocks, func(k *clock) bool { return w.readsAhead(k, t) }) {
		return nil, false
	}
	if k := w.stepOn(t); k != nil {
		return k, true
	}
	for _, k := range w.clocks {
		if slabs := w.unroll(k, t.Slabs); slabs.Intersect(k.held(w.slack)) == slabs {
			return k, false
		}
	}
	w.dropClocks(func(k *clock) bool { return k.orphaned() && !w.leadsTo(k, t) })
	for _, k := range w.clocks {
		if w.looksBack(k, t) {
			return k, w.stretchOrTurn(k, t)
		}
	}
	return w.start(t), true
}

// unroll turns slabs into the positions nearest to the clock, for which they may lie past an end.
func (w *Window) unroll(k *clock, slabs nd.Range) nd.Range {
	shift := k.front - w.slab(k.front)
	step := max(k.steps[0], k.steps[1], 1)
	wraps := k.direction > 0 && slabs.Start+w.Slabs-w.slab(k.front) <= step ||
		k.direction < 0 && w.slab(k.front)+w.Slabs-(slabs.Stop-1) <= step
	switch {
	case wraps && w.Slabs > 2 && !slabs.Contains(w.slab(k.front)):
		shift += k.direction * w.Slabs
	case k.looped && k.held(w.slack).Contains(slabs.Start+shift-k.direction*w.Slabs) && !k.held(0).Contains(slabs.Start+shift):
		shift -= k.direction * w.Slabs
	}
	return nd.Range{Start: slabs.Start + shift, Stop: slabs.Stop + shift}
}

// readsAhead reports whether a doubtful read lies beside a clock whose reader also
// makes sure ones, or beside the next slab, which the reader may have entered unseen.
func (w *Window) readsAhead(k *clock, t Touch) bool {
	beside := between(k.back, k.front+k.direction)
	beside.Start--
	beside.Stop++
	return k.moves-k.sure <= 1 && w.unroll(k, t.Slabs).Intersect(beside).Len() > 0
}

// stepOn moves the clock that the read lies closest ahead of, if there is one.
func (w *Window) stepOn(t Touch) *clock {
	var best struct {
		*clock
		near, far, direction, cost int
	}
	for _, k := range w.clocks {
		slabs := w.unroll(k, t.Slabs)
		near, far, direction := slabs.Start, slabs.Stop-1, 1
		if k.direction < 0 || k.direction == 0 && slabs.Start < k.back && far <= k.front {
			near, far, direction = far, near, -1
		}
		gap := (near - k.front) * direction
		if k.direction == 0 && direction < 0 {
			gap = k.back - near
		}
		if (far-k.front)*direction <= 0 || gap > max(maxStep, len(k.upcoming)+1) {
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
	slabs, held := w.unroll(k, t.Slabs), k.held(w.slack)
	if k.forward() > 0 {
		return held.Start - slabs.Start
	}
	return slabs.Stop - held.Stop
}

// looksBack reports whether the read falls close enough behind a clock to be its reader's.
func (w *Window) looksBack(k *clock, t Touch) bool {
	distance := w.behind(k, t)
	return distance >= 1 && (distance <= t.Slabs.Len() || w.wasRetired(t.Slabs.Start) && distance <= maxLookBack+w.slack)
}

// stretchOrTurn makes a clock hold a read that looks back, and reports whether that turned it.
func (w *Window) stretchOrTurn(k *clock, t Touch) bool {
	if k.lookBacks++; k.lookBacks < turnAfter && (k.moves > 1 || w.wasRetired(t.Slabs.Start)) {
		k.stretch += w.behind(k, t)
		return false
	}
	if slabs := w.unroll(k, t.Slabs); k.forward() > 0 {
		k.turn(slabs.Start)
	} else {
		k.turn(slabs.Stop - 1)
	}
	return true
}

func (w *Window) wasRetired(slab int) bool {
	return w.history != nil && w.history[slab] != slabHistory{}
}

func (w *Window) start(t Touch) *clock {
	k := &clock{
		back: t.Slabs.Start, front: t.Slabs.Stop - 1, origin: t.Slabs.Start,
		sure: never, stretched: never, ahead: w.Ahead, footprint: map[int]int{},
	}
	own := slices.IndexFunc(w.clocks, func(other *clock) bool { return other.reader == t.Reader })
	if own >= 0 && w.clocks[own].moves <= 1 {
		previous := w.clocks[own]
		k.follow(previous)
		if k.striding() {
			for column := range previous.footprint {
				w.extendFootprint(k, Key{Column: column})
			}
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
		caughtUp := w.slab(k.front) == w.slab(current.front) && k.forward() == current.forward()
		abandoned := k.reader == current.reader && w.tick-k.active > idle || k.reader != current.reader && k.orphaned()
		return k != current && (caughtUp || abandoned || slices.Contains(leftBehind, k))
	})
}

func (w *Window) dropClocks(drop func(*clock) bool) {
	w.clocks = slices.DeleteFunc(w.clocks, func(k *clock) bool {
		if !drop(k) {
			return false
		}
		w.resize(k, 0)
		k.previous, k.footprint, k.leaps = nil, nil, 0
		return true
	})
}
