package pagecache

import (
	"slices"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/nd"
)

// This file tells a reader's own reads from the kernel's read-ahead, which must move no clock.

const (
	// readAhead is how far the kernel may read from a page fault or a small read.
	readAhead = 256 << 10
	// A reader that goes back to the slab just left twice within lateEvery moves means to.
	lateEvery = 9
)

type guesses struct {
	reach    int64 // how far ahead of a reader the kernel has shown that it may read
	moves    int
	left     []nd.Range      // the slabs that the last move retired
	late     int             // the last move after which they were read
	brackets []cache.Bracket // kept for its capacity
}

// describe says what a read shows of its reader's clock, and whether surely. The ends of
// a slab show little, because the kernel reads into them from the slabs on either side.
func (f *feeder) describe(read nd.Range) (touch cache.Touch, sure bool) {
	// A program that reads in large pieces makes the kernel reach further: over two of its requests.
	if size := int64(read.Len()) * f.cellSize; size > readAhead {
		f.reach = max(f.reach, size*5/2)
	}
	core := func(slab int) nd.Range {
		cells := f.cellsOf(one(slab))
		fringe := min(int(f.reach/f.cellSize), cells.Len()*9/20)
		return nd.Range{Start: cells.Start + fringe, Stop: cells.Stop - fringe}
	}
	touch = cache.Touch{
		Slabs:   nd.Range{Start: f.slabOf(read.Start), Stop: f.slabOf(read.Stop-1) + 1},
		Sampled: true,
		Lead:    int(f.reach / f.slabBytes()),
	}
	if read.Start >= core(touch.Slabs.Start).Stop {
		touch.Slabs.Start++
	}
	if read.Stop <= core(f.slabOf(read.Stop-1)).Start {
		touch.Slabs.Stop--
	}
	if touch.Slabs.Len() > 1 {
		touch.Lead++ // The reader may be at any of them.
	}
	if touch.Slabs.Len() > 0 {
		return touch, true
	}
	touch.Slabs = one(f.slabOf(read.Start + read.Len()/2))
	return touch, false
}

// isBeside reports whether a slab is at no clock's front, but beside the bracket of one whose reader
// also makes sure reads, or beside the next slab, which that reader may have entered unseen.
func (f *feeder) isBeside(slab int) bool {
	f.brackets = f.window.AppendBrackets(f.brackets[:0])
	if slices.ContainsFunc(f.brackets, func(b cache.Bracket) bool { return b.Front == slab }) {
		return false
	}
	return slices.ContainsFunc(f.brackets, func(b cache.Bracket) bool {
		ends := one(b.Front).Hull(one(b.Front + b.Direction))
		if (b.Front-b.Back)*b.Direction >= 0 { // Or else the clock has looped between them.
			ends = ends.Hull(one(b.Back))
		}
		near := ends.Start-1 <= slab && slab <= ends.Stop || b.Back-1 <= slab && slab <= b.Back+1
		return near && (f.slabs[b.Back] || f.slabs[b.Front])
	})
}

// isLate reports whether a read is a lone one of slabs that have just been retired.
// No reader waits for the kernel's read-ahead, so on a busy machine it can come that late.
func (f *feeder) isLate(slabs nd.Range) bool {
	if !slices.ContainsFunc(f.left, func(left nd.Range) bool { return left.Covers(slabs) }) {
		return false
	}
	if f.late != f.moves && f.moves-f.late < lateEvery {
		return false
	}
	f.late = f.moves
	return true
}

func (f *feeder) noteMove(move cache.Move) {
	f.moves++
	f.left = move.Leaving
}
