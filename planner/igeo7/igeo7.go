// Package igeo7 is the IGEO7 grid: equal-area hexagons and twelve pentagons on
// an icosahedron (ISEA7H), with Z7 ids. Cells that share a corner share a side,
// so the two connectivities are the same.
//
// An id has the base cell in its top 4 bits, then twenty 3-bit digits, coarsest
// first. Unused digits are 7.
package igeo7

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/internal/aperture7"
	"github.com/halofs/halofs/planner"
)

const (
	// MaxLevel is the finest level.
	MaxLevel  = 20
	baseShift = 3 * MaxLevel
)

// Placement puts the grid on the Earth. It moves centres and changes no neighbour.
type Placement struct {
	// Lon and Lat locate base cell 0, in degrees. Base cell 1 lies due north of it.
	Lon, Lat float64
	// Flattening is that of the ellipsoid whose geodetic latitudes are wanted, or 0.
	Flattening float64
}

// New returns a level of the grid.
func New(level int, at Placement) (planner.Labelled, error) {
	if level < 0 || level > MaxLevel {
		return nil, fmt.Errorf("IGEO7 has levels 0 to %d, not %d", MaxLevel, level)
	}
	missing := make([]int, len(adjacent))
	for base := range missing {
		missing[base] = missingDigit(base)
	}
	return tiling{aperture7.NewLevel(level, missing), newIcosahedron(at)}, nil
}

type tiling struct {
	*aperture7.Level
	solid *icosahedron
}

var _ planner.Hierarchy = tiling{}

func (t tiling) Name() string { return "igeo7" }

func (t tiling) Degree(planner.Connectivity) int { return len(directions) }

func (t tiling) ID(cell int) uint64 {
	p := t.Path(cell)
	return uint64(p.Base)<<baseShift | t.Pad(p.Digits, MaxLevel)
}

func (t tiling) Cell(id uint64) (int, error) {
	digits, level := aperture7.Unpad(id, MaxLevel)
	p := aperture7.Path{Base: int(id >> baseShift), Digits: digits}
	switch {
	case !t.Valid(p):
		return 0, fmt.Errorf("%#x is not an IGEO7 cell", id)
	case level != t.Depth:
		return 0, fmt.Errorf("IGEO7 cell %#x has level %d, not %d: mixed levels have no halos", id, level, t.Depth)
	}
	return t.Number(p), nil
}

func (t tiling) Neighbors(table []int, first int, c planner.Connectivity) {
	for row := range slices.Chunk(table, t.Degree(c)) {
		from := t.Path(first)
		first++
		for i, direction := range directions {
			// Two directions from a pentagon lead to one cell.
			if row[i] = t.Number(step(from, t.Depth, direction)); slices.Contains(row[:i], row[i]) {
				row[i] = planner.None
			}
		}
	}
}

func (t tiling) Centroid(cell int) (lon, lat float64) { return t.solid.centre(t.Path(cell), t.Depth) }

func (t tiling) Coarser() planner.Hierarchy {
	if t.Above == nil {
		return nil
	}
	return tiling{t.Above, t.solid}
}
