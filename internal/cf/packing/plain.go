package packing

import (
	"slices"

	"github.com/halofs/halofs/dataset/array"
)

// NeedsDecoding reports whether a reader that knows of one missing value, and of no
// other attribute, would misread the stored cells.
func (e Encoding) NeedsDecoding() bool {
	markers := slices.Concat(e.Attrs.Floats("_FillValue"), e.Attrs.Floats("missing_value"))
	markers = slices.CompactFunc(markers, func(a, b float64) bool {
		// JSON gives the marker of float32 cells as a float64.
		return a == b || e.DType == array.Float32 && float32(a) == float32(b)
	})
	return e.Packed() || e.Attrs.Has("_Unsigned") || len(markers) > 1
}

// Plain is a program's result as values that their type and Missing explain in full: the stored ones where they
// will do, and else the physical ones. Floats always have a Missing, and take in the default fill. A valid range
// does not count, since programs copy it from their input to results of another kind.
func (e Encoding) Plain() Values {
	named := Encoding{DType: e.DType, Attrs: e.Attrs}.Stored()
	if e.NeedsDecoding() || e.Attrs.Has("dtype") || len(e.markers(e.DType)) > 1 || e.DType.Kind == array.Float && named.Missing == nil {
		e.rangeIgnored = true
		return e.Masked()
	}
	return named
}
