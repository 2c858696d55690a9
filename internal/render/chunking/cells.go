package chunking

import (
	"context"
	"sync/atomic"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// Layout is an array's cells as a chunked file holds them.
type Layout struct {
	Shape, Chunk []int
	CellSize     int
	// Pad is the cell that fills a chunk up past the array's edge. Nil gives zeros.
	Pad []byte
	// Open returns the cells of the chunk with an index, in C order and without padding. It may keep index.
	Open func(index []int) tree.Content
}

// Cells is every chunk at its full size, one after another in C order.
func (l Layout) Cells() tree.Content {
	c := &chunks{Layout: l, grid: nd.RegularGrid(l.Shape, l.Chunk), chunkCells: nd.Cells(l.Chunk)}
	c.Content = tree.Cells(nd.Cells(c.grid.Counts())*c.chunkCells, l.CellSize, c.read)
	return c
}

type chunks struct {
	tree.Content
	Layout
	grid       nd.Grid
	chunkCells int
	last       atomic.Pointer[openChunk] // A chunk is often read in several pieces.
}

func (c *chunks) open(number int) *openChunk {
	chunk := c.last.Load()
	if chunk == nil || chunk.number != number {
		index := nd.Unravel(number, c.grid.Counts())
		chunk = &openChunk{&c.Layout, number, c.grid.Chunk(index).Shape(), c.Open(index)}
		c.last.Store(chunk)
	}
	return chunk
}

func (c *chunks) read(ctx context.Context, dst []byte, first int) error {
	for len(dst) > 0 {
		skip := first % c.chunkCells
		count := min(c.chunkCells-skip, len(dst)/c.CellSize)
		if err := c.open(first/c.chunkCells).read(ctx, dst[:count*c.CellSize], skip); err != nil {
			return err
		}
		dst, first = dst[count*c.CellSize:], first+count
	}
	return nil
}

// Lend implements tree.Lender, for a range within a chunk that has no padding.
func (c *chunks) Lend(ctx context.Context, offset int64, length int) (tree.Loan, error) {
	size := int64(c.chunkCells * c.CellSize)
	if offset%size+int64(length) > size {
		return tree.Loan{}, nil
	}
	chunk := c.open(int(offset / size))
	if chunk.cells.Size() < size {
		return tree.Loan{}, nil
	}
	return tree.Lend(ctx, chunk.cells, offset%size, length)
}

type openChunk struct {
	*Layout
	number int
	within []int // the shape of its part of the array
	cells  tree.Content
}

// read fills dst with the padded chunk's cells from first on. Those of
// the array are read to the front of dst, and then moved apart, the last first.
func (c *openChunk) read(ctx context.Context, dst []byte, first int) error {
	size := c.CellSize
	stop := first + len(dst)/size
	start := c.cellsBefore(first)
	if count := c.cellsBefore(stop) - start; count > 0 {
		if err := c.cells.ReadAt(ctx, dst[:count*size], int64(start*size)); err != nil {
			return err
		}
	}
	row := c.rowLength()
	for to := c.cellsBefore(stop) - start; to < stop-first; {
		at := max((stop-1)/row*row, first)
		from := c.cellsBefore(at) - start
		part := dst[(at-first)*size : (stop-first)*size]
		moved := copy(part, dst[from*size:to*size])
		nd.Fill(part[moved:], c.Pad)
		stop, to = at, from
	}
	return nil
}

// rowLength is the greatest number of cells in which all padding comes last.
func (c *openChunk) rowLength() int {
	d := len(c.Chunk) - 1
	for d > 0 && c.within[d] == c.Chunk[d] {
		d--
	}
	return nd.Cells(c.Chunk[max(d, 0):])
}

// cellsBefore counts the array's cells before a position in the padded chunk.
func (c *openChunk) cellsBefore(position int) int {
	padded, inside, count := nd.Cells(c.Chunk), nd.Cells(c.within), 0
	if padded == inside {
		return position
	}
	for d, length := range c.within {
		padded, inside = padded/c.Chunk[d], inside/length
		if position/padded >= length {
			return count + length*inside
		}
		count, position = count+position/padded*inside, position%padded
	}
	return count
}
