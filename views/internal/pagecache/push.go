package pagecache

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/views/tree"
)

const (
	granule = 16 << 10 // the unit in which touched bytes are noted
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

// A pusher is what a feeder knows of where readers touch a slab.
type pusher struct {
	touched map[int64]struct{} // granules that readers ask for, counted from a slab's start
	entry   int64              // where in a slab readers enter it
	pushes  map[int]*push      // by slab, until they end
}

func newPusher() pusher {
	return pusher{touched: map[int64]struct{}{}, pushes: map[int]*push{}, entry: -maxPushed}
}

// A push puts the granules of one slab that readers are likely to touch into the page cache.
type push struct {
	slab    int
	asked   []span // the kernel holds these pages locked until we answer it
	writing span
	done    chan struct{}
}

// planPushes notes a read in a slab, and starts the next push if the read moved a clock. It returns the end of a push to wait for, or nil.
func (f *feeder) planPushes(read span, slab int, move cache.Move) (wait <-chan struct{}) {
	if f.slabBytes() < minPushed || f.slabBytes() > maxPushed {
		return nil
	}
	bounds := f.spanOf(f.cellsOf(one(slab)))
	if move.Moved {
		if middle := (read.start+read.stop)/2 - bounds.start; max(middle-f.entry, f.entry-middle) > tripwire {
			f.entry = middle
		}
		if f.moves == 1 {
			f.schedule(slab) // No move foretold this one.
		}
		if f.moves%resampleEvery != 0 && len(move.Upcoming) > 0 {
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
	if f.pushes[slab] != nil || 3*granule*int64(len(f.touched)) > f.budget.limit {
		return // It would push out pages that are in use.
	}
	p := &push{slab: slab, done: make(chan struct{})}
	f.pushes[slab] = p
	if !f.slabs[slab] {
		f.slabs[slab] = false
	}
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
	f.budget.chores.add(pages, func() { f.run(p, pages, spans) })
}

// pushBlock is the bytes given to the kernel at once. Each call costs a switch to another
// thread, and its buffer lies outside the budget, so it is a small share of a slab.
func (f *feeder) pushBlock() int64 { return pageFloor(min(f.slabBytes()/4, 1<<20)) }

func (f *feeder) run(p *push, pages tree.Pages, spans []span) {
	buffer := buffers.Get(int(f.pushBlock()))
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
	block = span{s.start, min(s.start+f.pushBlock(), s.stop)}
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
			block.stop = min(block.start+f.pushBlock(), s.stop)
		}
	}
	return span{}, false
}

// write pushes a block if its chunks were prefetched. On an error the reader meets it again.
func (f *feeder) write(pages tree.Pages, block span, buffer []byte) {
	cells, prefetched := f.under(block.start, len(buffer)), true
	f.whole.Chunks(cells.Start, cells.Len(), func(keys []cache.Key) {
		if prefetched = prefetched && f.cache.Has(keys...); prefetched {
			f.window.Keep(keys)
		}
	})
	if prefetched && f.file.ReadAt(context.Background(), buffer, block.start) == nil {
		f.budget.store(pages, block.start, buffer)
	}
}
