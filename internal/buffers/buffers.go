// Package buffers reuses byte slices, so that decoding a chunk neither
// allocates nor faults fresh pages in.
package buffers

import (
	"math/bits"
	"sync"
	"unsafe"
)

// Each doubling of size has 16 classes, so a buffer wastes at most a sixteenth.
const (
	classBits = 4
	smallest  = 128
)

var pools [64 << classBits]sync.Pool

// class returns the pool for slices of n bytes, and their capacity.
func class(n int) (pool *sync.Pool, capacity int) {
	last := max(n, smallest) - 1
	shift := bits.Len(uint(last)) - classBits - 1
	steps := last >> shift
	return &pools[shift<<classBits+steps-1<<classBits], (steps + 1) << shift
}

// Get returns n bytes with arbitrary content, aligned for any cell type.
func Get(n int) []byte {
	pool, capacity := class(n)
	if first, ok := pool.Get().(*byte); ok {
		return unsafe.Slice(first, capacity)[:n]
	}
	return make([]byte, n, capacity)
}

// Put takes back a slice that Get returned, whose start has not been moved.
// The caller keeps no reference to it. Not calling Put only costs time.
func Put(b []byte) {
	if pool, capacity := class(cap(b)); capacity == cap(b) {
		pool.Put(unsafe.SliceData(b))
	}
}
