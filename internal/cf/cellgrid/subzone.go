package cellgrid

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

const (
	subzoneDim = "cells"
	// maxAncestors bounds the rows of a subzone store, each of which is a chunk of the cell axis.
	maxAncestors = 1 << 24
)

// FlattenSubzones turns a store in the ancestor-subzone layout, which has a padded
// row for each cell of a coarser level, into a whole level along one axis with a
// chunk for each row. It changes the group, and leaves any other layout alone.
func FlattenSubzones(group *array.Group) error {
	dggs := object(group.Attrs, "dggs")
	layout := dggs.Object("subzone_layout")
	if layout.Text("layout") != "ancestor_subzone" {
		return nil
	}
	cells, err := subzoneAxis(zarrClaim(dggs), layout)
	if err != nil {
		return fmt.Errorf("subzone layout: %w", err)
	}
	dims := []string{cmp.Or(layout.Text("ancestor_dimension"), "ancestor"), cmp.Or(layout.Text("subzone_dimension"), "subzone")}
	var arrays []*array.Array
	for _, a := range group.Arrays {
		at := len(a.Dims) - 2
		switch {
		case at < 0 || !slices.Equal(a.Dims[at:], dims):
			arrays = append(arrays, a)
		case a.Chunks[at].Len() != cells.Count() || a.Chunks[at].Longest() != 1 || a.Chunks[at+1].Count() != 1 || a.Chunks[at+1].Len() < cells.Longest():
			err := fmt.Errorf("shape %v in chunks of %v does not suit the subzone layout, which has %d rows of %d cells, one to a chunk",
				a.Shape(), a.Chunks.Largest(), cells.Count(), cells.Longest())
			group.Refused = append(slices.Clip(group.Refused), array.Refusal{Name: a.Name, Err: err})
		default:
			arrays = append(arrays, flatten(a, cells))
		}
	}
	group.Arrays = arrays
	group.Attrs = group.Attrs.With("dggs", dggs.Without("subzone_layout").With("spatial_dimension", subzoneDim))
	return nil
}

// subzoneAxis cuts a whole level into the subtrees of its ancestors.
func subzoneAxis(c claim, layout array.Attrs) (nd.Axis, error) {
	d := &Description{Name: c.name, Level: c.level}
	if err := d.take(c); err != nil {
		return nd.Axis{}, err
	}
	level, given := number(layout, "ancestor_level")
	if version, versioned := number(layout, "version"); versioned && version != 1 {
		return nd.Axis{}, fmt.Errorf("version %v is not supported", version)
	}
	if !given || !(level >= 0 && level <= float64(c.level)) || d.Scheme == Ring {
		return nd.Axis{}, fmt.Errorf("%s has no ancestors at level %v", d, level)
	}
	cells, ancestors := numberingOf(c.name, c.level), numberingOf(c.name, int(level))
	if c.name == HEALPix || c.name == S2 {
		return nd.Regular(cells.count(), cells.count()/ancestors.count()), nil
	}
	if ancestors.count() > maxAncestors {
		return nd.Axis{}, fmt.Errorf("%d ancestors are past the limit of %d", ancestors.count(), maxAncestors)
	}
	lengths := make([]int, ancestors.count())
	for i := range lengths {
		lengths[i] = cells.subtree(ancestors.id(i)).Len()
	}
	return nd.Irregular(lengths), nil
}

func flatten(a *array.Array, cells nd.Axis) *array.Array {
	flat, at := *a, len(a.Dims)-2
	flat.Dims, flat.Chunks = append(slices.Clone(a.Dims[:at]), subzoneDim), append(slices.Clone(a.Chunks[:at]), cells)
	flat.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		stored := append(slices.Clone(index), 0)
		kept := nd.Select(a.Chunks.Chunk(stored))
		kept[at+1][0].Stop = cells.Chunk(index[at]).Len()
		return a.ReadPicked(ctx, stored, kept, dst)
	}
	return &flat
}
