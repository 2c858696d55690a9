package sweep

import (
	"slices"
	"sync"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// releaser drops source chunks from the cache once no tile needs them, in
// whatever order tiles finish. Halos are mutual, so the tiles that need a
// tile's own cells are those that its halo reaches. Chunks that border on work
// outside this pass are left to the cache's budget.
type releaser struct {
	*run
	tiles nd.Grid

	mu      sync.Mutex
	waiting map[int]*wait // by tile
	spent   []map[int]int // for each input, by source chunk: cells that no tile needs
}

// wait counts the tiles that read one tile's own cells. readers is 0 until that tile has finished itself.
type wait struct{ readers, finished int }

func newReleaser(p *run) *releaser {
	r := &releaser{run: p, tiles: p.plan.Spec().Tiles, waiting: map[int]*wait{}}
	for range p.inputs {
		r.spent = append(r.spent, map[int]int{})
	}
	return r
}

// add records a finished tile.
func (r *releaser) add(chunk *planner.Chunk) {
	reached := planner.ChunksUnder(r.tiles, chunk.Cells)
	r.mu.Lock()
	defer r.mu.Unlock()
	for index := range reached.Indices() {
		number := nd.Ravel(index, r.tiles.Counts())
		if r.waiting[number] == nil {
			r.waiting[number] = &wait{}
		}
		w := r.waiting[number]
		if w.finished++; slices.Equal(index, chunk.Index) {
			w.readers = nd.Cells(reached.Shape())
		}
		if w.readers > 0 && w.finished >= w.readers {
			delete(r.waiting, number)
			r.spend(r.tiles.Chunk(index))
		}
	}
}

// spend releases the source chunks whose last needed cells are in owned.
func (r *releaser) spend(owned nd.Box) {
	for i, in := range r.inputs {
		if len(in.dims) < len(owned) {
			continue // It is read again at every index of the dimensions that it lacks.
		}
		box := make(nd.Box, len(in.dims))
		for k, d := range in.dims {
			box[k] = owned[d]
		}
		for index := range in.Chunks.Cover(box).Indices() {
			source, number := in.Chunks.Chunk(index), nd.Ravel(index, in.Chunks.Counts())
			if r.spent[i][number] += source.Intersect(box).Cells(); r.spent[i][number] == source.Cells() {
				delete(r.spent[i], number)
				r.reader.Region(in.Variable, nd.Select(source)).Release()
			}
		}
	}
}
