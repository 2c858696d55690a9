package timeview

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

const (
	granule   = 16 << 10  // the unit in which touched bytes are noted
	pushBlock = 256 << 10 // bytes given to the kernel at once: they stay in the CPU's cache
	// The kernel answers from its cache without telling us, so each push leaves
	// out the bytes within tripwire of where the reader entered the slab before.
	tripwire = 96 << 10
	// For the same reason one slab in resampleEvery is not pushed, and shows afresh what readers touch.
	resampleEvery = 32
	// Slabs outside these sizes are not pushed.
	minPushed, maxPushed = 1 << 20, 1 << 30
	// maxPushWait bounds a read's wait for a push, which may itself wait for that read's pages.
	maxPushWait = 50 * time.Millisecond
)

// A feeder manages the kernel's pages of one variable in a series file. It drops
// those behind the clocks, and pushes in those of the next slab, which costs far
// less than the page faults that would fetch them.
type feeder struct {
	*track
	extent
	file  tree.Content
	reach atomic.Int64 // how far ahead of a reader the kernel has shown that it may read

	mu      sync.Mutex // taken after the track's
	pages   tree.Pages
	touched map[int64]struct{} // granules that readers ask for, counted from a slab's start
	entry   int64              // where in a slab readers enter it
	moves   int
	pushes  map[int]*push // by slab, until they end
}

// A push puts the granules of one slab that readers are likely to touch into the page cache.
type push struct {
	slab    int
	asked   []span // the kernel holds these pages locked until we answer it
	writing span
	done    chan struct{}
}

// span is a range of bytes in the file.
type span struct{ start, stop int64 }

func (s span) overlaps(other span) bool { return s.start < other.stop && other.start < s.stop }

func newFeeder(t *track, file tree.Content, e extent) *feeder {
	return &feeder{track: t, extent: e, file: file, touched: map[int64]struct{}{}, pushes: map[int]*push{}, entry: -maxPushed}
}

func (f *feeder) slabBytes() int64 { return int64(f.axis.Longest()*f.levelCells) * f.cellSize }

func (f *feeder) spanOf(cells nd.Range) span { return span{f.at(cells.Start), f.at(cells.Stop)} }

func pageFloor(offset int64) int64 { return offset &^ (pageSize - 1) }
func pageCeil(offset int64) int64  { return pageFloor(offset + pageSize - 1) }

// drop removes retired slabs from the page cache, and reports whether the kernel has read the file at all.
func (f *feeder) drop(slabs nd.Range, staysBefore, staysAfter bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.pages == nil {
		return false
	}
	maps.DeleteFunc(f.pushes, func(slab int, _ *push) bool { return slabs.Contains(slab) })
	pages, s := f.pages, f.spanOf(f.cellsOf(slabs))
	if staysBefore {
		s.start = pageCeil(s.start)
	}
	if staysAfter {
		s.stop = pageFloor(s.stop)
	}
	if s.start < s.stop {
		f.chores.add(func() { pages.Drop(s.start, s.stop-s.start) })
	}
	return true
}

// observe learns from a read in a slab, starts the next push if the read moved a
// clock, and waits for a push of this slab, so that the reader does not race it fault by fault.
func (f *feeder) observe(pages tree.Pages, read nd.Range, slab int, move cache.Move) {
	if pages == nil {
		return
	}
	if done := f.record(pages, f.spanOf(read), slab, move); done != nil {
		timeout := time.NewTimer(maxPushWait)
		defer timeout.Stop()
		select {
		case <-done:
		case <-timeout.C:
		}
	}
}

func (f *feeder) record(pages tree.Pages, read span, slab int, move cache.Move) (wait <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pages = pages
	if f.slabBytes() < minPushed || f.slabBytes() > maxPushed {
		return nil
	}
	bounds := f.spanOf(f.cellsOf(one(slab)))
	if move.Moved {
		if middle := (read.start+read.stop)/2 - bounds.start; max(middle-f.entry, f.entry-middle) > tripwire {
			f.entry = middle
		}
		if f.moves == 0 {
			f.schedule(slab) // No move foretold this one.
		}
		if f.moves++; f.moves%resampleEvery != 0 && len(move.Upcoming) > 0 {
			f.schedule(move.Upcoming[0])
		}
		if f.moves%resampleEvery == 1 && f.moves > 1 {
			clear(f.touched)
		}
	}
	for at := max(read.start, bounds.start) - bounds.start; at < min(read.stop, bounds.stop)-bounds.start; at += granule - at%granule {
		f.touched[at/granule] = struct{}{}
	}

	blocked := false
	for _, p := range f.pushes {
		p.asked = append(p.asked, read)
		blocked = blocked || p.writing.overlaps(read)
	}
	if p := f.pushes[slab]; p != nil && !blocked {
		return p.done
	}
	return nil
}

func (f *feeder) schedule(slab int) {
	if f.pushes[slab] != nil {
		return
	}
	p := &push{slab: slab, done: make(chan struct{})}
	f.pushes[slab] = p
	bounds := f.spanOf(f.cellsOf(one(slab)))
	var spans []span
	if _, ok := f.touched[0]; ok {
		// The page that two slabs share goes by itself, since the other's chunk may not be there.
		spans = append(spans, span{pageFloor(bounds.start), min(pageCeil(bounds.start), f.file.Size())})
	}
	for _, g := range slices.Sorted(maps.Keys(f.touched)) {
		at := g * granule
		s := span{max(pageFloor(bounds.start+at), pageCeil(bounds.start)), pageFloor(min(bounds.start+at+granule, bounds.stop))}
		switch last := len(spans) - 1; {
		case s.start >= s.stop, span{at, at + granule}.overlaps(span{f.entry - tripwire, f.entry + tripwire}):
		case g > 0 && last >= 0 && spans[last].stop == s.start:
			spans[last].stop = s.stop
		default:
			spans = append(spans, s)
		}
	}
	pages := f.pages
	f.chores.add(func() { f.run(p, pages, spans) })
}

func (f *feeder) run(p *push, pages tree.Pages, spans []span) {
	buffer := buffers.Get(pushBlock)
	defer func() {
		buffers.Put(buffer)
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.pushes[p.slab] == p {
			delete(f.pushes, p.slab)
		}
		close(p.done)
	}()
	for _, s := range spans {
		for s.start < s.stop {
			block, ok := f.claim(p, s)
			if !ok {
				break
			}
			f.write(pages, block, buffer[:block.stop-block.start])
			s.start = block.stop
		}
	}
}

// claim picks the first block of s that the kernel has not asked for.
func (f *feeder) claim(p *push, s span) (block span, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	block = span{s.start, min(s.start+pushBlock, s.stop)}
	for block.start < block.stop {
		i := slices.IndexFunc(p.asked, block.overlaps)
		switch {
		case i < 0:
			p.writing = block
			return block, f.pushes[p.slab] == p
		case pageFloor(p.asked[i].start) > block.start:
			block.stop = pageFloor(p.asked[i].start)
		default:
			block.start = pageCeil(p.asked[i].stop)
			block.stop = min(block.start+pushBlock, s.stop)
		}
	}
	return span{}, false
}

// write pushes a block if its chunks were prefetched. On an error the reader meets it again.
func (f *feeder) write(pages tree.Pages, block span, buffer []byte) {
	cells, prefetched := f.under(block.start, len(buffer)), true
	f.whole.Chunks(cells.Start, cells.Len(), func(keys []cache.Key) {
		if prefetched = prefetched && f.view.cells.Cache().Has(keys); prefetched {
			f.window.Keep(keys)
		}
	})
	if prefetched && f.file.ReadAt(context.Background(), buffer, block.start) == nil {
		pages.Store(block.start, buffer)
		f.view.OnPush(len(buffer))
	}
}
