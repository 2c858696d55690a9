package pagecache

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// A feeder manages the kernel's pages of a series whose first dimension is time. It drops
// those behind the clocks, and pushes in those of the next slab, which costs far less than
// the page faults that would fetch them. It asks the window, which never calls it.
type feeder struct {
	budget     *Budget
	cache      *cache.Cache
	window     *cache.Window
	whole      *region.Region
	axis       nd.Axis // time, cut into slabs
	levelCells int
	edges      *edges

	// The cells lie in file from offset on, at this size.
	file             tree.Content
	offset, cellSize int64

	mu          sync.Mutex // taken before the window's
	pages       tree.Pages
	opens       int
	slabs       map[int]bool // those that may have pages, and whether a reader has surely been there
	retirements int          // the window's, when slabs was last checked
	fetched     [4]fetched   // of the levels read last, by their remainder
	allowed     int64        // by the budget, for a bracket
	guesses
	pusher
}

type fetched struct {
	level int
	bytes int64
}

func newFeeder(b *Budget, reader *region.Reader, v *dataset.Variable) *feeder {
	f := &feeder{
		budget: b, cache: reader.Cache(), window: reader.Window(v), whole: reader.Whole(v), axis: v.Chunks[v.TimeDim],
		slabs: map[int]bool{}, guesses: guesses{reach: readAhead, late: -lateEvery}, pusher: newPusher(),
	}
	f.levelCells = nd.Cells(v.Shape()) / f.axis.Len()
	f.edges = newEdges(f, v.DType.Size)
	return f
}

// open returns what to call when the file is closed.
func (f *feeder) open(pages tree.Pages, reader cache.Reader) (closed func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if pages != nil {
		f.pages = pages
	}
	f.opens++
	gone := f.window.Unseen(reader)
	return func() {
		gone()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.opens--
		if f.opens == 0 {
			f.allow(0)
		}
	}
}

// follow learns from a read of some cells. It waits for a push of their slab, so that the reader does not race it fault by fault.
func (f *feeder) follow(reader cache.Reader, read nd.Range) {
	done := f.learn(reader, read)
	if done == nil {
		return
	}
	timeout := time.NewTimer(maxPushWait)
	defer timeout.Stop()
	select {
	case <-done:
	case <-timeout.C:
	}
}

func (f *feeder) learn(reader cache.Reader, read nd.Range) (pushed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	touch, sure := f.describe(read)
	touch.Reader = reader
	var moved cache.Move
	readAhead := f.isLate(touch.Slabs) || !sure && f.isBeside(touch.Slabs.Start)
	f.whole.Chunks(read.Start, read.Len(), func(keys []cache.Key) {
		if readAhead {
			f.window.Hold(keys)
			return
		}
		touch.Chunks = keys
		move := f.window.Touch(touch)
		for _, slabs := range move.Leaving {
			f.edges.save(slabs, f.stays(slabs.Start-1), f.stays(slabs.Stop))
		}
		move.Apply()
		if move.Moved {
			moved = move
			f.noteMove(move)
		}
	})
	for slab := f.slabOf(read.Start); slab <= f.slabOf(read.Stop-1); slab++ {
		f.slabs[slab] = f.slabs[slab] || sure && touch.Slabs.Contains(slab)
	}
	f.dropRetired()
	if f.pages == nil {
		return nil
	}
	f.noteFetched(read)
	return f.planPushes(f.spanOf(read), touch.Slabs.Start, moved)
}

func (f *feeder) stays(slab int) bool {
	return 0 <= slab && slab < f.axis.Count() && f.window.Standing(slab) != cache.Gone
}

// dropRetired drops the pages of the slabs that have left the window, whichever file's reader moved it.
func (f *feeder) dropRetired() {
	retirements := f.window.Retirements()
	if retirements == f.retirements {
		return
	}
	f.retirements = retirements
	var gone []int
	maps.DeleteFunc(f.slabs, func(slab int, _ bool) bool {
		standing := f.window.Standing(slab)
		if standing == cache.Gone {
			gone = append(gone, slab)
			delete(f.pushes, slab)
		}
		return standing != cache.Held
	})
	slices.Sort(gone)
	for _, slabs := range nd.RunsOf(gone) {
		s := f.spanOf(f.cellsOf(slabs))
		if f.stays(slabs.Start - 1) {
			s.start = pageCeil(s.start)
		}
		if f.stays(slabs.Stop) {
			s.stop = pageFloor(s.stop)
		}
		if s.start < s.stop && f.pages != nil {
			f.budget.drop(f.pages, s)
		}
	}
}

// noteFetched sees to it that a bracket's pages stay, once the kernel has fetched more than all of one level.
// The budget must have dropped pages in use, and a reader of scattered points would decode at every fault.
func (f *feeder) noteFetched(read nd.Range) {
	level := read.Start / f.levelCells
	recent := &f.fetched[level%len(f.fetched)]
	if recent.level != level {
		*recent = fetched{level: level}
	}
	recent.bytes += int64(read.Len()) * f.cellSize
	if levelBytes := int64(f.levelCells) * f.cellSize; recent.bytes > levelBytes+2*f.reach {
		f.allow(3*levelBytes + 2*f.reach)
	}
}

func (f *feeder) allow(bytes int64) {
	f.budget.allow(bytes - f.allowed)
	f.allowed = bytes
}

// cellsOf is the cells of a run of slabs.
func (f *feeder) cellsOf(slabs nd.Range) nd.Range {
	return nd.Range{Start: f.axis.Chunk(slabs.Start).Start * f.levelCells, Stop: f.axis.Chunk(slabs.Stop-1).Stop * f.levelCells}
}

func (f *feeder) slabOf(cell int) int { return f.axis.Find(cell / f.levelCells) }

func (f *feeder) slabBytes() int64 { return int64(f.axis.Longest()*f.levelCells) * f.cellSize }

func (f *feeder) spanOf(cells nd.Range) span {
	return span{f.offset + int64(cells.Start)*f.cellSize, f.offset + int64(cells.Stop)*f.cellSize}
}

// under is the cells that a range of the file overlaps.
func (f *feeder) under(offset int64, length int) nd.Range {
	start, stop := max(offset-f.offset, 0), offset+int64(length)-f.offset
	if start >= stop {
		return nd.Range{}
	}
	return nd.Range{Start: int(start / f.cellSize), Stop: int((stop-1)/f.cellSize) + 1}
}

func one(i int) nd.Range { return nd.Range{Start: i, Stop: i + 1} }
