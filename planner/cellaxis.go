package planner

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/halofs/halofs/nd"
)

// CellAxis is a Grid of one dimension that holds cells of a tiling: all or some,
// in any order. It keeps them as runs of consecutive cells, so a whole level
// takes no memory.
type CellAxis struct {
	tiling Tiling
	firsts []int // each run's first cell, in axis order
	starts []int // each run's first axis index, and then the axis's length
	// The runs by ascending cell. On a sorted axis sortedFirsts is firsts and byCell is nil.
	sortedFirsts []int
	byCell       []int32
	halos        *haloCache
	ringRooms    [2]sync.Pool // for each Connectivity
}

var _ Grid = (*CellAxis)(nil)

// WholeAxis returns the axis that holds every cell of a tiling, in order.
func WholeAxis(t Tiling) *CellAxis {
	return &CellAxis{tiling: t, firsts: []int{0}, starts: []int{0, t.Len()}, sortedFirsts: []int{0}, halos: newHaloCache()}
}

// AxisOf returns the axis that holds the cells with the given ids, in that order.
func AxisOf(t Labelled, ids []uint64) (*CellAxis, error) {
	b := NewAxisBuilder(t)
	if err := b.AddIDs(ids); err != nil {
		return nil, err
	}
	return b.Axis()
}

// AxisBuilder takes an axis's cells piece by piece, so that its ids never have
// to be in memory at once.
type AxisBuilder struct {
	tiling         Labelled
	firsts, starts []int
	length         int
	next           int // the cell that would continue the last run
}

// NewAxisBuilder starts an empty axis.
func NewAxisBuilder(t Labelled) *AxisBuilder { return &AxisBuilder{tiling: t, next: None} }

// AddIDs appends the cells with the given ids.
func (b *AxisBuilder) AddIDs(ids []uint64) error {
	for _, id := range ids {
		cell, err := b.tiling.Cell(id)
		if err != nil {
			return fmt.Errorf("index %d: %w", b.length, err)
		}
		if cell == b.next {
			b.next++
			b.length++
		} else if err := b.AddCells(nd.Range{Start: cell, Stop: cell + 1}); err != nil {
			return err
		}
	}
	return nil
}

// AddCells appends consecutive cells.
func (b *AxisBuilder) AddCells(cells nd.Range) error {
	switch {
	case cells.Start < 0 || cells.Stop < cells.Start || cells.Stop > b.tiling.Len():
		return fmt.Errorf("cells %d to %d are not among the grid's %d", cells.Start, cells.Stop, b.tiling.Len())
	case cells.Len() == 0:
		return nil
	case cells.Len() > 1 && cells.Len() > b.tiling.Len()-b.length:
		return fmt.Errorf("the ranges overlap: they hold more than the grid's %d cells", b.tiling.Len())
	case cells.Start != b.next:
		if len(b.firsts) == MaxRuns {
			return overLimit("the cell axis", MaxRuns, "runs of consecutive ids")
		}
		b.firsts, b.starts = append(b.firsts, cells.Start), append(b.starts, b.length)
	}
	b.next = cells.Stop
	b.length += cells.Len()
	return nil
}

// Axis ends the building. It refuses an axis that holds a cell twice.
func (b *AxisBuilder) Axis() (*CellAxis, error) {
	a := &CellAxis{tiling: b.tiling, firsts: b.firsts, starts: append(b.starts, b.length), sortedFirsts: b.firsts, halos: newHaloCache()}
	if !slices.IsSorted(a.firsts) {
		a.sortRuns()
	}
	for nth := 1; nth < len(a.firsts); nth++ {
		lower, upper := a.runByCell(nth-1), a.runByCell(nth)
		if cell := a.firsts[upper]; a.runCells(lower).Contains(cell) {
			i, j := a.starts[lower]+cell-a.firsts[lower], a.starts[upper]
			return nil, fmt.Errorf("cell id %d is repeated, at indices %d and %d", b.tiling.ID(cell), min(i, j), max(i, j))
		}
	}
	return a, nil
}

func (a *CellAxis) sortRuns() {
	a.byCell = make([]int32, len(a.firsts))
	for run := range a.byCell {
		a.byCell[run] = int32(run)
	}
	slices.SortFunc(a.byCell, func(x, y int32) int { return cmp.Compare(a.firsts[x], a.firsts[y]) })
	a.sortedFirsts = make([]int, len(a.firsts))
	for nth, run := range a.byCell {
		a.sortedFirsts[nth] = a.firsts[run]
	}
}

func (a *CellAxis) runByCell(nth int) int {
	if a.byCell == nil {
		return nth
	}
	return int(a.byCell[nth])
}

func (a *CellAxis) runCells(run int) nd.Range {
	return nd.Range{Start: a.firsts[run], Stop: a.firsts[run] + a.starts[run+1] - a.starts[run]}
}

// Name implements Grid.
func (a *CellAxis) Name() string { return a.tiling.Name() }

// Shape implements Grid.
func (a *CellAxis) Shape() []int { return []int{a.Len()} }

// Len is the number of cells on the axis.
func (a *CellAxis) Len() int { return a.starts[len(a.firsts)] }

// Tiling is the complete grid.
func (a *CellAxis) Tiling() Tiling { return a.tiling }

// Cell returns the cell at an axis index.
func (a *CellAxis) Cell(index int) int {
	run := lastAtMost(a.starts, index)
	return a.firsts[run] + index - a.starts[run]
}

// Index returns a cell's axis index, or None if the axis lacks it.
func (a *CellAxis) Index(cell int) int {
	nth := lastAtMost(a.sortedFirsts, cell)
	if nth < 0 {
		return None
	}
	run := a.runByCell(nth)
	if a.runCells(run).Contains(cell) {
		return a.starts[run] + cell - a.firsts[run]
	}
	return None
}

// cells yields the cells at some axis indices as runs, each with its first axis index.
func (a *CellAxis) cells(indices nd.Range) iter.Seq2[int, nd.Range] {
	return func(yield func(int, nd.Range) bool) {
		index := indices.Start
		for run := lastAtMost(a.starts, index); index < indices.Stop; run++ {
			stop := min(a.starts[run+1], indices.Stop)
			first := a.firsts[run] + index - a.starts[run]
			if !yield(index, nd.Range{Start: first, Stop: first + stop - index}) {
				return
			}
			index = stop
		}
	}
}
