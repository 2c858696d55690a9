package cf

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// flagAttrs mark categories, which xarray stores as floats where some are missing.
var flagAttrs = []string{"flag_values", "flag_masks", "flag_meanings"}

// IsDiscrete reports whether the cells are flags or counts, which have no values between them.
func IsDiscrete(a *array.Array) bool {
	return a.WasInteger || packing.Of(a).IsPlainInteger() || slices.ContainsFunc(flagAttrs, a.Attrs.Has)
}

// MissingValues lists the stored numbers that mark a cell as missing. NetCDF's default fill goes without saying.
func MissingValues(a *array.Array) (values []any) {
	markers := slices.Concat(a.Attrs.Numbers("_FillValue"), a.Attrs.Numbers("missing_value"))
	if a.NoData != nil && a.DType.IsNumber() && !slices.Equal(a.NoData, packing.DefaultFill(a.DType)) {
		markers = append(markers, reflect.ValueOf(packing.AttrOf(a.DType, a.NoData)))
	}
	seen := map[string]bool{}
	for _, marker := range markers {
		if cell := packing.Marker(a.DType, marker.Interface()); cell != nil && !seen[string(cell)] {
			values, seen[string(cell)] = append(values, packing.AttrOf(a.DType, cell)), true
		}
	}
	return values
}

// ReadCells reads the stored cells of part of a coordinate, with no cache.
func ReadCells(ctx context.Context, c *array.Array, box nd.Box) ([]byte, error) {
	cells, err := c.Read(ctx, box)
	if err != nil {
		return nil, unreadable(c.Name, err)
	}
	return cells, nil
}

func unreadable(name string, err error) error {
	return fmt.Errorf("cannot read coordinate %s: %w", name, err)
}

// ReadFloats reads the physical values of part of a coordinate, with no cache.
func ReadFloats(ctx context.Context, c *array.Array, box nd.Box) ([]float64, error) {
	if !c.DType.IsNumber() {
		return nil, fmt.Errorf("coordinate %s holds %s, not numbers", c.Name, c.DType)
	}
	cells, err := ReadCells(ctx, c, box)
	return packing.Of(c).Coordinates(cells), err
}

// Label is a cell of fixed-width text, without its padding.
func Label(dtype array.DType, cell []byte) string {
	text := string(cell)
	if dtype.Kind == array.UTF32 {
		text = string(array.As[int32](cell))
	}
	text, _, _ = strings.Cut(text, "\x00")
	return strings.TrimSpace(text)
}

// MaxCoordinateCells bounds a coordinate that is read whole while a source opens.
const MaxCoordinateCells = 1 << 25

// ReadAllFloats is ReadFloats for the whole coordinate.
func ReadAllFloats(ctx context.Context, c *array.Array) ([]float64, error) {
	if cells := nd.Cells(c.Shape()); cells > MaxCoordinateCells {
		return nil, fmt.Errorf("coordinate %s has %d values, past the limit of %d", c.Name, cells, MaxCoordinateCells)
	}
	return ReadFloats(ctx, c, nd.Whole(c.Shape()))
}

// ToDegrees converts the values of a longitude or latitude that is in radians, and leaves all others.
func ToDegrees(c *array.Array, values []float64) {
	if InRadians(c.Attrs) && (IsLongitude(c) || IsLatitude(c)) {
		for i := range values {
			values[i] *= DegreesPerRadian
		}
	}
}

// Rounding is how far a coordinate's value may lie from the number that was meant.
func Rounding(c *array.Array, value float64) float64 {
	if packing.Of(c).IsNarrow() {
		return math.Abs(value) * 0x1p-23
	}
	return math.Abs(value) * 1e-13
}
