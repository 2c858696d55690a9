package tile

import (
	"context"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/tree"
)

// A padded tile picks cells of the source for its padding too. That is all there is to edge and reflect.
// Left to do here: blanking those cells for missing, and continuing the coordinates.

// Inside is the part of a tile of one variable that is no padding, in the tile of another.
func Inside(chunk *planner.Chunk, from, to *dataset.Variable) nd.Box {
	return align(nd.Whole(to.Shape()), to, chunk.Inside, from)
}

// Blankable returns values that have a cell for missing padding, and that cell. It is nil unless the plan pads so.
// Integers that have none to spare become floats, in every tile of the plan.
func Blankable(ds *dataset.Dataset, plan *planner.Plan, v *dataset.Variable, values dataset.Values) (_ dataset.Values, blank []byte) {
	spec, options := plan.Spec(), ds.Options()
	hasEnds := spec.Halo > 0 && len(spec.Space) == 2 || slices.ContainsFunc(spec.Along, func(width int) bool { return width > 0 })
	if spec.Pad != planner.PadMissing || !hasEnds {
		return values, nil
	}
	if !values.DType.IsNumber() && values.DType.Kind != array.Bool {
		return values, values.Missing
	}
	if options.FillMissing != nil && values.Missing == nil {
		if fill := packing.Marker(values.DType, *options.FillMissing); fill != nil {
			return values, fill
		}
	}
	if values.Missing == nil && values.DType.Kind != array.Float {
		values = asFloats(v, options.Float32)
	}
	if values.Missing == nil {
		values.Missing = packing.Marker(values.DType, math.NaN())
	}
	values.Attrs = values.Attrs.WithDefault("_FillValue", packing.AttrOf(values.DType, values.Missing))
	return values, values.Missing
}

func asFloats(v *dataset.Variable, narrow bool) dataset.Values {
	values, wide := v.Masked(), array.Float64
	if values.DType.Kind == array.Float {
		return values
	}
	if values.DType.Kind == array.Bool {
		values.DType = array.Uint8
	}
	if values.DType.Size <= 2 || narrow {
		wide = array.Float32
	}
	nan := packing.Marker(wide, math.NaN())
	return dataset.Values{DType: wide, Attrs: values.Attrs.Without("_FillValue", "dtype"), Missing: nan, Convert: values.Widen(v.DType, wide, nan)}
}

// Blank fills those of a tile's cells, from first on, that lie outside a box.
func Blank(cells []byte, first int, shape []int, inside nd.Box, blank []byte) {
	last, size := len(shape)-1, len(blank)
	for len(cells) > 0 {
		row, column := first/shape[last], first%shape[last]
		count := min(shape[last]-column, len(cells)/size)
		kept := inside[last].Intersect(nd.Range{Start: column, Stop: column + count})
		for d := last - 1; d >= 0; d, row = d-1, row/shape[d] {
			if !inside[d].Contains(row % shape[d]) {
				kept.Stop = kept.Start
			}
		}
		if kept.Len() == 0 {
			kept = nd.Range{Start: column, Stop: column}
		}
		nd.Fill(cells[:(kept.Start-column)*size], blank)
		nd.Fill(cells[(kept.Stop-column)*size:count*size], blank)
		cells, first = cells[count*size:], first+count
	}
}

func blanked(v render.Variable, inside nd.Box, blank []byte) render.Variable {
	if cells := v.Cells; blank != nil && inside.Cells() < nd.Cells(v.Shape) {
		v.Cells = tree.Cells(nd.Cells(v.Shape), len(blank), func(ctx context.Context, dst []byte, first int) error {
			err := cells.ReadAt(ctx, dst, int64(first*len(blank)))
			Blank(dst, first, v.Shape, inside, blank)
			return err
		})
	}
	return v
}

// Continue gives the padding of a tile of coordinates the steps that lie mirrored
// inside the box, so that an even coordinate stays even and any stays monotonic.
func Continue[T int64 | float32 | float64](values []T, shape []int, inside nd.Box) {
	for d, stride := range nd.Strides(shape) {
		first, last := inside[d].Start, inside[d].Stop-1
		if first == last || inside[d].Len() == shape[d] {
			continue
		}
		for line := range len(values) / shape[d] {
			along := values[line/stride*stride*shape[d]+line%stride:]
			for k := 1; k <= first || last+k < shape[d]; k++ {
				if k <= first {
					along[(first-k)*stride] = along[first*stride] + (along[first*stride] - along[(first+k)*stride])
				}
				if last+k < shape[d] {
					along[(last+k)*stride] = along[last*stride] + (along[last*stride] - along[(last-k)*stride])
				}
			}
		}
	}
}

// isPosition is true of a coordinate that says where or when cells are, and of its bounds.
func (t tile) isPosition(v *dataset.Variable) bool {
	first := t.first()
	return slices.ContainsFunc(t.companions, func(c *dataset.Variable) bool {
		places := c == first.Space.X || c == first.Space.Y || first.Time != nil && c == first.Time.Coordinate || slices.Equal(c.Dims, []string{c.Name})
		return places && (c == v || slices.Contains(cf.IntervalNames(c.Attrs), v.Name))
	})
}

// continued is Continue for a variable on its way into a file. Integers get a type that holds any of the new values.
func continued(v render.Variable, inside nd.Box) render.Variable {
	isTime := v.DType.Kind == array.Datetime || v.DType.Kind == array.Timedelta
	if inside.Cells() == nd.Cells(v.Shape) || !v.DType.IsNumber() && !isTime {
		return v
	}
	v = v.WithoutFloat16()
	if from := v.DType; from.Kind != array.Float && !isTime {
		v = v.Converted(array.Int64, func(dst, src []byte) { copy(array.As[int64](dst), packing.Ints(from, src)) })
	}
	picked := v.Cells
	v.Attrs = v.Attrs.Without(packing.RangeAttrs...)
	v.Cells = tree.Lazy(picked.Size(), func(ctx context.Context) (tree.Content, error) {
		cells, err := tree.ReadAll(ctx, picked)
		switch v.DType {
		case array.Float32:
			Continue(array.As[float32](cells), v.Shape, inside)
		case array.Float64:
			Continue(array.As[float64](cells), v.Shape, inside)
		default:
			Continue(array.As[int64](cells), v.Shape, inside)
		}
		return tree.Bytes(cells), err
	})
	return v
}
