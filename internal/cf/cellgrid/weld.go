package cellgrid

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/golang/geo/r3"
	"github.com/golang/geo/s2"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// welded is a mesh whose nodes were found by joining the corners that lie in one place.
type welded struct {
	corners Corners
	nodes   Points
}

// weld numbers the corners of cells that list them only as positions.
func (m meshSource) weld(ctx context.Context, planar bool) (*welded, error) {
	positions, err := m.readPoints(ctx, []*array.Array{m.table, m.cornerLats})
	if err != nil {
		return nil, err
	}
	at, shape := slices.Index(m.table.Dims, m.dim), m.table.Shape()
	cells, width, strides := shape[at], shape[1-at], nd.Strides(shape)
	// pointOf fails for the fill values that pad a short row.
	pointOf := func(cell, corner int) (point r3.Vector, entry int, ok bool) {
		entry = cell*strides[at] + corner*strides[1-at]
		x, y := positions.Lon[entry], positions.Lat[entry]
		if planar {
			return r3.Vector{X: x, Y: y}, entry, math.Abs(x) < 1e19 && math.Abs(y) < 1e19
		}
		return s2.PointFromLatLng(s2.LatLngFromDegrees(y, x)).Vector, entry, math.Abs(x) <= 720 && math.Abs(y) <= 90.001
	}

	// Corners are one node if they differ by no more than float32 rounds, and by far less than a side.
	var side, sides, reach float64
	for cell := 0; cell < cells; cell += 1 + cells/1024 {
		a, _, okA := pointOf(cell, 0)
		if b, _, okB := pointOf(cell, 1); okA && okB {
			side, sides, reach = side+a.Distance(b), sides+1, max(reach, a.Norm())
		}
	}
	index := pointIndex{tolerance: max(min(2e-6*reach, 1e-3*side/max(sides, 1)), 1e-12*reach, 1e-300), last: make(map[[3]int64]int32, cells)}

	w := &welded{corners: Corners{Width: width, Table: slices.Repeat([]int32{-1}, cells*width)}}
	triangles := 0
	for cell := range cells {
		row := w.corners.row(cell)[:0]
		for corner := range width {
			point, entry, ok := pointOf(cell, corner)
			if !ok {
				continue
			}
			node := index.number(point)
			if int(node) == len(w.nodes.Lon) {
				w.nodes.Lon, w.nodes.Lat = append(w.nodes.Lon, positions.Lon[entry]), append(w.nodes.Lat, positions.Lat[entry])
			}
			if !slices.Contains(row, node) { // A short row may repeat a corner.
				row = append(row, node)
			}
		}
		triangles += max(len(row)-2, 0)
	}
	// By Euler's formula a mesh has a node for every two triangles, and a few more on its rim.
	if w.corners.Nodes = len(w.nodes.Lon); cells >= 100 && float64(w.corners.Nodes) > 0.8*float64(triangles) {
		return nil, fmt.Errorf("the cells of %s do not meet at their corners, as those of a reduced Gaussian grid do not, so their neighbours are unknown", m.table.Name)
	}
	return w, ctx.Err()
}

// pointIndex numbers points, and gives one number to those within a tolerance of each other.
type pointIndex struct {
	tolerance float64
	points    []r3.Vector
	last      map[[3]int64]int32 // of the points in each cube of space, plus 1
	previous  []int32            // in the same cube, plus 1
}

func (x *pointIndex) cube(p r3.Vector, shift float64) [3]int64 {
	along := func(value float64) int64 { return int64(math.Round((value + shift) / (64 * x.tolerance))) }
	return [3]int64{along(p.X), along(p.Y), along(p.Z)}
}

func (x *pointIndex) number(p r3.Vector) int32 {
	low, high := x.cube(p, -x.tolerance), x.cube(p, x.tolerance)
	for i := low[0]; i <= high[0]; i++ {
		for j := low[1]; j <= high[1]; j++ {
			for k := low[2]; k <= high[2]; k++ {
				for n := x.last[[3]int64{i, j, k}]; n > 0; n = x.previous[n-1] {
					if p.Sub(x.points[n-1]).Norm2() <= x.tolerance*x.tolerance {
						return n - 1
					}
				}
			}
		}
	}
	own := x.cube(p, 0)
	x.points, x.previous = append(x.points, p), append(x.previous, x.last[own])
	x.last[own] = int32(len(x.points))
	return x.last[own] - 1
}

func partOf[T any](read func(context.Context) (*welded, error), pick func(*welded) *T) func(context.Context) (*T, error) {
	return func(ctx context.Context) (*T, error) {
		w, err := read(ctx)
		if err != nil {
			return nil, err
		}
		return pick(w), nil
	}
}
