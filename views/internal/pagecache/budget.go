// Package pagecache looks after the kernel's page cache, and holds all guessing about the kernel.
// It keeps the pages of every file within a budget. For a series that programs map, it works out
// from page faults and read-ahead where they are, and drops and pushes pages to match.
package pagecache

import (
	"math"
	"math/bits"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/halofs/halofs/views/tree"
)

const (
	pageSize  = 4096
	blockSize = 64 * pageSize
	// minLimit leaves room for what the kernel has read ahead and its readers have not used yet.
	minLimit = 8 << 20
)

// A Budget keeps account of the pages that the kernel has been given, and drops the oldest when they are too many.
// The kernel tells of neither hits nor evictions, so the account is an upper bound. It is safe for concurrent use.
type Budget struct {
	onPush func(bytes int)
	limit  int64
	chores chores

	mu       sync.Mutex // taken after a feeder's
	brackets int64      // what readers have shown that they cannot do without, which may be more
	held     int64
	blocks   *simplelru.LRU[block, uint64] // a bit for each page
}

type block struct {
	file  tree.Pages
	start int64
}

// NewBudget returns a budget of some bytes. onPush is told of those that are given to the kernel before anyone reads them.
func NewBudget(limit int64, onPush func(bytes int)) *Budget {
	b := &Budget{limit: max(limit, minLimit), onPush: onPush, chores: chores{queues: map[tree.Pages][]func(){}}}
	b.blocks, _ = simplelru.NewLRU[block, uint64](math.MaxInt, nil) // Fails only for a size below 1.
	return b
}

// Add records that the kernel has cached a range of a file.
func (b *Budget) Add(file tree.Pages, offset, length int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := span{offset, offset + length}
	for start := offset - offset%blockSize; start < s.stop; start += blockSize {
		before, _ := b.blocks.Peek(block{file, start})
		after := before | s.pagesIn(start)
		b.blocks.Add(block{file, start}, after)
		b.held += bytesOf(after) - bytesOf(before)
	}
	for b.held > max(b.limit, b.brackets) {
		oldest, pages, _ := b.blocks.RemoveOldest()
		b.held -= bytesOf(pages)
		b.chores.add(oldest.file, func() { oldest.file.Drop(oldest.start, blockSize) })
	}
}

// drop removes the pages that overlap a range, in the background.
func (b *Budget) drop(file tree.Pages, s span) {
	b.chores.add(file, func() {
		b.forget(file, s)
		file.Drop(s.start, s.stop-s.start)
	})
}

func (b *Budget) forget(file tree.Pages, s span) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for start := s.start - s.start%blockSize; start < s.stop; start += blockSize {
		before, _ := b.blocks.Peek(block{file, start})
		after := before &^ s.pagesIn(start)
		b.held += bytesOf(after) - bytesOf(before)
		if after == 0 {
			b.blocks.Remove(block{file, start})
		} else {
			b.blocks.Add(block{file, start}, after)
		}
	}
}

// store pushes bytes into the page cache. It must not be called from a read.
func (b *Budget) store(file tree.Pages, offset int64, data []byte) {
	file.Store(offset, data)
	b.Add(file, offset, int64(len(data)))
	b.onPush(len(data))
}

// allow makes room for more bytes of brackets, or for fewer.
func (b *Budget) allow(bytes int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.brackets += bytes
}

// span is a range of bytes in a file.
type span struct{ start, stop int64 }

func (s span) overlaps(other span) bool { return s.start < other.stop && other.start < s.stop }

// pagesIn has a bit for each page of a block that the span overlaps.
func (s span) pagesIn(block int64) uint64 {
	first, stop := max(s.start-block, 0)/pageSize, pageCeil(min(s.stop-block, blockSize))/pageSize
	return (1<<stop - 1) &^ (1<<first - 1)
}

func bytesOf(pages uint64) int64 { return int64(bits.OnesCount64(pages)) * pageSize }

func pageFloor(offset int64) int64 { return offset &^ (pageSize - 1) }
func pageCeil(offset int64) int64  { return pageFloor(offset + pageSize - 1) }
