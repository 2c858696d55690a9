package haloview

import (
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/raster"
)

// Past any of these limits a chunk is not followed, and stays until the cache needs its room.
const (
	maxUsers       = 1 << 12 // tiles that need one chunk
	maxSearches    = 64      // chunks along a cell axis whose own halos one tile may cause to be planned
	maxLedgerBytes = 8 << 20
	bytesPerEntry  = 256
)

// ledger knows, for the source chunks that a pass has met, which tiles still
// need each. So tiles may be read in any order, and by any number of readers.
type ledger struct {
	waiting *bytelru.Cache[chunkID, *users]
}

type chunkID struct {
	folder   folderID
	variable *dataset.Variable
	number   int
}

// users is the numbers of some tiles.
type users []int

func (u *users) bytes() int { return 8*cap(*u) + bytesPerEntry }

func newLedger() *ledger { return &ledger{bytelru.New[chunkID](maxLedgerBytes, (*users).bytes)} }

// crossOff records that a tile has been read, and releases the chunks that only
// waited for it. It keeps those of next, the tile that is about to be read.
func (l *ledger) crossOff(done, next *visit) {
	t := done.tile
	near, ok := t.widened(t.Owned)
	if !ok {
		return
	}
	for _, v := range t.variables {
		sources := planner.ChunksUnder(v.Chunks, t.align(near, v))
		if axis, dim := t.plan.CellAxis(); axis != nil && sources[slices.Index(v.Dims, t.first().Dims[dim])].Len() > maxSearches {
			continue
		}
		for index := range sources.Indices() {
			id, box := chunkID{done.id.folder, v, nd.Ravel(index, v.Chunks.Counts())}, v.Chunks.Chunk(index)
			if !l.isLast(id, done.id.number, func() users { return t.usersOf(v, box) }) {
				continue
			}
			if next.id.folder == id.folder && touches(next.tile.selection(v), box) {
				l.waiting.Add(id, &users{next.id.number})
			} else {
				t.reader.Region(v, nd.Select(box)).Release()
			}
		}
	}
}

// isLast crosses a tile off a chunk's users, and reports whether that leaves none.
func (l *ledger) isLast(id chunkID, number int, find func() users) bool {
	if _, known := l.waiting.Get(id); !known {
		all := find()
		if all == nil {
			return false
		}
		l.waiting.Add(id, &all)
	}
	return l.waiting.RemoveIf(id, func(waiting *users) bool {
		*waiting = slices.DeleteFunc(*waiting, func(user int) bool { return user == number })
		return len(*waiting) == 0
	})
}

// usersOf lists the tiles that need some of a variable's cells, or nil if they are too many.
// Being within the halo's width is mutual, so they are the tiles under those cells' own halo.
func (t tile) usersOf(v *dataset.Variable, cells nd.Box) users {
	box := cells
	if first := t.first(); v != first {
		box = nd.Whole(first.Shape())
		for d, dim := range first.Dims {
			if k := slices.Index(v.Dims, dim); k >= 0 {
				box[d] = cells[k]
			}
		}
	}
	near, ok := t.widened(box)
	if !ok {
		return nil
	}
	tiles := t.plan.Spec().Tiles
	counts := tiles.Counts()
	var all users
	for index := range planner.ChunksUnder(tiles, near).Indices() {
		if all = append(all, nd.Ravel(index, counts)); len(all) > maxUsers {
			return nil
		}
	}
	return all
}

// widened returns a box with its halo, unless that is past a limit.
// A halo skips the columns that repeat at a seam, which is not mutual. This takes
// them in, and reaches as much further.
func (t tile) widened(box nd.Box) (nd.Selection, bool) {
	spec, near := t.plan.Spec(), nd.Select(box)
	if spec.Halo == 0 {
		return near, true
	}
	grid, width := spec.Grid, spec.Halo
	spatial := make(nd.Box, len(spec.Space))
	for k, d := range spec.Space {
		spatial[k] = box[d]
	}
	if space := t.first().Space; space.IsRaster() {
		axes := make([]raster.Axis, len(spatial))
		for k, length := range grid.Shape() {
			if axes[k].Len = length; space.Wraps[k].Period > 0 {
				axes[k].Period, width = length, width+length-space.Wraps[k].Period
			}
		}
		grid, _ = raster.New(axes...) // Fails only for a period past its length.
	}
	block, err := grid.Reach(spatial, width, spec.Connectivity)
	if err != nil {
		return nil, false
	}
	for k, d := range spec.Space {
		near[d] = block.Cells[k]
	}
	return near, true
}

func touches(picked nd.Selection, box nd.Box) bool {
	for d, runs := range picked {
		if !slices.ContainsFunc(runs, func(run nd.Range) bool { return run.Intersect(box[d]).Len() > 0 }) {
			return false
		}
	}
	return true
}
