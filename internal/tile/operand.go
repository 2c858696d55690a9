package tile

import (
	"bytes"
	"context"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/tree"
)

// Operand is a tile's part of a variable, for code that computes on it and knows only NaN as missing. The variable
// need not be one of the Tiler's: a coordinate goes on past a seam or an edge, as in a .nc tile.
func (t *Tiler) Operand(ctx context.Context, spec Spec, v *dataset.Variable) (_ render.Variable, err error) {
	in, values, options := tile{t, spec}, v.Values(dataset.Masked), t.ds.Options()
	widen := values.Missing != nil && values.DType.Kind != array.Float && v.IsData && options.Values != dataset.Stored && options.FillMissing == nil
	// Nearly every integer of a NetCDF file could hold the default fill, so only the tiles that do become floats.
	if widen && values.Convert == nil && bytes.Equal(values.Missing, packing.DefaultFill(values.DType)) {
		widen, err = holds(ctx, in.show(v, values).Cells, values.Missing)
	}
	if widen {
		values = asFloats(v, options.Float32)
	}
	return in.positioned(v, in.show(v, values)), err
}

func holds(ctx context.Context, content tree.Content, cell []byte) (bool, error) {
	cells := buffers.Get(int(content.Size()))
	defer buffers.Put(cells)
	if err := content.ReadAt(ctx, cells, 0); err != nil {
		return false, err
	}
	for from := 0; ; {
		at := bytes.Index(cells[from:], cell)
		if from += at; at < 0 || from%len(cell) == 0 {
			return at >= 0, nil
		}
		from++
	}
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
