package focal

import (
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// Input is a tile of numbers or booleans.
type Input struct {
	Cells []byte
	DType array.DType
	// Dims gives the chunk's dimension for each of the input's. Along those that it lacks, it is repeated.
	Dims []int
	// Missing is the value that marks missing cells, or NaN.
	Missing float64
}

// Load returns an input's cells at the positions of Values, until the next patch.
func (p *Patch) Load(in Input) []float64 {
	cells := p.floats(len(p.Values))
	p.load(cells, in, p.box)
	return cells
}

// LoadPlaces returns one level of an input, in room if that is large enough.
func (p *Patch) LoadPlaces(room []float64, in Input) []float64 {
	level := slices.Clone(p.box)
	for _, d := range p.window.others {
		level[d] = nd.Range{Stop: 1}
	}
	room = slices.Grow(room[:0], level.Cells())[:level.Cells()]
	p.load(room, in, level)
	return room
}

// load reports whether it may have met a missing cell.
func (p *Patch) load(dst []float64, in Input, box nd.Box) (hasGaps bool) {
	strides, stride := make([]int, len(p.tile)), 1
	for _, d := range slices.Backward(in.Dims) {
		strides[d] = stride
		stride *= p.tile[d]
	}
	if p.table != nil {
		readerOf(in).gather(dst, p.table, strides[p.order[0]], p.starts(box, p.window.others, strides))
		return hasNaN(dst)
	}
	last := p.rowDim()
	columns, inside := box[last], box[last].Intersect(nd.Range{Stop: p.tile[last]})
	before, src, mayHaveGaps := inside.Start-columns.Start, readerOf(in), in.DType.Kind == array.Float || !math.IsNaN(in.Missing)
	for i, start := range p.starts(box, p.order[:len(p.order)-1], strides) {
		row := dst[i*columns.Len():][:columns.Len()]
		if start == outside {
			fill(row, nan)
			continue
		}
		fill(row[:before], nan)
		src.line(row[before:][:inside.Len()], start+inside.Start*strides[last], strides[last])
		fill(row[before+inside.Len():], nan)
		hasGaps = hasGaps || mayHaveGaps && hasNaN(row[before:][:inside.Len()])
	}
	return hasGaps
}

// outside is the start of cells that the tile lacks.
const outside = -1

// starts returns where each index of a box along some dimensions lies in an input, in C order.
func (p *Patch) starts(box nd.Box, dims, strides []int) []int {
	starts := []int{0}
	for _, d := range dims {
		inner := make([]int, 0, len(starts)*box[d].Len())
		for _, start := range starts {
			for i := box[d].Start; i < box[d].Stop; i++ {
				if start == outside || i < 0 || i >= p.tile[d] {
					inner = append(inner, outside)
				} else {
					inner = append(inner, start+i*strides[d])
				}
			}
		}
		starts = inner
	}
	return starts
}

func fill(cells []float64, value float64) {
	for i := range cells {
		cells[i] = value
	}
}

// A reader converts an input's cells, with NaN for those that are missing.
type reader interface {
	// line reads every step-th cell from first on.
	line(dst []float64, first, step int)
	// gather reads the levels that begin at starts, for one cell of a table after another. Cells lie step apart.
	gather(dst []float64, cells *table, step int, starts []int)
}

func readerOf(in Input) reader {
	switch in.DType {
	case array.Float32:
		return numbersOf[float32](in)
	case array.Float64:
		return numbersOf[float64](in)
	case array.Int8:
		return numbersOf[int8](in)
	case array.Int16:
		return numbersOf[int16](in)
	case array.Int32:
		return numbersOf[int32](in)
	case array.Int64:
		return numbersOf[int64](in)
	case array.Uint16:
		return numbersOf[uint16](in)
	case array.Uint32:
		return numbersOf[uint32](in)
	case array.Uint64:
		return numbersOf[uint64](in)
	}
	return numbersOf[uint8](in)
}

type numbers[T array.Number] struct {
	cells   []T
	missing float64
}

func numbersOf[T array.Number](in Input) reader {
	return &numbers[T]{array.As[T](in.Cells), in.Missing}
}

func (n *numbers[T]) line(dst []float64, first, step int) {
	done := 0
	if step == 1 {
		done = widen(dst, n.cells[first:])
	}
	convert(dst[done:], n.cells[first+done:], step)
	markMissing(dst, n.missing)
}

func convert[T array.Number](dst []float64, src []T, step int) {
	for i := range dst {
		dst[i] = float64(src[i*step])
	}
}

func (n *numbers[T]) gather(dst []float64, cells *table, step int, starts []int) {
	levels := len(starts)
	for l := 0; l < levels; {
		// The cells that lie side by side come in vectors, of one level or of four.
		done, taken := 0, 1
		if four := starts[l:min(l+4, levels)]; step == 1 && len(four) == 4 && !slices.Contains(four, outside) {
			done, taken = interleave(dst[l:], levels, n.cells[cells.near.Start:], [4]int(four), cells.near.Len()), 4
		} else if step == 1 && levels == 1 {
			done = widen(dst[:cells.near.Len()], n.cells[starts[0]+cells.near.Start:])
		}
		for ; taken > 0; l, taken = l+1, taken-1 {
			gatherLevel(dst[l:], levels, n.cells, starts[l], step, cells, done)
		}
	}
	markMissing(dst, n.missing)
}

func gatherLevel[T array.Number](dst []float64, levels int, src []T, start, step int, cells *table, from int) {
	if start == outside {
		for i := range cells.len() {
			dst[i*levels] = nan
		}
		return
	}
	src = src[start:]
	for i := from; i < cells.near.Len(); i++ {
		dst[i*levels] = float64(src[(cells.near.Start+i)*step])
	}
	for i, local := range cells.far {
		dst[(cells.near.Len()+i)*levels] = float64(src[int(local)*step])
	}
}
