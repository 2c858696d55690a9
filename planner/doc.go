// Package planner is the geometry of tiles: which cells a chunk owns, which lie
// in its halo, what a pass over all of them costs and how to share it out. It
// also finds the levels that bracket a time. It reads nothing.
//
// A [Plan] cuts an array into chunks and gives each a halo on a [Grid]. A plan
// is a lazy, immutable value: making one plans no halo, and any number of
// goroutines may share it.
//
// A grid is a raster (package raster) or a [CellAxis]: one dimension whose
// indices are cells of a [Tiling]. Packages healpix, h3, igeo7, s2 and mesh
// each hold a tiling.
//
// There are four ways to name a place on a cell axis:
//
//   - an id is the grid's own name for a cell;
//   - a cell is its rank on the complete grid, by ascending id;
//   - an axis index is a position along the stored dimension;
//   - a local index is a position in one tile.
//
// To add a grid, write a subpackage that implements [Tiling], and [Labelled] if
// its cells have ids. [Hierarchy] or [Banded] makes its halos cheap, and
// [Patterned] its one-ring sweeps. Recognise it in internal/cf/cellgrid, build
// it in views/space, and add it to gridNames in this package's tests, which
// hold it to a plain breadth-first search.
package planner
