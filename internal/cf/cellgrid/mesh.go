package cellgrid

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

const maxMeshEntries = 1 << 28

// meshSource is the arrays of one mesh, under any convention.
type meshSource struct {
	convention, dim string
	table           *array.Array
	counts          *array.Array // how many entries of each row are used, or nil
	first           int64        // the number of the first node
	centres, nodes  []*array.Array
	radians         bool // unless the units say otherwise
	parts           []string
	otherDims       []string // of nodes and edges
}

// meshes lists the axes of every mesh: those of cells first, then those of nodes and edges.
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
	if table, counts := r.group.Array("verticesOnCell"), r.group.Array("nEdgesOnCell"); table != nil && counts != nil && len(counts.Dims) == 1 {
		sources = append(sources, meshSource{
			convention: "MPAS", dim: counts.Dims[0], table: table, counts: counts, first: 1, radians: true,
			centres: r.pair("lonCell", "latCell"), nodes: r.pair("lonVertex", "latVertex"), otherDims: []string{"nVertices", "nEdges"},
		})
		if m := &sources[len(sources)-1]; strings.HasPrefix(strings.ToUpper(r.group.Attrs.Text("on_a_sphere")), "N") {
			m.centres, m.nodes, m.radians = r.pair("xCell", "yCell"), r.pair("xVertex", "yVertex"), false
		}
	}
	if table := r.group.Array("vertex_of_cell"); table != nil && len(table.Dims) == 2 {
		m := meshSource{
			convention: "ICON", dim: table.Dims[1], table: table, first: 1, radians: true,
			centres: r.pair("clon", "clat"), nodes: r.pair("vlon", "vlat"), otherDims: []string{"vertex", "edge"},
		}
		if m.centres != nil && slices.Contains(table.Dims, m.centres[0].Dims[0]) {
			m.dim = m.centres[0].Dims[0]
		}
		sources = append(sources, m)
	}
	for _, m := range sources {
		axes = append(axes, m.axis())
		for _, dim := range m.otherDims {
			others = append(others, &Axis{Dim: dim, Err: fmt.Errorf("%s runs along the nodes or edges of a mesh, and only data on its cells (%s) has halos", dim, m.dim)})
		}
	}
	return append(axes, others...)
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

func (r *recogniser) ugrid(topology *array.Array) (meshSource, error) {
	named := func(attr string) []string { return strings.Fields(topology.Attrs.Text(attr)) }
	tableName := strings.TrimSpace(topology.Attrs.Text("face_node_connectivity"))
	m := meshSource{
		convention: "UGRID", table: r.group.Array(tableName), dim: topology.Attrs.Text("face_dimension"), parts: []string{topology.Name},
		centres: r.pair(named("face_coordinates")...), nodes: r.pair(named("node_coordinates")...), otherDims: named("edge_dimension"),
	}
	if m.table == nil {
		return m, r.missing(tableName)
	}
	if m.dim == "" && len(m.table.Dims) > 0 {
		m.dim = m.table.Dims[0]
	}
	first, _ := number(m.table.Attrs, "start_index")
	m.first = int64(first)
	if m.nodes != nil {
		m.otherDims = append(m.otherDims, m.nodes[0].Dims[0])
	}
	for _, attr := range topology.Attrs {
		if strings.HasSuffix(attr.Name, "_connectivity") || strings.HasSuffix(attr.Name, "_coordinates") {
			m.parts = append(m.parts, slices.DeleteFunc(named(attr.Name), func(name string) bool { return r.group.Array(name) == nil })...)
		}
	}
	return m, nil
}

func (m meshSource) axis() *Axis {
	axis := &Axis{Dim: m.dim, Parts: m.parts}
	for _, a := range slices.Concat([]*array.Array{m.table, m.counts}, m.centres, m.nodes) {
		if a != nil && !slices.Contains(axis.Parts, a.Name) {
			axis.Parts = append(axis.Parts, a.Name)
		}
	}
	at := slices.Index(m.table.Dims, m.dim)
	if at < 0 || len(m.table.Dims) != 2 || !m.table.DType.IsNumber() || m.counts != nil && !m.counts.DType.IsNumber() {
		axis.Err = fmt.Errorf("%s is not a table of corners for the cells along %s", m.table.Name, m.dim)
		return axis
	}
	d := &Description{Name: Mesh, Convention: m.convention, Dim: m.dim, Len: m.table.Chunks[at].Len(), ReadCorners: once(m.readCorners)}
	if m.centres != nil && m.centres[0].Dims[0] != m.dim {
		m.centres = nil
	}
	if positions := slices.Concat(m.centres, m.nodes); positions != nil {
		x := positions[0].Attrs
		d.planar = !m.radians && (m.convention == "MPAS" || cf.StandardName(x) == "projection_x_coordinate" || cf.Metres(x) > 0)
	}
	if m.nodes != nil {
		d.readNodes = once(func(ctx context.Context) (*Points, error) { return m.readPoints(ctx, m.nodes) })
		d.ReadCentres = d.meanCorners
	}
	if m.centres != nil {
		d.ReadCentres = func(ctx context.Context) (*Points, error) { return m.readPoints(ctx, m.centres) }
	}
	axis.Grid = d
	return axis
}

func (m meshSource) readPoints(ctx context.Context, pair []*array.Array) (*Points, error) {
	var values [2][]float64
	for i, a := range pair {
		var err error
		if values[i], err = readNumbers(ctx, a); err != nil {
			return nil, err
		}
		if cf.InRadians(a.Attrs) || m.radians && !cf.InDegrees(a.Attrs) {
			for j := range values[i] {
				values[i][j] *= cf.DegreesPerRadian
			}
		}
	}
	return &Points{values[0], values[1]}, nil
}

// readNumbers gives NaN for a fill value.
func readNumbers(ctx context.Context, a *array.Array) ([]float64, error) {
	if entries := nd.Cells(a.Shape()); entries > maxMeshEntries {
		return nil, fmt.Errorf("%s has %d entries, past the limit of %d for a mesh table", a.Name, entries, maxMeshEntries)
	}
	cells, err := a.ReadAll(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the mesh: %w", err)
	}
	return packing.Of(a).Coordinates(cells), nil
}

func (m meshSource) readCorners(ctx context.Context) (*Corners, error) {
	entries, err := readNumbers(ctx, m.table)
	if err != nil {
		return nil, err
	}
	var counts []float64
	if m.counts != nil {
		if counts, err = readNumbers(ctx, m.counts); err != nil {
			return nil, err
		}
	}
	at, shape := slices.Index(m.table.Dims, m.dim), m.table.Shape()
	strides, nodes := nd.Strides(shape), math.MaxInt32
	if m.nodes != nil {
		nodes = min(nodes, m.nodes[0].Chunks[0].Len())
	}
	c := &Corners{Width: shape[1-at], Table: slices.Repeat([]int32{-1}, len(entries))}
	for cell := range shape[at] {
		used := c.Width
		if counts != nil {
			if used = int(counts[cell]); !(counts[cell] >= 0 && counts[cell] <= float64(c.Width)) {
				return nil, fmt.Errorf("%s gives cell %d %v corners, and %s has room for %d", m.counts.Name, cell, counts[cell], m.table.Name, c.Width)
			}
		}
		row := c.Table[cell*c.Width:][:0]
		for corner := range used {
			entry := entries[cell*strides[at]+corner*strides[1-at]]
			// Writers also pad with 0 or -1, just below the first node, and declare no fill value.
			switch node := entry - float64(m.first); {
			case math.IsNaN(entry) || node == -1 || entry == -1:
			case node < 0 || node >= float64(nodes) || node != math.Trunc(node):
				return nil, fmt.Errorf("%s is out of range: cell %d has corner %.0f, and the nodes are %d to %d", m.table.Name, cell, entry, m.first, int64(nodes)+m.first-1)
			default:
				row, c.Nodes = append(row, int32(node)), max(c.Nodes, int(node)+1)
			}
		}
	}
	if m.nodes != nil {
		c.Nodes = nodes
	} else if c.Nodes > len(c.Table) { // Nothing refers to these numbers, and sparse ones would cost memory.
		c.Nodes = len(renumber(c.Table))
	}
	return c, nil
}

// renumber counts a table's nodes from 0 in order of first use, and returns their old numbers.
func renumber(table []int32) []int32 {
	var old []int32
	numbers := map[int32]int32{-1: -1}
	for i, node := range table {
		if _, seen := numbers[node]; !seen {
			numbers[node], old = int32(len(old)), append(old, node)
		}
		table[i] = numbers[node]
	}
	return old
}
