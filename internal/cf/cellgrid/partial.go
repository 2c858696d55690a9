package cellgrid

import (
	"context"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/nd"
)

// Undeclare removes the attributes by which a group or a variable declares the
// source's whole axis, which are untrue of a copy of some of its cells.
func Undeclare(attrs array.Attrs) array.Attrs {
	return attrs.Without("dggs", "zarr_conventions", "mesh", "location")
}

// PartialMesh makes the UGRID variables of a mesh that has only the given cells, or the cells among the given nodes,
// and the attributes for the data on it. centres names the variables that hold their positions, as in "lon lat", or is "".
func (d *Description) PartialMesh(ctx context.Context, cells []int, centres string) (arrays []*array.Array, dataAttrs array.Attrs, err error) {
	corners, err := d.ReadCorners(ctx)
	if err != nil {
		return nil, nil, err
	}
	location, faceDim := "face", d.Dim
	var table, used []int32
	if d.OnNodes {
		among, err := d.cellsAmong(ctx, cells)
		if err != nil {
			return nil, nil, err
		}
		if location, faceDim, table = "node", "mesh_face", among.Table; len(table) == 0 {
			table = slices.Repeat([]int32{-1}, corners.Width) // In NetCDF a dimension of length 0 is unlimited.
		}
	} else {
		table = make([]int32, 0, len(cells)*corners.Width)
		for _, cell := range cells {
			table = append(table, corners.row(cell)...)
		}
		used = renumber(table)
	}
	add := func(name string, dims []string, shape []int, dtype array.DType, attrs array.Attrs, cells []byte) {
		arrays = append(arrays, array.FromCells(name, dims, dtype, nd.RegularGrid(shape, shape), attrs, cells))
	}
	topology := array.Attrs{}.With("cf_role", "mesh_topology").With("topology_dimension", int32(2)).
		With("face_node_connectivity", "mesh_face_nodes").With("face_dimension", faceDim)
	if d.OnNodes {
		topology = topology.With("node_dimension", d.Dim)
	}
	if centres != "" {
		topology = topology.With(location+"_coordinates", centres)
	}
	add("mesh_face_nodes", []string{faceDim, "mesh_corner"}, []int{len(table) / corners.Width, corners.Width}, array.Int32,
		array.Attrs{}.With("cf_role", "face_node_connectivity").With("start_index", int32(0)).With("_FillValue", int32(-1)), array.BytesOf(table))
	if d.readNodes != nil {
		nodes, err := d.readNodes(ctx)
		if err != nil {
			return nil, nil, err
		}
		topology = topology.With("node_coordinates", "mesh_node_x mesh_node_y")
		attrs := [2]array.Attrs{}
		attrs[0], attrs[1] = d.PositionAttrs()
		for i, all := range [][]float64{nodes.Lon, nodes.Lat} {
			picked := make([]float64, len(used))
			for j, node := range used {
				picked[j] = all[node]
			}
			add("mesh_node_"+"xy"[i:i+1], []string{"mesh_node"}, []int{len(used)}, array.Float64, attrs[i], array.BytesOf(picked))
		}
	}
	add("mesh", nil, nil, array.Int32, topology, make([]byte, 4))
	return arrays, array.Attrs{}.With("mesh", "mesh").With("location", location), nil
}

// PositionAttrs is the CF attributes of the two halves of Points.
func (d *Description) PositionAttrs() (lon, lat array.Attrs) {
	if d.planar {
		return lon.With("standard_name", "projection_x_coordinate"), lat.With("standard_name", "projection_y_coordinate")
	}
	return lon.With("standard_name", "longitude").With("units", "degrees_east"), lat.With("standard_name", "latitude").With("units", "degrees_north")
}

// ListIDs gives an axis whose ids are implied an array that lists them, so that they
// survive a subset. It changes the group, and no array that the group held.
func (axis *Axis) ListIDs(group *array.Group, on map[string]*Axis) {
	d := axis.Grid
	if d == nil || d.Ranks == nil {
		return
	}
	group.Arrays = slices.DeleteFunc(slices.Clone(group.Arrays), func(a *array.Array) bool { return a.Name == axis.listing })
	ids := &array.Array{Name: "cell_ids", Dims: []string{d.Dim}, DType: array.Uint64, Chunks: nd.Grid{d.IDChunks}, Attrs: d.IDAttrs()}
	switch d.Convention {
	case "easygems":
		ids.Name = d.Dim
	case "CF":
		ids.Attrs = ids.Attrs.With("standard_name", "healpix_index")
	}
	for slices.ContainsFunc(group.Arrays, func(a *array.Array) bool { return a.Name == ids.Name }) {
		ids.Name += "_" + d.Dim
	}
	ids.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		list, err := d.ReadIDs(ctx, d.IDChunks.Chunk(index[0]))
		copy(dst, array.BytesOf(list))
		return err
	}
	var added []string
	if ids.Name != d.Dim {
		added = []string{ids.Name}
	}
	redeclare := func(attrs array.Attrs, added ...string) array.Attrs {
		if dggs := object(attrs, "dggs"); dggs.Text("spatial_dimension") == d.Dim {
			if dggs.Has("indexing_scheme") && d.Name == HEALPix {
				dggs = dggs.With("indexing_scheme", d.Scheme)
			}
			attrs = attrs.With("dggs", dggs.With("refinement_level", int64(d.Level)).With("coordinate", ids.Name).With("compression", "none"))
		}
		return cf.EditCoordinates(attrs, func(name string) bool { return name == axis.listing }, added...)
	}
	group.Attrs = redeclare(group.Attrs)
	for i, a := range group.Arrays {
		if on[a.Name] == axis {
			group.Arrays[i] = a.WithAttrs(redeclare(a.Attrs, added...))
		}
	}
	group.Arrays = append(group.Arrays, ids)
}

// KeepRanks tells d that its cells were picked from whole, whose ranks are known, so that its ids need no reading.
func (d *Description) KeepRanks(whole *Description, picked nd.Runs) {
	index, ranks := indexRuns(whole.Ranks), nd.Runs{}
	for _, positions := range picked {
		ranks = append(ranks, index.pick(positions)...)
	}
	d.setRanks(ranks)
}
