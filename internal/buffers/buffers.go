// Package buffers reuses byte slices, so that decoding a chunk neither
// allocates nor faults fresh pages in. The garbage collector takes back those
// that lie idle.
package buffers

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"

	"golang.org/x/sys/unix"
)

const (
	// Each doubling of size has 16 classes, so a buffer wastes at most a sixteenth.
	classBits = 4
	smallest  = 128
	// From this size on, a buffer is too dear for each processor to keep its own, as a sync.Pool does.
	large = 128 << 10
	// From this size on, a buffer spans a whole huge page wherever it starts.
	huge = 4 << 20
	// Asking for huge pages splits a mapping, and a process may have only about 65,000.
	maxHugeBuffers = 1024
)

// stagger is how far into a page a large buffer starts. The kernel copies such buffers to readers', which as a rule
// start 16 bytes into one, and AMD's processors copy at half the speed to a place just after the source's in its page.
const stagger = 2048

var hugeBuffers atomic.Int64

type class struct {
	small sync.Pool

	mu    sync.Mutex
	large []weak.Pointer[byte]
}

var classes [64 << classBits]class

// classOf returns the class for slices of n bytes, and their capacity.
func classOf(n int) (c *class, capacity int) {
	last := max(n, smallest) - 1
	shift := bits.Len(uint(last)) - classBits - 1
	steps := last >> shift
	return &classes[shift<<classBits+steps-1<<classBits], (steps + 1) << shift
}

// Get returns n bytes with arbitrary content, aligned for any cell type.
func Get(n int) []byte { return get(n, n) }

// Borrow is Get for a buffer that is soon given back, and whose size varies from
// call to call, as compressed data's does. It may have half as much again to spare.
func Borrow(n int) []byte { return get(n, n+n/2) }

func get(n, most int) []byte {
	for size := n; size <= most; {
		c, capacity := classOf(size)
		if first := c.take(capacity); first != nil {
			return unsafe.Slice(first, capacity)[:n]
		}
		size = capacity + 1
	}
	_, capacity := classOf(n)
	if capacity < large {
		return make([]byte, n, capacity)
	}
	b := make([]byte, stagger+capacity)
	populate(b[:stagger+n])
	return b[stagger:][:n]
}

// populate spares a new buffer a fault for each small page. A kernel that refuses the advice does no harm.
// Huge pages are left to their faults, since taking them in one call holds up every other thread's advice.
func populate(b []byte) {
	advice := unix.MADV_POPULATE_WRITE
	if len(b) >= huge && hugeBuffers.Add(1) <= maxHugeBuffers {
		advice = unix.MADV_HUGEPAGE
	}
	_ = unix.Madvise(b, advice)
}

func (c *class) take(capacity int) *byte {
	if capacity < large {
		first, _ := c.small.Get().(*byte)
		return first
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.large) > 0 {
		last := len(c.large) - 1
		first := c.large[last].Value()
		if c.large = c.large[:last]; first != nil {
			return first
		}
	}
	return nil
}

// Put takes back a slice that Get or Borrow returned, whose start has not been
// moved. The caller keeps no reference to it. Not calling Put only costs time.
func Put(b []byte) {
	c, capacity := classOf(cap(b))
	switch {
	case capacity != cap(b):
	case capacity < large:
		c.small.Put(unsafe.SliceData(b))
	default:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.large = append(c.large, weak.Make(unsafe.SliceData(b)))
	}
}
