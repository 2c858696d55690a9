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
	Stencil Stencil // which must be set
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
	patch     *focal.Patch
	with      [][]float64
	places    *focal.Places // nil unless asked for
	sphere    bool
	centre    int   // its position in the patch
	positions []int // the neighbours'

	index, offset []int
}

func (c *Cell) position(j int) int {
	if j == Centre {
		return c.centre
	}
	return c.positions[j]
}

// Index is the cell's index in the source, never in the tile, in a slice that the next call reuses.
func (c *Cell) Index(j int) []int {
	c.patch.SourceIndex(c.index, c.position(j))
	return c.index
}

// Offset is the steps from the centre to a neighbour along each of the variable's dimensions, in a slice that the next
// call reuses. They go on across a seam and into padding: -1 to the column before, even if that is the source's last.
// A cell axis has no directions, so along it they are the difference of the indices.
func (c *Cell) Offset(j int) []int {
	c.patch.Steps(c.offset, c.centre, c.position(j))
	return c.offset
}

// With is the physical value of the i-th further variable.
func (c *Cell) With(i, j int) float64 { return c.with[i][c.position(j)] }

// Centroid is the cell's longitude and latitude in degrees, or its x and y on a
// projected grid. A neighbour's goes on past a seam, so that it is the nearest to
// the centre's: -1 beside 0, and not 359. It is NaN unless Neighbors.Centroids is set.
func (c *Cell) Centroid(j int) (x, y float64) {
	if c.places == nil {
		return math.NaN(), math.NaN()
	}
	p, at, centre := *c.places, c.patch.Place(c.position(j)), c.patch.Place(c.centre)
	if c.sphere {
		p.PeriodX = 360
	}
	return nearest(p.X[at], p.X[centre], p.PeriodX), nearest(p.Y[at], p.Y[centre], p.PeriodY)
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
func (s *Sweep) MapNeighbors(ctx context.Context, dst Destination, n Neighbors) error {
	j, err := s.neighborsJob(n)
	if err != nil {
		return err
	}
	return s.mapFocal(ctx, dst, j, n.Plan)
}

// MapNeighbors computes a kernel on the cube's Values, for its owned cells. The cube's halo must cover the stencil. n.Plan is not used.
func (c *Cube) MapNeighbors(n Neighbors) (Result, error) {
	j, err := c.run.neighborsJob(n)
	if err != nil {
		return Result{}, err
	}
	return c.mapFocal(j)
}

func (s *Sweep) neighborsJob(n Neighbors) (j focalJob, err error) {
	if n.Kernel == nil {
		return j, errors.New("Neighbors has no Kernel")
	}
	if err := n.Stencil.check(); err != nil {
		return j, err
	}
	j = focalJob{name: "Go function " + n.Name, units: n.Units, stencil: n.Stencil, window: n.Stencil.listedWindow, with: n.With}
	copies := len(n.With)
	if n.Centroids {
		if j.locator, err = s.locator(); err != nil {
			return j, err
		}
		copies += 2
	}
	l := j.locator
	j.kernel = func(_ *focal.Window, t *focalTile) focal.Kernel {
		cell := &Cell{index: make([]int, len(s.variable.Dims)), offset: make([]int, len(s.variable.Dims))}
		var values []float64
		compute := func(h *focal.Hood) float64 {
			p := cell.patch
			cell.centre, cell.positions, values = h.At, cell.positions[:0], values[:0]
			for _, offset := range h.Neighbors {
				at := h.Base + int(offset)
				if value := p.Values[at]; !math.IsNaN(value) || n.SeeMissing && p.Inside(at) {
					cell.positions, values = append(cell.positions, at), append(values, value)
				}
			}
			return n.Kernel(cell, p.Values[h.At], values)
		}
		return focal.PerCell(n.SeeMissing, copies, func(p *focal.Patch) func(*focal.Hood) float64 {
			cell.patch, cell.with = p, cell.with[:0]
			for _, in := range t.with {
				cell.with = append(cell.with, p.Load(in))
			}
			if l != nil {
				cell.places, cell.sphere = l.locate(t, p), l.sphere
			}
			return compute
		})
	}
	return j, nil
}
