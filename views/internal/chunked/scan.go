package chunked

import (
	"slices"
	"sync"

	"github.com/halofs/halofs/nd"
)

// minRun is the fewest chunks in a row that are taken for part of a box. Scattered points may give two by chance.
const minRun = 3

// maxTrust is how many boxes of another shape end the guessing. HDF5's own cache hides parts of some.
const maxTrust = 3

// A scan follows the order in which one variable's chunks are read. HDF5 fetches those of a box
// one by one, and each would wait for its own decoding or download. But once a row or a plane of
// them is done and the next begins, the rest of that is certain to be read, and can start at once.
type scan struct {
	time int // the dimension, or -1. From one level to the next, the variable's window looks ahead.
	// counts is the chunks along each dimension, for a source so slow that a guess is worth some waste. Else it is nil.
	counts []int

	mu          sync.Mutex
	first, last []int // chunks of the box that is being read
	usual       []int // the least shape of the last boxes, which were about alike
	trust       int
	guessed     nd.Box // for the box that is being read, or nil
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
		s.noteBox(last)
		s.first = index
		return s.guess()
	}
	if s.guessed != nil && d > s.time && index[d] >= s.guessed[d].Stop {
		s.guessed[d].Stop = index[d] + 1
		return slices.Clone(s.guessed)
	}
	if d <= s.time {
		s.guessed = nil
	}
	coming := between(index, slices.Concat(index[:d+1], last[d+1:]))
	if d <= s.time || coming.Cells() < minRun {
		return nil
	}
	return coming
}

// noteBox takes the box that has ended. Selections of one size span the same number of chunks, give or take one.
func (s *scan) noteBox(last []int) {
	if s.counts == nil || last == nil {
		return
	}
	shape, alike := make([]int, len(last)), s.usual != nil
	for d := range shape {
		if shape[d] = 1; d > s.time {
			shape[d] = max(last[d]-s.first[d]+1, 0)
		}
		alike = alike && max(shape[d]-s.usual[d], s.usual[d]-shape[d]) <= 1
	}
	switch {
	case alike:
		for d := range shape {
			s.usual[d] = min(s.usual[d], shape[d])
		}
		s.trust = min(s.trust+1, maxTrust)
	case s.trust > 0:
		s.trust--
	default:
		s.usual = shape
	}
}

// guess is the box that begins now, if the reader keeps to one size, as when it takes tiles at random.
func (s *scan) guess() nd.Box {
	s.guessed = nil
	if s.trust == 0 || nd.Cells(s.usual) < minRun {
		return nil
	}
	for d, start := range s.first {
		s.guessed = append(s.guessed, nd.Range{Start: start, Stop: min(start+s.usual[d], s.counts[d])})
	}
	return slices.Clone(s.guessed)
}

// between is the box with two given corners.
func between(a, b []int) nd.Box {
	box := make(nd.Box, len(a))
	for d := range box {
		box[d] = nd.Range{Start: min(a[d], b[d]), Stop: max(a[d], b[d]) + 1}
	}
	return box
}
