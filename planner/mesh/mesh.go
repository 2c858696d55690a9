// Package mesh is a grid of polygons that are given by their corners, as in
// UGRID, MPAS and ICON. A mesh is its own complete grid, so its holes block paths.
package mesh

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/halofs/halofs/planner"
)

const (
	// MaxCorners is the most corners of one cell.
	MaxCorners = 256
	// MaxTouching is the most cells that may meet at one cell's corners, each
	// counted once for every corner. It leaves room for a fan of cells round a pole.
	MaxTouching = 1 << 14
)

// Table describes a mesh. New keeps its slices, which must not change afterwards.
type Table struct {
	// Corners has a row of Width node numbers for each cell, in order round the
	// cell. Nodes count from 0, and planner.None fills a short row.
	Corners []int32
	Width   int
	// Nodes is the number of nodes.
	Nodes int
	// Lon and Lat are the cells' centres in degrees. They may be nil.
	Lon, Lat []float64
}

// polygons is a table with its inverse.
type polygons struct {
	Table
	// The cells at node n are cellsAt[firstAt[n]:firstAt[n+1]], ascending.
	firstAt, cellsAt []int32
}

// New checks a table and inverts it. A cell's neighbours come in ascending order.
func New(table Table) (planner.Tiling, error) {
	count := len(table.Corners) / max(table.Width, 1)
	t, err := newPolygons(table, count)
	if err != nil {
		return nil, err
	}
	for cell := range count {
		touching := 0
		for _, node := range t.row(cell) {
			touching += len(t.at(node))
		}
		if touching > MaxTouching {
			return nil, fmt.Errorf("cell %d touches %d cells at its corners, which is %w of %d", cell, touching, planner.ErrLimit, MaxTouching)
		}
	}
	return newTiling(table, count, t.around), nil
}

// newPolygons takes a table that has positions for so many things, or for none.
func newPolygons(table Table, positions int) (*polygons, error) {
	t := &polygons{Table: table}
	if err := t.check(positions); err != nil {
		return nil, err
	}
	t.invert()
	return t, nil
}

func (t *polygons) check(positions int) error {
	switch {
	case t.Width < 1 || len(t.Corners)%t.Width != 0:
		return fmt.Errorf("%d corners do not make rows of %d", len(t.Corners), t.Width)
	case t.Width > MaxCorners:
		return fmt.Errorf("a row of %d corners is %w of %d", t.Width, planner.ErrLimit, MaxCorners)
	case len(t.Corners) > math.MaxInt32:
		return fmt.Errorf("a table of %d corners is %w of %d", len(t.Corners), planner.ErrLimit, math.MaxInt32)
	case len(t.Lon) != len(t.Lat) || t.Lon != nil && len(t.Lon) != positions:
		return fmt.Errorf("%d longitudes and %d latitudes for %d cells", len(t.Lon), len(t.Lat), positions)
	}
	for i, node := range t.Corners {
		if node != planner.None && (node < 0 || int(node) >= t.Nodes) {
			return fmt.Errorf("connectivity out of range: cell %d has corner %d, counted from 0, but there are %d nodes", i/t.Width, node, t.Nodes)
		}
	}
	return nil
}

// invert sorts the table's entries by node, by counting.
func (t *polygons) invert() {
	highest := int32(planner.None)
	for _, node := range t.Corners {
		highest = max(highest, node)
	}
	t.firstAt = make([]int32, int(highest)+2)
	for _, node := range t.Corners {
		if node != planner.None {
			t.firstAt[node]++
		}
	}
	for node := 1; node < len(t.firstAt); node++ {
		t.firstAt[node] += t.firstAt[node-1]
	}
	t.cellsAt = make([]int32, t.firstAt[len(t.firstAt)-1])
	for i, node := range slices.Backward(t.Corners) {
		if node != planner.None {
			t.firstAt[node]--
			t.cellsAt[t.firstAt[node]] = int32(i / t.Width)
		}
	}
}

func (t *polygons) row(cell int) []int32 { return t.Corners[cell*t.Width : (cell+1)*t.Width] }

func (t *polygons) at(node int32) []int32 {
	if node == planner.None || int(node) >= len(t.firstAt)-1 {
		return nil
	}
	return t.cellsAt[t.firstAt[node]:t.firstAt[node+1]]
}

// around puts a cell's neighbours into found, which is empty.
func (t *polygons) around(found []int32, cell int, c planner.Connectivity) []int32 {
	for a, b := range t.sides(cell) {
		for _, other := range t.at(b) {
			if int(other) != cell && (c == planner.Vertex || a != b && t.hasSide(int(other), a, b)) {
				found = append(found, other)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// sides yields each of a cell's corners after the one before it.
func (t *polygons) sides(cell int) iter.Seq2[int32, int32] {
	return func(yield func(a, b int32) bool) {
		row := t.row(cell)
		previous := int32(planner.None)
		for i := len(row) - 1; i >= 0 && previous == planner.None; i-- {
			previous = row[i]
		}
		for _, node := range row {
			if node == planner.None {
				continue
			}
			if !yield(previous, node) {
				return
			}
			previous = node
		}
	}
}

func (t *polygons) hasSide(cell int, a, b int32) bool {
	for p, q := range t.sides(cell) {
		if p == a && q == b || p == b && q == a {
			return true
		}
	}
	return false
}
