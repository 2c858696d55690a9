package nd

import "unsafe"

// Span is Len consecutive indices that start at From in a source, and at To in a destination.
type Span struct{ To, From, Len int }

// Dim is what a copy takes along one dimension. Its strides are in cells.
type Dim struct {
	Spans                []Span
	DstStride, SrcStride int
}

// isUnbroken reports whether runs of the given length follow each other without a gap on both sides.
func (d *Dim) isUnbroken(run int) bool { return d.DstStride == run && d.SrcStride == run }

// CopySpans copies the cells at every combination of the dimensions' spans. A
// cell's position on either side is the sum of its indices times their strides.
// Every other copy is a case of this one. It allocates nothing.
func CopySpans(dst, src []byte, dims []Dim, cellSize int) {
	c := copier{dst: dst, src: src, cellSize: cellSize, run: 1}
	to, from := 0, 0
	for ; len(dims) > 0; dims = dims[:len(dims)-1] {
		last := &dims[len(dims)-1]
		if len(last.Spans) != 1 || last.Spans[0].Len > 1 && !last.isUnbroken(c.run) {
			break
		}
		s := last.Spans[0]
		to, from, c.run = to+s.To*last.DstStride, from+s.From*last.SrcStride, c.run*s.Len
	}
	switch {
	case c.run == 0:
	case len(dims) == 0:
		c.copy(to, from, c.run)
	default:
		c.along(dims, to, from)
	}
}

type copier struct {
	dst, src []byte
	cellSize int
	run      int // the cells of the trailing dimensions that are unbroken on both sides
}

func (c *copier) copy(to, from, cells int) {
	copy(c.dst[to*c.cellSize:][:cells*c.cellSize], c.src[from*c.cellSize:][:cells*c.cellSize])
}

func (c *copier) along(dims []Dim, to, from int) {
	d := &dims[0]
	for _, s := range d.Spans {
		to, from := to+s.To*d.DstStride, from+s.From*d.SrcStride
		switch {
		case len(dims) == 1 && d.isUnbroken(c.run):
			c.copy(to, from, s.Len*c.run)
		case len(dims) <= 2 && c.transpose(dims, s.Len, to, from):
		case len(dims) == 1:
			size := c.cellSize
			copyRuns(c.dst, to*size, d.DstStride*size, c.src, from*size, d.SrcStride*size, s.Len, c.run*size)
		default:
			for i := range s.Len {
				c.along(dims[1:], to+i*d.DstStride, from+i*d.SrcStride)
			}
		}
	}
}

func copyRuns(dst []byte, to, dstStep int, src []byte, from, srcStep, count, length int) {
	for range count {
		copy(dst[to:to+length], src[from:])
		to, from = to+dstStep, from+srcStep
	}
}

// plane is rows of cells that are consecutive in the destination only.
type plane struct {
	rows, columns              int
	to, from                   int
	dstRowStride, srcRowStride int
	srcColumnStride            int
}

// transpose copies count indices of the first of one or two dimensions, if they
// make a plane of cells that fit a register, and reports whether they do.
func (c *copier) transpose(dims []Dim, count, to, from int) bool {
	last := &dims[len(dims)-1]
	if c.run != 1 || last.DstStride != 1 || last.SrcStride == 1 || len(last.Spans) != 1 {
		return false
	}
	p := plane{1, count, to, from, 0, 0, last.SrcStride}
	if s := last.Spans[0]; len(dims) == 2 {
		p = plane{count, s.Len, to + s.To, from + s.From*last.SrcStride, dims[0].DstStride, dims[0].SrcStride, last.SrcStride}
	}
	switch c.cellSize {
	case 1:
		copyPlane(c.dst, c.src, p)
	case 2:
		copyPlane(cellsOf[[2]byte](c.dst), cellsOf[[2]byte](c.src), p)
	case 4:
		copyPlane(cellsOf[[4]byte](c.dst), cellsOf[[4]byte](c.src), p)
	case 8:
		copyPlane(cellsOf[[8]byte](c.dst), cellsOf[[8]byte](c.src), p)
	default:
		return false
	}
	return true
}

func cellsOf[Cell any](block []byte) []Cell {
	var cell Cell
	return unsafe.Slice((*Cell)(unsafe.Pointer(unsafe.SliceData(block))), len(block)/int(unsafe.Sizeof(cell)))
}

// stripColumns is how many cells of a row copyPlane moves before it takes the
// next row, so that the lines that it reads from stay in the processor's cache.
const stripColumns = 16

func copyPlane[Cell any](dst, src []Cell, p plane) {
	for first := 0; first < p.columns; first += stripColumns {
		for row := range p.rows {
			out := dst[p.to+row*p.dstRowStride+first:][:min(stripColumns, p.columns-first)]
			from, step := p.from+row*p.srcRowStride+first*p.srcColumnStride, p.srcColumnStride
			for i := range out {
				out[i] = src[from]
				from += step
			}
		}
	}
}
