package healpix

import (
	"math"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// ringed numbers cells ring by ring from the north pole, eastward from longitude 0.
type ringed struct{ faces }

var _ planner.Banded = (*ringed)(nil)

// stepRings is how many rings one step can span.
const stepRings = 2

func (g *ringed) Interior(cells nd.Range) nd.Range {
	first, last := g.ringOf(cells.Start)+stepRings+1, g.ringOf(cells.Stop-1)-stepRings-1
	if first > last {
		return nd.Range{}
	}
	return nd.Range{Start: g.start(first), Stop: g.start(last + 1)}
}

func (g *ringed) Centroid(cell int) (lon, lat float64) {
	return g.centre(g.latitude(g.ringOf(cell), cell))
}

// Neighbors relies on a cell's neighbours moving along their rings in step with
// it. They all do, except beside a face's side in a polar cap and at longitude 0.
func (g *ringed) Neighbors(table []int, first int, c planner.Connectivity) {
	degree := g.Degree(c)
	for cell := first; len(table) > 0; {
		ring := g.ringOf(cell)
		g.around(table[:degree], g.place(g.latitude(ring, cell)), g.number)
		quarter, count := g.quarter(ring), 1
		if along := (cell - g.start(ring)) % quarter; along >= stepRings {
			count = min(max(quarter-stepRings-along, 1), len(table)/degree)
		}
		for i := degree; i < count*degree; i++ {
			table[i] = table[i-degree] + 1
		}
		cell, table = cell+count, table[count*degree:]
	}
}

// start is a ring's first cell.
func (g *ringed) start(ring int) int {
	quarter := g.quarter(ring)
	if ring > 3*g.side {
		return g.Len() - 2*quarter*(quarter+1)
	}
	return 2*quarter*(quarter-1) + 4*g.side*(ring-quarter)
}

func (g *ringed) ringOf(cell int) int {
	capCells := g.start(g.side)
	switch {
	case cell >= g.Len()-capCells:
		return 4*g.side - g.ringOf(g.Len()-1-cell)
	case cell >= capCells:
		return g.side + (cell-capCells)>>(g.level+2)
	}
	ring := int((1 + math.Sqrt(float64(1+2*cell))) / 2)
	switch { // the root is rounded at the finest levels
	case g.start(ring) > cell:
		ring--
	case g.start(ring+1) <= cell:
		ring++
	}
	return ring
}

func (g *ringed) latitude(ring, cell int) latitude {
	phase := 2*(cell-g.start(ring)) + 1
	if g.quarter(ring) == g.side { // between the caps, every second ring has a centre at longitude 0
		phase -= (ring - g.side) & 1
	}
	return latitude{ring, phase}
}

func (g *ringed) number(p place) int {
	at := g.latitudeOf(p)
	return g.start(at.ring) + at.phase/2
}

// place is the inverse of latitudeOf.
func (g *ringed) place(at latitude) place {
	n, quarter := g.side, g.quarter(at.ring)
	if quarter < n {
		row := north
		if at.ring > n {
			row = south
		}
		face := faceAt(row, at.phase/(2*quarter))
		sum, difference := (2+row)*n-at.ring-1, at.phase-middle(face)*quarter
		return place{face, (sum + difference) / 2, (sum - difference) / 2}
	}
	// Between the caps, the faces are the squares of one lattice with axes along x and y.
	x, y := (3*n-at.ring-1+at.phase)/2, (3*n-at.ring-1-at.phase)/2
	byX, byY := x>>g.level, -(y >> g.level)
	return place{faceAt(equator+byY-byX, min(byX, byY)), x & (n - 1), y & (n - 1)}
}
