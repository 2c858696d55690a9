package dataset

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// Variable is one array with its meaning.
type Variable struct {
	// Array is what is left after subsetting and --add-dim. Every dimension has a
	// name, and text of any length has become fixed-width UTF-8 with _Encoding.
	*array.Array
	IsData  bool      // not a coordinate, bounds, grid mapping or mesh table
	Time    *TimeAxis // nil without one
	TimeDim int       // the position of time among Dims, or -1
	Space   Space
	// Scratch is the bytes that ReadChunk may borrow beside dst: a subset decodes a
	// whole stored chunk in order to crop it.
	Scratch int

	options  *Options
	position int // among the dataset's variables
}

// Values is one way to show a variable's cells.
type Values = packing.Values

func (v *Variable) encoding() packing.Encoding { return packing.Of(v.Array) }

// Packed reports whether the stored cells have a scale or an offset.
func (v *Variable) Packed() bool { return v.encoding().Packed() }

// flagAttrs mark categories, which xarray stores as floats where some are missing.
var flagAttrs = []string{"flag_values", "flag_masks", "flag_meanings"}

// IsDiscrete reports whether the cells are flags or counts, which have no values between them.
func (v *Variable) IsDiscrete() bool {
	return v.WasInteger || v.encoding().IsPlainInteger() || slices.ContainsFunc(flagAttrs, v.Attrs.Has)
}

// Physical is the values that xarray gives, whatever the options: unpacked, and NaN where missing.
func (v *Variable) Physical() Values { return v.encoding().Physical() }

// Positions shows a coordinate as float64. Unlike its physical values, they keep
// a zero that is Zarr 2's default fill value, as the grid's transform and seam do.
func (v *Variable) Positions() Values {
	encoding := v.encoding()
	return Values{DType: array.Float64, Convert: func(dst, src []byte) {
		copy(array.As[float64](dst), encoding.Coordinates(src))
	}}
}

// Values is how a format that prefers one kind shows the variable, after
// --values, --fill-missing and --float32.
func (v *Variable) Values(preferred Kind) Values {
	o := v.options
	physical := preferred == Physical
	switch {
	case o.Values == Stored:
		physical = false
	case !v.adjustable():
		physical = physical || o.Values == Physical && v.Packed()
	case o.Values == Physical, o.FillMissing != nil, o.Float32 && (v.Packed() || v.DType == array.Float64):
		// Narrowing a stored marker could make it equal to a value, which NaN never is.
		physical = true
	}
	if physical {
		return v.adjusted(v.Physical(), v.DType)
	}
	return v.adjusted(v.encoding().Stored(), v.DType)
}

// Computed is how to show cells that were computed from physical ones, as by
// interpolation. Its Convert takes cells of the given type, not stored ones.
func (v *Variable) Computed(dtype array.DType) Values {
	values := v.Physical()
	values.DType, values.Convert = dtype, nil
	return v.adjusted(values, values.DType)
}

// adjustable reports whether --float32 and --fill-missing apply. They would damage times, coordinates and ids.
func (v *Variable) adjustable() bool {
	return v.IsData && !hasDates(v)
}

func (v *Variable) adjusted(values Values, from array.DType) Values {
	if v.adjustable() && v.options.Float32 {
		values = values.Float32(from)
	}
	if v.adjustable() && v.options.FillMissing != nil {
		values = values.Filled(from, *v.options.FillMissing)
	}
	return values
}

// ReadFloats reads the physical values of part of a coordinate, with no cache.
func (v *Variable) ReadFloats(ctx context.Context, box nd.Box) ([]float64, error) {
	if !v.DType.IsNumber() {
		return nil, fmt.Errorf("coordinate %s holds %s, not numbers", v.Name, v.DType)
	}
	cells, err := v.readCoordinate(ctx, box)
	if err != nil {
		return nil, err
	}
	return v.encoding().Coordinates(cells), nil
}

func (v *Variable) readCoordinate(ctx context.Context, box nd.Box) ([]byte, error) {
	cells, err := v.Read(ctx, box)
	if err != nil {
		return nil, fmt.Errorf("cannot read coordinate %s: %w", v.Name, err)
	}
	return cells, nil
}

// maxCoordinateCells bounds a coordinate that is read whole while a source opens.
const maxCoordinateCells = 1 << 25

func (v *Variable) allFloats(ctx context.Context) ([]float64, error) {
	if cells := nd.Cells(v.Shape()); cells > maxCoordinateCells {
		return nil, fmt.Errorf("coordinate %s has %d values, past the limit of %d", v.Name, cells, maxCoordinateCells)
	}
	return v.ReadFloats(ctx, nd.Whole(v.Shape()))
}

// rounding is how far a coordinate's value may lie from the number that was meant.
func (v *Variable) rounding(value float64) float64 {
	if v.Physical().DType.Size <= 4 && (v.DType.Kind == array.Float || v.Packed()) {
		return math.Abs(value) * 0x1p-23
	}
	return math.Abs(value) * 1e-13
}

// spans reports whether v has all the dimensions of other.
func (v *Variable) spans(other *Variable) bool {
	return !slices.ContainsFunc(other.Dims, func(dim string) bool { return !slices.Contains(v.Dims, dim) })
}

func (v *Variable) setAttrs(attrs array.Attrs) {
	changed := *v.Array
	changed.Attrs = attrs
	v.Array = &changed
}
