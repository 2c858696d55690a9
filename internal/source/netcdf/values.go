package netcdf

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/codec"
)

func toLittleEndian(cells []byte, dtype array.DType, bigEndian bool) {
	if bigEndian && dtype.Size > 1 && dtype.IsNumber() {
		codec.SwapBytes(cells, dtype.Size)
	}
}

// validText replaces each byte that is not UTF-8, as netCDF4-python does.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

func attrText(stored string) string { return validText(strings.ReplaceAll(stored, "\x00", "")) }

// oneOrAll is how attributes hold values: a list of one is that value.
func oneOrAll[T any](values []T) any {
	if len(values) == 1 {
		return values[0]
	}
	return values
}

// numberType is what depends on the Go type of a number.
type numberType struct {
	values func(cells []byte) any
	// convert returns a number in this type, or nil if it has no such value.
	convert func(x float64) any
	// defaultFill is what netCDF-C gives for cells that were never written.
	defaultFill []byte
}

func numberTypeOf[T array.Number](defaultFill T) numberType {
	isFloat := T(1)/2 != 0
	return numberType{
		values: func(cells []byte) any {
			values := make([]T, len(array.As[T](cells)))
			copy(array.BytesOf(values), cells)
			return oneOrAll(values)
		},
		convert: func(x float64) any {
			if isFloat || float64(T(x)) == x {
				return T(x)
			}
			return nil
		},
		defaultFill: array.BytesOf([]T{defaultFill}),
	}
}

const defaultFloatFill = 9.9692099683868690e+36

var numberTypes = map[array.DType]numberType{
	array.Int8: numberTypeOf[int8](-127), array.Uint8: numberTypeOf[uint8](math.MaxUint8),
	array.Int16: numberTypeOf[int16](-32767), array.Uint16: numberTypeOf[uint16](math.MaxUint16),
	array.Int32: numberTypeOf[int32](math.MinInt32 + 1), array.Uint32: numberTypeOf[uint32](math.MaxUint32),
	array.Int64: numberTypeOf[int64](math.MinInt64 + 2), array.Uint64: numberTypeOf[uint64](math.MaxUint64 - 1),
	array.Float32: numberTypeOf[float32](defaultFloatFill), array.Float64: numberTypeOf[float64](defaultFloatFill),
}

func attrNumbers(stored []byte, dtype array.DType, bigEndian bool) any {
	cells := slices.Clone(stored)
	toLittleEndian(cells, dtype, bigEndian)
	if dtype != array.Float16 {
		return numberTypes[dtype].values(cells)
	}
	var widened []float32
	for _, x := range packing.Floats(dtype, cells) {
		widened = append(widened, float32(x))
	}
	return oneOrAll(widened)
}

// withTypedFill gives _FillValue the variable's type, which old files do not always do.
// One that no cell can equal is dropped.
func withTypedFill(attrs array.Attrs, dtype array.DType) array.Attrs {
	const name = "_FillValue"
	value, ok := attrs.Get(name)
	if !ok || !dtype.IsNumber() {
		return attrs
	}
	if dtype == array.Float16 {
		dtype = array.Float32
	}
	if reflect.TypeOf(value) == reflect.TypeOf(numberTypes[dtype].convert(0)) {
		return attrs
	}
	if x, ok := attrs.Float(name); ok {
		if converted := numberTypes[dtype].convert(x); converted != nil {
			return attrs.With(name, converted)
		}
	}
	return attrs.Without(name)
}
