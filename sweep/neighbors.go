package sweep

import (
	"context"
	"errors"
	"math"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

// Kernel computes one cell from its physical value and its neighbours', which
// come in an order that depends on the grid alone. It is called concurrently,
// and must keep neither cell nor neighbors. NaN is a missing result.
type Kernel func(cell *Cell, value float64, neighbors []float64) float64

// Neighbors describes a sweep with a Kernel.
type Neighbors struct {
	Kernel  Kernel
	Stencil Stencil
	// Plan is the chunks to compute, by default all. Its halo must cover Stencil.
	Plan *planner.Plan
	// With names further variables for Cell.With. Their dimensions must be among
	// the swept one's, and each is read along its own chunks.
	With []string
	// Centroids makes Cell.Centroid available.
	Centroids bool
	// SeeMissing shows Kernel missing centres and neighbours, as NaN. Otherwise
	// a missing neighbour is left out, and a missing centre stays missing.
	SeeMissing bool
	// Name and Units describe the result. A Zarr destination resumes only a
	// kernel of the same name, so change it when the kernel changes.
	Name, Units string
}

// Centre stands for the cell itself where a method of Cell takes a neighbour's number.
const Centre = -1

// Cell tells a kernel more about the cell that it computes, and about the
// j-th of its neighbours.
type Cell struct {
	tile      *focalTile
	hood      *focal.Hood
	positions []int // of the neighbours in the plane
	index     []int
}

func (c *Cell) position(j int) int {
	if j == Centre {
		return c.hood.At
	}
	return c.positions[j]
}

// Index is the cell's index in the source, never in the tile, in a slice that the next call reuses.
func (c *Cell) Index(j int) []int {
	c.tile.frame.SourceIndex(c.index, c.hood.Origin+c.position(j))
	return c.index
}

// With is the physical value of the i-th further variable.
func (c *Cell) With(i, j int) float64 { return c.tile.planes[1+i][c.hood.Origin+c.position(j)] }

// Centroid is the cell's longitude and latitude in degrees, or its x and y on a
// projected grid. A neighbour's goes on past a seam, so that it is the nearest to
// the centre's: -1 beside 0, and not 359. It is NaN unless Neighbors.Centroids is set.
func (c *Cell) Centroid(j int) (x, y float64) {
	if c.tile.places.X == nil {
		return math.NaN(), math.NaN()
	}
	p, at := c.tile.places, c.position(j)
	if p.Sphere {
		p.PeriodX = 360
	}
	return nearest(p.X[at], p.X[c.hood.At], p.PeriodX), nearest(p.Y[at], p.Y[c.hood.At], p.PeriodY)
}

// nearest moves a coordinate by whole periods, if there are any, towards another.
func nearest(value, to, period float64) float64 {
	if period == 0 || !(math.Abs(value-to) > period/2) {
		return value
	}
	return value + period*math.Round((to-value)/period)
}

// MapNeighbors streams a kernel's results into dst. They are float32 if the
// variable's physical values are, and otherwise float64.
func (s *Sweep) MapNeighbors(ctx context.Context, dst Destination, n Neighbors) (err error) {
	if n.Kernel == nil {
		return errors.New("Neighbors has no Kernel")
	}
	j := focalJob{name: "Go function " + n.Name, units: n.Units, stencil: n.Stencil, plan: n.Plan, with: n.With}
	if n.Centroids {
		if j.locator, err = s.locator(); err != nil {
			return err
		}
	}
	j.kernel = func(t *focalTile) focal.Kernel {
		cell := &Cell{tile: t, index: make([]int, len(s.variable.Dims))}
		var values []float64
		return focal.Kernel{SeesMissing: n.SeeMissing, Cell: func(h *focal.Hood) float64 {
			cell.hood, cell.positions, values = h, cell.positions[:0], values[:0]
			for _, offset := range h.Neighbors {
				at := h.Base + int(offset)
				if value := h.Plane[at]; !math.IsNaN(value) || n.SeeMissing && t.frame.Inside(at) {
					cell.positions, values = append(cell.positions, at), append(values, value)
				}
			}
			return n.Kernel(cell, h.Plane[h.At], values)
		}}
	}
	return s.mapFocal(ctx, dst, j)
}
