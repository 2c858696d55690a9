package dataset

import (
	"context"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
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

	options *Options
}

// TimeAxis is one dimension that is time. Its other fields and its methods are those of [Times].
type TimeAxis struct {
	*Times
	Coordinate *Variable // nil if the dimension has none; then levels count from 0
}

// Space is where a variable's cells lie. Its other fields and its methods are those of [Location].
type Space struct {
	Location
	// X and Y are a raster's 1-D coordinates, the 2-D longitude and latitude of a
	// curvilinear grid, or those along a cell axis. Either may be nil.
	X, Y *Variable
}

func (v *Variable) encoding() packing.Encoding { return packing.Of(v.Array) }

// Packed reports whether the stored cells have a scale or an offset.
func (v *Variable) Packed() bool { return v.encoding().Packed() }

// IsDiscrete reports whether the cells are flags or counts, which have no values between them.
func (v *Variable) IsDiscrete() bool { return cf.IsDiscrete(v.Array) }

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

// Masked is the values to compute on, whatever the options that choose what is shown.
func (v *Variable) Masked() Values { return v.masking().Masked() }

// masking is the encoding with the valid range that counts. That of a coordinate is too often another convention's.
func (v *Variable) masking() packing.Encoding {
	if v.options.IgnoreValidRange || !v.IsData {
		return v.encoding().IgnoringRange()
	}
	return v.encoding()
}

// Values is how a format that prefers one kind shows the variable, after
// --values, --fill-missing and --float32.
func (v *Variable) Values(preferred Kind) Values {
	var values Values
	switch o := v.options; {
	case v.showsStored(preferred):
		values = v.masking().Explained(false).Stored()
	case preferred == Masked || v.adjustable() && o.FillMissing != nil:
		values = v.Masked()
	case preferred == Stored: // Such a format has attributes, and its readers must still know what is missing.
		values = v.masking().Explained(true).Physical()
	default:
		values = v.Physical()
	}
	return v.adjusted(values, v.DType)
}

func (v *Variable) showsStored(preferred Kind) bool {
	switch o := v.options; {
	case o.Values == Stored || preferred != Stored:
		return o.Values == Stored
	case !v.adjustable():
		return o.Values != Physical || !v.Packed()
	default:
		// Narrowing a stored marker could make it equal to a value, which NaN never is.
		return o.Values != Physical && o.FillMissing == nil && (!o.Float32 || !v.Packed() && v.DType != array.Float64)
	}
}

// WithNoData is Values for a format that says what is missing by one value and can be relied on
// for nothing else, as a GeoTIFF: stored values where they will do, and else masked ones.
func (v *Variable) WithNoData() Values {
	encoding := v.masking()
	switch {
	case v.options.Values == Stored:
		return v.adjusted(encoding.Stored(), v.DType)
	case encoding.NeedsDecoding() || !v.showsStored(Stored):
		return v.Values(Masked)
	}
	return v.adjusted(encoding.WithNoData(), v.DType)
}

// Computed is how to show cells that were computed from masked ones, as by
// interpolation. Its Convert takes cells of the given type, not stored ones.
func (v *Variable) Computed(dtype array.DType) Values {
	values := v.Masked()
	values.DType, values.Convert = dtype, nil
	return v.adjusted(values, values.DType)
}

// adjustable reports whether --float32 and --fill-missing apply. They would damage times, coordinates and ids.
func (v *Variable) adjustable() bool {
	return v.IsData && !cf.HasDates(v.Array)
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
	return cf.ReadFloats(ctx, v.Array, box)
}
