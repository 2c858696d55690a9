// Package format is what the output formats have in common: the variable that
// each of them takes, and the widening of types that a format lacks.
package format

import (
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/views/tree"
)

// Variable is an array on its way into a file.
type Variable struct {
	Name  string
	Dims  []string
	Shape []int
	DType array.DType
	Attrs array.Attrs
	// Cells is every cell, little-endian and in C order.
	Cells tree.Content
	// Costly says that reading Cells decodes data, so that a format keeps them
	// away from what readers fetch when they open a file.
	Costly bool
}

// Converted returns the variable with cells of another type.
func (v Variable) Converted(to array.DType, convert func(dst, src []byte)) Variable {
	v.Cells = tree.Convert(v.Cells, v.DType.Size, to.Size, convert)
	v.DType = to
	return v
}

// WithoutFloat16 returns a float16 variable as float32, and any other as it is.
func (v Variable) WithoutFloat16() Variable {
	if v.DType != array.Float16 {
		return v
	}
	return v.Converted(array.Float32, func(dst, src []byte) {
		singles := array.As[float32](dst)
		for i, half := range array.As[uint16](src) {
			singles[i] = WidenHalf(half)
		}
	})
}

// WidenHalf returns the float16 with the given bits.
func WidenHalf(half uint16) float32 {
	sign, magnitude := uint32(half&0x8000)<<16, uint32(half&0x7fff)<<13
	if half&0x7c00 == 0x7c00 {
		return math.Float32frombits(sign | 0x7f800000 | magnitude)
	}
	return math.Float32frombits(sign|magnitude) * 0x1p112
}

// Align rounds offset up to a multiple of unit.
func Align(offset, unit int64) int64 { return (offset + unit - 1) / unit * unit }
