package planner

import (
	"iter"

	"github.com/halofs/halofs/nd"
)

// CellTile is a tile's cells along a cell axis, which are the same at every
// time level. Its methods fill a slice from any local index on, so that a table
// can be streamed, and may be called concurrently.
type CellTile struct {
	// Dim is the array's dimension that is the cell axis.
	Dim int
	// Local is the owned cells' local indices.
	Local nd.Range

	axis         *CellAxis
	connectivity Connectivity
	halo         int
	owned        nd.Range
	indices      runTable // the axis index at each local index, ascending
}

// CellTile returns the tile's cells along the plan's cell axis, or nil if it has none.
func (c *Chunk) CellTile() *CellTile {
	axis, dim := c.layout.CellAxis()
	if axis == nil {
		return nil
	}
	runs := c.Cells[dim]
	t := &CellTile{
		Dim: dim, Local: c.Local[dim],
		axis: axis, connectivity: c.layout.spec.Connectivity, halo: c.layout.spec.Halo, owned: c.Owned[dim],
		indices: runTable{make([]int, len(runs)), make([]int, len(runs)+1)},
	}
	for i, run := range runs {
		t.indices.firsts[i], t.indices.starts[i+1] = run.Start, t.indices.starts[i]+run.Len()
	}
	return t
}

// Len is the number of cells in the tile.
func (t *CellTile) Len() int { return t.indices.len() }

// HasIDs reports whether the grid's cells have ids. A mesh's do not.
func (t *CellTile) HasIDs() bool {
	_, ok := t.axis.tiling.(Labelled)
	return ok
}

// IDs fills dst with the cells' ids. It needs HasIDs.
func (t *CellTile) IDs(dst []uint64, first int) {
	tiling := t.axis.tiling.(Labelled)
	for local, cells := range t.cells(first, len(dst)) {
		for i := range cells.Len() {
			dst[local-first+i] = tiling.ID(cells.Start + i)
		}
	}
}

// Centroids fills lon and lat, which have one length, with the cells' centres
// in degrees. They are NaN on a mesh that has no coordinates.
func (t *CellTile) Centroids(lon, lat []float64, first int) {
	for local, cells := range t.cells(first, len(lon)) {
		for i := range cells.Len() {
			lon[local-first+i], lat[local-first+i] = t.axis.tiling.Centroid(cells.Start + i)
		}
	}
}

// Degree is the length of a row of Neighbors.
func (t *CellTile) Degree() int { return t.axis.tiling.Degree(t.connectivity) }

// Neighbors fills table with a row of Degree entries for each cell: the local
// indices of its first ring, and None for a neighbour that the grid, the axis or
// the tile lacks. A cell's neighbour is in the same column in every tile.
func (t *CellTile) Neighbors(table []int32, first int) {
	t.neighbors(table, first, newTable(t.Degree()))
}

// neighbors reports whether it wrote any None.
func (t *CellTile) neighbors(table []int32, first int, scratch []int) (gaps bool) {
	degree := t.Degree()
	batch := len(scratch) / degree
	for local, cells := range t.cells(first, len(table)/degree) {
		home := t.stretchAt(local)
		for done := 0; done < cells.Len(); done += batch {
			found := scratch[:min(batch, cells.Len()-done)*degree]
			t.axis.tiling.Neighbors(found, cells.Start+done, t.connectivity)
			gaps = t.localize(table[(local-first+done)*degree:], found, home) || gaps
		}
	}
	return gaps
}

// stretch is consecutive cells that are consecutive in the tile too.
type stretch struct{ firstCell, length, firstLocal int }

// stretchAt returns the longest stretch that holds a local index.
func (t *CellTile) stretchAt(local int) stretch {
	tileRun, index := t.indices.find(local)
	axisRun, cell := t.axis.cells.find(index)
	indices, cells := t.indices.numbers(tileRun), t.axis.cells.numbers(axisRun)
	back, ahead := min(index-indices.Start, cell-cells.Start), min(indices.Stop-index, cells.Stop-cell)
	return stretch{firstCell: cell - back, length: back + ahead, firstLocal: local - back}
}

// localize turns cells into local indices, and reports whether any has none.
// Those in home, which is nearly all of them, need no search.
func (t *CellTile) localize(dst []int32, cells []int, home stretch) (gaps bool) {
	dst = dst[:len(cells)]
	for i := home.localize(dst, cells); i < len(cells); i += 1 + home.localize(dst[i+1:], cells[i+1:]) {
		dst[i] = int32(t.localOf(cells[i]))
		gaps = gaps || dst[i] == None
	}
	return gaps
}

// localize converts cells up to the first that is not in s, and returns how many
// it did. It makes no call, so the loop stays in registers.
func (s stretch) localize(dst []int32, cells []int) int {
	dst = dst[:len(cells)]
	for i, cell := range cells {
		offset := cell - s.firstCell
		if uint(offset) >= uint(s.length) {
			return i
		}
		dst[i] = int32(s.firstLocal + offset)
	}
	return len(cells)
}

// localOf returns a cell's local index, or None.
func (t *CellTile) localOf(cell int) int {
	index := t.axis.Index(cell)
	if t.owned.Contains(index) {
		return t.Local.Start + index - t.owned.Start
	}
	return t.indices.position(lastAtMost(t.indices.firsts, index), index)
}

// cells yields count of the tile's cells as runs on the complete grid, each with its first local index.
func (t *CellTile) cells(first, count int) iter.Seq2[int, nd.Range] {
	return func(yield func(int, nd.Range) bool) {
		for local, indices := range t.indices.at(nd.Range{Start: first, Stop: first + count}) {
			for index, cells := range t.axis.cells.at(indices) {
				if !yield(local+index-indices.Start, cells) {
					return
				}
			}
		}
	}
}
