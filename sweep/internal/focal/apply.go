package focal

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// Kernel computes the patches of one tile, one after another.
type Kernel struct {
	// compute returns a result as Patch describes it, which is not the patch's own Values.
	compute func(p *Patch) []float64
	// seesMissing gives a missing centre a result too. Otherwise it stays missing.
	seesMissing bool
	// copies is the most arrays of a patch's size that it holds, besides Values.
	copies int
	// overlap is how many windows long a patch should be, since the kernel works on the cells around the owned ones too.
	overlap int
	// square asks for small and square patches, in place of long rows.
	square bool
	// onlyAdds is true if it combines cells by no other operation.
	onlyAdds bool
}

// PerCell is a kernel that calls a function for each cell, which begin returns for each patch.
// copies is the number of arrays that it loads.
func PerCell(seesMissing bool, copies int, begin func(*Patch) func(*Hood) float64) Kernel {
	return Kernel{seesMissing: seesMissing, copies: 1 + copies, compute: func(p *Patch) []float64 {
		cell, results := begin(p), p.floats(p.span)
		for h := range p.hoods {
			if seesMissing || !math.IsNaN(p.Values[h.At]) {
				results[h.At-p.first] = cell(h)
			}
		}
		return results
	}}
}

// A patch owns about patchCells, in rows of patchRow, so that a few copies stay in the processor's second cache.
const patchCells, patchRow, squareSide = 1 << 14, 512, 64

// patches cuts an owned shape evenly.
func (k Kernel) patches(w *Window, owned []int) nd.Grid {
	cells, longest := patchCells, patchRow
	if k.square {
		cells, longest = squareSide*squareSide, squareSide
	} else if k.overlap > 0 {
		// Around a wide window, the cells that patches share cost more than leaving that cache does.
		scale := min(max(slices.Max(w.reach.Shape())/4, 1), 8)
		cells, longest = scale*cells, min(scale, 2)*longest
	}
	shape := make([]int, len(owned))
	for d := range shape {
		shape[d] = min(owned[d], max(1, k.overlap*(w.reach[d].Len()-1)))
	}
	for _, d := range slices.Backward(w.order()) {
		shape[d] = min(owned[d], max(shape[d], min(longest, cells*shape[d]/nd.Cells(shape))))
		count := max(1, (owned[d]+shape[d]/2)/shape[d])
		shape[d], longest = (owned[d]+count-1)/count, cells
	}
	return nd.RegularGrid(owned, shape)
}

// largestPatch is the number of cells in it, or on a cell axis a guess at that.
func (k Kernel) largestPatch(w *Window, owned []int) int {
	if w.onCells {
		levels := w.levelsAround(owned)
		side := int(math.Sqrt(float64(min(cellsInTable(levels), owned[w.space[0]])))) + 2*w.stencil.Outer + 1
		return side * side * levels
	}
	shape := k.patches(w, owned).Largest()
	for d := range shape {
		shape[d] += w.reach[d].Len() - 1
	}
	return nd.Cells(shape)
}

// Memory is the bytes that Apply takes for a tile that owns some shape.
func (k Kernel) Memory(w *Window, owned []int) int64 {
	bytes := 8 * int64(1+k.copies) * int64(k.largestPatch(w, owned))
	if w.onCells {
		bytes += 5 * int64(owned[w.space[0]])
	}
	return bytes
}

// Apply writes the result for each owned cell to out, in C order: as float32, as float64, or as uint8 with 0 for missing.
func (k Kernel) Apply(ctx context.Context, w *Window, chunk *planner.Chunk, in Input, out []byte, dtype array.DType) error {
	if k.largestPatch(w, chunk.Local.Shape()) > math.MaxInt32/4 {
		return fmt.Errorf("the windows of a tile of shape %v are past the limit of 2^29 cells", chunk.Local.Shape())
	}
	p := &Patch{ctx: ctx, window: w, chunk: chunk, order: w.order(), tile: chunk.Shape(), source: in.DType, result: dtype}
	p.box, p.strides = make(nd.Box, len(p.tile)), make([]int, len(p.tile))
	defer p.release()
	visit := func() bool {
		p.hasGaps, p.divisor = p.load(p.Values, in, p.box), 1
		p.isClipped = p.table == nil && p.box.Intersect(nd.Whole(p.tile)).Cells() < len(p.Values)
		results, centres := k.compute(p)[:p.span], p.Values[p.first:]
		if k.seesMissing || !p.hasGaps {
			centres = results
		}
		p.store(out, dtype, results, centres)
		return ctx.Err() == nil
	}
	if w.onCells {
		err := p.eachOnCells(k.onlyAdds, visit)
		return cmp.Or(ctx.Err(), err)
	}
	p.eachIn(k.patches(w, chunk.Local.Shape()), visit)
	return ctx.Err()
}

// eachIn lays out one patch of a grid after another, all levels of a place first, until visit returns false.
func (p *Patch) eachIn(grid nd.Grid, visit func() bool) (goesOn bool) {
	dims, owned := slices.Concat(p.window.space, p.window.others), make(nd.Box, len(grid))
	counts := make([]int, len(dims))
	for k, d := range dims {
		counts[k] = grid[d].Count()
	}
	for index := range nd.Whole(counts).Indices() {
		for k, d := range dims {
			part, start := grid[d].Chunk(index[k]), p.chunk.Local[d].Start
			owned[d] = nd.Range{Start: start + part.Start, Stop: start + part.Stop}
		}
		if p.table != nil {
			owned[dims[0]] = nd.Range{Stop: p.table.owned()}
		}
		p.Moved = !slices.ContainsFunc(index[len(p.window.space):], func(i int) bool { return i > 0 })
		if p.lay(owned); !visit() {
			return false
		}
	}
	return true
}

// divideLater divides a kernel's results by the numbers of each. If that is nil, they are divided by every as they are stored.
func (p *Patch) divideLater(results, each []float64, every float64) {
	if each == nil {
		p.divisor = every
		return
	}
	divide(results, each, 0)
}

// store copies the owned cells' results, which are missing where their centres are.
func (p *Patch) store(out []byte, dtype array.DType, results, centres []float64) {
	dim, strides := p.rowDim(), nd.Strides(p.chunk.Local.Shape())
	length, from, to := p.owned[dim].Len(), p.strides[dim], strides[dim]
	inOnePass := dtype == array.Float32 && from == 1 && to == 1
	if !inOnePass {
		if p.divisor != 1 {
			divide(results, nil, p.divisor)
		}
		mask(results, centres)
	}
	for index, at := range p.lines(dim) {
		start := 0
		for d, i := range index {
			start += (i - p.chunk.Local[d].Start) * strides[d]
		}
		if p.table != nil {
			start += p.table.near.Start * to
		}
		switch src := results[at-p.first:]; {
		case dtype == array.Uint8:
			roundToBytes(out[start:], to, src, from, length)
		case inOnePass:
			narrow(array.As[float32](out)[start:], src[:length], centres[at-p.first:], p.divisor)
		case dtype == array.Float32:
			scatter(array.As[float32](out)[start:], to, src, from, length)
		case from == 1 && to == 1:
			copy(array.As[float64](out)[start:], src[:length])
		default:
			scatter(array.As[float64](out)[start:], to, src, from, length)
		}
	}
}

func scatter[T float32 | float64](dst []T, to int, src []float64, from, length int) {
	for i := range length {
		dst[i*to] = T(src[i*from])
	}
}
