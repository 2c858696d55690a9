package cellgrid

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// meshes lists the axes of every mesh: of cells, then of nodes and edges, and last those that only bounds describe.
func (r *recogniser) meshes() []*Axis {
	var sources []meshSource
	var axes, others []*Axis
	for _, a := range r.group.Arrays {
		if dimension, _ := number(a.Attrs, "topology_dimension"); a.Attrs.Text("cf_role") != "mesh_topology" || dimension != 2 {
			continue
		}
		if m, err := r.ugrid(a); err == nil {
			sources = append(sources, m)
		} else if dim := a.Attrs.Text("face_dimension"); dim != "" {
			axes = append(axes, &Axis{Dim: dim, Err: option.Errorf("mesh %s: %w; if it is in another file, give that with --grid", a.Name, err)})
		}
	}
	for _, find := range []func() (meshSource, bool){r.mpas, r.icon, r.fvcom, r.esmf} {
		if m, ok := find(); ok {
			sources = append(sources, m)
		}
	}
	_, lengths := r.group.Dimensions()
	for _, m := range sources {
		if m.nodes != nil {
			m.nodeDim = m.nodes[0].Dims[0]
		}
		m.nodeCount = lengths[m.nodeDim]
		cells := m.axis()
		if axes = append(axes, cells); m.nodeCount > 0 {
			others = append(others, m.nodeAxis(cells))
		}
		if m.edgeDim != "" {
			others = append(others, &Axis{Dim: m.edgeDim, Err: fmt.Errorf("%s runs along the edges of a mesh, and only data on its cells (%s) or nodes has halos", m.edgeDim, m.dim)})
		}
	}
	return slices.Concat(axes, others, r.boundedAxes())
}

// pair returns two numeric arrays along one dimension, or nil.
func (r *recogniser) pair(names ...string) []*array.Array {
	if len(names) < 2 {
		return nil
	}
	x, y := r.group.Array(names[0]), r.group.Array(names[1])
	if x == nil || y == nil || len(x.Dims) != 1 || !slices.Equal(x.Dims, y.Dims) || !x.DType.IsNumber() || !y.DType.IsNumber() {
		return nil
	}
	if cf.DirectionOf(x) == cf.Y {
		x, y = y, x
	}
	return []*array.Array{x, y}
}

// table returns the array of that name if it has two dimensions.
func (r *recogniser) table(name string) *array.Array {
	if a := r.group.Array(name); a != nil && len(a.Dims) == 2 {
		return a
	}
	return nil
}

func (r *recogniser) ugrid(topology *array.Array) (meshSource, error) {
	named := func(attr string) []string { return strings.Fields(topology.Attrs.Text(attr)) }
	tableName := strings.TrimSpace(topology.Attrs.Text("face_node_connectivity"))
	m := meshSource{
		convention: "UGRID", table: r.group.Array(tableName), dim: topology.Attrs.Text("face_dimension"), parts: []string{topology.Name},
		centres: r.pair(named("face_coordinates")...), nodes: r.pair(named("node_coordinates")...),
		nodeDim: topology.Attrs.Text("node_dimension"), edgeDim: topology.Attrs.Text("edge_dimension"),
	}
	if m.table == nil {
		return m, r.missing(tableName)
	}
	if m.dim == "" && len(m.table.Dims) > 0 {
		m.dim = r.faceDim(m)
	}
	first, stated := number(m.table.Attrs, "start_index")
	if m.first = int64(first); !stated && topology.Name == "fvcom_mesh" {
		m.first = 1
	}
	for _, attr := range topology.Attrs {
		if strings.HasSuffix(attr.Name, "_connectivity") || strings.HasSuffix(attr.Name, "_coordinates") {
			m.parts = append(m.parts, slices.DeleteFunc(named(attr.Name), func(name string) bool { return r.group.Array(name) == nil })...)
		}
	}
	return m, nil
}

// faceDim finds which way round a table is stored: by what else lies on the faces, and failing that by its shape.
func (r *recogniser) faceDim(m meshSource) string {
	for _, a := range slices.Concat(m.centres, r.group.Arrays) {
		if a == m.table || !slices.Contains(m.centres, a) && a.Attrs.Text("location") != "face" {
			continue
		}
		if shared := slices.DeleteFunc(slices.Clone(m.table.Dims), func(dim string) bool { return !a.HasDims(dim) }); len(shared) == 1 {
			return shared[0]
		}
	}
	const mostCorners = 12
	if shape := m.table.Shape(); len(shape) == 2 && shape[0] >= 3 && shape[0] <= mostCorners && shape[1] > mostCorners {
		return m.table.Dims[1]
	}
	return m.table.Dims[0]
}

func (r *recogniser) mpas() (meshSource, bool) {
	table, counts := r.group.Array("verticesOnCell"), r.group.Array("nEdgesOnCell")
	if table == nil || counts == nil || len(counts.Dims) != 1 {
		return meshSource{}, false
	}
	m := meshSource{
		convention: "MPAS", dim: counts.Dims[0], table: table, counts: counts, first: 1, radians: true,
		centres: r.pair("lonCell", "latCell"), nodes: r.pair("lonVertex", "latVertex"), nodeDim: "nVertices", edgeDim: "nEdges",
	}
	if strings.HasPrefix(strings.ToUpper(r.group.Attrs.Text("on_a_sphere")), "N") {
		m.centres, m.nodes, m.radians, m.planar = r.pair("xCell", "yCell"), r.pair("xVertex", "yVertex"), false, true
	}
	return m, true
}

func (r *recogniser) icon() (meshSource, bool) {
	m := meshSource{
		convention: "ICON", table: r.table("vertex_of_cell"), first: 1, radians: true,
		centres: r.pair("clon", "clat"), nodes: r.pair("vlon", "vlat"), nodeDim: "vertex", edgeDim: "edge",
	}
	if m.table == nil {
		return m, false
	}
	if m.dim = m.table.Dims[1]; m.centres != nil && m.table.HasDims(m.centres[0].Dims[0]) {
		m.dim = m.centres[0].Dims[0]
	}
	return m, true
}

func (r *recogniser) fvcom() (meshSource, bool) {
	m := meshSource{
		convention: "FVCOM", dim: "nele", table: r.table("nv"), first: 1,
		centres: r.pair("lonc", "latc"), nodes: r.pair("lon", "lat"), nodeDim: "node",
	}
	// A Cartesian run writes longitudes too, which are 0 unless it was given a projection.
	if onPlane := r.pair("x", "y"); onPlane != nil && (m.nodes == nil || strings.EqualFold(r.group.Attrs.Text("CoordinateSystem"), "Cartesian")) {
		m.centres, m.nodes, m.planar = r.pair("xc", "yc"), onPlane, true
	}
	return m, m.table != nil && m.table.HasDims(m.dim)
}

func (r *recogniser) esmf() (meshSource, bool) {
	m := meshSource{convention: "ESMF", table: r.table("elementConn"), counts: r.group.Array("numElementConn"), first: 1}
	if m.table == nil {
		return m, false
	}
	if first, stated := number(m.table.Attrs, "start_index"); stated {
		m.first = int64(first)
	}
	m.dim, m.centres, m.nodes = m.table.Dims[0], columns(r.table("centerCoords")), columns(r.table("nodeCoords"))
	return m, true
}

// columns gives a table of positions, which may be nil, as an array of x and one of y.
func columns(table *array.Array) []*array.Array {
	if table == nil || table.Chunks[1].Len() < 2 || !table.DType.IsNumber() {
		return nil
	}
	var pair []*array.Array
	for i := range 2 {
		column := *table
		column.Dims, column.Chunks = table.Dims[:1], table.Chunks[:1]
		column.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
			return table.ReadInto(ctx, nd.Box{table.Chunks[0].Chunk(index[0]), {Start: i, Stop: i + 1}}, dst)
		}
		pair = append(pair, &column)
	}
	return pair
}

// boundedAxes lists the meshes whose corners are only positions: SCRIP's, and the CF bounds of a longitude and a latitude.
func (r *recogniser) boundedAxes() []*Axis {
	var axes []*Axis
	add := func(convention string, centres []*array.Array, lon, lat *array.Array) {
		if centres == nil || lon == nil || lat == nil || len(lon.Dims) != 2 || !slices.Equal(lon.Dims, lat.Dims) || !lat.DType.IsNumber() {
			return
		}
		m := meshSource{convention: convention, dim: centres[0].Dims[0], table: lon, cornerLats: lat, centres: centres}
		if at := slices.Index(lon.Dims, m.dim); at >= 0 && lon.Chunks[1-at].Len() >= 3 {
			m.radians = cf.InRadians(centres[0].Attrs) // Bounds need not repeat the units.
			axes = append(axes, m.axis())
		}
	}
	add("SCRIP", r.pair("grid_center_lon", "grid_center_lat"), r.group.Array("grid_corner_lon"), r.group.Array("grid_corner_lat"))
	bounded := slices.DeleteFunc(slices.Clone(r.group.Arrays), func(a *array.Array) bool { return len(a.Dims) != 1 || r.group.BoundsOf(a) == nil })
	for _, x := range bounded {
		for _, y := range bounded {
			if cf.DirectionOf(x) == cf.X && cf.DirectionOf(y) == cf.Y {
				add("CF", r.pair(x.Name, y.Name), r.group.BoundsOf(x), r.group.BoundsOf(y))
			}
		}
	}
	return axes
}
