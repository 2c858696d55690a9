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
// The range is cut into boxes, each box's sides into spans, and each box into
// one piece per chunk. Its slices are reused from read to read.
type gather struct {
	*Region
	first  int
	cells  int         // in the batch
	keys   []cache.Key // distinct and ascending
	pieces []piece     // in the order of keys
	next   int         // the first piece not yet copied
	spans  []nd.Span   // each lies in one chunk
	chunks []int       // for each span, its chunk's index along its dimension
	dims   []nd.Dim    // for each piece, what it copies along each dimension

	box     nd.Box
	sides   []nd.Range // for each dimension of box, its spans
	current []nd.Dim
	index   []int
	shifted []nd.Span // a piece's spans along time, in a chunk that holds only some levels
}

type piece struct {
	key  cache.Key
	dims int // where its dimensions start in gather.dims
}

var gathers = sync.Pool{New: func() any { return new(gather) }}

// maxPieces is about the most pieces in one batch. Each takes some 400 bytes, in every read that runs.
const maxPieces = 256

// gather calls use for each batch of the count cells from first, and reports whether each call gave true.
func (r *Region) gather(first, count int, use func(*gather) bool) bool {
	g := gathers.Get().(*gather)
	defer g.free()
	rank := len(r.shape)
	g.Region, g.first = r, first
	g.box, g.sides, g.current = resize(g.box, rank), resize(g.sides, rank), resize(g.current, rank)
	g.index = resize(g.index, rank)
	for at, stop := first, first+count; at < stop; {
		if at = g.nextBatch(at, stop); !use(g) {
			return false
		}
	}
	return true
}

// nextBatch finds the pieces of the cells from at on, and returns where they end.
func (g *gather) nextBatch(at, stop int) int {
	g.keys, g.pieces, g.next = g.keys[:0], g.pieces[:0], 0
	g.spans, g.chunks, g.dims = g.spans[:0], g.chunks[:0], g.dims[:0]
	for g.cells = 0; at < stop && len(g.pieces) < maxPieces; {
		at += g.nextBox(at, stop)
		g.cells += g.box.Cells()
		for d := range g.shape {
			g.cutSide(d)
		}
		g.addPieces(0)
	}
	slices.SortFunc(g.pieces, func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.key.Slab, b.key.Slab), cmp.Compare(a.key.Column, b.key.Column))
	})
	for _, p := range g.pieces {
		g.keys = appendKey(g.keys, p.key)
	}
	return at
}

// appendKey adds a key to a sorted list, or its levels to the last key if that names the same chunk.
func appendKey(keys []cache.Key, key cache.Key) []cache.Key {
	last := len(keys) - 1
	if last < 0 || !sameChunk(keys[last], key) {
		return append(keys, key)
	}
	keys[last].Levels = keys[last].Levels.Hull(key.Levels)
	return keys
}

func sameChunk(a, b cache.Key) bool { return a.Slab == b.Slab && a.Column == b.Column }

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
	g.sides[d].Start = len(g.spans)
	// The reader's buffer starts at the cell first. Along the last dimension, an index counts cells.
	origin := 0
	if d == len(g.shape)-1 {
		origin = g.first
	}
	run := sort.SearchInts(stops, g.box[d].Start+1)
	for at := g.box[d].Start; at < g.box[d].Stop; {
		for stops[run] <= at {
			run++
		}
		source := g.selection[d][run].Stop - (stops[run] - at)
		chunk := axis.Find(source)
		bounds := axis.Chunk(chunk)
		length := min(g.box[d].Stop-at, stops[run]-at, bounds.Stop-source)
		g.spans = append(g.spans, nd.Span{To: at - origin, From: source - bounds.Start, Len: length})
		g.chunks = append(g.chunks, chunk)
		at += length
	}
	g.sides[d].Stop = len(g.spans)
}

// addPieces adds a piece for every combination of chunks along d and the dimensions after it.
func (g *gather) addPieces(d int) {
	if d == len(g.shape) {
		stride := 1
		for k := d - 1; k >= 0; k-- {
			g.current[k].SrcStride = stride
			stride *= g.chunked.variable.Chunks[k].Chunk(g.index[k]).Len()
		}
		g.pieces = append(g.pieces, piece{g.currentKey(), len(g.dims)})
		g.dims = append(g.dims, g.current...)
		return
	}
	for start := g.sides[d].Start; start < g.sides[d].Stop; {
		stop := start + 1
		for stop < g.sides[d].Stop && g.chunks[stop] == g.chunks[start] {
			stop++
		}
		g.index[d], g.current[d] = g.chunks[start], nd.Dim{Spans: g.spans[start:stop], DstStride: g.strides[d]}
		g.addPieces(d + 1)
		start = stop
	}
}

// currentKey names the current piece's chunk, and the levels that the piece takes from it.
func (g *gather) currentKey() cache.Key {
	key := g.chunked.key(g.index)
	if v := g.chunked.variable; v.Time != nil {
		first := g.chunked.Time.Chunk(key.Slab).Start
		for i, span := range g.current[v.TimeDim].Spans {
			levels := nd.Range{Start: first + span.From, Stop: first + span.From + span.Len}
			if i > 0 {
				levels = levels.Hull(key.Levels)
			}
			key.Levels = levels
		}
	}
	return key
}

// copyOut copies the pieces of one chunk. It is called for each of keys in turn.
func (g *gather) copyOut(dst []byte, key cache.Key, chunk cache.Chunk) {
	for ; g.next < len(g.pieces) && sameChunk(g.pieces[g.next].key, key); g.next++ {
		dims := g.dims[g.pieces[g.next].dims:][:len(g.shape)]
		if g.chunked.variable.Time != nil {
			g.narrow(dims, g.chunked.Time.Chunk(key.Slab), chunk.Levels)
		}
		nd.CopySpans(dst, chunk.Data, dims, g.cellSize())
	}
}

// narrow turns a piece of a chunk of all levels into the same piece of one that holds only some.
func (g *gather) narrow(dims []nd.Dim, all, held nd.Range) {
	if held == all {
		return
	}
	time := g.chunked.variable.TimeDim
	for d := range time {
		dims[d].SrcStride = dims[d].SrcStride / all.Len() * held.Len()
	}
	g.shifted = append(g.shifted[:0], dims[time].Spans...) // Other pieces share these.
	for i := range g.shifted {
		g.shifted[i].From -= held.Start - all.Start
	}
	dims[time].Spans = g.shifted
}
