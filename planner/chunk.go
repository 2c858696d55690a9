package planner

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/nd"
)

// Chunk is one chunk of a plan and the tile around it. Each field has one entry
// for each of the array's dimensions, and none may be changed.
type Chunk struct {
	// Key is Index joined by dots.
	Key   string
	Index []int
	// Owned is the chunk's own cells in the source.
	Owned nd.Box
	// Local is the same cells in the tile.
	Local nd.Box
	// Cells are the source's indices of the tile's cells. They ascend, except
	// where a raster wraps.
	Cells nd.Selection

	layout  *layout
	periods []int // for each spatial dimension, or nil
}

// Chunk plans the i-th chunk. The only errors are those that wrap ErrLimit.
func (p *Plan) Chunk(i int) (*Chunk, error) { return p.chunkAt(p.Index(i)) }

func (l *layout) chunkAt(index []int) (*Chunk, error) {
	owned := l.spec.Tiles.Chunk(index)
	c := &Chunk{
		Key: keyOf(index), Index: index, Owned: owned,
		Local: nd.Whole(owned.Shape()), Cells: nd.Select(owned), layout: l,
	}
	if l.spec.Halo == 0 {
		return c, nil
	}
	block, err := l.spec.Grid.Reach(l.spatial(owned), l.spec.Halo, l.spec.Connectivity)
	if err == nil {
		for k, d := range l.spec.Space {
			c.Cells[d], c.Local[d] = block.Cells[k], block.Local[k]
		}
		c.periods = block.Periods
		err = checkTile(c.Shape())
	}
	if err != nil {
		return nil, fmt.Errorf("chunk %s: %w", c.Key, err)
	}
	return c, nil
}

// Shape is the tile's shape.
func (c *Chunk) Shape() []int { return c.Cells.Shape() }

// HaloCells is the number of cells in the tile that the chunk does not own.
func (c *Chunk) HaloCells() int { return nd.Cells(c.Shape()) - c.Owned.Cells() }

// Indices lists the source's index of each of the tile's along a dimension.
// The part that Local picks is always Owned.
func (c *Chunk) Indices(dim int) []int { return c.Cells[dim].Indices() }

// Halo is Indices less the owned ones.
func (c *Chunk) Halo(dim int) []int {
	return slices.Delete(c.Indices(dim), c.Local[dim].Start, c.Local[dim].Stop)
}

// Origin is the index that a raster tile's first cell would have along dim if
// the raster went on beyond its seam. It is negative where the halo wraps.
func (c *Chunk) Origin(dim int) int { return c.Owned[dim].Start - c.Local[dim].Start }

// Turns says, for each of the tile's indices along dim, how many times the halo
// went round the circle to reach it: negative before the source's first index.
// Adding that many periods to an ascending coordinate, or taking them from a
// descending one, keeps it monotonic. Turns is nil if dim does not wrap here.
func (c *Chunk) Turns(dim int) []int {
	k := slices.Index(c.layout.spec.Space, dim)
	if k < 0 || c.periods == nil || c.periods[k] == 0 || len(c.Cells[dim]) == 1 {
		return nil
	}
	turns := c.Indices(dim)
	for i, source := range turns {
		turns[i] = (c.Origin(dim) + i - source) / c.periods[k]
	}
	return turns
}

// Sources picks the stored chunks that the tile is read from.
func (c *Chunk) Sources() nd.Selection { return ChunksUnder(c.layout.spec.Stored, c.Cells) }

// ChunksUnder picks the chunks of a grid that hold some cells, each once, by
// their ascending indices along each dimension.
func ChunksUnder(grid nd.Grid, cells nd.Selection) nd.Selection {
	chunks := make(nd.Selection, len(cells))
	for d, runs := range cells {
		var covers nd.Runs
		for _, run := range runs {
			if cover := grid[d].Cover(run); len(covers) == 0 || cover != covers[len(covers)-1] {
				covers = append(covers, cover)
			}
		}
		chunks[d] = merged(covers)
	}
	return chunks
}
