package chunked

import (
	"slices"
	"sync"

	"github.com/halofs/halofs/nd"
)

// minRun is the fewest chunks in a row that are taken for part of a box. Scattered points may give two by chance.
const minRun = 3

// A scan follows the order in which one variable's chunks are read. HDF5 fetches those of a box
// one by one, and each would wait for its own decoding or download. But once a row or a plane of
// them is done and the next begins, the rest of that is certain to be read, and can start at once.
type scan struct {
	time int // the dimension, or -1. From one level to the next, the variable's window looks ahead.

	mu          sync.Mutex
	first, last []int // chunks of the box that is being read
}

// advance notes that a chunk is being read, and returns the chunks that come with it, or nil.
func (s *scan) advance(index []int) nd.Box {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.last
	s.last = index
	d := 0
	for d < len(last) && index[d] == last[d] {
		d++
	}
	// GDAL goes from the last row to the first where latitudes ascend.
	if d == len(last) || max(index[d]-last[d], last[d]-index[d]) > 1 || !slices.Equal(index[d+1:], s.first[d+1:]) {
		s.first = index
		return nil
	}
	coming := between(index, slices.Concat(index[:d+1], last[d+1:]))
	if d <= s.time || coming.Cells() < minRun {
		return nil
	}
	return coming
}

// between is the box with two given corners.
func between(a, b []int) nd.Box {
	box := make(nd.Box, len(a))
	for d := range box {
		box[d] = nd.Range{Start: min(a[d], b[d]), Stop: max(a[d], b[d]) + 1}
	}
	return box
}
