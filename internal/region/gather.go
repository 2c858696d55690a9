package region

import (
	"cmp"
	"slices"
	"sort"
	"sync"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/nd"
)

// A gather works out which cells of which chunks make up a range of a region.
// The range is cut into boxes, each box's sides into segments, and each box into
// one piece per chunk. Its slices are reused from read to read.
type gather struct {
	*Region
	first    int
	keys     []cache.Key // distinct and ascending
	pieces   []piece     // in the order of keys
	next     int         // the first piece not yet copied
	segments []segment
	groups   []nd.Range // for each piece and dimension, the segments in its chunk

	box          nd.Box
	sides        []nd.Range // for each dimension of box, its segments
	current      []nd.Range
	index        []int
	chunkStrides []int
}

// A segment is consecutive indices along one dimension, all in one chunk.
type segment struct {
	chunk, chunkLen int
	from, to        int // where it starts in the chunk, and in the region
	length          int
}

type piece struct {
	key    cache.Key
	groups int // where its dimensions start in gather.groups
}

var gathers = sync.Pool{New: func() any { return new(gather) }}

// maxPieces is about the most pieces in one batch. It bounds what a read of tiny chunks takes besides them.
const maxPieces = 1024

// gather calls use for each batch of the count cells from first, and reports whether each call gave true.
func (r *Region) gather(first, count int, use func(*gather) bool) bool {
	g := gathers.Get().(*gather)
	defer g.free()
	rank := len(r.shape)
	g.Region, g.first = r, first
	g.box, g.sides, g.current = resize(g.box, rank), resize(g.sides, rank), resize(g.current, rank)
	g.index, g.chunkStrides = resize(g.index, rank), resize(g.chunkStrides, rank)
	for at, stop := first, first+count; at < stop; {
		if at = g.nextBatch(at, stop); !use(g) {
			return false
		}
	}
	return true
}

// nextBatch finds the pieces of the cells from at on, and returns where they end.
func (g *gather) nextBatch(at, stop int) int {
	g.keys, g.pieces, g.segments, g.groups, g.next = g.keys[:0], g.pieces[:0], g.segments[:0], g.groups[:0], 0
	for at < stop && len(g.pieces) < maxPieces {
		at += g.nextBox(at, stop)
		for d := range g.shape {
			g.cutSide(d)
		}
		g.addPieces(0)
	}
	slices.SortFunc(g.pieces, func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.key.Slab, b.key.Slab), cmp.Compare(a.key.Column, b.key.Column))
	})
	for _, p := range g.pieces {
		g.keys = append(g.keys, p.key)
	}
	g.keys = slices.Compact(g.keys)
	return at
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (g *gather) free() {
	g.Region = nil
	gathers.Put(g)
}

// nextBox sets box to the largest one that starts at the cell at, ends by stop and has few enough chunks, and returns its size.
func (g *gather) nextBox(at, stop int) int {
	found := false
	for d, stride := range g.strides {
		i := at / stride % g.shape[d]
		switch {
		case found:
			g.box[d] = nd.Range{Stop: g.shape[d]}
		case at%stride == 0 && stop-at >= stride:
			g.box[d], found = nd.Range{Start: i, Stop: min(g.shape[d], i+(stop-at)/stride)}, true
		default:
			g.box[d] = nd.Range{Start: i, Stop: i + 1}
		}
	}
	// Halving the first side that is longer than 1 leaves the cells consecutive.
	for d := 0; g.chunksInBox() > maxPieces; {
		if side := &g.box[d]; side.Len() > 1 {
			side.Stop -= side.Len() / 2
		} else {
			d++
		}
	}
	return g.box.Cells()
}

// chunksInBox is an estimate, as if every chunk were the largest and the selection had no gaps.
func (g *gather) chunksInBox() int {
	count := 1
	for d, side := range g.box {
		count *= (side.Len()-1)/g.chunked.variable.Chunks[d].Longest() + 1
	}
	return count
}

// cutSide cuts the box's side along d wherever a run or a chunk ends.
func (g *gather) cutSide(d int) {
	axis, stops := g.chunked.variable.Chunks[d], g.runStops[d]
	g.sides[d].Start = len(g.segments)
	run := sort.SearchInts(stops, g.box[d].Start+1)
	for at := g.box[d].Start; at < g.box[d].Stop; {
		for stops[run] <= at {
			run++
		}
		source := g.selection[d][run].Stop - (stops[run] - at)
		chunk := axis.Find(source)
		bounds := axis.Chunk(chunk)
		length := min(g.box[d].Stop-at, stops[run]-at, bounds.Stop-source)
		g.segments = append(g.segments, segment{chunk, bounds.Len(), source - bounds.Start, at, length})
		at += length
	}
	g.sides[d].Stop = len(g.segments)
}

// addPieces adds a piece for every combination of chunks along d and the dimensions after it.
func (g *gather) addPieces(d int) {
	if d == len(g.shape) {
		g.pieces = append(g.pieces, piece{g.chunked.key(g.index), len(g.groups)})
		g.groups = append(g.groups, g.current...)
		return
	}
	for start := g.sides[d].Start; start < g.sides[d].Stop; {
		stop := start + 1
		for stop < g.sides[d].Stop && g.segments[stop].chunk == g.segments[start].chunk {
			stop++
		}
		g.index[d], g.current[d] = g.segments[start].chunk, nd.Range{Start: start, Stop: stop}
		g.addPieces(d + 1)
		start = stop
	}
}

// copyOut copies the pieces of one chunk. It is called for each of keys in turn.
func (g *gather) copyOut(dst []byte, key cache.Key, chunk []byte) {
	rank := len(g.shape)
	if rank == 0 {
		copy(dst, chunk)
		return
	}
	for ; g.next < len(g.pieces) && g.pieces[g.next].key == key; g.next++ {
		groups := g.groups[g.pieces[g.next].groups:][:rank]
		// Trailing dimensions that are whole in both chunk and region are copied as one run.
		last, stride := rank-1, g.cellSize()
		for d := rank - 1; d >= 0; d-- {
			s := g.segments[groups[d].Start]
			g.chunkStrides[d] = stride
			stride *= s.chunkLen
			if d == last && d > 0 && s.length == s.chunkLen && s.length == g.shape[d] {
				last--
			}
		}
		g.copyAlong(0, groups[:last+1], dst, -g.first*g.cellSize(), chunk)
	}
}

func (g *gather) copyAlong(d int, groups []nd.Range, dst []byte, to int, src []byte) {
	dstStride, srcStride := g.strides[d]*g.cellSize(), g.chunkStrides[d]
	for _, s := range g.segments[groups[d].Start:groups[d].Stop] {
		to, from := to+s.to*dstStride, s.from*srcStride
		if d == len(groups)-1 {
			copy(dst[to:], src[from:from+s.length*srcStride])
			continue
		}
		for i := range s.length {
			g.copyAlong(d+1, groups, dst, to+i*dstStride, src[from+i*srcStride:])
		}
	}
}
