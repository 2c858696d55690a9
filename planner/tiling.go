package planner

import "github.com/halofs/halofs/nd"

// None stands in a table of neighbours where there is no cell.
const None = -1

// Tiling is a complete grid, whose cells are numbered from 0. It is all that a
// new kind of grid must provide. Its methods may be called concurrently.
type Tiling interface {
	Name() string
	// Len is the number of cells.
	Len() int
	// Degree is the most neighbours that a cell has, and at least 1.
	Degree(c Connectivity) int
	// Neighbors fills table with a row of Degree entries for each cell from
	// first on. A row holds each of the cell's neighbours once, in an order that
	// never changes, and None elsewhere. Being neighbours is mutual.
	Neighbors(table []int, first int, c Connectivity)
	// Centroid is a cell's centre in degrees, or NaN if that is unknown.
	Centroid(cell int) (lon, lat float64)
}

// Labelled is a tiling whose cells have ids, which ascend with their numbers.
type Labelled interface {
	Tiling
	ID(cell int) uint64
	// Cell is the inverse of ID. Its error says why id names no cell.
	Cell(id uint64) (int, error)
}

// Hierarchy is a tiling whose consecutive cells are grouped under those of a
// coarser one, such that a cell's neighbours are children of its parent or of
// the parent's vertex neighbours. Halos on it cost as much as a chunk's
// boundary, not its area.
type Hierarchy interface {
	Tiling
	// Coarser returns the tiling of the parents, or nil if there is none.
	Coarser() Hierarchy
	// Parent returns a cell of Coarser.
	Parent(cell int) int
	// FirstChild returns the first child of a cell of Coarser.
	FirstChild(parent int) int
}

// Banded is a tiling in which a cell's neighbours have numbers near its own.
// Halos on it cost as much as the ends of a chunk.
type Banded interface {
	Tiling
	// Interior returns a part of cells, perhaps empty, that has no neighbour outside cells.
	Interior(cells nd.Range) nd.Range
}
