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

// Marker is a missing value as one cell, whatever type it was given in. It is nil if that is no single number, or no cell can equal it.
func Marker(dtype array.DType, value any) []byte {
	if own, cell, _ := CellsOf(value); own == dtype && len(cell) == dtype.Size {
		return cell
	}
	if numbers := (array.Attrs{{Value: value}}).Numbers(""); len(numbers) == 1 && dtype.IsNumber() {
		if cell, exact := cellOf(dtype, numbers[0]); exact || dtype.Kind == array.Float {
			return cell
		}
	}
	return nil
}

const defaultFloatFill = 9.9692099683868690e+36

var defaultFills = map[array.DType]any{
	array.Int8: -127, array.Int16: -32767, array.Int32: math.MinInt32 + 1, array.Int64: int64(math.MinInt64 + 2),
	array.Uint8: math.MaxUint8, array.Uint16: math.MaxUint16, array.Uint32: uint32(math.MaxUint32), array.Uint64: uint64(math.MaxUint64 - 1),
	array.Float32: defaultFloatFill, array.Float64: defaultFloatFill,
}

// DefaultFill is the cell that netCDF-C gives where none was written, or nil if the type has none. Callers must not change it.
func DefaultFill(dtype array.DType) []byte { return defaultFillCells[dtype] }

var defaultFillCells = func() map[array.DType][]byte {
	cells := map[array.DType][]byte{}
	for dtype, fill := range defaultFills {
		cells[dtype] = Marker(dtype, fill)
	}
	return cells
}()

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
