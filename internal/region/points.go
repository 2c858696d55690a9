package region

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/contain"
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
// The same points are read at each cell of lead, a box within the leading dimensions, such as two levels of time.
// For each further dimension, indices has one index for each point or one for all. A negative one counts from the end.
// Each is read once, so another process may write to them meanwhile.
func (f Follower) Points(ctx context.Context, v *dataset.Variable, lead nd.Box, indices [][]int64, dst []byte) error {
	if len(dst) == 0 {
		return nil
	}
	cells := len(dst) / v.DType.Size
	read := &pointRead{chunked: f.reader.chunked(v), lead: lead, count: cells / lead.Cells(), dst: dst}
	shares := make([]*share, min(1+read.count/pointsWorthSharing, runtime.NumCPU()))
	for i := range shares {
		s := idleShares.Get().(*share)
		defer s.free()
		s.pointRead, s.which = read, nd.Range{Start: read.count * i / len(shares), Stop: read.count * (i + 1) / len(shares)}
		shares[i] = s
	}
	if err := inParallel(shares, func(s *share) error { return s.plan(indices) }); err != nil {
		return err
	}
	f.reads(read.chunked, keysOf(shares), cells)
	return inParallel(shares, func(s *share) (err error) {
		for i, expected := 0, 0; i < len(s.keys) && err == nil; i++ {
			if i == expected && i+1 < len(s.keys) {
				expected += f.reader.cache.Expect(s.keys[i:])
			}
			err = f.reader.cache.Use(ctx, s.keys[i], func(chunk cache.Chunk) { s.copyOut(s.visits[i], chunk) })
		}
		return err
	})
}

// Each core takes a share of a read that has this many points for it.
const pointsWorthSharing = 1 << 15

type pointRead struct {
	*chunked
	lead  nd.Box
	count int // of points
	dst   []byte
}

// A share is one core's points. Its slices are reused from read to read.
type share struct {
	*pointRead
	which nd.Range
	scatter
	visits   []visit     // by ascending slab and column
	keys     []cache.Key // one for each visit
	narrowed []move
	index    []int
	box      nd.Box
}

// A visit takes a group of points from one chunk.
type visit struct {
	key   cache.Key
	group int
}

var idleShares = sync.Pool{New: func() any { return new(share) }}

func (s *share) free() {
	s.pointRead = nil
	idleShares.Put(s)
}

func inParallel(shares []*share, do func(*share) error) error {
	var others errgroup.Group
	for _, s := range shares[1:] {
		others.Go(contain.Panics(func() error { return do(s) }))
	}
	err := contain.Panics(func() error { return do(shares[0]) })()
	return cmp.Or(err, others.Wait())
}

func byChunk(a, b cache.Key) int {
	return cmp.Or(cmp.Compare(a.Slab, b.Slab), cmp.Compare(a.Column, b.Column))
}

// keysOf lists the chunks of all shares, each once.
func keysOf(shares []*share) []cache.Key {
	if len(shares) == 1 {
		return shares[0].keys
	}
	var all, keys []cache.Key
	for _, s := range shares {
		all = append(all, s.keys...)
	}
	slices.SortFunc(all, byChunk)
	for _, key := range all {
		keys = appendKey(keys, key)
	}
	return keys
}

// plan finds the share's visits.
func (s *share) plan(indices [][]int64) error {
	v, leading := s.variable, len(s.lead)
	if err := s.sort(v.Chunks[leading:], v.Dims[leading:], indices, s.which); err != nil {
		return err
	}
	s.visits, s.keys = s.visits[:0], s.keys[:0]
	s.index, s.box = resize(s.index, len(v.Dims)), resize(s.box, len(v.Dims))
	under := v.Chunks[:leading].Cover(s.lead)
	for i, g := range s.groups {
		unravel(s.index[leading:], int(g.chunk), s.counts[leading:])
		var levels nd.Range
		if v.Time != nil && v.TimeDim >= leading {
			levels = s.levelsOf(g)
		}
		for index := range under.Indices() {
			copy(s.index, index)
			key := s.key(s.index)
			if key.Levels = levels; v.Time != nil && v.TimeDim < leading {
				key.Levels = s.Time.Chunk(key.Slab).Intersect(s.lead[v.TimeDim])
			}
			s.visits = append(s.visits, visit{key, i})
		}
	}
	slices.SortFunc(s.visits, func(a, b visit) int { return byChunk(a.key, b.key) })
	for _, each := range s.visits {
		s.keys = append(s.keys, each.key)
	}
	return nil
}

func unravel(index []int, position int, shape []int) {
	for d := len(shape) - 1; d >= 0; d-- {
		index[d], position = position%shape[d], position/shape[d]
	}
}

// levelsOf spans the levels of a group's points, which are in the chunk at s.index.
func (s *share) levelsOf(g group) nd.Range {
	v := s.variable
	all := s.Time.Chunk(s.index[v.TimeDim])
	if all.Len() == 1 {
		return all
	}
	inner := uint32(1)
	for d := v.TimeDim + 1; d < len(v.Dims); d++ {
		inner *= uint32(v.Chunks[d].Chunk(s.index[d]).Len())
	}
	period := inner * uint32(all.Len())
	least, most := period, uint32(0)
	for _, m := range s.moves[g.start:g.stop] {
		least, most = min(least, m.from%period), max(most, m.from%period)
	}
	return nd.Range{Start: all.Start + int(least/inner), Stop: all.Start + int(most/inner) + 1}
}

func (s *share) copyOut(from visit, chunk cache.Chunk) {
	v, g := s.variable, s.groups[from.group]
	moves := s.moves[g.start:g.stop]
	unravel(s.index, from.key.Column, s.columns)
	if v.Time != nil {
		s.index[v.TimeDim] = from.key.Slab
	}
	for d, axis := range v.Chunks {
		s.box[d] = axis.Chunk(s.index[d])
	}
	if v.Time != nil && chunk.Levels != s.box[v.TimeDim] {
		if v.TimeDim >= len(s.lead) {
			moves = s.narrow(moves, chunk.Levels)
		}
		s.box[v.TimeDim] = chunk.Levels
	}
	s.copyFrom(0, 0, chunk.Data, moves)
}

// narrow turns moves from the chunk s.box into those from a part of it that holds only some levels.
func (s *share) narrow(moves []move, held nd.Range) []move {
	time := s.variable.TimeDim
	inner, period := uint32(s.box[time+1:].Cells()), uint32(s.box[time:].Cells())
	skipped, heldPeriod := uint32(held.Start-s.box[time].Start)*inner, uint32(held.Len())*inner
	s.narrowed = s.narrowed[:0]
	for _, m := range moves {
		s.narrowed = append(s.narrowed, move{m.to, m.from/period*heldPeriod + m.from%period - skipped})
	}
	return s.narrowed
}

// copyFrom makes the moves at each cell of the lead that is in s.box, along d and the dimensions after it.
// Those before d have led to a position in the lead, and to a part of the chunk.
func (s *share) copyFrom(d, position int, part []byte, moves []move) {
	if d < len(s.lead) {
		side, wanted := s.box[d], s.box[d].Intersect(s.lead[d])
		stride := len(part) / side.Len()
		for i := wanted.Start; i < wanted.Stop; i++ {
			s.copyFrom(d+1, position*s.lead[d].Len()+i-s.lead[d].Start, part[(i-side.Start)*stride:][:stride], moves)
		}
		return
	}
	size := s.variable.DType.Size
	switch dst := s.dst[(position*s.count+s.which.Start)*size:]; size {
	case 2:
		moveCells[[2]byte](dst, part, moves)
	case 4:
		moveCells[[4]byte](dst, part, moves)
	case 8:
		moveCells[[8]byte](dst, part, moves)
	default:
		for _, m := range moves {
			copy(dst[int(m.to)*size:][:size], part[int(m.from)*size:])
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
