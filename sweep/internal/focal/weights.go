package focal

import (
	"bytes"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// Gaussian is the mean of the cells that are not missing, weighted by a bell of sigma cells along every dimension of a box.
func Gaussian(w *Window, sigma float64) Kernel {
	factors, whole := make([][]float64, len(w.reach)), 1.0
	for _, d := range w.order() {
		var sum float64
		for i := w.reach[d].Start; i < w.reach[d].Stop; i++ {
			deviations := float64(i) / sigma
			factors[d] = append(factors[d], math.Exp(-deviations*deviations/2))
			sum += factors[d][i-w.reach[d].Start]
		}
		// whole gets the bits that weighing a patch of ones would give.
		before := whole
		whole = 0
		for i := range factors[d] {
			factors[d][i] /= sum
			whole += float64(factors[d][i] * before)
		}
	}
	return Kernel{overlap: 3, copies: 3, compute: func(p *Patch) []float64 {
		sums := p.weighByAxes(p.lift(add, p.anyMissing()), factors)
		var present []float64
		if p.anyMissing() {
			present = p.weighPresent(factors)
		}
		p.divideLater(sums, present, whole)
		return sums
	}}
}

// weighByAxes weighs each window by the product of a factor for each dimension.
func (p *Patch) weighByAxes(src field, factors [][]float64) []float64 {
	dst := p.overwrite(add, src).cells
	p.weighSpan(dst, src.cells, p.span, factors)
	return dst[:p.span]
}

// weighPresent is weighByAxes for 1 in each cell that is not missing. Beside the data's edge most rows of that are
// like the one before, so it copies those.
func (p *Patch) weighPresent(factors [][]float64) []float64 {
	src, dst, n := p.present().cells, p.newField(add).cells, p.rowLen()
	rows, depth := (p.span+n-1)/n, (len(p.Values)-p.span)/n+1
	differs := func(row int) bool {
		return !bytes.Equal(array.BytesOf(src[row*n:][:n]), array.BytesOf(src[(row-1)*n:][:n]))
	}
	start, lastChange := 0, 0 // The rows from start on wait to be weighed.
	for last := 1; last < rows+depth; last++ {
		row := last - depth + 1 // whose windows end in the last
		if row < rows && differs(last) {
			lastChange = last
		}
		if row > 0 && (row == rows || lastChange < row) {
			if start < row {
				p.weighSpan(dst[start*n:], src[start*n:], min(row*n, p.span)-start*n, factors)
			}
			copy(dst[min(row*n, p.span):min((row+1)*n, p.span)], dst[(row-1)*n:])
			start = row + 1
		}
	}
	return dst[:p.span]
}

// weighSpan gives the first span results. It uses as many numbers of dst as it reads of src, which dst may be.
func (p *Patch) weighSpan(dst, src []float64, span int, factors [][]float64) {
	count := span + len(p.Values) - p.span
	for _, d := range p.order {
		r := run{len(factors[d]), p.strides[d]}
		if r.length == 1 && factors[d][0] == 1 && d != p.rowDim() {
			continue
		}
		count -= r.extent()
		switch taken := p.taken; {
		case r.length > longRun && r.stride == 1:
			p.weighAlongRows(dst[:count], src, factors[d])
			p.taken = taken
		case r.length > longRun && r.stride >= strip:
			p.weighAcrossRows(dst[:count], src, r.stride, factors[d])
			p.taken = taken
		default:
			offsets, weights := withoutZeros(r.offsets(nil), factors[d])
			weigh(dst[:count], src, offsets, weights)
		}
		src = dst
	}
}

// A vector that is not aligned takes twice as long to load, so above longRun weights it pays to copy the cells first.
const longRun, strip = 32, 16

// weighAlongRows keeps a copy of the cells for each way that a vector can be shifted.
func (p *Patch) weighAlongRows(dst, src, weights []float64) {
	const stretch = 512
	gap := wholeVectors(stretch + len(weights))
	copies, offsets := p.floats(vectorLen*gap), make([]int32, len(weights))
	for j := range offsets {
		offsets[j] = int32(j%vectorLen*gap + j - j%vectorLen)
	}
	offsets, kept := withoutZeros(offsets, weights)
	for start := 0; start < len(dst); start += stretch {
		stop := min(start+stretch, len(dst))
		for shift := range vectorLen {
			copy(copies[shift*gap:], src[start+shift:stop+len(weights)-1])
		}
		weigh(dst[start:stop], copies, offsets, kept)
	}
}

// weighAcrossRows copies a strip of columns at a time, which also keeps a tall window in the processor's first cache.
func (p *Patch) weighAcrossRows(dst, src []float64, stride int, weights []float64) {
	rows, r := (len(dst)+stride-1)/stride, run{len(weights), strip}
	columns, src := p.floats(rows*strip+r.extent()), src[:len(dst)+(r.length-1)*stride]
	offsets, kept := withoutZeros(r.offsets(nil), weights)
	for first := 0; first < stride && p.ctx.Err() == nil; first += strip {
		width := min(strip, stride-first)
		for row, at := 0, first; at < len(src); row, at = row+1, at+stride {
			copy(columns[row*strip:][:width], src[at:])
		}
		weigh(columns[:rows*strip], columns, offsets, kept)
		for row, at := 0, first; at < len(dst); row, at = row+1, at+stride {
			copy(dst[at:], columns[row*strip:][:width])
		}
	}
}

// withoutZeros keeps a weight of 0 from passing a missing cell on.
func withoutZeros(offsets []int32, weights []float64) (keptOffsets []int32, kept []float64) {
	for j, weight := range weights {
		if weight != 0 {
			keptOffsets, kept = append(keptOffsets, offsets[j]), append(kept, weight)
		}
	}
	return keptOffsets, kept
}

// Weighted is the sum of a box's cells, each times its weight, and is missing if any with a weight is. The weights are in C order.
func Weighted(w *Window, weights []float64) Kernel {
	if factors := factorise(weights, w.reach.Shape()); factors != nil {
		return Kernel{overlap: 3, copies: 1, compute: func(p *Patch) []float64 { return p.weighByAxes(p.lift(add, false), factors) }}
	}
	return Kernel{copies: 1, compute: func(p *Patch) []float64 {
		offsets := make([]int32, 0, len(weights))
		for index := range nd.Whole(w.reach.Shape()).Indices() {
			offset := 0
			for d, i := range index {
				offset += i * p.strides[d]
			}
			offsets = append(offsets, int32(offset))
		}
		offsets, weights := withoutZeros(offsets, weights)
		results, dim := p.floats(p.span), p.rowDim()
		for _, at := range p.lines(dim) {
			weigh(results[at-p.first:][:p.owned[dim].Len()], p.Values[at-p.first:], offsets, weights)
		}
		return results
	}}
}

// factorise returns a factor for each dimension whose product is the weights but for rounding, or nil if there is none.
// Few weights are left as they are, so that whole numbers give whole numbers.
func factorise(weights []float64, shape []int) [][]float64 {
	const fewWeights, rounding = 49, 1e-14
	pivot := slices.MaxFunc(weights, func(a, b float64) int { return int(math.Copysign(1, math.Abs(a)-math.Abs(b))) })
	if len(weights) <= fewWeights || pivot == 0 {
		return nil
	}
	at, strides, factors := slices.Index(weights, pivot), nd.Strides(shape), make([][]float64, len(shape))
	longest := slices.Index(shape, slices.Max(shape))
	for d, middle := range nd.Unravel(at, shape) {
		for i := range shape[d] {
			factor := weights[at+(i-middle)*strides[d]]
			if d != longest {
				factor /= pivot
			}
			factors[d] = append(factors[d], factor)
		}
	}
	for index := range nd.Whole(shape).Indices() {
		product, weight := 1.0, weights[nd.Ravel(index, shape)]
		for d, i := range index {
			product *= factors[d][i]
		}
		if math.Abs(product-weight) > rounding*math.Abs(weight) {
			return nil
		}
	}
	return factors
}
