// Package render is what the output formats have in common: the variable that
// each of them takes, the widening of types that a format lacks, and writing a file out.
package render

import (
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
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
	// Chunk, if set, is the shape of the chunks that Cells holds instead: in C order, and
	// each at its full size, even at an edge. Only NetCDF takes such a variable.
	Chunk []int
	// Deflated, if set, says that each of those chunks is as netcdf4.Deflate gives it. It has
	// the offset in Cells of each, and then their end.
	Deflated []int64
	// Costly says that reading Cells decodes data, so that a format keeps them
	// away from what readers fetch when they open a file.
	Costly bool
}

// StoredShape is Shape, rounded up to whole chunks.
func (v Variable) StoredShape() []int {
	shape := slices.Clone(v.Shape)
	for d, length := range v.Chunk {
		shape[d] += (length - shape[d]%length) % length
	}
	return shape
}

// Converted returns the variable with cells of another type.
func (v Variable) Converted(to array.DType, convert func(dst, src []byte)) Variable {
	v.Cells = tree.Convert(v.Cells, v.DType.Size, to.Size, convert)
	v.DType = to
	return v
}

// WithoutFloat16 returns float32 for float16, with the conversion to it, and any other type with none.
func WithoutFloat16(dtype array.DType) (array.DType, func(dst, src []byte)) {
	if dtype != array.Float16 {
		return dtype, nil
	}
	wide := packing.Values{DType: dtype}.Float32(dtype)
	return wide.DType, wide.Convert
}

// WithoutFloat16 returns a float16 variable as float32, and any other as it is.
func (v Variable) WithoutFloat16() Variable { return v.Converted(WithoutFloat16(v.DType)) }

// Align rounds offset up to a multiple of unit.
func Align(offset, unit int64) int64 { return (offset + unit - 1) / unit * unit }
