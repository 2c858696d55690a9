package timeview

import (
	"slices"
	"sync"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

const (
	pageSize = 4096
	// maxCachedRanges bounds what is noted for one slab, which may have any number of levels and of times between them.
	maxCachedRanges = 512
)

// A track is one data variable along time: its window, and the places in the
// kernel's page cache that empty when the window moves on.
type track struct {
	view       *View
	variable   *dataset.Variable
	axis       nd.Axis // time, cut into slabs
	levelCells int
	whole      *region.Region
	window     *cache.Window
	edges      *edges
	chores     chores

	mu      sync.Mutex // taken after the window's
	feeders []*feeder
	cached  map[int][]pageRange // by slab: its bytes in files of one level
}

type pageRange struct {
	pages          tree.Pages
	offset, length int64
}

func (view *View) newTrack(v *dataset.Variable) *track {
	t := &track{view: view, variable: v, axis: v.Chunks[v.TimeDim], whole: view.cells.Whole(v), cached: map[int][]pageRange{}}
	t.levelCells = nd.Cells(v.Shape()) / t.axis.Len()
	t.edges = newEdges(t)
	t.window = view.cells.Window(v)
	t.window.Retiring = t.retiring
	return t
}

// timeFirst reports whether each level is one run of the variable's cells.
func (t *track) timeFirst() bool { return nd.Cells(t.variable.Shape()[:t.variable.TimeDim]) == 1 }

// cellsOf is the cells of a run of slabs, where time comes first.
func (t *track) cellsOf(slabs nd.Range) nd.Range {
	return nd.Range{Start: t.axis.Chunk(slabs.Start).Start * t.levelCells, Stop: t.axis.Chunk(slabs.Stop-1).Stop * t.levelCells}
}

func (t *track) slabOf(cell int) int { return t.axis.Find(cell / t.levelCells) }

func one(i int) nd.Range { return nd.Range{Start: i, Stop: i + 1} }

// touch tells the window of a read of some of a region's cells.
func (t *track) touch(touch cache.Touch, region *region.Region, read nd.Range) (move cache.Move) {
	region.Chunks(read.Start, read.Len(), func(keys []cache.Key) {
		touch.Chunks = keys
		if moved := t.window.Touch(touch); moved.Moved {
			move = moved
		}
	})
	return move
}

// dropWith arranges for pages to leave the kernel's cache when a slab is retired, or sooner if it has very many.
func (t *track) dropWith(slab int, ranges ...pageRange) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range ranges {
		if r.length > 0 && !slices.Contains(t.cached[slab], r) {
			t.cached[slab] = append(t.cached[slab], r)
		}
	}
	if surplus := len(t.cached[slab]) - maxCachedRanges; surplus > 0 {
		t.dropPages(t.cached[slab][:surplus])
		t.cached[slab] = t.cached[slab][surplus:]
	}
}

func (t *track) dropPages(ranges []pageRange) {
	for _, r := range ranges {
		t.chores.add(func() { r.pages.Drop(r.offset, r.length) })
	}
}

// retiring runs just before the window evicts slabs.
func (t *track) retiring(slabs nd.Range, staysBefore, staysAfter bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	mapped := false
	for _, f := range t.feeders {
		mapped = f.drop(slabs, staysBefore, staysAfter) || mapped
	}
	if mapped {
		t.edges.save(slabs, staysBefore, staysAfter)
	}
	for slab := slabs.Start; slab < slabs.Stop; slab++ {
		t.dropPages(t.cached[slab])
		delete(t.cached, slab)
	}
}

// An extent is where a variable's cells lie in a file, at the size that they have there.
type extent struct {
	offset   int64
	cells    int
	cellSize int64
}

func newExtent(offset, size int64, cells int) extent {
	return extent{offset, cells, size / int64(cells)}
}

func (e extent) at(cell int) int64 { return e.offset + int64(cell)*e.cellSize }

func (e extent) end() int64 { return e.at(e.cells) }

// under is the cells that a range of the file overlaps.
func (e extent) under(offset int64, length int) nd.Range {
	start, stop := max(offset, e.offset), min(offset+int64(length), e.end())
	if start >= stop {
		return nd.Range{}
	}
	return nd.Range{Start: int((start - e.offset) / e.cellSize), Stop: int((stop-e.offset-1)/e.cellSize) + 1}
}
