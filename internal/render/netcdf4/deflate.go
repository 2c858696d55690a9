package netcdf4

import (
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
)

// Deflate appends a chunk of cells to dst, through the two filters that every NetCDF-4 reader has: shuffle and deflate.
func Deflate(dst, chunk []byte, cellSize int) []byte {
	shuffled := buffers.Get(len(chunk))
	defer buffers.Put(shuffled)
	codec.Shuffle(shuffled, chunk, cellSize)
	return codec.AppendZlib(dst, shuffled)
}

// filters declares what Deflate does.
func (e *encoder) filters(cellSize int) {
	const deflate, shuffle, optional = 1, 2, 1
	e.raw("\x02\x02")
	for _, filter := range [][2]int{{shuffle, cellSize}, {deflate, codec.ZlibLevel}} {
		e.u16(filter[0])
		e.u16(optional)
		e.u16(1)
		e.u32(filter[1])
	}
}
