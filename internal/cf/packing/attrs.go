package packing

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// WithNumbers turns a scale, offset or missing value that was typed as text, such as "0.01",
// into its number. It fails for a scale or offset that is no number, since the cells then mean nothing.
func WithNumbers(dtype array.DType, attrs array.Attrs) (array.Attrs, error) {
	if !dtype.IsNumber() {
		return attrs, nil
	}
	for _, name := range markerNames {
		if marker, ok := numberIn(attrs, name); ok && dtype == array.Float32 {
			attrs = attrs.With(name, float32(marker))
		} else if ok {
			attrs = attrs.With(name, marker)
		}
	}
	for _, name := range []string{"scale_factor", "add_offset"} {
		if number, ok := numberIn(attrs, name); ok {
			attrs = attrs.With(name, number)
		}
		value, _ := attrs.Get(name)
		if _, ok := attrs.Float(name); !ok && value != nil {
			return attrs, fmt.Errorf("its %s is %.40s, and not one number", name, array.AppendJSON(nil, value))
		}
	}
	return attrs, nil
}

func numberIn(attrs array.Attrs, name string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.TrimSpace(attrs.Text(name)), 64)
	return number, err == nil
}

// Fill is _FillValue as one cell, whatever type it was given in. It is nil if there is none, or no cell can equal it.
func (e Encoding) Fill() []byte {
	value, _ := e.Attrs.Get("_FillValue")
	if dtype, cell, _ := CellsOf(value); dtype == e.DType && len(cell) == dtype.Size {
		return cell
	}
	if numbers := e.Attrs.Numbers("_FillValue"); len(numbers) == 1 && e.DType.IsNumber() {
		if cell, exact := cellOf(e.DType, numbers[0]); exact || e.DType.Kind == array.Float {
			return cell
		}
	}
	return nil
}

// WithUnsignedBytes restates signed bytes that are marked _Unsigned as unsigned ones, and leaves any other encoding.
func (e Encoding) WithUnsignedBytes() Encoding {
	if e.DType != array.Int8 || e.Attrs.Text("_Unsigned") != "true" {
		return e
	}
	e.DType, e.Attrs = array.Uint8, e.Attrs.Without("_Unsigned")
	for _, name := range []string{"_FillValue", "missing_value", "valid_min", "valid_max", "valid_range", "flag_values", "flag_masks"} {
		numbers := e.Attrs.Floats(name)
		if len(numbers) == 0 || slices.ContainsFunc(numbers, func(n float64) bool { return n != math.Trunc(n) || n < math.MinInt8 || n > math.MaxUint8 }) {
			continue
		}
		cells := make([]uint8, len(numbers))
		for i, n := range numbers {
			cells[i] = uint8(int(n))
		}
		e.Attrs = e.Attrs.With(name, cells)
	}
	return e
}
