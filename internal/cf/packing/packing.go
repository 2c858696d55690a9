// Package packing turns stored cells into physical values: it masks and unpacks
// by the CF conventions, in the types and order of operations that xarray uses.
package packing

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"github.com/halofs/halofs/dataset/array"
)

var (
	// EncodingAttrs are the attributes that say how cells stand for values.
	EncodingAttrs = []string{"scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned"}
	// ValidAttrs are the attributes that give the valid range.
	ValidAttrs = []string{"valid_min", "valid_max", "valid_range"}
	// RangeAttrs are the attributes that bound the values.
	RangeAttrs = append(slices.Clip(ValidAttrs), "actual_range")

	markerNames = []string{"_FillValue", "missing_value"}
)

// Encoding is how an array stores its values.
type Encoding struct {
	DType array.DType
	Attrs array.Attrs
	// FromJSON says that the attributes came from JSON. NumPy rounds such numbers to
	// the cells' type before it computes, where it widens the cells for a NetCDF double.
	FromJSON bool
	NoData   []byte // as in array.Array

	rangeIgnored bool
}

// Of is an array's encoding.
func Of(a *array.Array) Encoding {
	return Encoding{DType: a.DType, Attrs: a.Attrs, FromJSON: a.AttrsFromJSON, NoData: a.NoData}
}

// Values is one way to show an array's cells.
type Values struct {
	DType   array.DType
	Attrs   array.Attrs // true of the cells as shown
	Missing []byte      // the cell that marks missing, or nil
	// Convert makes the shown cells from as many stored ones. It is nil if their
	// bytes are the same. dst and src do not overlap.
	Convert func(dst, src []byte)
}

// Scale is what the cells are multiplied by, if anything.
func (e Encoding) Scale() (float64, bool) { return e.Attrs.Float("scale_factor") }

// Offset is what is then added, if anything.
func (e Encoding) Offset() (float64, bool) { return e.Attrs.Float("add_offset") }

// Packed reports whether the cells have a scale or an offset.
func (e Encoding) Packed() bool {
	_, scaled := e.Scale()
	_, shifted := e.Offset()
	return e.DType.IsNumber() && (scaled || shifted)
}

// IsPlainInteger reports whether the cells are integers with no scale or offset.
func (e Encoding) IsPlainInteger() bool {
	return (e.DType.Kind == array.Int || e.DType.Kind == array.Uint) && !e.Packed()
}

// IsNarrow reports whether the physical values are floats of 32 bits or fewer.
func (e Encoding) IsNarrow() bool {
	return (e.DType.Kind == array.Float || e.Packed()) && e.recipe().to.Size <= 4
}

// Stored is the cells as they are, with the attributes that explain them.
func (e Encoding) Stored() Values {
	values := Values{DType: e.DType, Attrs: e.Attrs, Missing: e.NoData}
	if !e.DType.IsNumber() {
		return values
	}
	for _, name := range markerNames {
		if numbers := e.Attrs.Numbers(name); len(numbers) > 0 {
			if cell, exact := cellOf(e.DType, numbers[0]); exact {
				values.Missing = cell
				break
			}
		}
	}
	return values
}

// Physical is the cells unpacked, with NaN where they are missing.
func (e Encoding) Physical() Values {
	if !e.DType.IsNumber() {
		return e.Stored()
	}
	if e.DType.Size == 1 && e.Attrs.Text("dtype") == "bool" {
		return Values{DType: array.DType{Kind: array.Bool, Size: 1}, Attrs: e.Attrs.Without("dtype", "_FillValue")}
	}
	r := e.recipe()
	values := Values{DType: r.to, Convert: r.converter()}
	values.Attrs = e.Attrs.Without(EncodingAttrs...)
	values.Attrs = e.physicalRanges(values.Attrs, r)
	if r.to.Kind == array.Float {
		values.Missing = nanCell(r.to)
		if e.Attrs.Has("_FillValue") || e.Attrs.Has("missing_value") {
			values.Attrs = values.Attrs.With("_FillValue", AttrOf(r.to, values.Missing))
		}
	}
	return values
}

// recipe is the steps from a stored cell to a physical one.
type recipe struct {
	from, to        array.DType // from has the signedness that _Unsigned asks for
	markers         []float64   // compared after the cast to the physical type
	scale, offset   float64
	scaled, shifted bool
	wide            bool // each step is computed in float64 and then rounded to float32
}

func (e Encoding) recipe() recipe {
	r := recipe{from: e.DType}
	switch unsigned := e.Attrs.Text("_Unsigned"); {
	case unsigned == "true" && e.DType.Kind == array.Int:
		r.from.Kind = array.Uint
	case unsigned == "false" && e.DType.Kind == array.Uint:
		r.from.Kind = array.Int
	}
	r.markers = e.markers(r.from)
	r.scale, r.scaled = e.Scale()
	r.offset, r.shifted = e.Offset()
	scaleType, offsetType := e.attrType("scale_factor"), e.attrType("add_offset")
	masked, packed := len(r.markers) > 0, r.scaled || r.shifted
	onlyNaN := !masked && r.from.Kind == array.Float && slices.ContainsFunc(markerNames, e.Attrs.Has)

	switch {
	case !packed && (!masked || r.from.Kind == array.Float):
		r.to = r.from
	case !packed && r.from.Size <= 2:
		r.to = array.Float32
	case !packed:
		r.to = array.Float64
	case onlyNaN && r.from == array.Float64:
		r.to = array.Float64
	case onlyNaN:
		r.to = array.Float32
		r.wide = !e.FromJSON && (scaleType.Size == 8 || offsetType.Size == 8)
	case scaleType == array.Float32 && !r.shifted:
		r.to = array.Float32
	case scaleType == array.Float32 && offsetType == array.Float32 && (r.from.Size != 4 || r.from.Kind == array.Float):
		r.to = array.Float32
	case !r.shifted && !masked && scaleType.Kind == array.Int && holds(scaleType, r.from):
		r.to = scaleType
	default:
		// xarray would also keep the type of an integer scale that loses fractions or missing cells.
		r.to = array.Float64
	}
	return r
}

func (r recipe) withMarker(marker float64) recipe {
	r.markers = append(slices.Clone(r.markers), marker)
	slices.Sort(r.markers)
	return r
}

// holds reports whether a signed integer type holds every value of another type.
func holds(signed, other array.DType) bool {
	return other.Kind == array.Int && other.Size <= signed.Size || other.Kind == array.Uint && other.Size < signed.Size
}

// markers lists the values that stand for a missing cell, other than NaN.
func (e Encoding) markers(from array.DType) []float64 {
	fill := e.Attrs.Floats("_FillValue")
	if from != e.DType && len(fill) == 1 {
		cell, _ := cellOf(e.DType, e.Attrs.Numbers("_FillValue")[0])
		fill = Floats(from, cell)
	}
	markers := slices.DeleteFunc(append(fill, e.Attrs.Floats("missing_value")...), math.IsNaN)
	slices.Sort(markers)
	return slices.Compact(markers)
}

// attrType is the type of a numeric attribute, or the zero DType.
func (e Encoding) attrType(name string) array.DType {
	if numbers := e.Attrs.Numbers(name); len(numbers) > 0 {
		return cmp.Or(typeOf(numbers[0].Type()), array.Int64)
	}
	return array.DType{}
}

// physicalRanges restates the attributes that bound the values, since readers mask by them.
func (e Encoding) physicalRanges(attrs array.Attrs, r recipe) array.Attrs {
	if r.to == e.DType && !r.scaled && !r.shifted {
		return attrs
	}
	r.markers = nil
	unpack := Values{DType: r.to, Convert: r.converter()}
	attrs = slices.Clone(attrs)
	for i, attr := range attrs {
		numbers := attrs[i : i+1].Numbers(attr.Name)
		if !slices.Contains(RangeAttrs, attr.Name) || len(numbers) == 0 || len(numbers) > 2 {
			continue
		}
		isStored := attr.Name != "actual_range" && e.isStoredBound(numbers[0]) // That one is physical by definition.
		var cells []byte
		for _, number := range numbers {
			cell, _ := cellOf(r.to, number)
			if stored, ok := e.storedBound(r.from, number); isStored && ok {
				cell = unpack.Apply(stored, 1)
			} else if isStored && r.to.Kind == array.Float {
				cell, _ = cellOf(r.to, reflect.ValueOf(r.unpack(floatOf(number))))
			}
			if isStored && r.scale < 0 {
				cells = append(cell, cells...)
			} else {
				cells = append(cells, cell...)
			}
		}
		attrs[i].Value = AttrOf(r.to, cells)
		if opposite, ok := opposites[attr.Name]; ok && isStored && r.scale < 0 {
			attrs[i].Name = opposite
		}
	}
	return attrs
}

var opposites = map[string]string{"valid_min": "valid_max", "valid_max": "valid_min"}

// storedBound is the cell for a bound, which may be spelled with either signedness.
func (e Encoding) storedBound(from array.DType, number reflect.Value) ([]byte, bool) {
	if cell, exact := cellOf(from, number); exact {
		return cell, true
	}
	return cellOf(e.DType, number)
}

func (r recipe) unpack(stored float64) float64 {
	if r.scaled {
		stored = float64(stored * r.scale)
	}
	return stored + r.offset
}

// Apply converts count stored cells, and may return them as they are.
func (v Values) Apply(stored []byte, count int) []byte {
	if v.Convert == nil {
		return stored
	}
	cells := make([]byte, count*v.DType.Size)
	v.Convert(cells, stored)
	return cells
}

// Coordinates gives the physical values of a numeric coordinate's cells as float64.
// It masks no zero: that is only Zarr 2's default fill value, and a real position.
func (e Encoding) Coordinates(cells []byte) []float64 {
	r := e.recipe()
	r.markers = slices.DeleteFunc(r.markers, func(marker float64) bool { return marker == 0 })
	return Floats(r.to, Values{DType: r.to, Convert: r.converter()}.Apply(cells, len(cells)/e.DType.Size))
}
