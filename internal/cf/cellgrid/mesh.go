package cellgrid

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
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
	planar          bool // whatever the units say
	// cornerLats is set where table holds no numbers of nodes, but the longitudes of the corners.
	cornerLats       *array.Array
	nodeDim, edgeDim string
	nodeCount        int // 0 if it is unknown
}

func (m meshSource) axis() *Axis {
	axis := &Axis{Dim: m.dim, Parts: m.parts}
	for _, a := range slices.Concat([]*array.Array{m.table, m.cornerLats, m.counts}, m.centres, m.nodes) {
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
		d.planar = m.planar || !m.radians && (cf.StandardName(x) == "projection_x_coordinate" || cf.Metres(x) > 0)
	}
	if m.nodes != nil {
		d.readNodes = once(func(ctx context.Context) (*Points, error) { return m.readPoints(ctx, m.nodes) })
		d.ReadCentres = d.meanCorners
	}
	if m.cornerLats != nil {
		weld := once(func(ctx context.Context) (*welded, error) { return m.weld(ctx, d.planar) })
		d.ReadCorners = partOf(weld, func(w *welded) *Corners { return &w.corners })
		d.readNodes = partOf(weld, func(w *welded) *Points { return &w.nodes })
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
	if m.nodeCount > 0 {
		nodes = min(nodes, m.nodeCount)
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
	if m.nodeCount > 0 {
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
