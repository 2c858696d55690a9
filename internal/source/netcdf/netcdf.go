// Package netcdf reads NetCDF files, classic and NetCDF-4, as groups of chunked arrays.
//
// A File shows the state that the file had when it was opened. If it is rewritten, reads
// give store.ErrChanged; records that are appended to it go unseen and disturb nothing.
package netcdf

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/nd"
)

// Open opens one file. The error wraps ErrNotNetCDF if it is of another format.
func Open(ctx context.Context, path string, traffic *store.Traffic) (array.Source, error) {
	file, err := NewPool(1, traffic).Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Group implements array.Source.
func (f *File) Group(ctx context.Context, path string) (*array.Group, error) {
	var out *array.Group
	err := f.inGroup(ctx, path, func(g *group) error {
		out = &array.Group{Attrs: g.attrs, Refused: slices.Clone(g.refused), Groups: slices.Clone(g.groups)}
		for _, v := range g.variables {
			out.Arrays = append(out.Arrays, f.array(v))
		}
		return nil
	})
	return out, err
}

// Array returns one array of a group, or else of the nearest group above it that has one of that name.
func (f *File) Array(ctx context.Context, groupPath, name string) (*array.Array, error) {
	var out *array.Array
	err := f.inGroup(ctx, groupPath, func(g *group) error {
		for ; g != nil; g = g.parent {
			if i := slices.IndexFunc(g.variables, func(v *variable) bool { return v.name == name }); i >= 0 {
				out = f.array(g.variables[i])
				return nil
			}
		}
		return fmt.Errorf("no variable %q", name)
	})
	return out, err
}

func (f *File) inGroup(ctx context.Context, path string, visit func(*group) error) error {
	s, err := f.acquire(ctx)
	if err == nil {
		defer s.release()
		var g *group
		if g, err = s.group(strings.Trim(path, "/")); err == nil {
			err = visit(g)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	return nil
}

// array refers to the variable by number, so that it outlives the session that described it.
func (f *File) array(v *variable) *array.Array {
	id, name, grid := v.id, v.name, v.grid(f.lengths)
	a := &array.Array{Name: name, Dims: slices.Clone(v.dims), DType: v.dtype, Chunks: grid, Attrs: v.attrs}
	if v.dtype.Kind == array.Text {
		a.ReadText = func(ctx context.Context) (texts []string, err error) {
			err = f.read(ctx, func(s *session) error {
				texts, err = s.variables[id].readText(ctx, grid)
				return err
			}, func() {})
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", f.path, name, err)
			}
			return texts, nil
		}
		return a
	}
	a.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		if err := f.readChunk(ctx, id, grid, index, dst); err != nil {
			return fmt.Errorf("%s: %s: chunk %s: %w", f.path, name, chunkKey(index), err)
		}
		return nil
	}
	return a
}

func (f *File) readChunk(ctx context.Context, id int, grid nd.Grid, index []int, dst []byte) error {
	chunk := chunkID{id, nd.Ravel(index, grid.Counts())}
	var hash uint64
	return f.read(ctx, func(s *session) error {
		err := s.variables[id].read(grid.Chunk(index), dst)
		if err == nil && f.served.lacks(chunk) {
			hash = chunk.hash(dst)
		}
		return err
	}, func() { f.served.add(chunk, hash, len(dst)) })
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
