// Package focal computes a value for each cell of a tile from the cells around it. It does no I/O.
//
// A tile is cut into patches that fit the processor's cache, and a kernel computes one patch at a time. The order of
// a cell's arithmetic depends only on the grid and on the cell's place in the source, so a result is the same to the
// bit however the grid is cut. Products are rounded by an explicit conversion, which forbids fused multiply-add.
package focal

import (
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

const (
	// MaxRadius is the most rings that a kernel may reach.
	MaxRadius = 256
	// MaxListed is the most cells in a window, for a kernel that visits each of them.
	MaxListed = 1 << 20
)

// Window is the cells that decide one cell's result: some around it in space, in each of the levels around its own.
// It is safe for concurrent use.
type Window struct {
	stencil   planner.Stencil
	hasCentre bool
	onCells   bool   // neighbours come from a cell axis's tables
	space     []int  // the spatial dimensions
	others    []int  // the rest
	reach     nd.Box // the steps along each dimension; none along a cell axis

	steps  []step  // to a raster's cells in one level, in C order
	blocks []block // the same cells
}

// A step is a number of rows and of columns.
type step struct{ y, x int }

func (s step) plus(n int, other step) step { return step{s.y + n*other.y, s.x + n*other.x} }

// A block is a parallelogram of cells.
type block struct {
	first   step
	sides   [2]step
	lengths [2]int
}

func newWindow(spec planner.Spec) *Window {
	w := &Window{space: spec.Space, hasCentre: true, steps: []step{{}}, reach: make(nd.Box, len(spec.Tiles))}
	for d := range w.reach {
		w.reach[d].Stop = 1
		if !slices.Contains(w.space, d) {
			w.others = append(w.others, d)
		}
	}
	return w
}

// NewWindow returns a stencil's cells, in as many levels as the plan has halos for. Each cell is in it once.
func NewWindow(spec planner.Spec, stencil planner.Stencil, hasCentre bool) (*Window, error) {
	w := newWindow(spec)
	w.stencil, w.hasCentre = stencil, hasCentre
	within := func(d, width int) nd.Range {
		if spec.Pad == planner.Clip {
			width = min(width, spec.Tiles[d].Len()-1)
		}
		return nd.Range{Start: -width, Stop: width + 1}
	}
	for _, d := range w.others {
		w.reach[d] = within(d, spec.Width(d))
	}
	if len(spec.Space) == 1 || stencil.Outer == 0 {
		w.onCells = stencil.Outer > 0
		return w, nil
	}
	whole, err := spec.Grid.Reach(nd.Whole(spec.Grid.Shape()), 0, spec.Connectivity)
	if err != nil {
		return nil, err
	}
	for k, d := range w.space {
		w.reach[d] = within(d, stencil.Outer)
		if whole.Periods != nil && whole.Periods[k] > 0 {
			w.reach[d] = nd.Range{Start: -min(stencil.Outer, (whole.Periods[k]-1)/2), Stop: min(stencil.Outer, whole.Periods[k]/2) + 1}
		}
	}
	w.listSteps(spec.Connectivity)
	// Squares are few blocks of rows and columns, and diamonds few of diagonals.
	w.blocks = w.cover([2]step{{1, 0}, {0, 1}})
	if slanted := w.cover([2]step{{1, 1}, {1, -1}}); len(slanted) < len(w.blocks) {
		w.blocks = slanted
	}
	return w, nil
}

// NewBox returns the window of all steps in a box, for a kernel that weighs them. It goes round a wrapping axis as often as it reaches.
func NewBox(spec planner.Spec, reach nd.Box) *Window {
	w := newWindow(spec)
	w.reach = reach
	return w
}

func (w *Window) listSteps(c planner.Connectivity) {
	w.steps = nil
	for index := range (nd.Box{w.reach[w.space[0]], w.reach[w.space[1]]}).Indices() {
		rows, columns := max(index[0], -index[0]), max(index[1], -index[1])
		rings := max(rows, columns)
		if c == planner.Edge {
			rings = rows + columns
		}
		if rings >= w.stencil.Inner && rings <= w.stencil.Outer || rings == 0 && w.hasCentre {
			w.steps = append(w.steps, step{index[0], index[1]})
		}
	}
}

// cover cuts the steps into blocks with the given sides, making each as large as it can.
func (w *Window) cover(sides [2]step) (blocks []block) {
	rows, columns := w.reach[w.space[0]], w.reach[w.space[1]]
	left := make([]bool, rows.Len()*columns.Len())
	place := func(s step) int { return (s.y-rows.Start)*columns.Len() + s.x - columns.Start }
	for _, s := range w.steps {
		left[place(s)] = true
	}
	leftFrom := func(s step) (n int) {
		for ; rows.Contains(s.y) && columns.Contains(s.x) && left[place(s)]; s = s.plus(1, sides[1]) {
			n++
		}
		return n
	}
	for _, first := range w.steps {
		b := block{first, sides, [2]int{0, leftFrom(first)}}
		if b.lengths[1] == 0 {
			continue
		}
		for line := first; leftFrom(line) >= b.lengths[1]; line = line.plus(1, sides[0]) {
			for i := range b.lengths[1] {
				left[place(line.plus(i, sides[1]))] = false
			}
			b.lengths[0]++
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// Len is the number of cells in the window. On a cell axis it is that of squares.
func (w *Window) Len() int {
	if w.onCells {
		side := 2*w.stencil.Outer + 1
		return side * side * w.levels()
	}
	return len(w.steps) * w.levels()
}

func (w *Window) levels() int {
	levels := 1
	for _, d := range w.others {
		levels *= w.reach[d].Len()
	}
	return levels
}

// order lists the dimensions of a patch, the slowest first. Vectors run along a raster's rows, and along a cell's levels.
func (w *Window) order() []int {
	if w.onCells {
		return slices.Concat(w.space, w.others)
	}
	return slices.Concat(w.others, w.space)
}
