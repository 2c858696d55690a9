package timeview

import (
	"context"
	"sort"
	"sync/atomic"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/npy"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// A seriesFile holds the whole series of one or more variables.
type seriesFile struct {
	tree.Content
	view    *View
	feeders []*feeder // by ascending offset
	// header is bytes to put in the page cache at the first open, so that
	// reading them starts no read-ahead into the cells right behind.
	header int64
	opened atomic.Bool
}

func (view *View) seriesNumPy(v *dataset.Variable) *seriesFile {
	content, offset := npy.New(view.series(v, dataset.Physical), 2*pageSize)
	file := &seriesFile{Content: content, view: view, header: offset}
	file.follow(v, offset, content.Size()-offset)
	return file
}

func (view *View) series(v *dataset.Variable, preferred dataset.Kind) render.Variable {
	t := view.tracks[v]
	if t == nil || !t.timeFirst() {
		return view.cells.Whole(v).Show(preferred)
	}
	stored := render.Variable{Name: v.Name, Dims: v.Dims, Shape: v.Shape(), DType: v.DType, Cells: t.edges.content(), Costly: true}
	return region.Shown(stored, v.Values(preferred))
}

// follow lets reads of a variable drive its window. Where time is not the first
// dimension no part of the file is a level, and the variable is left to the LRU.
func (f *seriesFile) follow(v *dataset.Variable, offset, size int64) {
	if t := f.view.tracks[v]; t != nil && t.timeFirst() && size > 0 {
		feeder := newFeeder(t, f.Content, newExtent(offset, size, nd.Cells(v.Shape())))
		f.feeders, t.feeders = append(f.feeders, feeder), append(t.feeders, feeder)
	}
}

func (*seriesFile) Caching() tree.Caching { return tree.Cached }

func (f *seriesFile) Open(ctx context.Context, by tree.Opener) (tree.Handle, error) {
	if by.Pages != nil && !f.opened.Swap(true) && f.header > 0 {
		if header, err := tree.ReadAll(ctx, tree.Slice(f.Content, 0, f.header)); err == nil {
			by.Pages.Store(0, header) // An open holds nothing that a read needs.
			f.view.OnPush(len(header))
		}
	}
	reader, closed := f.view.open(by)
	return tree.NewHandle(seriesHandle{f, reader, by.Pages}, closed), nil
}

type seriesHandle struct {
	*seriesFile
	reader cache.Reader
	pages  tree.Pages
}

func (h seriesHandle) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	first := sort.Search(len(h.feeders), func(i int) bool { return h.feeders[i].end() > offset })
	for _, f := range h.feeders[first:] {
		read := f.under(offset, len(dst))
		if read.Len() == 0 {
			break
		}
		touch := f.describe(read)
		touch.Reader = h.reader
		f.observe(h.pages, read, touch.Slabs.Start, f.touch(touch, f.whole, read))
	}
	return h.Content.ReadAt(ctx, dst, offset)
}

// describe says what a read shows of its reader's clock. The ends of a slab show
// little, because the kernel reads into them from the slabs on either side.
func (f *feeder) describe(read nd.Range) cache.Touch {
	// A program that reads in large pieces makes the kernel reach further: over two of its requests.
	reach := max(f.reach.Load(), readAhead)
	if size := int64(read.Len()) * f.cellSize; size > readAhead && size*5/2 > reach {
		reach = size * 5 / 2
		f.reach.Store(reach)
	}
	core := func(slab int) nd.Range {
		cells := f.cellsOf(one(slab))
		fringe := min(int(reach/f.cellSize), cells.Len()*9/20)
		return nd.Range{Start: cells.Start + fringe, Stop: cells.Stop - fringe}
	}
	touch := cache.Touch{
		Slabs: nd.Range{Start: f.slabOf(read.Start), Stop: f.slabOf(read.Stop-1) + 1},
		Lead:  int(reach / f.slabBytes()),
	}
	if read.Start >= core(touch.Slabs.Start).Stop {
		touch.Slabs.Start++
	}
	if read.Stop <= core(f.slabOf(read.Stop-1)).Start {
		touch.Slabs.Stop--
	}
	if touch.Slabs.Len() <= 0 {
		touch.Slabs, touch.Doubtful = one(f.slabOf(read.Start+read.Len()/2)), true
	}
	return touch
}
