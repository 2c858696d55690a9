package focal

import (
	"math"

	"github.com/halofs/halofs/dataset/array"
)

// The statistics skip missing cells.

// statistic is a kernel that reduces some planes.
func statistic(w *Window, planes int, compute func(p *Patch, anyMissing bool) []float64) Kernel {
	return Kernel{overlap: 3, copies: planes * w.copiesToReduce(), compute: func(p *Patch) []float64 { return compute(p, p.anyMissing()) }}
}

// total is a statistic that only adds.
func total(w *Window, planes int, compute func(p *Patch, anyMissing bool) []float64) Kernel {
	k := statistic(w, planes, compute)
	k.onlyAdds = true
	return k
}

func (p *Patch) combine(op operation, anyMissing bool) []float64 {
	return p.reduce(op, p.lift(op, anyMissing)).cells[:p.span]
}

// counts returns the number of cells in each window, or nil and the number in every one.
func (p *Patch) counts(anyMissing bool) (each []float64, every int) {
	every, isEven := len(p.window.steps), true
	if p.table != nil {
		fewest, most := p.table.degrees()
		if every, isEven = most, fewest == most; p.window.hasCentre {
			every++
		}
	}
	if p.isClipped && !p.hasGaps && p.window.Len() == p.window.reach.Cells() {
		return p.countsInTile(), 0
	}
	if anyMissing || !isEven {
		return p.reduce(add, p.present()).cells[:p.span], 0
	}
	return nil, every * p.window.levels()
}

// countsInTile is counts for a window that is a box, where the only missing cells are past the tile's end.
func (p *Patch) countsInTile() []float64 {
	along := func(d, i int) float64 {
		reach := p.window.reach[d]
		return float64(min(i+reach.Stop, p.tile[d]) - max(i+reach.Start, 0))
	}
	dim := p.rowDim()
	counts, row := p.floats(p.span), p.floats(p.owned[dim].Len())
	for i := range row {
		row[i] = along(dim, p.owned[dim].Start+i)
	}
	for index, at := range p.lines(dim) {
		rows := 1.0
		for d, i := range index {
			if d != dim {
				rows *= along(d, i)
			}
		}
		weigh(counts[at-p.first:][:len(row)], row, inLine, []float64{rows})
	}
	return counts
}

// Sum is 0 with no cells.
func Sum(w *Window) Kernel {
	return total(w, 1, func(p *Patch, anyMissing bool) []float64 { return p.combine(add, anyMissing) })
}

// Count is the number of cells that are not missing.
func Count(w *Window) Kernel {
	return total(w, 1, func(p *Patch, anyMissing bool) []float64 {
		each, every := p.counts(anyMissing)
		if each == nil {
			each = p.floats(p.span)
			fill(each, float64(every))
		}
		return each
	})
}

// Mean is Sum over Count.
func Mean(w *Window) Kernel {
	return total(w, 2, func(p *Patch, anyMissing bool) []float64 {
		sums := p.combine(add, anyMissing)
		each, every := p.counts(anyMissing)
		p.divideLater(sums, each, float64(every))
		return sums
	})
}

// Min is the least value, and missing where there is none.
func Min(w *Window) Kernel { return extreme(w, least) }

// Max is the greatest value, and missing where there is none.
func Max(w *Window) Kernel { return extreme(w, greatest) }

func extreme(w *Window, op operation) Kernel {
	if w.hasCentre {
		return statistic(w, 1, func(p *Patch, anyMissing bool) []float64 { return p.combine(op, anyMissing) })
	}
	return statistic(w, 2, func(p *Patch, anyMissing bool) []float64 {
		extremes := p.combine(op, anyMissing)
		each, every := p.counts(anyMissing)
		if each == nil && every == 0 {
			fill(extremes, nan)
		}
		for i, count := range each {
			if count == 0 {
				extremes[i] = nan
			}
		}
		return extremes
	})
}

// MaxDiff is the largest absolute difference between the centre and a neighbour, and 0 with none.
func MaxDiff(w *Window) Kernel {
	return statistic(w, 2, func(p *Patch, anyMissing bool) []float64 {
		lows, highs := p.combine(least, anyMissing), p.combine(greatest, anyMissing)
		for i, centre := range p.Values[p.first:][:p.span] {
			highs[i], lows[i] = highs[i]-centre, centre-lows[i]
		}
		// Equal infinities, whose difference is NaN, do not differ.
		replaceNaN(highs, highs, 0)
		replaceNaN(lows, lows, 0)
		greatest.fold(field{cells: highs}, p.span, field{cells: highs}, field{cells: lows}, inLine)
		clear(lows)
		greatest.fold(field{cells: highs}, p.span, field{cells: lows}, field{cells: highs}, inLine)
		return highs
	})
}

// Std is the standard deviation, divided by n. It comes from the sums of the cells and of their squares wherever
// those leave enough digits, and else from their spread, which takes three times as long.
func Std(w *Window) Kernel {
	return statistic(w, spread.planes()+1, func(p *Patch, anyMissing bool) []float64 {
		results, taken := p.floats(p.span), p.taken
		if p.deviateBySums(results, anyMissing) {
			return results
		}
		p.taken = taken
		f := p.reduce(spread, p.lift(spread, anyMissing))
		deviations(f.cells[:p.span], f.plane(2), f.plane(3), 0, math.Inf(1))
		for i, result := range results {
			if result == unsure {
				results[i] = f.cells[i]
			}
		}
		return results
	})
}

// deviateBySums reports whether it is sure of all results.
func (p *Patch) deviateBySums(results []float64, anyMissing bool) bool {
	each, every := p.counts(anyMissing)
	if copy(results, each) == 0 {
		fill(results, float64(every))
	}
	cells, squares := p.lift(add, anyMissing), p.newField(add)
	square(squares.cells[:len(p.Values)], cells.cells)
	// A variance that is this share of the mean square has lost as many bits. Sums of whole numbers lose none while they fit.
	share, exactBelow := 1.0/(1<<8), 0.0
	if p.result == array.Float32 {
		share = 1.0 / (1 << 24)
	}
	if p.source.Kind != array.Float {
		exactBelow = 1 << 53
	}
	return deviations(results, p.reduce(add, cells).cells, p.reduce(add, squares).cells, share, exactBelow)
}

// Ruggedness is Riley's index: the root of the sum of the squared differences from the centre.
func Ruggedness(w *Window) Kernel {
	return statistic(w, spread.planes(), func(p *Patch, anyMissing bool) []float64 {
		f := p.reduce(spread, p.lift(spread, anyMissing))
		counts, tops, sums, squares := f.cells[:p.span], f.plane(1), f.plane(2), f.plane(3)
		for i, centre := range p.Values[p.first:][:p.span] {
			if counts[i] > 0 {
				_, sum := shifted(counts[i], sums[i], squares[i], tops[i]-centre)
				if counts[i] = math.Sqrt(max(sum, 0)); math.IsInf(sum, 0) {
					counts[i] = nan // as for most windows with an infinity
				}
			}
		}
		return counts
	})
}

// shifted returns the sum and the sum of squares of some numbers, once each has grown by shift.
func shifted(count, sum, squares, shift float64) (newSum, newSquares float64) {
	newSum = float64(count*shift) + sum
	return newSum, float64((newSum+sum)*shift) + squares
}
