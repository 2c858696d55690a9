package model

import (
	"iter"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// cells is a box of one variable, as some file shows it.
type cells struct {
	*variable
	shape []int // the whole variable's
	box   nd.Box
	chunk []int // if set, the file holds the box in chunks of this shape, with zeros past its edges
	dtype array.DType
	scale float64
	// Each cell is the mean of the numbers that lie these distances on.
	from, to int
}

func (s *Store) stored(v *variable, box nd.Box) cells {
	return cells{variable: v, shape: s.Shape, box: box, dtype: v.DType, scale: 1}
}

func (s *Store) physical(v *variable, box nd.Box) cells {
	c := s.stored(v, box)
	if v.packed() {
		c.dtype, c.scale = array.Float64, packedScale
	}
	return c
}

// midway is the time halfway from a box's level to the next. Integers take the later level.
func (s *Store) midway(v *variable, box nd.Box) cells {
	c := s.physical(v, box)
	if c.to = nd.Strides(s.Shape)[s.timeDim]; c.dtype.Kind != array.Float {
		c.from = c.to
	}
	return c
}

// stored is the shapes of the file's grid of chunks and of one chunk.
func (c cells) stored() (counts, chunk []int) {
	if chunk = c.chunk; chunk == nil {
		chunk = c.box.Shape()
	}
	return nd.RegularGrid(c.box.Shape(), chunk).Counts(), chunk
}

func (c cells) size() int64 {
	counts, chunk := c.stored()
	return int64(nd.Cells(counts) * nd.Cells(chunk) * c.dtype.Size)
}

// runs gives those of count cells from first that are no padding, each run within one row:
// how many cells after first it starts, and its range of the variable's numbers.
func (c cells) runs(first, count int) iter.Seq2[int, nd.Range] {
	return func(yield func(int, nd.Range) bool) {
		counts, chunk := c.stored()
		last := len(chunk) - 1
		for at, stop := first, first+count; at < stop; at += chunk[last] - at%chunk[last] {
			index, inside := nd.Unravel(at%nd.Cells(chunk), chunk), true
			for d, i := range nd.Unravel(at/nd.Cells(chunk), counts) {
				index[d] += c.box[d].Start + i*chunk[d]
				inside = inside && c.box[d].Contains(index[d])
			}
			start, length := nd.Ravel(index, c.shape), min(chunk[last]-at%chunk[last], c.box[last].Stop-index[last], stop-at)
			if inside && !yield(at-first, nd.Range{Start: start, Stop: start + length}) {
				return
			}
		}
	}
}

// render fills all with the cells from first on.
func (c cells) render(all []byte, first int) {
	clear(all)
	for at, run := range c.runs(first, len(all)/c.dtype.Size) {
		dst := all[at*c.dtype.Size:]
		a, b := c.numbers[run.Start+c.from:run.Stop+c.from], c.numbers[run.Start+c.to:run.Stop+c.to]
		switch c.dtype {
		case array.Uint8:
			integers(dst, a)
		case array.Int16:
			integers(array.As[int16](dst), a)
		case array.Int32:
			integers(array.As[int32](dst), a)
		case array.Float32:
			means(array.As[float32](dst), a, b, c.scale)
		case array.Float64:
			means(array.As[float64](dst), a, b, c.scale)
		}
	}
}

// The model's numbers never change once they are written, and the race detector would take most of the time here.

//go:norace
func integers[T uint8 | int16 | int32](dst []T, numbers []int16) {
	for i, n := range numbers {
		dst[i] = T(n)
	}
}

//go:norace
func means[T float32 | float64](dst []T, a, b []int16, scale float64) {
	for i := range a {
		dst[i] = T((float64(a[i]) + float64(b[i])) / 2 * scale)
	}
}

// sources gives the chunks that count cells from first come from, some more than once.
func (c cells) sources(first, count int) iter.Seq[*chunk] {
	return func(yield func(*chunk) bool) {
		last := len(c.shape) - 1
		for _, run := range c.runs(first, count) {
			for _, shift := range []int{c.from, c.to} {
				index := nd.Unravel(run.Start+shift, c.shape)
				across := c.Chunks[last].Cover(nd.Range{Start: index[last], Stop: index[last] + run.Len()})
				for d, axis := range c.Chunks {
					index[d] = axis.Find(index[d])
				}
				start := nd.Ravel(index, c.Chunks.Counts())
				for i := range across.Len() {
					if !yield(&c.chunks[start+i]) {
						return
					}
				}
			}
		}
	}
}
