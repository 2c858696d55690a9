// Package readback reads the files that programs write for a sweep: NumPy's
// .npy, TIFF as GDAL writes it, and NetCDF.
package readback

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// Array is the content of one file.
type Array struct {
	DType array.DType
	Dims  []string // nil where the format has no names
	Shape []int
	Cells []byte      // little-endian, in C order
	Attrs array.Attrs // _FillValue, scale_factor and add_offset, where the file has them
	// Steps is the change of coordinate from one cell to the next along each
	// dimension. It is 0 where the file does not say.
	Steps []float64
}

// types are those that a result may have.
var types = []array.DType{
	{Kind: array.Bool, Size: 1}, array.Int8, array.Int16, array.Int32, array.Int64,
	array.Uint8, array.Uint16, array.Uint32, array.Uint64, array.Float16, array.Float32, array.Float64,
}

// ParseType is the inverse of String for the types that a result may have.
func ParseType(text string) (array.DType, bool) {
	i := slices.IndexFunc(types, func(t array.DType) bool { return t.String() == text })
	return types[max(i, 0)], i >= 0
}

// ShapeError means that a file does not hold the number of cells asked for.
type ShapeError struct{ Shape []int }

func (e *ShapeError) Error() string { return fmt.Sprintf("unexpected shape %v", e.Shape) }

var errTruncated = errors.New("the file is cut short")

// checkShape comes before any allocation, so the caller's count bounds them all.
func checkShape(shape []int, cells int) error {
	if array.CheckSize(shape, nil, 1) != nil || nd.Cells(shape) != cells {
		return &ShapeError{shape}
	}
	return nil
}

// readBytes reads part of a file, checking that it is there before allocating.
func readBytes(file *io.SectionReader, offset, length uint64) ([]byte, error) {
	if size := uint64(file.Size()); offset > size || length > size-offset {
		return nil, errTruncated
	}
	data := make([]byte, length)
	_, err := io.ReadFull(io.NewSectionReader(file, int64(offset), int64(length)), data)
	return data, err
}

// Transpose reorders dimensions: the new dimension d is the old order[d].
func (a *Array) Transpose(order []int) {
	old := nd.Strides(a.Shape)
	shape, strides, steps := make([]int, len(order)), make([]int, len(order)), make([]float64, len(order))
	for d, from := range order {
		shape[d], strides[d], steps[d] = a.Shape[from], old[from], a.Steps[from]
	}
	a.Dims, a.Shape, a.Steps = nil, shape, steps
	a.rearrange(strides)
}

// Reverse turns one dimension round.
func (a *Array) Reverse(dim int) {
	strides := nd.Strides(a.Shape)
	strides[dim] = -strides[dim]
	a.rearrange(strides)
}

// rearrange puts into C order the cells that lie at the given strides.
func (a *Array) rearrange(strides []int) {
	cells := make([]byte, len(a.Cells))
	nd.Gather(cells, a.Shape, a.Cells, strides, a.DType.Size)
	a.Cells = cells
}

// Squeeze drops the dimensions of length 1.
func (a *Array) Squeeze() {
	squeezed := Array{DType: a.DType, Cells: a.Cells, Attrs: a.Attrs}
	for d, length := range a.Shape {
		if length == 1 {
			continue
		}
		squeezed.Shape, squeezed.Steps = append(squeezed.Shape, length), append(squeezed.Steps, a.Steps[d])
		if a.Dims != nil {
			squeezed.Dims = append(squeezed.Dims, a.Dims[d])
		}
	}
	*a = squeezed
}
