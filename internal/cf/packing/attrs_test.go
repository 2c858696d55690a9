package packing_test

import (
	"fmt"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

// The cells are those of netCDF4-python's default_fillvals.
func TestDefaultFills(t *testing.T) {
	for dtype, want := range map[array.DType]string{
		array.Int8:    "81",
		array.Uint8:   "ff",
		array.Int16:   "0180",
		array.Uint16:  "ffff",
		array.Int32:   "01000080",
		array.Uint32:  "ffffffff",
		array.Int64:   "0200000000000080",
		array.Uint64:  "feffffffffffffff",
		array.Float32: "0000f07c",
		array.Float64: "0000000000009e47",
		array.Float16: "",
	} {
		if got := fmt.Sprintf("%x", packing.DefaultFill(dtype)); got != want {
			t.Errorf("%s: got %s, want %s", dtype, got, want)
		}
	}
}
