package pagecache

import (
	"context"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

const (
	head = iota
	tail
)

// edges keeps the end of a retired slab while the slab beside it is in use. The
// kernel reads around a page fault, and that must not decode the slab again.
type edges struct {
	*feeder
	size   int          // of a stored cell
	source cache.Source // its columns are head and tail; it never loads
	length int          // cells in an edge
}

func newEdges(f *feeder, size int) *edges {
	// --float32 shows a cell of 8 bytes in 4.
	return &edges{feeder: f, size: size, length: readAhead / min(size, 4)}
}

func (e *edges) key(slab, side int) cache.Key {
	return cache.Key{Source: &e.source, Slab: slab, Column: side}
}

func (e *edges) cellsAt(slab, side int) nd.Range {
	cells := e.cellsOf(one(slab))
	if side == head {
		return cells.Intersect(nd.Range{Start: cells.Start, Stop: cells.Start + e.length})
	}
	return cells.Intersect(nd.Range{Start: cells.Stop - e.length, Stop: cells.Stop})
}

// save copies the edges of slabs that are about to be evicted, and lets go of those that lay beside them.
func (e *edges) save(slabs nd.Range, staysBefore, staysAfter bool) {
	if e.pages == nil || e.axis.Longest()*e.levelCells <= e.length {
		return // The window holds such small slabs for longer instead.
	}
	e.cache.Evict(e.key(slabs.Start-1, tail), e.key(slabs.Stop, head))
	if staysBefore {
		e.saveOne(slabs.Start, head)
	}
	if staysAfter {
		e.saveOne(slabs.Stop-1, tail)
	}
}

func (e *edges) saveOne(slab, side int) {
	cells := e.cellsAt(slab, side)
	data := buffers.Get(cells.Len() * e.size)
	if e.whole.Peek(data, cells.Start) {
		e.cache.Offer(e.key(slab, side), data)
	} else {
		buffers.Put(data)
	}
}

// content is the variable's stored cells, taken from the edges where these have them.
func (e *edges) content() tree.Content {
	size := e.size
	return tree.Cells(e.axis.Len()*e.levelCells, size, func(ctx context.Context, dst []byte, first int) error {
		read := nd.Range{Start: first, Stop: first + len(dst)/size}
		rest := read
		if part, ok := e.copyOut(dst, read, e.slabOf(read.Start), tail); ok {
			rest.Start = part.Stop
		}
		if part, ok := e.copyOut(dst, read, e.slabOf(read.Stop-1), head); ok {
			rest.Stop = max(part.Start, rest.Start)
		}
		return e.whole.Read(ctx, dst[(rest.Start-first)*size:(rest.Stop-first)*size], rest.Start)
	})
}

// copyOut serves the part of a read that lies in one slab, if an edge has all of it.
func (e *edges) copyOut(dst []byte, read nd.Range, slab, side int) (part nd.Range, ok bool) {
	part, edge, size := read.Intersect(e.cellsOf(one(slab))), e.cellsAt(slab, side), e.size
	return part, part.Intersect(edge) == part && e.cache.Peek(e.key(slab, side), func(chunk cache.Chunk) {
		copy(dst[(part.Start-read.Start)*size:], chunk.Data[(part.Start-edge.Start)*size:(part.Stop-edge.Start)*size])
	})
}
