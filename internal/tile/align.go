package tile

import (
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/nd"
)

// Align carries a selection of one variable over to another, by the names of
// their dimensions. Dimensions that only the other has are taken whole.
func Align(cells nd.Selection, from, to *dataset.Variable) nd.Selection {
	aligned := nd.Select(nd.Whole(to.Shape()))
	for d := range aligned {
		if k := dimensionIn(from, to, d); k >= 0 {
			aligned[d] = cells[k]
		}
	}
	return aligned
}

// dimensionIn returns where other has v's dimension d, or -1.
func dimensionIn(other, v *dataset.Variable, d int) int {
	if other == v {
		return d // One name may stand for two of its dimensions.
	}
	return slices.Index(other.Dims, v.Dims[d])
}

// alignBox is Align for a box.
func alignBox(cells nd.Box, from, to *dataset.Variable) nd.Box {
	aligned := nd.Whole(to.Shape())
	for d := range aligned {
		if k := dimensionIn(from, to, d); k >= 0 {
			aligned[d] = cells[k]
		}
	}
	return aligned
}
