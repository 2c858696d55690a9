package cellgrid

import (
	"context"
	"slices"

	"github.com/halofs/halofs/nd"
)

// nodeAxis is the axis of the nodes of a mesh whose cells have the given one.
func (m meshSource) nodeAxis(cells *Axis) *Axis {
	axis := &Axis{Dim: m.nodeDim, Parts: cells.Parts, Err: cells.Err}
	if faces := cells.Grid; faces != nil {
		axis.Grid = &Description{
			Name: Mesh, Convention: m.convention, Dim: m.nodeDim, Len: m.nodeCount, OnNodes: true,
			ReadCentres: faces.readNodes, planar: faces.planar,
		}
		axis.Grid.setCorners(faces.ReadCorners)
	}
	return axis
}

// cellsByNode finds the cells whose first corner is a given node: first[node] and then next[cell], until -1.
type cellsByNode struct{ first, next []int32 }

func (d *Description) setCorners(read func(context.Context) (*Corners, error)) {
	d.ReadCorners = read
	d.readCellsByNode = once(func(ctx context.Context) (*cellsByNode, error) {
		corners, err := read(ctx)
		if err != nil {
			return nil, err
		}
		cells := len(corners.Table) / max(corners.Width, 1)
		index := &cellsByNode{slices.Repeat([]int32{-1}, corners.Nodes), make([]int32, cells)}
		for cell := cells - 1; cell >= 0; cell-- {
			if node := corners.row(cell)[0]; node >= 0 {
				index.next[cell], index.first[node] = index.first[node], int32(cell)
			}
		}
		return index, nil
	})
}

// cellsAmong gives the cells that have only corners among some ascending nodes, with those nodes counted from 0.
func (d *Description) cellsAmong(ctx context.Context, nodes []int) (*Corners, error) {
	corners, err := d.ReadCorners(ctx)
	if err != nil {
		return nil, err
	}
	index, err := d.readCellsByNode(ctx)
	if err != nil {
		return nil, err
	}
	among := &Corners{Width: corners.Width, Nodes: len(nodes)}
	for _, node := range nodes {
		for cell := index.first[node]; cell >= 0; cell = index.next[cell] {
			start := len(among.Table)
			for _, corner := range corners.row(int(cell)) {
				position, found := slices.BinarySearch(nodes, int(corner))
				if corner < 0 {
					position = -1
				} else if !found {
					among.Table = among.Table[:start]
					break
				}
				among.Table = append(among.Table, int32(position))
			}
		}
	}
	return among, nil
}

// KeepNodes tells d that its nodes were picked from whole, whose numbers the stored table still uses.
func (d *Description) KeepNodes(whole *Description, picked nd.Runs) {
	d.setCorners(once(func(ctx context.Context) (*Corners, error) { return whole.cellsAmong(ctx, picked.Indices()) }))
}
