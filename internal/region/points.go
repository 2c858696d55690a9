package region

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/nd"
)

// An IndexError is a point that lies outside its variable.
type IndexError struct {
	Dim           string
	Index, Length int
}

func (e *IndexError) Error() string {
	return fmt.Sprintf("index %d is out of bounds for %s, of length %d", e.Index, e.Dim, e.Length)
}

// Points fills dst with the stored cells of v at scattered points, and decodes only the chunks under them.
// For each dimension, indices has one index for each point or one for all. A negative one counts from the end.
// Each is read once, so another process may write to them meanwhile.
func (f Follower) Points(ctx context.Context, v *dataset.Variable, indices [][]int64, dst []byte) (err error) {
	if len(dst) == 0 {
		return nil
	}
	s := scatters.Get().(*scatter)
	defer s.free()
	s.chunked = f.reader.chunked(v)
	if err := s.locate(indices, len(dst)/v.DType.Size); err != nil {
		return err
	}
	s.group()
	f.Reads(v, s.keys, len(s.points))
	for i, expected := 0, 0; i < len(s.keys) && err == nil; i++ {
		if i == expected && i+1 < len(s.keys) {
			expected += f.reader.cache.Expect(s.keys[i:])
		}
		err = f.reader.cache.Use(ctx, s.keys[i], func(chunk cache.Chunk) { s.copyOut(dst, i, chunk) })
	}
	return err
}

// A scatter sorts points by the chunks that hold them. Its slices are reused from read to read.
type scatter struct {
	*chunked
	points []point
	groups []group
	keys   []cache.Key // one for each group
	moves  []move      // group by group
	table  []int32     // a hash table of groups, by their places plus 1
}

var scatters = sync.Pool{New: func() any { return new(scatter) }}

func (s *scatter) free() {
	s.chunked = nil
	scatters.Put(s)
}

type point struct {
	chunk  int    // in C order
	offset uint32 // in cells, which array.MaxChunkBytes bounds
	group  int32
}

// A group is the points in one chunk.
type group struct {
	key         cache.Key
	chunk       int
	place       int32 // before the groups were sorted
	count, stop int32 // its moves
	// The chunk's cells that follow each other at one level, and before the first level comes round again.
	inner, period uint32
}

type move struct{ to, from uint32 }

// locate finds each point's chunk and its place in it.
func (s *scatter) locate(indices [][]int64, count int) error {
	s.points = resize(s.points, count)
	clear(s.points)
	for d, axis := range s.variable.Chunks {
		if wrong, ok := locateAlong(s.points, axis, indices[d]); !ok {
			return &IndexError{s.variable.Dims[d], wrong, axis.Len()}
		}
	}
	return nil
}

// locateAlong adds one dimension to the points' chunks and offsets, or returns an index that is out of bounds.
func locateAlong(points []point, axis nd.Axis, indices []int64) (wrong int, ok bool) {
	length, step, chunks := axis.Len(), axis.Longest(), axis.Count()
	// Multiplying by this divides any number below 2³² exactly, and several times faster.
	var reciprocal uint64
	if axis.IsRegular() && step > 1 && length < 1<<32 {
		reciprocal = ^uint64(0)/uint64(step) + 1
	}
	last, byLevel := len(indices)-1, step == 1
	for i := range points {
		given := int(indices[min(i, last)])
		index := given + given>>63&length
		if uint(index) >= uint(length) {
			return given, false
		}
		p := &points[i]
		var chunk, start, size int
		switch {
		case byLevel:
			chunk, start, size = index, index, 1
		case reciprocal != 0:
			quotient, _ := bits.Mul64(reciprocal, uint64(index))
			chunk, start = int(quotient), int(quotient)*step
			size = min(step, length-start)
		default:
			chunk = axis.Find(index)
			start, size = axis.Chunk(chunk).Start, axis.Chunk(chunk).Len()
		}
		p.chunk, p.offset = p.chunk*chunks+chunk, p.offset*uint32(size)+uint32(index-start)
	}
	return 0, true
}

// group sorts the points into moves, by ascending slab and column.
func (s *scatter) group() {
	s.findGroups()
	counts := s.variable.Chunks.Counts()
	for i := range s.groups {
		s.describe(&s.groups[i], nd.Unravel(s.groups[i].chunk, counts))
	}
	slices.SortFunc(s.groups, func(a, b group) int {
		return cmp.Or(cmp.Compare(a.key.Slab, b.key.Slab), cmp.Compare(a.key.Column, b.key.Column))
	})
	next, stop := s.table, int32(0) // The table has served, and is longer than the groups.
	for i := range s.groups {
		g := &s.groups[i]
		next[g.place], g.stop = stop, stop+g.count
		stop = g.stop
	}
	s.moves = resize(s.moves, len(s.points))
	for i, p := range s.points {
		s.moves[next[p.group]] = move{uint32(i), p.offset}
		next[p.group]++
	}
	s.keys = s.keys[:0]
	for _, g := range s.groups {
		if s.variable.Time != nil {
			g.key.Levels = s.levelsOf(g)
		}
		s.keys = append(s.keys, g.key)
	}
}

func (s *scatter) findGroups() {
	s.groups = s.groups[:0]
	shift := s.rehash(8)
	for i := range s.points {
		p := &s.points[i]
		slot := s.slot(p.chunk, shift)
		if p.group = *slot - 1; p.group < 0 {
			p.group = int32(len(s.groups))
			s.groups = append(s.groups, group{chunk: p.chunk, place: p.group})
			if *slot = p.group + 1; 4*len(s.groups) > len(s.table) {
				shift = s.rehash(64 - shift + 2)
			}
		}
		s.groups[p.group].count++
	}
}

// rehash puts the groups into a table of 2^width slots, and returns the shift that turns a hash into a slot.
func (s *scatter) rehash(width uint) (shift uint) {
	s.table = resize(s.table, 1<<width)
	clear(s.table)
	for _, g := range s.groups {
		*s.slot(g.chunk, 64-width) = g.place + 1
	}
	return 64 - width
}

// slot is where the table has a chunk's group, or would have it.
func (s *scatter) slot(chunk int, shift uint) *int32 {
	const golden = 0x9E3779B97F4A7C15
	at := int(uint64(chunk) * golden >> (shift & 63))
	for s.table[at] != 0 && s.groups[s.table[at]-1].chunk != chunk {
		at = (at + 1) & (len(s.table) - 1)
	}
	return &s.table[at]
}

func (s *scatter) describe(g *group, index []int) {
	g.key = s.key(index)
	if v := s.variable; v.Time != nil && s.Time.Longest() > 1 {
		box := v.Chunks.Chunk(index)
		g.inner, g.period = uint32(box[v.TimeDim+1:].Cells()), uint32(box[v.TimeDim:].Cells())
	}
}

func (s *scatter) movesOf(g group) []move { return s.moves[g.stop-g.count : g.stop] }

// levelsOf spans the levels of a group's points.
func (s *scatter) levelsOf(g group) nd.Range {
	all := s.Time.Chunk(g.key.Slab)
	if all.Len() == 1 {
		return all
	}
	least, most := g.period, uint32(0)
	for _, m := range s.movesOf(g) {
		least, most = min(least, m.from%g.period), max(most, m.from%g.period)
	}
	return nd.Range{Start: all.Start + int(least/g.inner), Stop: all.Start + int(most/g.inner) + 1}
}

func (s *scatter) copyOut(dst []byte, i int, chunk cache.Chunk) {
	g := s.groups[i]
	moves := s.movesOf(g)
	if s.variable.Time != nil && chunk.Levels != s.Time.Chunk(g.key.Slab) {
		skipped, period := uint32(chunk.Levels.Start-s.Time.Chunk(g.key.Slab).Start)*g.inner, uint32(chunk.Levels.Len())*g.inner
		for k, m := range moves {
			moves[k].from = m.from/g.period*period + m.from%g.period - skipped
		}
	}
	switch size := s.variable.DType.Size; size {
	case 2:
		moveCells[[2]byte](dst, chunk.Data, moves)
	case 4:
		moveCells[[4]byte](dst, chunk.Data, moves)
	case 8:
		moveCells[[8]byte](dst, chunk.Data, moves)
	default:
		for _, m := range moves {
			copy(dst[int(m.to)*size:][:size], chunk.Data[int(m.from)*size:])
		}
	}
}

func moveCells[Cell any](dst, src []byte, moves []move) {
	cells := func(block []byte) []Cell {
		return unsafe.Slice((*Cell)(unsafe.Pointer(unsafe.SliceData(block))), len(block)/int(unsafe.Sizeof(*new(Cell))))
	}
	to, from := cells(dst), cells(src)
	for _, m := range moves {
		to[m.to] = from[m.from]
	}
}
