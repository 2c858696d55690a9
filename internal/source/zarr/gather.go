package zarr

import (
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// gatherStrip is the cells of a row that a transposition moves before it takes
// the next row, so that the lines that it reads from stay in the cache.
const gatherStrip = 16

// gather fills dst, a block of the given shape, from cells that lie the given
// strides apart in src. It crops and transposes in one pass.
func gather(dst []byte, shape []int, src []byte, strides []int, cellSize int) {
	if len(shape) == 0 {
		copy(dst, src)
		return
	}
	if len(shape) == 1 {
		shape, strides = []int{1, shape[0]}, []int{0, strides[0]}
	}
	outer := len(shape) - 2
	p := plane{rows: shape[outer], columns: shape[outer+1], rowStride: strides[outer], columnStride: strides[outer+1]}
	for index := range nd.Whole(shape[:outer]).Indices() {
		from := 0
		for d, i := range index {
			from += i * strides[d] * cellSize
		}
		p.gather(dst, src[from:], cellSize)
		dst = dst[p.rows*p.columns*cellSize:]
	}
}

// plane is the last two dimensions of a gather.
type plane struct{ rows, columns, rowStride, columnStride int }

func (p plane) gather(dst, src []byte, cellSize int) {
	switch {
	case p.columnStride == 1:
		for row, n := 0, p.columns*cellSize; row < p.rows; row++ {
			copy(dst[row*n:][:n], src[row*p.rowStride*cellSize:])
		}
	case cellSize == 1:
		transposePlane(dst, src, p)
	case cellSize == 2:
		transposePlane(array.As[uint16](dst), array.As[uint16](src), p)
	case cellSize == 4:
		transposePlane(array.As[uint32](dst), array.As[uint32](src), p)
	case cellSize == 8:
		transposePlane(array.As[uint64](dst), array.As[uint64](src), p)
	default:
		for i := range p.rows * p.columns {
			copy(dst[i*cellSize:][:cellSize], src[(i/p.columns*p.rowStride+i%p.columns*p.columnStride)*cellSize:])
		}
	}
}

func transposePlane[T any](dst, src []T, p plane) {
	for first := 0; first < p.columns; first += gatherStrip {
		for row := range p.rows {
			out := dst[row*p.columns+first:][:min(gatherStrip, p.columns-first)]
			from := row*p.rowStride + first*p.columnStride
			for i := range out {
				out[i] = src[from+i*p.columnStride]
			}
		}
	}
}

// fillCells repeats a fill value, which may be shorter than its cell, over dst.
func fillCells(dst, fill []byte, cellSize int) {
	if len(dst) > 0 {
		clear(dst[copy(dst, fill):cellSize])
		nd.Fill(dst, dst[:cellSize])
	}
}
