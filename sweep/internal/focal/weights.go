package focal

import (
	"math"
	"slices"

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
	return Kernel{overlap: 3, copies: 2, compute: func(p *Patch) []float64 {
		anyMissing := hasNaN(p.Values)
		sums := p.weighByAxes(p.lift(add, anyMissing), factors)
		if anyMissing {
			divide(sums, p.weighByAxes(p.present(), factors), 0)
		} else {
			divide(sums, nil, whole)
		}
		return sums
	}}
}

// weighByAxes weighs each window by the product of a factor for each dimension.
func (p *Patch) weighByAxes(src field, factors [][]float64) []float64 {
	// Going down a strip of this many columns keeps the rows of a tall window in the processor's cache.
	const strip = 64
	dst, count := p.overwrite(add, src), len(p.Values)
	for _, d := range p.order {
		r := run{len(factors[d]), p.strides[d]}
		if r.length == 1 && factors[d][0] == 1 && d != p.rowDim() {
			continue
		}
		count -= r.extent()
		offsets, weights := withoutZeros(r.offsets(nil), factors[d])
		if r.length <= 2*shortRun || r.stride < strip {
			weigh(dst.cells[:count], src.cells, offsets, weights)
			src = dst
			continue
		}
		for column := 0; column < r.stride && p.ctx.Err() == nil; column += strip {
			for at := column; at < count; at += r.stride {
				weigh(dst.cells[at:min(at+min(strip, r.stride-column), count)], src.cells[at:], offsets, weights)
			}
		}
		src = dst
	}
	return dst.cells[:p.span]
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
