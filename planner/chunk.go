package planner

import (
	"cmp"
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
	// Inside is the tile less its padding, in the tile.
	Inside nd.Box
	// Cells are the source's indices of the tile's cells. They ascend, except
	// where a raster wraps or the tile is padded.
	Cells nd.Selection

	layout  *layout
	periods []int // for each spatial dimension, or nil
}

// Spec is that of the chunk's plan. Its slices must not be changed.
func (c *Chunk) Spec() Spec { return c.layout.spec }

// Chunk plans the i-th chunk. The only errors are those that wrap ErrLimit.
func (p *Plan) Chunk(i int) (*Chunk, error) { return p.chunkAt(p.Index(i)) }

// Around plans a tile that owns any box of the array's cells, with the key of the chunk that the box starts in.
func (p *Plan) Around(owned nd.Box) (*Chunk, error) {
	whole := nd.Whole(p.spec.Tiles.Shape())
	if len(owned) != len(whole) || owned.Cells() <= 0 || !slices.Equal(owned.Intersect(whole), owned) {
		return nil, fmt.Errorf("%v is no part of an array of shape %v", owned, whole.Shape())
	}
	return p.around(owned, p.spec.Tiles.Cover(owned).Start())
}

func (l *layout) chunkAt(index []int) (*Chunk, error) {
	return l.around(l.spec.Tiles.Chunk(index), index)
}

func (l *layout) around(owned nd.Box, index []int) (*Chunk, error) {
	c := &Chunk{
		Key: keyOf(index), Index: index, Owned: owned,
		Local: nd.Whole(owned.Shape()), Inside: nd.Whole(owned.Shape()), Cells: nd.Select(owned), layout: l,
	}
	err := c.addRings()
	for d := range owned {
		if width := l.spec.Width(d); width > 0 && c.hasEnds(d) {
			c.Cells[d], c.Local[d], c.Inside[d] = l.spec.Pad.widen(owned[d], width, l.spec.Tiles[d].Len())
		}
	}
	if err = cmp.Or(err, checkTile(c.Shape())); err != nil {
		return nil, fmt.Errorf("chunk %s: %w", c.Key, err)
	}
	return c, nil
}

func (c *Chunk) addRings() error {
	spec := c.layout.spec
	if spec.Halo == 0 {
		return nil
	}
	block, err := spec.Grid.Reach(c.layout.spatial(c.Owned), spec.Halo, spec.Connectivity)
	if err != nil {
		return err
	}
	for k, d := range spec.Space {
		c.Cells[d], c.Local[d], c.Inside[d] = block.Cells[k], block.Local[k], nd.Range{Stop: block.Cells[k].Len()}
	}
	c.periods = block.Periods
	return nil
}

// hasEnds is false along a cell axis and where a raster wraps. Of the grid's dimensions, it
// is also false where nothing is padded, so that any Grid decides on its own halos.
func (c *Chunk) hasEnds(dim int) bool {
	k := slices.Index(c.layout.spec.Space, dim)
	return k < 0 || c.layout.spec.Pad != Clip && c.layout.axis == nil && (c.periods == nil || c.periods[k] == 0)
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
// the raster went on beyond its seam or its end. It is negative where the halo does.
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
