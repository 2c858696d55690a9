package cache

import (
	"slices"

	"github.com/halofs/halofs/nd"
)

const (
	// maxStep is the longest step that moves a clock. A read further away starts another.
	maxStep = 3
	// maxLookBack is how far behind a clock a read may fall and still widen its window.
	maxLookBack = 8
	// turnAfter is how many reads in a row, each further behind, turn a clock round.
	turnAfter = 3
)

// A clock is a reader's place along time, as far as its reads reveal it.
// Positions count slabs, and run on past either end when the clock loops.
type clock struct {
	reader    Reader
	front     int // the position reached last
	back      int // the other end of the bracket
	direction int // +1 or -1; 0 until it first moves
	steps     [2]int
	moves     int
	looped    bool
	span      int // slabs that the last move took in at once
	active    int // the window's tick when it was last read

	// Slabs held behind the bracket: for reads that look back, that run ahead of the reader, and of other processes.
	trail, lead, slack int
	lookBacks          int // reads behind the window since the last move

	ahead    int  // slabs to prefetch
	waited   bool // for a prefetch, since the last move
	upcoming []int
	// precedent is how many slabs its reader went through just before, in another variable or at another station.
	precedent int

	footprint
	// confirmed says that the reader has come back to a column since it moved.
	// Until then it may have gone on to something else, and nothing is prefetched.
	confirmed bool

	// A reader that strides starts a clock at each stop, a like leap from the one before.
	origin   int
	previous *clock
	leap     int
	leaps    int
}

// forward is the direction, taking an unknown one as +1.
func (k *clock) forward() int {
	if k.direction < 0 {
		return -1
	}
	return 1
}

func (k *clock) orphaned() bool { return k.reader != nil && !k.reader.Alive() }

// touchedBefore reports whether any of the chunks is in a column that was read before the last move.
func (k *clock) touchedBefore(chunks []Key) bool {
	return slices.ContainsFunc(chunks, func(key Key) bool {
		move, ok := k.columns[key.Column]
		return ok && move < k.moves
	})
}

// knows reports whether a read is in the columns of the clock's reader, as far as that can be told.
func (k *clock) knows(t Touch) bool {
	return t.Sampled || slices.ContainsFunc(t.Chunks, func(key Key) bool { return k.has(key.Column) })
}

// held is the positions that the clock keeps, given slack more behind it.
func (k *clock) held(slack int) nd.Range {
	behind := k.back - k.forward()*(max(k.trail, k.lead)+slack)
	reach := k.front + k.forward()
	if k.striding() {
		reach = k.front
	} else if len(k.upcoming) > 0 {
		reach = k.upcoming[len(k.upcoming)-1]
	}
	return between(behind, reach)
}

// kept is held, and the positions beside it where a slab that is there by chance may yet be wanted.
func (k *clock) kept() nd.Range {
	kept, before, after := k.held(k.slack), 0, maxStep
	if k.moves <= 1 {
		before = 1 // The first bracket may have been read in either order.
	}
	if k.direction < 0 {
		before, after = after, before
	}
	return nd.Range{Start: kept.Start - before, Stop: kept.Stop + after}
}

func (k *clock) bracket() nd.Range { return between(k.back, k.front) }

// between is the positions from a to b, ends included, in either order.
func between(a, b int) nd.Range { return nd.Range{Start: min(a, b), Stop: max(a, b) + 1} }

// striding reports whether the clock is one stop of a reader that leaps by a steady stride.
func (k *clock) striding() bool { return k.leaps >= 2 && k.moves <= 1 }

// advance moves the bracket so that it ends with the slabs from near to far.
func (k *clock) advance(near, far, direction int) {
	step := (far - k.front) * direction
	k.back, k.span = k.front, 1
	if near != far {
		// A read of several slabs is a bracket in itself, and the next is likely to go on from it.
		k.back, k.span, step = near, min(step, abs(far-near)+1), 1
	}
	k.front, k.direction = far, direction
	k.steps = [2]int{k.steps[1], step}
	k.moves++
	k.lookBacks = 0
}

// turn makes the clock run the other way, from the given position.
func (k *clock) turn(position int) {
	direction := -k.forward()
	k.front = position - direction
	k.steps, k.trail = [2]int{}, 0
	k.advance(position, position, direction)
}

// predict sets upcoming to the next count positions, if the moves so far have a pattern.
func (k *clock) predict(count int) {
	k.upcoming = k.upcoming[:0]
	switch {
	case count == 0:
	case k.striding():
		for position := k.previous.bracket().Start; position < k.previous.bracket().Stop; position++ {
			k.upcoming = append(k.upcoming, position-k.previous.origin+k.origin+k.leap)
		}
	case k.direction != 0:
		// Steps repeat in pairs: that covers a steady stride, and brackets that skip levels.
		steps := k.steps
		if steps[0] == 0 {
			if steps[1] != 1 {
				return
			}
			steps[0] = 1
		}
		for i, position := 0, k.front; i < count; i++ {
			position += steps[i%2] * k.direction
			k.upcoming = append(k.upcoming, position)
		}
	}
}

// follow records that the clock began where a reader went after the previous one.
func (k *clock) follow(previous *clock) {
	k.previous, k.leap, k.leaps = previous, k.origin-previous.origin, 1
	// Months differ in length, so a stride is steady to within an eighth.
	if previous.leaps > 0 && abs(k.leap-previous.leap) <= abs(k.leap)/8 {
		k.leaps = previous.leaps + 1
	}
}

func abs(n int) int { return max(n, -n) }
