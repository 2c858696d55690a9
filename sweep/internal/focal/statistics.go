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
		total: &total{withCentre: withCentre},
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
		total: &total{withCentre: withCentre, divided: true},
	}
}

// Std is the standard deviation, divided by n. It finds the mean first, so that a large one costs no precision.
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

// total is a kernel that is a plain sum wherever nothing is missing, for which vector.go has shortcuts.
type total struct{ withCentre, divided bool }

func (t *total) factors(neighbors int) (keepCentre, divisor float64) {
	if t.withCentre {
		keepCentre = 1
	}
	if t.divided {
		return keepCentre, float64(neighbors) + keepCentre
	}
	return keepCentre, 1
}

func (h *Hood) total(withCentre bool) (sum float64, count int) {
	plane, base := h.Plane, h.Base
	count = len(h.Neighbors)
	if withCentre {
		sum, count = sum+plane[h.At], count+1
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
