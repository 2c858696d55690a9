package cellgrid

import (
	"cmp"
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
	axis, renamed, err := matchGrid(ctx, grid, group)
	if err != nil {
		return err
	}
	dim := renamed[axis.Dim]
	for _, a := range grid.Arrays {
		if !slices.Contains(axis.Parts, a.Name) {
			continue
		}
		at := slices.IndexFunc(group.Arrays, func(own *array.Array) bool { return own.Name == a.Name })
		switch part := renameDims(a, renamed); {
		case at < 0:
			group.Arrays = append(group.Arrays, part)
		case group.Arrays[at].DType.Kind != array.Float || len(part.Dims) != 1 || !slices.Equal(group.Arrays[at].Dims, part.Dims):
			group.Arrays[at] = part // The source keeps only its own positions.
		case part.Attrs.Has("bounds"):
			group.Arrays[at] = group.Arrays[at].WithAttrs(group.Arrays[at].Attrs.With("bounds", part.Attrs.Text("bounds")))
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

// matchGrid finds the grid file's axis, and the source's name for its dimension. It does so for a mesh's nodes as well as its cells.
func matchGrid(ctx context.Context, grid, group *array.Group) (matched *Axis, renamed map[string]string, failure error) {
	axes := Recognise(ctx, cf.NewGroup(grid))
	known, lengths := cf.NewGroup(group).Dimensions()
	failure, renamed = errors.New("it holds no mesh and no cell ids"), map[string]string{}
	sawGrid := false
	for _, a := range grid.Arrays {
		axis := axes[a.Name]
		if axis == nil || axis.Grid == nil {
			if axis != nil && !sawGrid {
				failure = axis.Err
			}
			continue
		}
		if renamed[axis.Dim] != "" || matched != nil && !slices.Equal(axis.Parts, matched.Parts) {
			continue
		}
		dims := slices.DeleteFunc(slices.Clone(known), func(dim string) bool { return lengths[dim] != axis.Grid.Len })
		switch {
		case slices.Contains(dims, axis.Dim):
			matched, renamed[axis.Dim] = axis, axis.Dim
		case len(dims) == 1:
			matched, renamed[axis.Dim] = axis, dims[0]
		case len(dims) > 1:
			failure = fmt.Errorf("its grid has %d cells, and so have several dimensions of the source: %s", axis.Grid.Len, quote.List(dims))
		case !axis.Grid.OnNodes:
			failure = fmt.Errorf("its grid has %d cells, and no dimension of the source has that length", axis.Grid.Len)
		}
		sawGrid = true
	}
	if matched == nil {
		return nil, nil, failure
	}
	return matched, renamed, nil
}

func renameDims(a *array.Array, names map[string]string) *array.Array {
	renamed := *a
	renamed.Dims = slices.Clone(a.Dims)
	for i, dim := range a.Dims {
		renamed.Dims[i] = cmp.Or(names[dim], dim)
	}
	for _, attr := range []string{"face_dimension", "node_dimension"} {
		if to := names[a.Attrs.Text(attr)]; to != "" {
			renamed.Attrs = renamed.Attrs.With(attr, to)
		}
	}
	return &renamed
}
