package raster

import (
	"math"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

func TestNoDataIsExactOrMarksNothing(t *testing.T) {
	for _, c := range []struct {
		text  string
		dtype array.DType
		want  any
	}{
		{"18446744073709551615", array.Uint64, uint64(math.MaxUint64)},
		{"-9223372036854775807", array.Int64, int64(math.MinInt64 + 1)},
		{" -9999.0 ", array.Int16, int16(-9999)}, {"-9999,5", array.Float64, -9999.5},
		{"-3.40282346638529e+38", array.Float32, float32(-math.MaxFloat32)},
		{"-1.79769313486232e+308", array.Float64, -math.MaxFloat64}, {"-1.#INF", array.Float64, math.Inf(-1)},
		{"-9999", array.Uint8, nil}, {"256", array.Uint8, nil}, {"0.5", array.Int32, nil}, {"-nan", array.Int32, nil},
	} {
		cell, err := ParseNoData(c.text, c.dtype)
		var got any
		if cell != nil {
			got = packing.AttrOf(c.dtype, cell)
		}
		if err != nil || got != c.want {
			t.Errorf("%s as %s: got %v, %v, want %v", c.text, c.dtype, got, err, c.want)
		}
	}
}
