// Package netcdf reads NetCDF files, classic and NetCDF-4, as groups of chunked arrays.
//
// A File shows the state that the file had when it was opened. If it changes, reads give
// store.ErrChanged, unless the user has vouched that records are only appended. Those go unseen.
package netcdf

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/store/snapshot"
	"github.com/halofs/halofs/nd"
)

// Group implements array.Source.
func (f *File) Group(ctx context.Context, path string) (out *array.Group, err error) {
	err = f.read(ctx, func(c *contents, _ *snapshot.Reader) error {
		g, err := c.group(strings.Trim(path, "/"))
		if err != nil {
			return err
		}
		out = &array.Group{Attrs: g.attrs, Refused: slices.Clone(g.refused), Groups: slices.Clone(g.groups)}
		for _, v := range g.variables {
			out.Arrays = append(out.Arrays, f.array(v))
			if len(v.dims) > 0 && v.unlimited[0] != fixed && !slices.Contains(out.Records, v.dims[0]) {
				out.Records = append(out.Records, v.dims[0])
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return out, nil
}

// array refers to the variable by number, so that it outlives the parsed metadata that described it.
func (f *File) array(v *variable) *array.Array {
	id, name, grid := v.id, v.name, v.grid(f.lengths)
	a := &array.Array{Name: name, Dims: slices.Clone(v.dims), DType: v.dtype, Chunks: grid, Attrs: v.attrs, NoData: packing.ImpliedFill(v.dtype, v.attrs)}
	if v.dtype.Kind == array.Text {
		a.ReadText = func(ctx context.Context) (texts []string, err error) {
			err = f.read(ctx, func(c *contents, file *snapshot.Reader) error {
				texts, err = c.variables[id].readText(ctx, file, grid)
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", f.name, name, err)
			}
			return texts, nil
		}
		return a
	}
	a.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		err := f.read(ctx, func(c *contents, file *snapshot.Reader) error {
			if v := c.variables[id]; v.isContiguous {
				return v.read(file.Scattered(), grid.Chunk(index), dst)
			}
			return c.variables[id].read(file, grid.Chunk(index), dst)
		})
		if err != nil {
			return fmt.Errorf("%s: %s: chunk %s: %w", f.name, name, chunkKey(index), err)
		}
		return nil
	}
	a.Measure = func(ctx context.Context, most int) (array.Storage, error) {
		storage := array.Storage{Bytes: int64(nd.Cells(grid.Shape()) * a.DType.Size)}
		err := f.read(ctx, func(c *contents, file *snapshot.Reader) (err error) {
			if measure := c.variables[id].measure; measure != nil {
				storage, err = measure(ctx, file, most)
			}
			return err
		})
		return storage, err
	}
	return a
}

func chunkKey(index []int) string {
	if len(index) == 0 {
		return "0"
	}
	parts := make([]string, len(index))
	for d, i := range index {
		parts[d] = strconv.Itoa(i)
	}
	return strings.Join(parts, ".")
}
