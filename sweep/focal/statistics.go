package focal

import "math"

// The statistics skip missing neighbours, and take in the centre if asked to.
// Products are rounded by an explicit conversion, which forbids fused multiply-add.

// Sum adds the centre first, and then the neighbours in order.
func Sum(withCentre bool) Kernel {
	return Kernel{
		Cell: func(h *Hood) float64 {
			sum, _ := h.total(withCentre)
			return sum
		},
		row: func(out []float64, h *Hood) { h.rowTotals(out, withCentre, 1) },
	}
}

// Count is the number of cells that are not missing.
func Count(withCentre bool) Kernel {
	return Kernel{Cell: func(h *Hood) float64 {
		_, count := h.total(withCentre)
		return float64(count)
	}}
}

// Mean is Sum over Count, and missing where that is 0.
func Mean(withCentre bool) Kernel {
	return Kernel{
		Cell: func(h *Hood) float64 {
			sum, count := h.total(withCentre)
			if count == 0 {
				return nan
			}
			return sum / float64(count)
		},
		row: func(out []float64, h *Hood) {
			count := len(h.Neighbors)
			if withCentre {
				count++
			}
			h.rowTotals(out, withCentre, float64(count))
		},
	}
}

// Std is the standard deviation, divided by n. It takes two passes, which lose nothing to a large mean.
func Std(withCentre bool) Kernel {
	return Kernel{Cell: func(h *Hood) float64 {
		sum, count := h.total(withCentre)
		if count == 0 {
			return nan
		}
		mean, squares := sum/float64(count), 0.0
		if withCentre {
			squares = float64((h.Plane[h.At] - mean) * (h.Plane[h.At] - mean))
		}
		for _, offset := range h.Neighbors {
			if value := h.Plane[h.Base+int(offset)]; !math.IsNaN(value) {
				squares += float64((value - mean) * (value - mean))
			}
		}
		return math.Sqrt(squares / float64(count))
	}}
}

// Min is the least value, and missing where there is none.
func Min(withCentre bool) Kernel {
	return Kernel{Cell: func(h *Hood) float64 {
		least, _ := h.extremes(withCentre)
		return least
	}}
}

// Max is the greatest value, and missing where there is none.
func Max(withCentre bool) Kernel {
	return Kernel{Cell: func(h *Hood) float64 {
		_, greatest := h.extremes(withCentre)
		return greatest
	}}
}

// MaxDiff is the largest absolute difference between the centre and a neighbour, and 0 with none.
func MaxDiff() Kernel {
	return Kernel{Cell: func(h *Hood) float64 {
		// The bits of numbers without a sign sort as the numbers do, with NaN last, and integers compare without a branch.
		const infinity = 0x7ff << 52
		centre, largest := h.Plane[h.At], uint64(0)
		for _, offset := range h.Neighbors {
			if bits := math.Float64bits(h.Plane[h.Base+int(offset)]-centre) &^ (1 << 63); bits <= infinity {
				largest = max(largest, bits)
			}
		}
		return math.Float64frombits(largest)
	}}
}

func (h *Hood) total(withCentre bool) (sum float64, count int) {
	plane, base := h.Plane, h.Base
	count = len(h.Neighbors)
	if withCentre {
		sum, count = plane[h.At], count+1
	}
	for _, offset := range h.Neighbors {
		if value := plane[base+int(offset)]; math.IsNaN(value) {
			count--
		} else {
			sum += value
		}
	}
	return sum, count
}

func (h *Hood) extremes(withCentre bool) (least, greatest float64) {
	plane, base := h.Plane, h.Base
	least, greatest = math.Inf(1), math.Inf(-1)
	if withCentre {
		least, greatest = plane[h.At], plane[h.At]
	}
	for _, offset := range h.Neighbors {
		if value := plane[base+int(offset)]; !math.IsNaN(value) {
			least, greatest = min(least, value), max(greatest, value)
		}
	}
	if least > greatest {
		return nan, nan
	}
	return least, greatest
}

// rowTotals gives total's sums over divisor for a raster's cells from h.At on,
// adding in the same order. They are NaN where the centre or a neighbour is.
func (h *Hood) rowTotals(out []float64, withCentre bool, divisor float64) {
	row := func(offset int32) []float64 { return h.Plane[h.At+int(offset):][:len(out)] }
	copy(out, row(0))
	if !withCentre {
		for i, centre := range out {
			out[i] = centre - centre
		}
	}
	offsets := h.Neighbors
	for ; len(offsets) >= 4; offsets = offsets[4:] {
		addFour(out, row(offsets[0]), row(offsets[1]), row(offsets[2]), row(offsets[3]))
	}
	for _, offset := range offsets {
		for i, value := range row(offset) {
			out[i] += value
		}
	}
	for i := range out {
		out[i] /= divisor
	}
}

func addFour(out, a, b, c, d []float64) {
	a, b, c, d = a[:len(out)], b[:len(out)], c[:len(out)], d[:len(out)]
	for i := range out {
		out[i] = out[i] + a[i] + b[i] + c[i] + d[i]
	}
}
