// Package healpix is the HEALPix grid, in nested and in ring order.
//
// The sphere is twelve diamonds, the faces, in three rows of four. A face holds
// side × side cells, with x growing to its north-east and y to its north-west.
// Neighbours come in healpy's order: SW, W, NW, N, NE, E, SE, S, of which SW,
// NW, NE and SE share a side.
package healpix

import (
	"fmt"
	"math"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/internal/sphere"
)

// MaxLevel is the finest level whose ids fit 64 bits.
const MaxLevel = 29

// Options choose one HEALPix grid.
type Options struct {
	// Level makes a face's side 2^Level cells long.
	Level int
	// Ring numbers cells along circles of latitude, and not face by face.
	Ring bool
	// Flattening is that of the ellipsoid, or 0 on a sphere. It moves centres only.
	Flattening float64
}

// New returns a level of the grid. A cell's id is its number.
func New(o Options) (planner.Labelled, error) {
	if o.Level < 0 || o.Level > MaxLevel {
		return nil, fmt.Errorf("HEALPix has levels 0 to %d, not %d", MaxLevel, o.Level)
	}
	f := faces{level: o.Level, side: 1 << o.Level, flattening: o.Flattening}
	if o.Ring {
		return &ringed{f}, nil
	}
	return &nested{f}, nil
}

// faces is what the two orders share.
type faces struct {
	level, side int
	flattening  float64
}

// place is a cell by its face and its position there.
type place struct{ face, x, y int }

// The rows of faces.
const (
	north = iota
	equator
	south
)

// faceAt returns the face in a row and a column, which wraps.
func faceAt(row, column int) int { return 4*row + column&3 }

var compass = [8]struct{ dx, dy int }{{-1, 0}, {-1, 1}, {0, 1}, {1, 1}, {1, 0}, {1, -1}, {0, -1}, {-1, -1}}

func (f *faces) Name() string { return "healpix" }

func (f *faces) Len() int { return 12 * f.side * f.side }

func (f *faces) Degree(c planner.Connectivity) int {
	if c == planner.Edge {
		return 4
	}
	return 8
}

func (f *faces) ID(cell int) uint64 { return uint64(cell) }

func (f *faces) Cell(id uint64) (int, error) {
	if id >= uint64(f.Len()) {
		return 0, fmt.Errorf("%d is not a HEALPix cell of level %d, whose ids run from 0 to %d", int64(id), f.level, f.Len()-1)
	}
	return int(id), nil
}

// around fills a row with the neighbours of any place.
func (f *faces) around(row []int, p place, number func(place) int) {
	for i := range row {
		direction := compass[i*len(compass)/len(row)]
		row[i] = planner.None
		if to, ok := f.step(p, direction.dx, direction.dy); ok {
			row[i] = number(to)
		}
	}
}

func (f *faces) step(p place, dx, dy int) (place, bool) {
	p.x, p.y = p.x+dx, p.y+dy
	outside := func(i int) bool { return i < 0 || i >= f.side }
	// Only three faces meet east and west of a polar face, and north and south of an equatorial one.
	if outside(p.x) && outside(p.y) && (dx == dy) == (p.face/4 == equator) {
		return p, false
	}
	for outside(p.x) || outside(p.y) {
		p = f.cross(p)
	}
	return p, true
}

// cross moves a place that lies beyond a side of its face into the face there.
// Two faces of one polar cap are a quarter turn apart; all others line up.
func (f *faces) cross(p place) place {
	n, row, column := f.side, p.face/4, p.face%4
	east, west := column+1, column // the columns to either side, in the rows above and below
	if row == equator {
		east, west = column, column-1
	}
	switch {
	case p.x >= n && row == north:
		return place{faceAt(north, column+1), p.y, 2*n - 1 - p.x}
	case p.y >= n && row == north:
		return place{faceAt(north, column-1), 2*n - 1 - p.y, p.x}
	case p.x < 0 && row == south:
		return place{faceAt(south, column-1), p.y, -1 - p.x}
	case p.y < 0 && row == south:
		return place{faceAt(south, column+1), -1 - p.y, p.x}
	case p.x >= n:
		return place{faceAt(row-1, east), p.x - n, p.y}
	case p.y >= n:
		return place{faceAt(row-1, west), p.x, p.y - n}
	case p.x < 0:
		return place{faceAt(row+1, west), p.x + n, p.y}
	}
	return place{faceAt(row+1, east), p.x, p.y + n}
}

// latitude is a cell by its ring, counted from 1 at the north pole, and its
// phase: the half cells from longitude 0 to its centre.
type latitude struct{ ring, phase int }

// quarter is the number of cells in a quarter of a ring.
func (f *faces) quarter(ring int) int { return min(ring, f.side, 4*f.side-ring) }

// middle is the phase of a face's centre line, in quarters of a ring.
func middle(face int) int { return 2*(face%4) + 1 - face/4%2 }

func (f *faces) latitudeOf(p place) latitude {
	ring := (2+p.face/4)*f.side - p.x - p.y - 1
	phase := middle(p.face)*f.quarter(ring) + p.x - p.y
	if phase < 0 {
		phase += 8 * f.side
	}
	return latitude{ring, phase}
}

func (f *faces) centre(at latitude) (lon, lat float64) {
	quarter, side := float64(f.quarter(at.ring)), float64(f.side)
	if lon = 45 * float64(at.phase) / quarter; lon >= 180 {
		lon -= 360
	}
	aboveEquator := float64(2*f.side - at.ring)
	if quarter < side { // this form keeps its precision at the poles
		lat = math.Copysign(math.Pi/2-2*math.Asin(quarter/(side*math.Sqrt(6))), aboveEquator)
	} else {
		lat = math.Asin(2 * aboveEquator / (3 * side))
	}
	return lon, sphere.Geodetic(lat*180/math.Pi, f.flattening)
}
