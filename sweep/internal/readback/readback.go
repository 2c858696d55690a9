// Package readback reads the files that programs write for a sweep: NumPy's
// .npy, TIFF as GDAL writes it, and NetCDF.
package readback

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/source/npy"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/tiff"
	"github.com/halofs/halofs/nd"
)

// Array is the content of one file.
type Array struct {
	Name   string // where a file holds several
	DType  array.DType
	Dims   []string // nil where the format has no names
	Shape  []int
	Cells  []byte      // little-endian, in C order; for buffers.Put when done
	Attrs  array.Attrs // _FillValue, scale_factor and add_offset, where the file has them
	NoData []byte      // as in array.Array
	// Steps is the change of coordinate from one cell to the next along each
	// dimension. It is 0 where the file does not say.
	Steps []float64
}

// types are those that a result may have.
var types = append([]array.DType{{Kind: array.Bool, Size: 1}}, array.Numbers...)

// ParseType is the inverse of String for the types that a result may have.
func ParseType(text string) (array.DType, bool) {
	i := slices.IndexFunc(types, func(t array.DType) bool { return t.String() == text })
	return types[max(i, 0)], i >= 0
}

// ShapeError means that a file does not hold the number of cells asked for.
type ShapeError struct{ Shape []int }

func (e *ShapeError) Error() string { return fmt.Sprintf("unexpected shape %v", e.Shape) }

// NPY reads a .npy file that must hold the given number of cells.
func NPY(ctx context.Context, file *io.SectionReader, cells int) (*Array, error) {
	source, err := npy.Open(ctx, ranged.Section{SectionReader: file})
	if err != nil {
		return nil, err
	}
	group, err := source.Group(ctx, "")
	if err != nil {
		return nil, err
	}
	return readAll(ctx, group.Arrays[0], cells)
}

// TIFF reads an image that must hold the given number of cells, as (band, row, column).
func TIFF(ctx context.Context, file *io.SectionReader, cells int) (*Array, error) {
	opened, err := tiff.Open(ctx, ranged.Section{SectionReader: file}, tiff.NewShared())
	if err != nil {
		return nil, err
	}
	image := opened.Plain()
	a, err := readAll(ctx, image.Array(image.Bands[0].Attrs(image.DType, array.Float64)), cells)
	if t := image.Transform; err == nil && t != nil {
		a.Steps = []float64{0, t[5], t[1]}
	}
	return a, err
}

// readAll checks the shape before it allocates, so that the caller's count bounds the memory.
func readAll(ctx context.Context, v *array.Array, cells int) (*Array, error) {
	if nd.Cells(v.Shape()) != cells {
		return nil, &ShapeError{v.Shape()}
	}
	if cells > array.MaxWholeBytes/v.DType.Size {
		return nil, fmt.Errorf("%d cells of %s are past the limit of %d MiB for a tile", cells, v.DType, array.MaxWholeBytes>>20)
	}
	a := &Array{DType: v.DType, Shape: v.Shape(), Cells: buffers.Get(cells * v.DType.Size), Attrs: v.Attrs, NoData: v.NoData, Steps: make([]float64, len(v.Dims))}
	for index := range nd.Whole(v.Chunks.Counts()).Indices() {
		if err := cmp.Or(ctx.Err(), a.readChunk(ctx, v, index)); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// readChunk decodes in place where it can, as for strips and whole levels.
func (a *Array) readChunk(ctx context.Context, v *array.Array, index []int) error {
	box, last := v.Chunks.Chunk(index), make([]int, len(index))
	for d, side := range box {
		last[d] = side.Stop - 1
	}
	if first, size := nd.Ravel(box.Start(), a.Shape), a.DType.Size; nd.Ravel(last, a.Shape)-first+1 == box.Cells() {
		return v.ReadChunk(ctx, index, a.Cells[first*size:][:box.Cells()*size:box.Cells()*size])
	}
	chunk := buffers.Get(box.Cells() * a.DType.Size)
	defer buffers.Put(chunk)
	err := v.ReadChunk(ctx, index, chunk)
	nd.Copy(a.Cells, nd.Whole(a.Shape), chunk, box, a.DType.Size)
	return err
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
	cells := buffers.Get(len(a.Cells))
	nd.Gather(cells, a.Shape, a.Cells, strides, a.DType.Size)
	buffers.Put(a.Cells)
	a.Cells = cells
}

// Squeeze drops the dimensions of length 1.
func (a *Array) Squeeze() {
	squeezed := Array{Name: a.Name, DType: a.DType, Cells: a.Cells, Attrs: a.Attrs, NoData: a.NoData}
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
