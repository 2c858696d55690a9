package netcdf

import (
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

func attrNumbers(stored []byte, dtype array.DType, bigEndian bool) any {
	cells := slices.Clone(stored)
	toLittleEndian(cells, dtype, bigEndian)
	return packing.AttrOf(dtype, cells)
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
	if cell := packing.Marker(dtype, value); cell != nil {
		return attrs.With(name, packing.AttrOf(dtype, cell))
	}
	return attrs.Without(name)
}
