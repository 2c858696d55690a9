//go:build cgo

package h3

import (
	"fmt"
	"slices"

	uber "github.com/uber/h3-go/v4"

	"github.com/halofs/halofs/internal/aperture7"
	"github.com/halofs/halofs/planner"
)

// An id has, from the top: a mode that says it is a cell, the level, the base and MaxLevel digits.
const (
	cellMode   = 1 << 59
	levelShift = 52
	baseShift  = 3 * MaxLevel
	baseMask   = 1<<7 - 1
)

// New returns a level (a resolution) of the grid.
func New(level int) (planner.Labelled, error) {
	if level < 0 || level > MaxLevel {
		return nil, fmt.Errorf("H3 has levels 0 to %d, not %d", MaxLevel, level)
	}
	missing := make([]int, uber.NumBaseCells)
	for _, pentagon := range uber.Pentagons(0) {
		missing[pentagon.BaseCellNumber()] = 1
	}
	return tiling{aperture7.NewLevel(level, missing)}, nil
}

type tiling struct{ *aperture7.Level }

var _ planner.Hierarchy = tiling{}

func (t tiling) Name() string { return "h3" }

func (t tiling) Degree(planner.Connectivity) int { return 6 }

func (t tiling) ID(cell int) uint64 {
	p := t.Path(cell)
	return cellMode | uint64(t.Depth)<<levelShift | uint64(p.Base)<<baseShift | t.Pad(p.Digits, MaxLevel)
}

func pathOf(id uint64) (p aperture7.Path, level int) {
	digits, level := aperture7.Unpad(id, MaxLevel)
	return aperture7.Path{Base: int(id >> baseShift & baseMask), Digits: digits}, level
}

// Cell checks an id itself: a call into C for each of millions would be slow.
func (t tiling) Cell(id uint64) (int, error) {
	p, level := pathOf(id)
	switch {
	case id>>levelShift != cellMode>>levelShift|uint64(level) || !t.Valid(p):
		return 0, fmt.Errorf("%#x is not an H3 cell", id)
	case level != t.Depth:
		return 0, fmt.Errorf("H3 cell %#x has level %d, not %d: mixed levels have no halos", id, level, t.Depth)
	}
	return t.Number(p), nil
}

func (t tiling) Neighbors(table []int, first int, c planner.Connectivity) {
	for row := range slices.Chunk(table, t.Degree(c)) {
		centre := uber.Cell(t.ID(first))
		first++
		row[len(row)-1] = planner.None // a pentagon leaves it
		for _, other := range centre.GridDisk(1) {
			if other != centre && other != 0 {
				p, _ := pathOf(uint64(other))
				row[0], row = t.Number(p), row[1:]
			}
		}
	}
}

func (t tiling) Centroid(cell int) (lon, lat float64) {
	at := uber.Cell(t.ID(cell)).LatLng()
	return at.Lng, at.Lat
}

func (t tiling) Coarser() planner.Hierarchy {
	if t.Above == nil {
		return nil
	}
	return tiling{t.Above}
}
