package planner

import (
	"github.com/halofs/halofs/nd"
)

// Summary is a chunk without its list of cells.
type Summary struct {
	Key string
	// Shape is the tile's.
	Shape        []int
	Owned, Local nd.Box
	HaloCells    int
	// SourceChunks counts the stored chunks that the tile is read from.
	SourceChunks int
}

// Summary describes the i-th chunk. Over many time levels it is cheaper than
// Chunk, since a plan remembers far more summaries than halos.
func (p *Plan) Summary(i int) (Summary, error) {
	index := p.Index(i)
	owned := p.spec.Tiles.Chunk(index)
	extents, err := p.extentsAt(index)
	if err != nil {
		return Summary{}, err
	}
	s := Summary{Key: keyOf(index), Shape: make([]int, len(index)), Owned: owned, Local: make(nd.Box, len(index)), SourceChunks: 1}
	for d, e := range extents {
		s.Shape[d] = e.length
		s.Local[d] = nd.Range{Start: e.before, Stop: e.before + owned[d].Len()}
		s.SourceChunks *= e.sources
	}
	s.HaloCells = nd.Cells(s.Shape) - owned.Cells()
	return s, checkTile(s.Shape)
}

// extent measures a tile along one dimension.
type extent struct {
	length  int
	before  int // halo indices before the owned ones
	sources int // stored chunks
}

// bareExtent measures the i-th chunk along dimension d, with no halo.
func (l *layout) bareExtent(d, i int) extent {
	owned := l.spec.Tiles[d].Chunk(i)
	return extent{length: owned.Len(), sources: l.spec.Stored[d].Cover(owned).Len()}
}

// alongExtent is bareExtent with the halo, along a dimension that is not the grid's.
func (l *layout) alongExtent(d, i int) extent {
	width := l.spec.Width(d)
	if width == 0 {
		return l.bareExtent(d, i)
	}
	cells, local, _ := l.spec.Pad.widen(l.spec.Tiles[d].Chunk(i), width, l.spec.Tiles[d].Len())
	return extent{cells.Len(), local.Start, ChunksUnder(l.spec.Stored[d:d+1], nd.Selection{cells})[0].Len()}
}

// maxExtents is how many tiles' extents along a cell axis a plan remembers. It then takes no
// more, since it meets the same chunks at every level, and an LRU would never hit.
const maxExtents = 1 << 14

func (l *layout) extentsAt(index []int) ([]extent, error) {
	extents := make([]extent, len(index))
	axis, dim := l.CellAxis()
	if axis != nil {
		if known, ok := l.extents.Load(index[dim]); ok {
			for d, i := range index {
				if d == dim {
					extents[d] = known.(extent)
				} else {
					extents[d] = l.alongExtent(d, i)
				}
			}
			return extents, nil
		}
	}
	chunk, err := l.chunkAt(index)
	if err != nil {
		return nil, err
	}
	for d, sources := range chunk.Sources() {
		extents[d] = extent{chunk.Cells[d].Len(), chunk.Local[d].Start, sources.Len()}
	}
	if axis != nil && l.extentsFound.Add(1) <= maxExtents {
		l.extents.Store(index[dim], extents[dim])
	}
	return extents, nil
}
