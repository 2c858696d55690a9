package cellgrid

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/quote"
)

// Borrow adds to a group the arrays that define the mesh or the ids of another, as models keep those in a file of their own.
func Borrow(ctx context.Context, group, grid *array.Group) error {
	axis, dim, err := matchGrid(ctx, grid, group)
	if err != nil {
		return err
	}
	for _, a := range grid.Arrays {
		if !slices.Contains(axis.Parts, a.Name) {
			continue
		}
		at := slices.IndexFunc(group.Arrays, func(own *array.Array) bool { return own.Name == a.Name })
		switch part := renameDim(a, axis.Dim, dim); {
		case at < 0:
			group.Arrays = append(group.Arrays, part)
		case group.Arrays[at].DType.Kind != array.Float || !slices.Equal(group.Arrays[at].Dims, []string{dim}):
			group.Arrays[at] = part // The source keeps only its own centres.
		}
	}
	if sphere, ok := grid.Attrs.Get("on_a_sphere"); ok {
		group.Attrs = group.Attrs.With("on_a_sphere", sphere)
	}
	if dggs := grid.Attrs.Object("dggs"); dggs != nil {
		group.Attrs = group.Attrs.With("dggs", dggs.With("spatial_dimension", dim))
	}
	return nil
}

// matchGrid finds the grid file's cell axis, and the source's dimension of the same length.
func matchGrid(ctx context.Context, grid, group *array.Group) (*Axis, string, error) {
	axes := Recognise(ctx, cf.NewGroup(grid))
	failure := errors.New("it holds no UGRID, MPAS or ICON mesh and no cell ids")
	sawGrid := false
	for _, a := range grid.Arrays {
		axis := axes[a.Name]
		if axis == nil || axis.Grid == nil {
			if axis != nil && !sawGrid {
				failure = axis.Err
			}
			continue
		}
		var dims []string
		for _, own := range group.Arrays {
			for i, dim := range own.Dims {
				if own.Chunks[i].Len() == axis.Grid.Len && !slices.Contains(dims, dim) {
					dims = append(dims, dim)
				}
			}
		}
		switch sawGrid = true; {
		case slices.Contains(dims, axis.Dim):
			return axis, axis.Dim, nil
		case len(dims) == 1:
			return axis, dims[0], nil
		case len(dims) == 0:
			failure = fmt.Errorf("its grid has %d cells, and no dimension of the source has that length", axis.Grid.Len)
		default:
			failure = fmt.Errorf("its grid has %d cells, and so have several dimensions of the source: %s", axis.Grid.Len, quote.List(dims))
		}
	}
	return nil, "", failure
}

func renameDim(a *array.Array, from, to string) *array.Array {
	renamed := *a
	renamed.Dims = slices.Clone(a.Dims)
	if at := slices.Index(a.Dims, from); at >= 0 {
		renamed.Dims[at] = to
	}
	if a.Attrs.Text("face_dimension") == from {
		renamed.Attrs = a.Attrs.With("face_dimension", to)
	}
	return &renamed
}
