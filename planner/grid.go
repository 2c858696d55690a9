package planner

import (
	"fmt"

	"github.com/halofs/halofs/nd"
)

// Connectivity is what makes two cells neighbours.
type Connectivity int

const (
	// Vertex joins cells that share a corner.
	Vertex Connectivity = iota
	// Edge joins cells that share a side.
	Edge
)

// ParseConnectivity is the inverse of String.
func ParseConnectivity(name string) (Connectivity, error) {
	for _, c := range []Connectivity{Vertex, Edge} {
		if name == c.String() {
			return c, nil
		}
	}
	return 0, fmt.Errorf("unknown connectivity %q: use vertex or edge", name)
}

func (c Connectivity) String() string {
	if c == Edge {
		return "edge"
	}
	return "vertex"
}

// Grid knows which cells of an array's spatial dimensions lie near which.
// Its methods may be called concurrently.
type Grid interface {
	// Name is the kind of grid, such as "raster" or "healpix".
	Name() string
	// Shape is the length of each spatial dimension.
	Shape() []int
	// Reach returns the owned cells and all those within width steps of them.
	Reach(owned nd.Box, width int, c Connectivity) (Block, error)
}

// Block is some owned cells together with their halo. Its slices may be shared
// with other blocks and must not be changed.
type Block struct {
	// Cells are the block's indices in the source, in the block's order.
	Cells nd.Selection
	// Local is where the owned cells lie in the block.
	Local nd.Box
	// Periods gives, for each dimension, the number of indices in one turn of
	// its circle, or 0 if it does not wrap. It is nil if none does.
	Periods []int
}
