package region

import (
	"math/bits"

	"github.com/halofs/halofs/nd"
)

// Points are located in blocks that stay in the processor's nearest cache.
const blockPoints = 512

// A scatter sorts points by the chunks of a grid that hold them. Its slices are reused from read to read.
type scatter struct {
	block  block
	points []point
	groups []group
	moves  []move // group by group
	table  []slot // a hash table of the groups
}

// A block is some points' chunks, in C order, and their offsets in them. Those count cells, which array.MaxChunkBytes bounds.
type block [blockPoints]struct{ chunk, offset uint64 }

type point struct{ group, offset uint32 }

// A group is the points in one chunk.
type group struct {
	chunk       uint64
	start, stop uint32 // its moves
}

// A slot is empty until it has counted a point.
type slot struct {
	chunk        uint64
	group, count uint32
}

// A move goes from a cell of a chunk to a point's place among those sorted.
type move struct{ to, from uint32 }

// sort turns a range of the points into groups of moves.
func (s *scatter) sort(grid nd.Grid, dims []string, indices [][]int64, which nd.Range) error {
	s.points, s.groups, s.table = resize(s.points, which.Len()), s.groups[:0], resize(s.table, 256)
	clear(s.table)
	for start := 0; start < len(s.points); start += blockPoints {
		points := s.points[start:min(start+blockPoints, len(s.points))]
		s.block = block{}
		for d, axis := range grid {
			along := indices[d]
			if len(along) > 1 {
				along = along[which.Start+start:][:len(points)]
			}
			if wrong, ok := s.block.locate(axis, along, len(points)); !ok {
				return &IndexError{dims[d], int(wrong), axis.Len()}
			}
		}
		s.findGroups(points)
	}
	s.makeMoves()
	return nil
}

// locate adds one dimension to the chunks and offsets, or returns an index that is out of bounds.
func (b *block) locate(axis nd.Axis, indices []int64, count int) (wrong int64, ok bool) {
	length, step, chunks := uint64(axis.Len()), uint64(axis.Longest()), uint64(axis.Count())
	switch points := b[:count]; {
	case len(indices) == count && step == 1:
		for i, given := range indices[:len(points)] {
			index := fromStart(given, length)
			if index >= length {
				return given, false
			}
			points[i].chunk = points[i].chunk*chunks + index
		}
	case len(indices) == count && axis.IsRegular() && length < 1<<31 && length > 0:
		// Multiplying by this and shifting divides any index exactly, and several times faster.
		shift := 31 + bits.Len64(step-1)
		reciprocal := uint64(1)<<shift/step + 1
		for i, given := range indices[:len(points)] {
			index := fromStart(given, length)
			if index >= length {
				return given, false
			}
			p, chunk := &points[i], index*reciprocal>>(shift&63)
			p.chunk, p.offset = p.chunk*chunks+chunk, p.offset*min(step, length-chunk*step)+index-chunk*step
		}
	default:
		each := count / len(indices)
		for i, given := range indices {
			index := fromStart(given, length)
			if index >= length {
				return given, false
			}
			chunk := axis.Find(int(index))
			size, offset := uint64(axis.Chunk(chunk).Len()), index-uint64(axis.Chunk(chunk).Start)
			for k := range points[i*each:][:each] {
				p := &points[i*each+k]
				p.chunk, p.offset = p.chunk*chunks+uint64(chunk), p.offset*size+offset
			}
		}
	}
	return 0, true
}

func fromStart(index int64, length uint64) uint64 { return uint64(index) + uint64(index>>63)&length }

// findGroups gives the block's points their groups, and counts them.
func (s *scatter) findGroups(points []point) {
	table := s.table
	for i, p := range s.block[:len(points)] {
		found := findSlot(table, p.chunk)
		if found.count == 0 {
			if 4*len(s.groups) > len(table) {
				table = s.growTable()
				found = findSlot(table, p.chunk)
			}
			*found = slot{chunk: p.chunk, group: uint32(len(s.groups))}
			s.groups = append(s.groups, group{chunk: p.chunk})
		}
		found.count++
		points[i] = point{found.group, uint32(p.offset)}
	}
}

func (s *scatter) growTable() []slot {
	old := s.table
	s.table = make([]slot, 4*len(old))
	for _, filled := range old {
		if filled.count > 0 {
			*findSlot(s.table, filled.chunk) = filled
		}
	}
	return s.table
}

// findSlot is where a table has a chunk's group, or would have it.
func findSlot(table []slot, chunk uint64) *slot {
	const golden = 0x9E3779B97F4A7C15
	at, _ := bits.Mul64(chunk*golden, uint64(len(table)))
	for table[at].chunk != chunk && table[at].count != 0 {
		at = (at + 1) & uint64(len(table)-1)
	}
	return &table[at]
}

func (s *scatter) makeMoves() {
	groups, start := s.groups, uint32(0)
	for i := range groups {
		groups[i].start, groups[i].stop = start, start
		start += findSlot(s.table, groups[i].chunk).count
	}
	moves := resize(s.moves, len(s.points))
	for i, p := range s.points {
		g := &groups[p.group]
		moves[g.stop] = move{uint32(i), p.offset}
		g.stop++
	}
	s.moves = moves
}
