// Package h3 is Uber's grid of hexagons and twelve pentagons. Cells that share
// a corner share a side, so the two connectivities are the same.
//
// Neighbours and centres come from the H3 C library. In a build without cgo,
// New returns an error.
package h3

// MaxLevel is the finest level.
const MaxLevel = 15
