package mesh

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/planner"
)

// NewNodes is New for the mesh's nodes, whose positions Lon and Lat then are. Nodes are edge neighbours
// if a side joins them, and vertex neighbours if they are corners of one cell. So are the polygons drawn round them.
func NewNodes(table Table) (planner.Tiling, error) {
	cells, err := newPolygons(table, table.Nodes)
	if err != nil {
		return nil, err
	}
	for node := range table.Nodes {
		if touching := len(cells.at(int32(node))) * table.Width; touching > MaxTouching {
			return nil, fmt.Errorf("the cells at node %d have %d corners, which is %w of %d", node, touching, planner.ErrLimit, MaxTouching)
		}
	}
	return newTiling(table, table.Nodes, cells.aroundNode), nil
}

// aroundNode puts a node's neighbours into found, which is empty.
func (t *polygons) aroundNode(found []int32, number int, c planner.Connectivity) []int32 {
	node := int32(number)
	for _, cell := range t.at(node) {
		for a, b := range t.sides(int(cell)) {
			if b != node && (c == planner.Vertex || a == node) {
				found = append(found, b)
			} else if b == node && a != node {
				found = append(found, a)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
