package tile

import (
	"context"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/netcdf4"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/tree"
)

// describeCells adds the tables of a tile on a cell axis, and declares its cells
// as a grid of their own in place of the source's. The data come first in spec.
func (t tile) describeCells(ctx context.Context, spec *netcdf4.Spec) error {
	grid, dim := t.first().Space.Cells, t.first().Space.Dims[0]
	axis := cellTables{dim: t.first().Dims[dim], runs: t.Cells[dim], grid: grid, CellTile: t.CellTile()}
	labels := []render.Variable{axis.indices()}
	var centroids, topology []render.Variable
	var dataAttrs array.Attrs
	if axis.CellTile != nil {
		labels, centroids, topology = append(labels, axis.ids(spec.Variables)...), axis.centroids(), []render.Variable{axis.neighbors()}
	}
	if axis.CellTile != nil && grid.Name == cellgrid.Mesh {
		mesh, attrs, err := t.mesh(ctx, axis)
		if err != nil {
			return err
		}
		topology, dataAttrs = append(topology, mesh...), attrs
	}
	tables := slices.Concat(centroids, labels, topology)
	for i := len(centroids); i < len(tables); i++ {
		if tables[i].Name != axis.dim {
			tables[i].Attrs = tables[i].Attrs.With("cdi", "ignore") // Or CDO would regrid it as data.
		}
	}

	for i := range centroids { // They take the place of a source's own lon and lat, whose bounds CDO needs.
		if own, err := t.ds.Variable(tables[i].Name); err == nil && cf.InDegrees(own.Attrs) && len(cf.IntervalNames(own.Attrs)) > 0 {
			tables[i].Attrs = tables[i].Attrs.With("bounds", cf.IntervalNames(own.Attrs)[0])
		}
	}

	data := spec.Variables[:len(t.Variables)]
	companions := slices.DeleteFunc(spec.Variables[len(data):], func(c render.Variable) bool {
		return hasVariable(tables, c.Name) || t.definesWholeAxis(c, axis.dim)
	})
	tables = slices.DeleteFunc(tables, func(table render.Variable) bool { return hasVariable(data, table.Name) })
	spec.Variables = slices.Concat(data, companions, tables)
	// CDO warns if a variable's coordinates attribute names the labels. xarray also reads the file's, so they go there.
	spec.Attrs = withCoordinates(cellgrid.Undeclare(spec.Attrs), labels, nil)
	for i := range len(data) + len(companions) {
		v := &spec.Variables[i]
		if v.Attrs = cellgrid.Undeclare(v.Attrs); i < len(data) {
			v.Attrs = append(withCoordinates(v.Attrs, centroids, labels), dataAttrs...)
		}
	}
	return nil
}

// definesWholeAxis is true of ranges of ids and of a mesh's tables, which make no sense for a part of the axis.
func (t tile) definesWholeAxis(c render.Variable, dim string) bool {
	for _, part := range t.ds.GridParts(t.first()) {
		if part.Name == c.Name {
			isTable := len(c.Dims) > 1 && c.DType.Kind != array.Float
			return isTable || !slices.Contains(c.Dims, dim) && !cf.IsGridMapping(part.Array)
		}
	}
	return false
}

func withCoordinates(attrs array.Attrs, added, removed []render.Variable) array.Attrs {
	var names []string
	for _, v := range added {
		names = append(names, v.Name)
	}
	return cf.EditCoordinates(attrs, func(name string) bool { return hasVariable(removed, name) }, names...)
}

// cellTables computes a tile's tables row by row, as they are read.
type cellTables struct {
	*planner.CellTile // nil where the grid is unknown
	grid              *cellgrid.Description
	dim               string
	runs              nd.Runs
}

// column is a table with one value for each cell. fill starts at the tile's cell first.
func column[T array.Number](c cellTables, name string, dtype array.DType, attrs array.Attrs, fill func(dst []T, first int)) render.Variable {
	length := c.runs.Len()
	return render.Variable{
		Name: name, Dims: []string{c.dim}, Shape: []int{length}, DType: dtype, Attrs: attrs, Costly: true,
		Cells: rows(length, dtype.Size, fill),
	}
}

func rows[T array.Number](count, size int, fill func(dst []T, first int)) tree.Content {
	return tree.Cells(count, size, func(_ context.Context, dst []byte, first int) error {
		fill(array.As[T](dst), first)
		return nil
	})
}

func (c cellTables) indices() render.Variable {
	attrs := array.Attrs{}.With("long_name", "index along the source's cell axis")
	return column(c, "axis_index", array.Int64, attrs, func(dst []int64, first int) {
		for i, index := range pick(c.runs, nd.Range{Start: first, Stop: first + len(dst)}).Indices() {
			dst[i] = int64(index)
		}
	})
}

// ids returns cell_ids. A source that holds a whole HEALPix grid may leave its index out, but a tile
// is only a part, so ids also supplies the index in the form that the source's convention asks for.
func (c cellTables) ids(present []render.Variable) []render.Variable {
	if !c.HasIDs() {
		return nil
	}
	dtype := array.Uint64
	if c.grid.Name == cellgrid.HEALPix {
		dtype = array.Int64 // healpy refuses unsigned ids
	}
	ids := column(c, "cell_ids", dtype, c.grid.IDAttrs(), c.IDs)
	hasIndex := slices.ContainsFunc(present, func(v render.Variable) bool {
		return v.Name != ids.Name && cellgrid.IsHEALPixIndex(v.Attrs)
	})
	switch {
	case c.grid.Convention == "easygems" && !hasVariable(present, c.dim):
		return []render.Variable{ids, column(c, c.dim, dtype, nil, c.IDs)}
	case c.grid.Convention == "CF" && !hasIndex:
		ids.Attrs = ids.Attrs.With("standard_name", "healpix_index")
	}
	return []render.Variable{ids}
}

func (c cellTables) hasCentroids() bool {
	return c.grid.Name != cellgrid.Mesh || c.grid.ReadCentres != nil
}

func (c cellTables) centroids() []render.Variable {
	if !c.hasCentroids() {
		return nil
	}
	half := func(isLon bool) func(dst []float64, first int) {
		return func(dst []float64, first int) {
			unused := buffers.Get(8 * len(dst))
			defer buffers.Put(unused)
			if isLon {
				c.Centroids(dst, array.As[float64](unused), first)
			} else {
				c.Centroids(array.As[float64](unused), dst, first)
			}
		}
	}
	lon, lat := c.grid.PositionAttrs()
	return []render.Variable{column(c, "lon", array.Float64, lon, half(true)), column(c, "lat", array.Float64, lat, half(false))}
}

// neighbors has no _FillValue, which would make xarray turn the indices into floats.
func (c cellTables) neighbors() render.Variable {
	return render.Variable{
		Name: "neighbors", Dims: []string{c.dim, "neighbor"}, Shape: []int{c.Len(), c.Degree()}, DType: array.Int32, Costly: true,
		Attrs: array.Attrs{}.With("long_name", "indices in this tile of the first ring of neighbours, -1 where there is none"),
		Cells: rows(c.Len(), c.Degree()*array.Int32.Size, c.Neighbors),
	}
}

// pick returns the indices that runs has at some of its positions.
func pick(runs nd.Runs, positions nd.Range) nd.Runs {
	var picked nd.Runs
	for _, run := range runs {
		if part := run.Intersect(nd.Range{Start: run.Start + positions.Start, Stop: run.Start + positions.Stop}); part.Len() > 0 {
			picked = append(picked, part)
		}
		positions = nd.Range{Start: positions.Start - run.Len(), Stop: positions.Stop - run.Len()}
	}
	return picked
}
