package tile

import (
	"context"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/tree"
)

// keptOutlines bounds the meshOutlines that one dataset keeps.
const keptOutlines = 2048

// meshOutline is a tile's own UGRID mesh without its tables. Finding their sizes
// takes as long as making them, so it is kept for the other levels and variables.
type meshOutline struct {
	variables []render.Variable // with no Cells
	dataAttrs array.Attrs       // that put data on the mesh
}

type meshKey struct {
	grid         *cellgrid.Description
	owned        nd.Range
	halo         int
	connectivity planner.Connectivity
}

// mesh returns the tile's cells as a mesh of their own, and the attributes that put data on it.
func (t tile) mesh(ctx context.Context, c cellTables) ([]render.Variable, array.Attrs, error) {
	centres := ""
	if c.hasCentroids() {
		centres = "lon lat"
	}
	key := meshKey{c.grid, t.Owned[c.Dim], t.Plan.Halo(), t.Plan.Spec().Connectivity}
	outline, known := t.outlines.Get(key)
	if !known {
		arrays, dataAttrs, err := c.grid.PartialMesh(ctx, c.runs.Indices(), centres)
		if err != nil {
			return nil, nil, err
		}
		outline.dataAttrs = dataAttrs
		for _, a := range arrays {
			v := render.Variable{Name: a.Name, Dims: a.Dims, Shape: a.Shape(), DType: a.DType, Attrs: a.Attrs, Costly: true}
			outline.variables = append(outline.variables, v)
		}
		t.outlines.Add(key, outline)
	}

	// The tables are made together, one after another, at the first read of any.
	var size int64
	for _, v := range outline.variables {
		size += cellBytes(v)
	}
	tables := tree.Lazy(size, func(ctx context.Context) (tree.Content, error) {
		arrays, _, err := c.grid.PartialMesh(ctx, c.runs.Indices(), centres)
		if err != nil {
			return nil, err
		}
		all := make(tree.Bytes, 0, size)
		for _, a := range arrays {
			cells, err := a.ReadAll(ctx)
			if err != nil {
				return nil, err
			}
			all = append(all, cells...)
		}
		return all, nil
	})
	mesh := make([]render.Variable, len(outline.variables))
	var offset int64
	for i, v := range outline.variables {
		v.Cells = tree.Slice(tables, offset, cellBytes(v))
		mesh[i], offset = v, offset+cellBytes(v)
	}
	return mesh, outline.dataAttrs, nil
}

func cellBytes(v render.Variable) int64 { return int64(nd.Cells(v.Shape) * v.DType.Size) }
