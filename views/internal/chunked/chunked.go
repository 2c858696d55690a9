// Package chunked shows variables in chunks that follow the source's, so that the
// library of an unchanged NetCDF or Zarr program asks for just the chunks that it needs.
package chunked

import (
	"context"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/chunking"
	"github.com/halofs/halofs/internal/render/netcdf4"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// A coordinate of up to smallCoordinate bytes is read whole, as a rule, and so is one of a single dimension.
const smallCoordinate = 1 << 20

// Describe is what decides the chunks of v, where it is shown with the given values.
func Describe(v *dataset.Variable, values dataset.Values) chunking.Array {
	a := chunking.Array{Source: v.Chunks, SourceBytes: max(v.ChunkBytes(), v.Scratch), CellSize: values.DType.Size, Time: v.TimeDim, Outer: outerDims(v)}
	if shape := v.Shape(); !v.IsData && (len(shape) < 2 || nd.Cells(shape)*v.DType.Size <= smallCoordinate) {
		a.Source = nd.RegularGrid(shape, shape)
	}
	return a
}

// outerDims counts the dimensions before the horizontal ones.
func outerDims(v *dataset.Variable) int {
	switch rank := len(v.Dims); {
	case len(v.Space.Dims) > 0:
		return slices.Min(v.Space.Dims)
	case rank == 2 && v.TimeDim == 0:
		return 1
	default:
		return max(rank-2, 0)
	}
}

// Whole is all of v for a NetCDF file.
func Whole(reader *region.Reader, v *dataset.Variable, values dataset.Values) render.Variable {
	return Show(reader, v, nd.Whole(v.Shape()), Describe(v, values).ForNetCDF(), values)
}

// Level is one level of v for a NetCDF file.
func Level(reader *region.Reader, v *dataset.Variable, level int, values dataset.Values) render.Variable {
	box := nd.Whole(v.Shape())
	box[v.TimeDim] = nd.Range{Start: level, Stop: level + 1}
	return Show(reader, v, box, Describe(v, values).Level().ForNetCDF(), values)
}

// Show is a box of v in chunks of the given shape, or in C order for nil.
func Show(reader *region.Reader, v *dataset.Variable, box nd.Box, chunk []int, values dataset.Values) render.Variable {
	stored := render.Variable{Name: v.Name, Dims: v.Dims, Shape: box.Shape(), DType: v.DType, Chunk: chunk, Costly: v.IsData || chunk != nil}
	if chunk == nil {
		stored.Cells = reader.Region(v, nd.Select(box))
		return region.Shown(stored, values)
	}
	grid := nd.RegularGrid(stored.Shape, chunk)
	under := func(chunks nd.Box) *region.Region {
		cells := make(nd.Box, len(box))
		for d, axis := range grid {
			cells[d] = nd.Range{Start: box[d].Start + axis.Chunk(chunks[d].Start).Start, Stop: box[d].Start + axis.Chunk(chunks[d].Stop-1).Stop}
		}
		return reader.Region(v, nd.Select(cells))
	}
	reads := scan{time: v.TimeDim}
	if reader.Cache().Distant {
		reads.counts = grid.Counts()
	}
	marker, _ := v.Attrs.Get("_FillValue")
	stored.Cells = chunking.Layout{
		Shape: stored.Shape, Chunk: chunk, CellSize: v.DType.Size, Pad: packing.Marker(v.DType, marker),
		Open: func(index []int) tree.Content {
			if coming := reads.advance(index); coming != nil && reader.Prefetch > 0 {
				under(coming).Expect()
			}
			return under(between(index, index))
		},
	}.Cells()
	return region.Shown(stored, values)
}

// File is a file of chunked variables. No read-ahead comes between its readers and
// halofs, so each read decodes only what lies under it, and moves its reader's clock.
type File struct {
	tree.Content
	Reader *region.Reader
}

// NetCDF is a file of some of a dataset's variables, with its main time axis as the record dimension.
func NetCDF(ds *dataset.Dataset, reader *region.Reader, variables []render.Variable) (File, error) {
	spec := netcdf4.Spec{Attrs: ds.Attrs, Variables: variables, DataOffset: netcdf4.QuietOpen}
	if len(ds.Times) > 0 {
		spec.Unlimited = ds.Times[0].Dim
	}
	content, err := netcdf4.New(spec)
	return File{content, reader}, err
}

// Caching implements tree.File.
func (File) Caching() tree.Caching { return tree.Direct }

// Open implements tree.File.
func (f File) Open(_ context.Context, by tree.Opener) (tree.Handle, error) {
	return f.Reader.Follow(f.Content, by), nil
}
