package series

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// This file compares arrays that may differ by how their files store them.

func physicalFloats(a *array.Array, cells []byte) []float64 {
	values := encodingOf(a).Masked()
	return packing.Floats(values.DType, values.Apply(cells, len(cells)/a.DType.Size))
}

func allWithin(a, b []float64, tolerance float64, narrow bool) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool {
		return x == y || math.Abs(x-y) <= tolerance || math.IsNaN(x) && math.IsNaN(y) || narrow && float32(x) == float32(y)
	})
}

// sameValues compares a box of each array. Files that pack a value in their own ways may each be off by half a step.
func sameValues(ctx context.Context, a, b *array.Array, boxes [2]nd.Box) (bool, error) {
	if a.DType.Kind == array.Text || b.DType.Kind == array.Text {
		return true, nil // Labels are not compared.
	}
	mine, err := a.Read(ctx, boxes[0])
	if err != nil {
		return false, err
	}
	theirs, err := b.Read(ctx, boxes[1])
	if err != nil {
		return false, err
	}
	alike := a.DType == b.DType && spell(pick(a.Attrs, packing.EncodingAttrs)) == spell(pick(b.Attrs, packing.EncodingAttrs))
	if same := alike && bytes.Equal(mine, theirs); same || !a.DType.IsNumber() || !b.DType.IsNumber() {
		return same, nil
	}
	tolerance := 0.0
	for _, e := range []packing.Encoding{encodingOf(a), encodingOf(b)} {
		if scale, scaled := e.Scale(); scaled && !alike && e.DType.Kind != array.Float {
			tolerance += 0.51 * math.Abs(scale)
		}
	}
	narrow := encodingOf(a).IsNarrow() || encodingOf(b).IsNarrow()
	return allWithin(physicalFloats(a, mine), physicalFloats(b, theirs), tolerance, narrow), nil
}

// sameButForRounding reports whether two coordinates agree as far as float32 can tell, and to a hundredth of a cell.
func sameButForRounding(ctx context.Context, a, b *array.Array) (bool, error) {
	shape := a.Shape()
	isReal := func(c *array.Array) bool { return c.DType.IsNumber() && !encodingOf(c).IsPlainInteger() }
	if !a.DType.IsNumber() || !b.DType.IsNumber() || !isReal(a) && !isReal(b) || !slices.Equal(a.Dims, b.Dims) ||
		!slices.Equal(shape, b.Shape()) || nd.Cells(shape) > 4*cf.MaxCoordinateCells {
		return false, nil
	}
	var values [2][]float64
	for i, c := range []*array.Array{a, b} {
		cells, err := c.ReadAll(ctx)
		if err != nil {
			return false, err
		}
		values[i] = encodingOf(c).Coordinates(cells)
	}
	least, most := math.Inf(1), math.Inf(-1)
	for _, value := range values[0] {
		if math.Abs(value) < 1e19 { // and so no filler
			least, most = min(least, value), max(most, value)
		}
	}
	tolerance := 0x1p-21 * max(-least, most, 0)
	if most > least {
		tolerance = min(tolerance, 0.01*(most-least)/float64(slices.Max(shape)))
	}
	return allWithin(values[0], values[1], tolerance, encodingOf(a).IsNarrow() || encodingOf(b).IsNarrow()), nil
}
