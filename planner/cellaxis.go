package planner

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/halofs/halofs/nd"
)

// CellAxis is a Grid of one dimension that holds cells of a tiling: all or some,
// in any order. It keeps them as runs of consecutive cells, so a whole level
// takes no memory.
type CellAxis struct {
	tiling Tiling
	cells  runTable // the cell at each axis index
	// The runs by ascending cell. On a sorted axis sortedFirsts is cells.firsts and byCell is nil.
	sortedFirsts []int
	byCell       []int32
	halos        *haloCache
	ringRooms    [2]sync.Pool // for each Connectivity
}

var _ Grid = (*CellAxis)(nil)

// WholeAxis returns the axis that holds every cell of a tiling, in order.
func WholeAxis(t Tiling) *CellAxis {
	return &CellAxis{tiling: t, cells: runTable{[]int{0}, []int{0, t.Len()}}, sortedFirsts: []int{0}, halos: newHaloCache()}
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
	a := &CellAxis{tiling: b.tiling, cells: runTable{b.firsts, append(b.starts, b.length)}, sortedFirsts: b.firsts, halos: newHaloCache()}
	if !slices.IsSorted(a.cells.firsts) {
		a.sortRuns()
	}
	for nth := 1; nth < len(a.cells.firsts); nth++ {
		cell := a.sortedFirsts[nth]
		if i, j := a.cells.position(a.runByCell(nth-1), cell), a.cells.starts[a.runByCell(nth)]; i != None {
			return nil, fmt.Errorf("cell id %d is repeated, at indices %d and %d", b.tiling.ID(cell), min(i, j), max(i, j))
		}
	}
	return a, nil
}

func (a *CellAxis) sortRuns() {
	a.byCell = make([]int32, len(a.cells.firsts))
	for run := range a.byCell {
		a.byCell[run] = int32(run)
	}
	slices.SortFunc(a.byCell, func(x, y int32) int { return cmp.Compare(a.cells.firsts[x], a.cells.firsts[y]) })
	a.sortedFirsts = make([]int, len(a.cells.firsts))
	for nth, run := range a.byCell {
		a.sortedFirsts[nth] = a.cells.firsts[run]
	}
}

func (a *CellAxis) runByCell(nth int) int {
	if a.byCell == nil || nth < 0 {
		return nth
	}
	return int(a.byCell[nth])
}

// Name implements Grid.
func (a *CellAxis) Name() string { return a.tiling.Name() }

// Shape implements Grid.
func (a *CellAxis) Shape() []int { return []int{a.Len()} }

// Len is the number of cells on the axis.
func (a *CellAxis) Len() int { return a.cells.len() }

// Tiling is the complete grid.
func (a *CellAxis) Tiling() Tiling { return a.tiling }

// Cell returns the cell at an axis index.
func (a *CellAxis) Cell(index int) int {
	_, cell := a.cells.find(index)
	return cell
}

// Index returns a cell's axis index, or None if the axis lacks it.
func (a *CellAxis) Index(cell int) int {
	return a.cells.position(a.runByCell(lastAtMost(a.sortedFirsts, cell)), cell)
}
