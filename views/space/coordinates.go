package space

import (
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/packing"
)

// Positions shows a coordinate as float64. Unlike its physical values, they keep
// a zero that is Zarr 2's default fill value, as the grid's transform and seam do.
func Positions(coordinate *dataset.Variable) dataset.Values {
	encoding := packing.Encoding{DType: coordinate.DType, Attrs: coordinate.Attrs}
	return dataset.Values{DType: array.Float64, Convert: func(dst, src []byte) {
		copy(array.As[float64](dst), encoding.Coordinates(src))
	}}
}

// HasLongitudes reports whether a raster's x is a longitude in degrees, which may
// jump by a turn from one column to the next: 179, -180.
func HasLongitudes(s dataset.Space) bool {
	if s.X == nil || !s.X.DType.IsNumber() {
		return false
	}
	units := strings.ToLower(s.X.Attrs.Text("units"))
	return strings.HasPrefix(units, "deg") || s.CRS.Geographic && !strings.HasPrefix(units, "rad")
}
