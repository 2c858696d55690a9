package packing

import (
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
)

type float interface{ float32 | float64 }

// converter compiles the recipe into a loop, or nil if no byte changes.
func (r recipe) converter() func(dst, src []byte) {
	if r.from == r.to && len(r.markers) == 0 && !r.scaled && !r.shifted {
		return nil
	}
	switch r.from {
	case array.Int8:
		return converterFrom[int8](r)
	case array.Int16:
		return converterFrom[int16](r)
	case array.Int32:
		return converterFrom[int32](r)
	case array.Int64:
		return converterFrom[int64](r)
	case array.Uint8:
		return converterFrom[uint8](r)
	case array.Uint16:
		return converterFrom[uint16](r)
	case array.Uint32:
		return converterFrom[uint32](r)
	case array.Uint64:
		return converterFrom[uint64](r)
	case array.Float32:
		return converterFrom[float32](r)
	case array.Float64:
		return converterFrom[float64](r)
	}
	return r.halfConverter()
}

func converterFrom[S array.Number](r recipe) func(dst, src []byte) {
	switch r.to {
	case array.Float32:
		return floatConverter[S](r, math.Float32frombits(nan32))
	case array.Float64:
		return floatConverter[S](r, math.Float64frombits(nan64))
	case array.Int8:
		return multiplier[S](int8(r.scale))
	case array.Int16:
		return multiplier[S](int16(r.scale))
	case array.Int32:
		return multiplier[S](int32(r.scale))
	}
	return multiplier[S](int64(r.scale))
}

func multiplier[S, T array.Number](scale T) func(dst, src []byte) {
	return func(dst, src []byte) {
		out := array.As[T](dst)
		for i, cell := range array.As[S](src) {
			out[i] = T(cell) * scale
		}
	}
}

// floatConverter rounds explicitly after each product, which keeps the compiler
// from fusing it with the sum: NumPy rounds twice.
func floatConverter[S array.Number, T float](r recipe, nan T) func(dst, src []byte) {
	// NaN matches no cell, and adding -0 changes none, so absent steps need no branch.
	first, others := nan, []T(nil)
	for _, marker := range r.markers {
		switch {
		// A marker that the physical type cannot hold matches nothing, unless integer cells round to it too.
		case float64(T(marker)) != marker && (r.from.Kind == array.Float || marker != math.Trunc(marker)):
		case math.IsNaN(float64(first)):
			first = T(marker)
		default:
			others = append(others, T(marker))
		}
	}
	scale, offset := 1.0, math.Copysign(0, -1)
	if r.scaled {
		scale = r.scale
	}
	if r.shifted {
		offset = r.offset
	}
	return func(dst, src []byte) {
		in := array.As[S](src)
		out := array.As[T](dst)[:len(in)]
		packed, done := r.scaled || r.shifted, 0
		if !r.wide {
			done = vectorize(out, in, packed, first, nan, T(scale), T(offset))
		}
		switch {
		case r.wide:
			for i, cell := range in {
				out[i] = T(float64(T(float64(cell)*scale)) + offset)
			}
		case packed:
			maskAndUnpack(out[done:], in[done:], first, nan, T(scale), T(offset))
		default:
			mask(out[done:], in[done:], first, nan)
		}
		for i := 0; others != nil && i < len(in); i++ {
			if isAmong(others, T(in[i])) {
				out[i] = nan
			}
		}
	}
}

func isAmong[T float](sorted []T, value T) bool {
	if !(sorted[0] <= value && value <= sorted[len(sorted)-1]) {
		return false
	}
	_, found := slices.BinarySearch(sorted, value)
	return found
}

func mask[S array.Number, T float](out []T, in []S, marker, nan T) {
	out = out[:len(in)]
	for i, cell := range in {
		value := T(cell)
		if value == marker {
			value = nan
		}
		out[i] = value
	}
}

func maskAndUnpack[S array.Number, T float](out []T, in []S, marker, nan, scale, offset T) {
	out = out[:len(in)]
	for i, cell := range in {
		if value := T(cell); value == marker {
			out[i] = nan
		} else {
			out[i] = T(value*scale) + offset //nolint:unconvert // The conversion forbids a fused multiply-add.
		}
	}
}

func (r recipe) halfConverter() func(dst, src []byte) {
	if r.to != array.Float16 {
		r.from = array.Float32
		return chain(widenHalves, 2, r.converter(), 4, r.to.Size)
	}
	return func(dst, src []byte) {
		copy(dst, src)
		out := array.As[uint16](dst)
		for i, cell := range array.As[uint16](src) {
			if isAmong(r.markers, float64(array.FromHalf(cell))) {
				out[i] = nan16
			}
		}
	}
}

func widenHalves(dst, src []byte) {
	out := array.As[float32](dst)
	for i, cell := range array.As[uint16](src) {
		out[i] = array.FromHalf(cell)
	}
}
