package cache

import "github.com/halofs/halofs/nd"

const (
	// maxStep is the longest step that moves a clock. A read further away starts another.
	maxStep = 3
	// maxLookBack is how far behind a clock a read may fall and still widen its window.
	maxLookBack = 8
	// turnAfter is how many reads in a row, each further behind, turn a clock round.
	turnAfter = 3
	// maxAhead caps how far a window reaches ahead to hide a distant source's latency.
	maxAhead = 32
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
	sure      int // the last move at which a read was no mere read-ahead, or a large negative number
	active    int // the window's tick when it was last read

	trail     int  // slabs held behind the bracket
	lookBacks int  // reads behind the window since the last move
	stretch   int  // slabs that they added to the trail
	stretched int  // the last move before which there were any, or a large negative number
	ahead     int  // slabs to prefetch
	waited    bool // for a distant source's prefetch, since the last move
	upcoming  []int

	// footprint is the columns that the reader touches, each with the move at which it last did.
	footprint      map[int]int
	footprintBytes int64 // of those columns in one slab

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

// held is the positions that the clock keeps, given slack more behind it.
func (k *clock) held(slack int) nd.Range {
	behind := k.back - k.forward()*(k.trail+k.stretch+slack)
	// Read-ahead spills into the next slab even where nothing is prefetched.
	reach := k.front + k.forward()
	if k.striding() {
		reach = k.front
	} else if len(k.upcoming) > 0 {
		reach = k.upcoming[len(k.upcoming)-1]
	}
	return between(behind, reach)
}

// kept is held, and the positions beside it where a slab that is there by chance may yet be wanted.
func (k *clock) kept(slack int) nd.Range {
	kept, before, after := k.held(slack), 0, maxStep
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
	k.back = k.front
	if near != far {
		// One read spanned several slabs, so the reader may be in any of them.
		k.back, step = near-direction, 1
	}
	k.front, k.direction = far, direction
	k.steps = [2]int{k.steps[1], step}
	k.moves++
	k.settleTrail()
}

// settleTrail keeps what look-backs added since the last move. A lone one into the
// slab just left is forgotten: no reader waits for the kernel's read-ahead, so it can come late.
func (k *clock) settleTrail() {
	if k.stretch > 1 || k.moves-k.stretched <= maxLookBack {
		k.trail += k.stretch
	}
	if k.stretch > 0 {
		k.stretched = k.moves
	}
	k.lookBacks, k.stretch = 0, 0
}

// turn makes the clock run the other way, from the given position.
func (k *clock) turn(position int) {
	direction := -k.forward()
	k.front = position - direction
	k.steps, k.stretch = [2]int{}, 0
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
