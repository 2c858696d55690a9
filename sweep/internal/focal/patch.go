package focal

import (
	"context"
	"iter"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// nan has the bits that NumPy gives it, which math.NaN does not.
var nan = math.Float64frombits(0x7ff8 << 48)

// Patch is some of a tile's owned cells with all that their windows hold, as one flat array of float64. It has NaN
// where the tile ends, so every cell of a raster has its neighbours at the same offsets.
//
// A kernel returns a flat array too, whose i-th number is for Values[first+i]. That cell's window starts at Values[i].
// Between the owned rows it holds numbers of no meaning, which cost less to compute than to skip.
type Patch struct {
	Values []float64
	// Moved is false if the last patch had the same places, in other levels.
	Moved bool

	ctx            context.Context
	window         *Window
	chunk          *planner.Chunk
	order          []int
	tile           []int // its shape
	source, result array.DType

	// These are in the tile, except along a cell axis, where they count in table.
	owned, box nd.Box
	strides    []int
	first      int // the first owned cell's position
	span       int // the positions from there to the last owned cell's
	table      *table

	// hasGaps is true if a cell of the tile is missing in Values, and isClipped if the tile ends within them.
	hasGaps, isClipped bool
	divisor            float64 // see divideLater

	offsets []int32 // see neighbors; nil until asked for
	indices [][]int // the source's indices along each dimension, once asked for
	scratch [][]byte
	taken   int // of scratch
}

// lay makes the patch that of some owned cells, and frees its scratch.
func (p *Patch) lay(owned nd.Box) {
	p.owned, p.first, p.span, p.taken = owned, 0, 1, 0
	stride := 1
	for _, d := range slices.Backward(p.order) {
		reach := p.window.reach[d]
		p.box[d] = nd.Range{Start: owned[d].Start + reach.Start, Stop: owned[d].Stop + reach.Stop - 1}
		if p.table != nil && d == p.order[0] {
			p.box[d].Stop = p.table.len()
		}
		if p.strides[d] != stride {
			p.strides[d], p.offsets = stride, nil
		}
		p.first -= reach.Start * stride
		p.span += (owned[d].Len() - 1) * stride
		stride *= p.box[d].Len()
	}
	p.Values = p.floats(stride)
}

// floats returns n numbers of any value, which last until the next patch. A row and a vector more lie within their capacity.
func (p *Patch) floats(n int) []float64 {
	size := 8 * (n + p.rowLen() + vectorLen)
	if p.taken == len(p.scratch) {
		p.scratch = append(p.scratch, buffers.Get(size))
	} else if len(p.scratch[p.taken]) < size {
		buffers.Put(p.scratch[p.taken])
		p.scratch[p.taken] = buffers.Get(size)
	}
	p.taken++
	return array.As[float64](p.scratch[p.taken-1])[:n]
}

func (p *Patch) anyMissing() bool { return p.hasGaps || p.isClipped }

func (p *Patch) rowLen() int { return p.box[p.order[len(p.order)-1]].Len() }

func (p *Patch) release() {
	for _, buffer := range p.scratch {
		buffers.Put(buffer)
	}
}

// lines yields the index and the position of the first cell of each owned line along a dimension.
func (p *Patch) lines(dim int) iter.Seq2[[]int, int] {
	return func(yield func([]int, int) bool) {
		starts := slices.Clone(p.owned)
		starts[dim].Stop = starts[dim].Start + 1
		for index := range starts.Indices() {
			at := 0
			for d, i := range index {
				at += (i - p.box[d].Start) * p.strides[d]
			}
			if p.ctx.Err() != nil || !yield(index, at) {
				return
			}
		}
	}
}

// rowDim is the last spatial dimension, or the last of all.
func (p *Patch) rowDim() int {
	if p.table != nil {
		return p.order[0]
	}
	return p.order[len(p.order)-1]
}

func (p *Patch) offsetOf(s step) int {
	if s == (step{}) {
		return 0
	}
	return s.y*p.strides[p.window.space[0]] + s.x*p.strides[p.window.space[1]]
}

// levelOffsets ascend from a cell to the same one in each of its window's levels.
func (p *Patch) levelOffsets() (offsets []int32) {
	levels := slices.Clone(p.window.reach)
	for _, d := range p.window.space {
		levels[d] = nd.Range{Stop: 1}
	}
	for steps := range levels.Indices() {
		offset := 0
		for d, n := range steps {
			offset += n * p.strides[d]
		}
		offsets = append(offsets, int32(offset))
	}
	return offsets
}

// neighbors returns the offsets, ascending, from a raster's cell to the others in its window.
func (p *Patch) neighbors() []int32 {
	if p.offsets == nil {
		p.offsets = make([]int32, 0, p.window.Len())
		for _, level := range p.levelOffsets() {
			for _, s := range p.window.steps {
				if level != 0 || s != (step{}) {
					p.offsets = append(p.offsets, level+int32(p.offsetOf(s)))
				}
			}
		}
	}
	return p.offsets
}

// Hood is one cell and its neighbours, any of which may be NaN.
type Hood struct {
	At int // the centre is Values[At]
	// The j-th neighbour is Values[Base+Neighbors[j]].
	Base      int
	Neighbors []int32
}

// hoods yields every owned cell.
func (p *Patch) hoods(yield func(*Hood) bool) {
	if p.table != nil {
		p.hoodsOnCells(yield)
		return
	}
	h, dim := &Hood{Neighbors: p.neighbors()}, p.rowDim()
	for _, start := range p.lines(dim) {
		for at := start; at < start+p.owned[dim].Len(); at++ {
			if h.At, h.Base = at, at; !yield(h) {
				return
			}
		}
	}
}

// tileIndex is a position's index in the tile along a dimension. It may lie outside.
func (p *Patch) tileIndex(dim, position int) int {
	i := position / p.strides[dim] % p.box[dim].Len()
	if p.table != nil && dim == p.order[0] {
		return p.table.local(i)
	}
	return p.box[dim].Start + i
}

// SourceIndex fills dst with the source's index of a position.
func (p *Patch) SourceIndex(dst []int, position int) {
	if p.indices == nil {
		for d := range p.tile {
			p.indices = append(p.indices, p.chunk.Indices(d))
		}
	}
	for d := range dst {
		dst[d] = p.indices[d][p.tileIndex(d, position)]
	}
}

// Steps fills dst with the steps from one position to another along each dimension. Along a cell axis that is the
// difference of their indices in the source.
func (p *Patch) Steps(dst []int, from, to int) {
	along := 0
	if p.table != nil {
		p.SourceIndex(dst, to)
		along = dst[p.order[0]]
		p.SourceIndex(dst, from)
		along -= dst[p.order[0]]
	}
	for d := range dst {
		dst[d] = p.tileIndex(d, to) - p.tileIndex(d, from)
	}
	if p.table != nil {
		dst[p.order[0]] = along
	}
}

// Inside reports whether a position is a cell of the tile.
func (p *Patch) Inside(position int) bool {
	for d, length := range p.tile {
		if i := p.tileIndex(d, position); i < 0 || i >= length {
			return false
		}
	}
	return true
}

// Place turns a position into an index of what LoadPlaces returns.
func (p *Patch) Place(position int) int {
	outer := p.window.space[0]
	if p.table != nil {
		return int(uint32(position) / uint32(p.strides[outer]))
	}
	return int(uint32(position) % uint32(p.strides[outer]*p.box[outer].Len()))
}
