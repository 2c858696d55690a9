// Package raster is the grid of rows and columns. Its tiles are rectangles
// under either connectivity.
package raster

import (
	"fmt"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// Axis is one dimension of a raster.
type Axis struct {
	Len int
	// Period is the number of indices in one turn of an axis that wraps, or 0.
	// It is less than Len where the last columns repeat the first.
	Period int
}

// Grid is a raster. A halo is clipped at the ends of an axis, unless the axis
// wraps: then it goes on round the circle, as often as its width asks.
type Grid struct{ shape, periods []int }

var _ planner.Grid = (*Grid)(nil)

// New returns the raster with the given axes.
func New(axes ...Axis) (*Grid, error) {
	g := &Grid{}
	for _, axis := range axes {
		if axis.Period < 0 || axis.Period > axis.Len {
			return nil, fmt.Errorf("a raster axis of length %d cannot have period %d", axis.Len, axis.Period)
		}
		g.shape, g.periods = append(g.shape, axis.Len), append(g.periods, axis.Period)
	}
	return g, nil
}

// Name implements planner.Grid.
func (g *Grid) Name() string { return "raster" }

// Shape implements planner.Grid.
func (g *Grid) Shape() []int { return g.shape }

// Wraps reports whether an axis meets itself.
func (g *Grid) Wraps(axis int) bool { return g.periods[axis] > 0 }

// Reach implements planner.Grid.
func (g *Grid) Reach(owned nd.Box, width int, _ planner.Connectivity) (planner.Block, error) {
	block := planner.Block{Cells: make(nd.Selection, len(owned)), Local: make(nd.Box, len(owned)), Periods: g.periods}
	for d, own := range owned {
		wanted := nd.Range{Start: own.Start - width, Stop: own.Stop + width}
		if g.periods[d] == 0 {
			wanted = wanted.Intersect(nd.Range{Stop: g.shape[d]})
		}
		block.Cells[d] = wrap(wanted, g.shape[d], g.periods[d])
		block.Local[d] = nd.Range{Start: own.Start - wanted.Start, Stop: own.Stop - wanted.Start}
	}
	return block, nil
}

// Near returns the indices along an axis within width steps of some. It takes in the
// columns that repeat at a seam, which a halo skips, so that being near is mutual.
func (g *Grid) Near(axis int, indices nd.Range, width int) nd.Runs {
	length := g.shape[axis]
	if g.periods[axis] == 0 {
		return nd.Runs{nd.Range{Start: indices.Start - width, Stop: indices.Stop + width}.Intersect(nd.Range{Stop: length})}
	}
	width += length - g.periods[axis]
	return wrap(nd.Range{Start: indices.Start - width, Stop: indices.Stop + width}, length, length)
}

// wrap finds positions on the unrolled axis in the stored one. Those beyond
// either end lie whole periods away, which skips any repeated columns.
func wrap(wanted nd.Range, length, period int) nd.Runs {
	var runs nd.Runs
	for at := wanted.Start; at < wanted.Stop; {
		run := nd.Range{Start: at, Stop: length}
		if at < 0 || at >= length {
			run = nd.Range{Start: (at%period + period) % period, Stop: period}
		}
		run.Stop = min(run.Stop, run.Start+wanted.Stop-at)
		runs = append(runs, run)
		at += run.Len()
	}
	return runs
}
