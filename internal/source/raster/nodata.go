package raster

import (
	"fmt"
	"math"
	"sort"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

// ParseNoData returns the cell that GDAL's text stands for, or nil if no cell can equal it.
func ParseNoData(text string, dtype array.DType) ([]byte, error) {
	if text = strings.TrimSpace(text); text == "" {
		return nil, nil
	}
	number, err := ParseNumber(text)
	if err != nil {
		return nil, fmt.Errorf("the nodata value %w", err)
	}
	// GDAL takes a value that was printed with too few digits for the largest float32.
	if dtype == array.Float32 && math.Abs(math.Abs(number)/math.MaxFloat32-1) < 1e-10 {
		number = math.Copysign(math.MaxFloat32, number)
	}
	// 64-bit integers do not survive a float64.
	var value any = number
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		value = whole
	} else if whole, err := strconv.ParseUint(text, 10, 64); err == nil {
		value = whole
	}
	return packing.Marker(dtype, value), nil
}

// spellings are those of C libraries, and the decimal comma of some locales.
var spellings = strings.NewReplacer("-nan(ind)", "nan", "-nan", "nan", "-1.#qnan", "nan", "1.#qnan", "nan", "-1.#ind", "nan", "1.#inf", "inf", ",", ".")

// ParseNumber reads a number as GDAL and other writers of its formats print it.
func ParseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(spellings.Replace(strings.ToLower(strings.TrimSpace(text))), 64)
	switch {
	case math.IsInf(number, 0) && err != nil: // The largest float64, rounded up.
		return math.Copysign(math.MaxFloat64, number), nil
	case err != nil:
		return 0, fmt.Errorf("%.40q is not a number", text)
	case math.IsNaN(number):
		return math.Float64frombits(0x7ff8 << 48), nil
	}
	return number, nil
}

// Missing is the cells that GDAL takes for one nodata value. Among floats those are every NaN,
// or all within a few last bits, or next to the largest float all that are huge.
type Missing struct {
	size            int
	mask, low, span uint64 // a cell is missing if its bits under mask are from low to low+span
}

// MissingOf takes a cell that is not nil.
func MissingOf(dtype array.DType, noData []byte) Missing {
	var cell [1]uint64
	copy(array.BytesOf(cell[:]), noData)
	m := Missing{size: dtype.Size, mask: math.MaxUint64, low: cell[0]}
	if dtype.Kind != array.Float {
		return m
	}
	value := packing.Floats(dtype, noData)[0]
	magnitude, infinity := uint64(1)<<(8*dtype.Size-1)-1, map[int]uint64{2: 0x7c00, 4: 0x7f8 << 20, 8: 0x7ff << 52}[dtype.Size]
	switch {
	case math.IsNaN(value):
		m.mask, m.low, m.span = magnitude, infinity+1, magnitude-infinity-1
	case value == 0:
		m.mask, m.low = magnitude, 0
	case dtype.Size > 2 && !math.IsInf(value, 0):
		own := cell[0] & magnitude
		near := func(bits uint64) bool { return isNear(math.Float64frombits(bits), math.Float64frombits(own)) }
		if dtype.Size == 4 {
			near = func(bits uint64) bool {
				return isNear(math.Float32frombits(uint32(bits)), math.Float32frombits(uint32(own)))
			}
		}
		below := uint64(sort.Search(int(own), func(i int) bool { return !near(own - 1 - uint64(i)) }))
		above := uint64(sort.Search(int(infinity-1-own), func(i int) bool { return !near(own + 1 + uint64(i)) }))
		m.low, m.span = m.low-below, below+above
	}
	return m
}

// isNear is GDAL's comparison, in which the sum may overflow.
func isNear[T float32 | float64](a, b T) bool { return max(a-b, b-a) < 0x1p-23*(a+b)*2 }

// Replace sets each missing cell to the one at its place in others, which is as long as cells.
func (m Missing) Replace(cells, others []byte) { m.replace(cells, others, 1) }

// Set sets each missing cell to one value.
func (m Missing) Set(cells, value []byte) { m.replace(cells, value, 0) }

func (m Missing) replace(cells, others []byte, step int) {
	switch m.size {
	case 1:
		replace[uint8](m, cells, others, step)
	case 2:
		replace[uint16](m, cells, others, step)
	case 4:
		replace[uint32](m, cells, others, step)
	default:
		replace[uint64](m, cells, others, step)
	}
}

func replace[T uint8 | uint16 | uint32 | uint64](m Missing, cells, others []byte, step int) {
	mask, low, span, to, from := T(m.mask), T(m.low), T(m.span), array.As[T](cells), array.As[T](others)
	for i, bits := range to {
		if bits&mask-low <= span {
			to[i] = from[i*step]
		}
	}
}
