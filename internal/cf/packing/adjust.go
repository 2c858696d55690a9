package packing

import (
	"math"
	"reflect"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
)

// chainCells is how many cells pass through two conversions at a time: few enough to stay in the CPU's cache.
const chainCells = 4096

// chain runs one conversion after another. Either may be nil.
func chain(first func(dst, src []byte), srcSize int, second func(dst, src []byte), middleSize, dstSize int) func(dst, src []byte) {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(dst, src []byte) {
		middle := buffers.Get(chainCells * middleSize)
		defer buffers.Put(middle)
		for piece := range slices.Chunk(src, chainCells*srcSize) {
			n := len(piece) / srcSize
			first(middle[:n*middleSize], piece)
			second(dst[:n*dstSize], middle[:n*middleSize])
			dst = dst[n*dstSize:]
		}
	}
}

// Widen returns the conversion from stored cells to v's values in a wider type, or nil
// if no byte changes. Missing cells become the given one, unless that is nil.
func (v Values) Widen(stored, wider array.DType, missing []byte) func(dst, src []byte) {
	cast := Values{DType: wider}
	if r := (recipe{from: v.DType, to: wider}); wider != v.DType {
		if wider.Kind != array.Float {
			// A signed type of the same size gets the same bits.
			r.to.Kind, r.scale, r.scaled = array.Int, 1, true
		}
		cast.Convert = r.converter()
	}
	convert := chain(v.Convert, stored.Size, cast.Convert, v.DType.Size, wider.Size)
	if v.Missing == nil || missing == nil || v.DType.Kind == array.Float {
		return convert
	}
	return chain(convert, stored.Size, Replacer(cast.Apply(v.Missing, 1), missing), wider.Size, wider.Size)
}

// Float32 gives float cells as float32, and leaves other types alone. stored is
// the type that v converts from.
func (v Values) Float32(stored array.DType) Values {
	if v.DType.Kind != array.Float || v.DType == array.Float32 {
		return v
	}
	cast := Values{DType: array.Float32, Convert: recipe{from: v.DType, to: array.Float32}.converter()}
	out := cast
	out.Convert = chain(v.Convert, stored.Size, cast.Convert, v.DType.Size, 4)
	if v.Missing != nil {
		out.Missing = cast.Apply(v.Missing, 1)
	}
	out.Attrs = slices.Clone(v.Attrs)
	for i, attr := range out.Attrs {
		if numbers := v.Attrs.Floats(attr.Name); numbers != nil && slices.Contains(slices.Concat(markerNames, RangeAttrs), attr.Name) {
			cells := make([]byte, 4*len(numbers))
			recipe{from: array.Float64, to: array.Float32}.converter()(cells, array.BytesOf(numbers))
			out.Attrs[i].Value = AttrOf(array.Float32, cells)
		}
	}
	return out
}

// Filled replaces each missing cell of physical values with fill, which then counts as a value
// like any other. Integers that cannot hold it are left. stored is the type that v converts from.
func (v Values) Filled(stored array.DType, fill float64) Values {
	if v.Missing == nil || math.IsNaN(fill) {
		return v
	}
	cell, exact := cellOf(v.DType, reflect.ValueOf(fill))
	if v.DType.Kind != array.Float && !exact {
		return v
	}
	// Float16 and float32 cannot hold every number, and another one must not stand in for it.
	if got := Floats(v.DType, cell)[0]; v.DType == array.Float16 && got != fill {
		return v.Float32(stored).Filled(stored, fill)
	}
	var replace func(dst, src []byte)
	switch v.DType {
	case array.Float16:
		replace = replaceNaN(array.As[uint16](cell)[0], 0x7c00)
	case array.Float32:
		replace = replaceNaN(array.As[uint32](cell)[0], 0x7f800000)
	case array.Float64:
		replace = replaceNaN(array.As[uint64](cell)[0], 0x7ff0000000000000)
	default:
		replace = Replacer(v.Missing, cell)
	}
	return Values{
		DType:   v.DType,
		Attrs:   v.Attrs.Without(markerNames...).Without(RangeAttrs...),
		Convert: chain(v.Convert, stored.Size, replace, v.DType.Size, v.DType.Size),
	}
}

// replaceNaN works on bits: without its sign, a NaN is any pattern above infinity's.
func replaceNaN[B uint16 | uint32 | uint64](fill, infinity B) func(dst, src []byte) {
	return func(dst, src []byte) {
		in := array.As[B](src)
		out := array.As[B](dst)[:len(in)]
		for i, bits := range in {
			if bits<<1 > infinity<<1 {
				bits = fill
			}
			out[i] = bits
		}
	}
}
