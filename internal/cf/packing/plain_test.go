package packing_test

import (
	"bytes"
	"math"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/testing/arraytest"
)

// An unfinished sweep has stored its result's type and missing value, so these must not change.
func TestPlainDecodesOnlyWhatOneMissingValueCannotExplain(t *testing.T) {
	nan := array.BytesOf([]uint32{0x7fc00000})
	for _, c := range []struct {
		stored  array.DType
		attrs   []any
		want    array.DType
		missing []byte
	}{
		{array.Int16, nil, array.Int16, nil},
		{array.Int16, []any{"_FillValue", int16(9), "missing_value", 9.0}, array.Int16, []byte{9, 0}},
		{array.Int16, []any{"_FillValue", int16(9), "missing_value", int16(8)}, array.Float32, nan},
		{array.Int16, []any{"scale_factor", float32(2)}, array.Float32, nan},
		{array.Int8, []any{"_Unsigned", "true"}, array.Uint8, nil},
		{array.Int8, []any{"dtype", "bool"}, array.DType{Kind: array.Bool, Size: 1}, nil},
		{array.Float32, nil, array.Float32, nan},
		{array.Float32, []any{"_FillValue", math.NaN()}, array.Float32, nan},
		{array.Float32, []any{"_FillValue", float32(-1)}, array.Float32, array.BytesOf([]float32{-1})},
		{array.Float32, []any{"_FillValue", math.NaN(), "missing_value", float32(-1)}, array.Float32, nan},
		{array.Float32, []any{"_FillValue", float32(1e20), "missing_value", 1e20}, array.Float32, nan},
	} {
		got := packing.Encoding{DType: c.stored, Attrs: arraytest.Attrs(c.attrs...)}.Plain()
		if got.DType != c.want || !bytes.Equal(got.Missing, c.missing) {
			t.Errorf("%s with %v: got %s with %x missing, want %s with %x", c.stored, c.attrs, got.DType, got.Missing, c.want, c.missing)
		}
	}
}
