package tile

import (
	"bytes"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
)

// Operand is a tile's part of a variable, for code that computes on it and knows only NaN as missing. The variable
// need not be one of the Tiler's: a coordinate goes on past a seam or an edge, as in a .nc tile. It decodes no data.
func (t *Tiler) Operand(spec Spec, v *dataset.Variable) render.Variable {
	in, values, options := tile{t, spec}, v.Values(dataset.Masked), t.ds.Options()
	// Nearly every integer of a NetCDF file could hold the default fill, so that alone does not make it a float.
	marksMissing := values.Missing != nil && (values.Convert != nil || !bytes.Equal(values.Missing, packing.DefaultFill(values.DType)))
	if marksMissing && values.DType.Kind != array.Float && v.IsData && options.Values != dataset.Stored && options.FillMissing == nil {
		values = asFloats(v, options.Float32)
	}
	return in.positioned(v, in.show(v, values))
}

// positioned keeps a coordinate running one way, past a seam and through padding.
func (t tile) positioned(v *dataset.Variable, shown render.Variable) render.Variable {
	if seam := t.seamOf(v); seam != nil {
		shown = seam.monotonic(v)
	}
	if t.isPosition(v) {
		shown = continued(shown, Inside(t.Chunk, t.first(), v))
	}
	return shown
}
