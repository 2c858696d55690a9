// Package s2 is the S2 grid: the six faces of a cube, each cut along a Hilbert curve.
package s2

import (
	"fmt"
	"slices"

	geo "github.com/golang/geo/s2"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/internal/sphere"
)

// MaxLevel is the finest level.
const MaxLevel = geo.MaxLevel

// New returns a level of the grid.
func New(level int) (planner.Labelled, error) {
	if level < 0 || level > MaxLevel {
		return nil, fmt.Errorf("S2 has levels 0 to %d, not %d", MaxLevel, level)
	}
	return tiling{level}, nil
}

type tiling struct{ level int }

var _ planner.Hierarchy = tiling{}

func (t tiling) Name() string { return "s2" }

func (t tiling) Len() int { return 6 << (2 * t.level) }

func (t tiling) Degree(c planner.Connectivity) int {
	if c == planner.Edge {
		return 4
	}
	return 8
}

// An id is the cell's number, a 1 and then this many zeros.
func (t tiling) zeros() int { return 2 * (MaxLevel - t.level) }

func (t tiling) ID(cell int) uint64 { return (2*uint64(cell) + 1) << t.zeros() }

func (t tiling) number(id geo.CellID) int { return int(id >> (t.zeros() + 1)) }

func (t tiling) Cell(id uint64) (int, error) {
	switch cell := geo.CellID(id); {
	case !cell.IsValid():
		return 0, fmt.Errorf("%#x is not an S2 cell", id)
	case cell.Level() != t.level:
		return 0, fmt.Errorf("S2 cell %#x has level %d, not %d: mixed levels have no halos", id, cell.Level(), t.level)
	default:
		return t.number(cell), nil
	}
}

func (t tiling) Neighbors(table []int, first int, c planner.Connectivity) {
	for row := range slices.Chunk(table, t.Degree(c)) {
		id := geo.CellID(t.ID(first))
		first++
		if c == planner.Edge {
			for i, other := range id.EdgeNeighbors() {
				row[i] = t.number(other)
			}
			continue
		}
		for i, other := range id.AllNeighbors(t.level) {
			// At a corner of the cube, one neighbour comes twice.
			if row[i] = t.number(other); slices.Contains(row[:i], row[i]) {
				row[i] = planner.None
			}
		}
	}
}

func (t tiling) Centroid(cell int) (lon, lat float64) {
	return sphere.Degrees(geo.CellID(t.ID(cell)).Point())
}

func (t tiling) Coarser() planner.Hierarchy {
	if t.level == 0 {
		return nil
	}
	return tiling{t.level - 1}
}

func (t tiling) Parent(cell int) int { return cell / 4 }

func (t tiling) FirstChild(parent int) int { return 4 * parent }
