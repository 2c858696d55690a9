// Package focal computes a value for each cell of a tile from the cells around
// it. It does no I/O. Neighbours come in an order that depends on the grid
// alone, so a result is the same to the bit however the grid is cut into tiles.
package focal

import (
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// MaxRadius is the most rings that a kernel may reach. Its time grows with the square of them.
const MaxRadius = 256

// nan has the bits that NumPy gives it, which math.NaN does not.
var nan = math.Float64frombits(0x7ff8 << 48)

// Frame lays a tile out as planes of float64, one for each index along the
// dimensions that are not spatial. A raster's planes are padded with NaN where
// the halo is clipped, so that every cell has its neighbours at the same offsets.
type Frame struct {
	chunk   *planner.Chunk
	stencil planner.Stencil
	space   []int // the spatial dimensions
	others  []int // the rest

	shape    []int // the tile's
	before   []int // padding ahead of the tile, for each dimension
	strides  []int // for each dimension
	planeLen int
	planes   int
	indices  [][]int // the source's indices along each dimension, once asked for

	offsets []int32   // from a raster's cell to its neighbours
	weights []float64 // for each offset, 1 over its squared length in cells
}

// NewFrame returns the frame for a chunk of a plan whose halo covers the stencil.
func NewFrame(plan *planner.Plan, chunk *planner.Chunk, stencil planner.Stencil) (*Frame, error) {
	spec, shape := plan.Spec(), chunk.Shape()
	f := &Frame{
		chunk: chunk, stencil: stencil, space: spec.Space, planeLen: 1, planes: 1,
		shape: chunk.Shape(), before: make([]int, len(shape)), strides: make([]int, len(shape)),
	}
	var reach nd.Box
	if axis, _ := plan.CellAxis(); axis == nil {
		var err error
		if reach, err = rasterReach(spec, stencil.Outer); err != nil {
			return nil, err
		}
		for k, d := range f.space {
			f.before[d] = max(0, -reach[k].Start-chunk.Local[d].Start)
			shape[d] = f.before[d] + max(shape[d], chunk.Local[d].Stop+reach[k].Stop-1)
		}
	}
	for _, d := range slices.Backward(f.space) {
		f.strides[d] = f.planeLen
		f.planeLen *= shape[d]
	}
	if f.planeLen > math.MaxInt32 {
		return nil, fmt.Errorf("a tile of shape %v is past the limit of 2^31 cells in a plane", shape)
	}
	for d := len(shape) - 1; d >= 0; d-- {
		if !slices.Contains(f.space, d) {
			f.strides[d] = f.planes * f.planeLen
			f.planes *= shape[d]
			f.others = slices.Insert(f.others, 0, d)
		}
	}
	if reach != nil {
		f.listOffsets(reach, spec.Connectivity)
	}
	return f, nil
}

// rasterReach returns the steps along each axis that lead to different cells.
func rasterReach(spec planner.Spec, radius int) (nd.Box, error) {
	shape := spec.Grid.Shape()
	whole, err := spec.Grid.Reach(nd.Whole(shape), 0, spec.Connectivity)
	reach := make(nd.Box, len(shape))
	for k, length := range shape {
		back, forward := length-1, length-1
		if whole.Periods != nil && whole.Periods[k] > 0 {
			back, forward = (whole.Periods[k]-1)/2, whole.Periods[k]/2
		} else if spec.Pad != planner.Clip {
			back, forward = radius, radius
		}
		reach[k] = nd.Range{Start: -min(radius, back), Stop: min(radius, forward) + 1}
	}
	return reach, err
}

func (f *Frame) listOffsets(reach nd.Box, c planner.Connectivity) {
	for step := range reach.Indices() {
		rings, offset, squared := 0, 0, 0
		for k, n := range step {
			if c == planner.Edge {
				rings += max(n, -n)
			} else {
				rings = max(rings, n, -n)
			}
			offset += n * f.strides[f.space[k]]
			squared += n * n
		}
		if rings >= max(f.stencil.Inner, 1) && rings <= f.stencil.Outer {
			f.offsets, f.weights = append(f.offsets, int32(offset)), append(f.weights, 1/float64(squared))
		}
	}
}

// PlaneLen is the number of cells in a plane.
func (f *Frame) PlaneLen() int { return f.planeLen }

// Len is the number of cells in all planes.
func (f *Frame) Len() int { return f.planes * f.planeLen }

// Load fills dst, which has room for all planes or for the first, from a tile of
// numbers or booleans. dims gives the frame's dimension for each of the tile's;
// along those that it lacks, the tile is repeated.
func (f *Frame) Load(dst []float64, tile []byte, dtype array.DType, dims []int) {
	switch dtype {
	case array.Float32:
		load(f, dst, array.As[float32](tile), dims)
	case array.Float64:
		load(f, dst, array.As[float64](tile), dims)
	case array.Int8:
		load(f, dst, array.As[int8](tile), dims)
	case array.Int16:
		load(f, dst, array.As[int16](tile), dims)
	case array.Int32:
		load(f, dst, array.As[int32](tile), dims)
	case array.Int64:
		load(f, dst, array.As[int64](tile), dims)
	case array.Uint16:
		load(f, dst, array.As[uint16](tile), dims)
	case array.Uint32:
		load(f, dst, array.As[uint32](tile), dims)
	case array.Uint64:
		load(f, dst, array.As[uint64](tile), dims)
	default:
		load(f, dst, tile, dims)
	}
}

func load[T array.Number](f *Frame, dst []float64, src []T, dims []int) {
	shape := slices.Clone(f.shape)
	from, stride := make([]int, len(shape)), 1
	for _, d := range slices.Backward(dims) {
		from[d] = stride
		stride *= shape[d]
	}
	if len(dst) < f.Len() {
		for _, d := range f.others {
			shape[d] = 1
		}
	}
	singles, areSingles := any(src).([]float32)
	padded, filled := nd.Cells(shape) < len(dst), 0
	// Rows come in the frame's order only if the spatial dimensions are the last ones.
	if padded && !slices.IsSorted(slices.Concat(f.others, f.space)) {
		pad(dst)
		padded = false
	}
	last := f.space[len(f.space)-1]
	length, step := shape[last], from[last]
	shape[last] = 1
	for index := range nd.Whole(shape).Indices() {
		to, at := 0, 0
		for d, i := range index {
			to += (i + f.before[d]) * f.strides[d]
			at += i * from[d]
		}
		if padded {
			pad(dst[filled:to])
			filled = to + length
		}
		if areSingles && step == 1 {
			widen(dst[to:to+length], singles[at:])
		} else {
			convert(dst[to:to+length], src[at:], step)
		}
	}
	if padded {
		pad(dst[filled:])
	}
}

func pad(cells []float64) {
	for i := range cells {
		cells[i] = nan
	}
}

// convert copies every step-th number of src.
func convert[T array.Number](dst []float64, src []T, step int) {
	for i := range dst {
		dst[i] = float64(src[i*step])
	}
}

// SourceIndex fills dst with the source's index of a position among all planes.
func (f *Frame) SourceIndex(dst []int, position int) {
	if f.indices == nil {
		for d := range f.strides {
			f.indices = append(f.indices, f.chunk.Indices(d))
		}
	}
	for _, dims := range [][]int{f.others, f.space} {
		for _, d := range dims {
			dst[d] = f.indices[d][position/f.strides[d]-f.before[d]]
			position %= f.strides[d]
		}
	}
}

// Inside reports whether a position in a plane is a cell of the tile, and not padding.
func (f *Frame) Inside(position int) bool {
	for _, d := range f.space {
		if i := position/f.strides[d] - f.before[d]; i < 0 || i >= f.shape[d] {
			return false
		}
		position %= f.strides[d]
	}
	return true
}
