// Package tiling sizes a sweep's work. The result's chunks are what is written, resumed and shared out among
// parts, so they depend on the source alone. Tiles are whole chunks merged, as each process sees fit.
package tiling

import (
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/raster"
)

const (
	// Stored chunks below smallChunk cells are merged, up to goodChunk.
	smallChunk, goodChunk = 1 << 17, 1 << 20
	// fewChunks are left at least, for parts and workers to share.
	fewChunks = 64
	// A raster's chunk is a strip if it is stripRatio times as long as wide. It is cut into lengths of goodSide.
	stripRatio, goodSide = 64, 1 << 10
)

// Limits says what a job allows.
type Limits struct {
	// Dims are those along which chunks may be merged.
	Dims []int
	// KeepsStrips leaves each stored chunk in one piece.
	KeepsStrips bool
	// Fits reports whether there is memory for tiles that own that shape. It may be nil.
	Fits func(owned []int) bool
}

func (l Limits) fit(owned []int) bool { return l.Fits == nil || l.Fits(owned) }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// fewest is the least number of pieces along a dimension. A tile that went all the way round a seam would
// hold some columns twice, which a program that searches by distance would count twice.
func fewest(spec planner.Spec, dim int) int {
	if grid, ok := spec.Grid.(*raster.Grid); ok && slices.Contains(spec.Space, dim) && grid.Wraps(slices.Index(spec.Space, dim)) {
		return min(2, spec.Tiles[dim].Count())
	}
	return 1
}

// Chunks returns the shape of the result's chunks. They are the plan's, unless those are small or strips.
func Chunks(spec planner.Spec, limits Limits) []int {
	units, shape := spec.Tiles.Largest(), spec.Tiles.Shape()
	if nd.Cells(spec.Tiles.Counts()) < 2*fewChunks {
		return units
	}
	for k, d := range spec.Space {
		if across := spec.Space[len(spec.Space)-1-k]; !limits.KeepsStrips && across != d &&
			units[d] >= 2*goodSide && units[d] >= stripRatio*units[across] && shape[across] >= stripRatio*units[across] {
			units[d] = goodSide
		}
	}
	if nd.Cells(units) >= smallChunk {
		return units
	}
	// Cells that are near each other come first, and then the dimensions from the last.
	order := slices.Clone(limits.Dims)
	lengths := slices.Clone(units)
	for len(order) > 0 {
		slices.SortFunc(order, func(a, b int) int {
			switch aIsSpace, bIsSpace := slices.Contains(spec.Space, a), slices.Contains(spec.Space, b); {
			case aIsSpace && bIsSpace && lengths[a] != lengths[b]:
				return lengths[a] - lengths[b]
			case aIsSpace && !bIsSpace:
				return -1
			case bIsSpace && !aIsSpace:
				return 1
			}
			return b - a
		})
		d, grown := order[0], slices.Clone(lengths)
		pieces := max(ceilDiv(shape[d], 2*lengths[d]), fewest(spec, d))
		grown[d] = min(2*lengths[d], shape[d])
		if pieces < 4 { // The last of a few must be no sliver.
			grown[d] = min(ceilDiv(ceilDiv(shape[d], units[d]), pieces)*units[d], shape[d])
		}
		if grown[d] > lengths[d] && nd.Cells(grown) <= goodChunk && nd.Cells(nd.RegularGrid(shape, grown).Counts()) >= fewChunks && limits.fit(grown) {
			lengths = grown
		} else {
			order = order[1:]
		}
	}
	return lengths
}
