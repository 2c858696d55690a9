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

// Plain is values that their type and Missing explain in full: the stored ones
// where they will do, and else the physical ones. Floats always have a Missing.
func (e Encoding) Plain() Values {
	stored := e.Stored()
	if e.NeedsDecoding() || e.Attrs.Has("dtype") || len(e.markers(e.DType)) > 1 || e.DType.Kind == array.Float && stored.Missing == nil {
		return e.Physical()
	}
	return stored
}
