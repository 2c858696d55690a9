package main

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/halofs/halofs/planner"
)

// These place cells on a map by their centres, for plan and show.

// site is a cell's centre and how far from it the cell may reach, in radians.
type site struct {
	lon, lat, reach float64
	index           int // on the axis, or planner.None for a cell that the axis lacks
}

func (s site) isPlaced() bool {
	return !isNotFinite(s.lon+s.lat+s.reach) && math.Abs(s.lat) < math.Pi/2+1e-6
}

// patch turns positions into radians: less the origin, times scale. A plane is laid on a small patch of the sphere.
type patch struct {
	planar                  bool
	originX, originY, scale float64
}

func newPatch(planar bool, count int, position func(i int) (x, y float64)) patch {
	if !planar {
		return patch{scale: math.Pi / 180}
	}
	p, span := patch{planar: true, originX: math.NaN()}, 0.0
	for i := range count {
		if x, y := position(i); isNotFinite(p.originX + p.originY) {
			p.originX, p.originY = x, y
		} else if apart := math.Hypot(x-p.originX, y-p.originY); apart > span {
			span = apart
		}
	}
	p.scale = 0.01 / cmp.Or(span, 1)
	return p
}

func (p patch) site(x, y float64, index int) site {
	return site{lon: (x - p.originX) * p.scale, lat: (y - p.originY) * p.scale, index: index}
}

// survey locates the cells of an axis.
type survey struct {
	patch
	axis   *planner.CellAxis
	stride int // one cell is drawn for this many
	row    []int
}

// newSurvey samples at most so many cells.
func newSurvey(axis *planner.CellAxis, planar bool, most int) *survey {
	tiling := axis.Tiling()
	return &survey{patch: newPatch(planar, tiling.Len(), tiling.Centroid), axis: axis, stride: 1 + axis.Len()/most, row: make([]int, tiling.Degree(planner.Edge))}
}

func (s *survey) locate(cell int) site {
	x, y := s.axis.Tiling().Centroid(cell)
	return s.site(x, y, s.axis.Index(cell))
}

// siteAt leaves the cell's neighbours in row.
func (s *survey) siteAt(index int) (found site, ok bool) {
	cell := s.axis.Cell(index)
	found = s.locate(cell)
	s.axis.Tiling().Neighbors(s.row, cell, planner.Edge)
	for _, other := range s.row {
		if other != planner.None {
			found.reach = max(found.reach, found.angleTo(s.locate(other)))
		}
	}
	return found, found.isPlaced()
}

// sample returns every cell, with the absent ones beside them, or else a random cell of each stride.
func (s *survey) sample() []site {
	var sites []site
	random := rand.New(rand.NewPCG(1, 1))
	for first := 0; first < s.axis.Len(); first += s.stride {
		found, ok := s.siteAt(first + random.IntN(min(s.stride, s.axis.Len()-first)))
		if !ok {
			continue
		}
		if s.stride > 1 {
			found.reach *= 2 * math.Sqrt(float64(s.stride))
		}
		sites = append(sites, found)
		for _, other := range s.row {
			if s.stride == 1 && other != planner.None && s.axis.Index(other) == planner.None {
				absent := s.locate(other)
				absent.reach = found.reach
				sites = append(sites, absent)
			}
		}
	}
	return sites
}

func haversine(angle float64) float64 {
	sin := math.Sin(angle / 2)
	return sin * sin
}

// angleTo is the distance between two sites.
func (s site) angleTo(other site) float64 {
	apart := haversine(other.lat-s.lat) + math.Cos(s.lat)*math.Cos(other.lat)*haversine(other.lon-s.lon)
	return 2 * math.Asin(min(math.Sqrt(apart), 1))
}

// mapView is a rectangle of longitudes and latitudes, in radians.
type mapView struct {
	west, east, south, north float64
	squeeze                  float64 // the length of a degree of longitude, in degrees of latitude
}

// frame returns a view of the sites, which may lie across the date line. A view
// of the whole globe is turned so that its edge does not cut through focus.
func frame(sites []site, focus site) mapView {
	var x, y float64
	for _, s := range sites {
		x, y = x+math.Cos(s.lon), y+math.Sin(s.lon)
	}
	middle := math.Atan2(y, x)
	v := mapView{west: math.Inf(1), east: math.Inf(-1), south: math.Inf(1), north: math.Inf(-1)}
	for _, s := range sites {
		lon, reach := middle+math.Remainder(s.lon-middle, 2*math.Pi), max(s.reach, 1e-9)
		v.west, v.east = min(v.west, lon-reach/math.Abs(math.Cos(s.lat))), max(v.east, lon+reach/math.Abs(math.Cos(s.lat)))
		v.south, v.north = min(v.south, s.lat-reach), max(v.north, s.lat+reach)
	}
	v.south, v.north = max(v.south, -math.Pi/2), min(v.north, math.Pi/2)
	v.squeeze = max(math.Cos((v.south+v.north)/2), 0.2)
	if v.east-v.west >= 2*math.Pi {
		v.west, v.east = -math.Pi, math.Pi
		if math.Cos(focus.lon) < 0 {
			v.west, v.east = 0, 2*math.Pi
		}
	}
	return v
}

func (v mapView) String() string {
	const degrees = 180 / math.Pi
	return fmt.Sprintf("longitude %.5g° to %.5g°, latitude %.5g° to %.5g°", v.west*degrees, v.east*degrees, v.south*degrees, v.north*degrees)
}

// paint visits each pixel that sites reach, last with the nearest of them. A site reaches at least as far as a pixel is high.
func (v mapView) paint(m size, sites []site, visit func(pixel int, s site)) {
	nearest := slices.Repeat([]float64{math.Inf(1)}, m.width*m.height)
	for _, s := range sites {
		v.cover(m, s, max(s.reach, (v.north-v.south)/float64(m.height)), func(pixel int, distance float64) {
			if distance < nearest[pixel] {
				nearest[pixel] = distance
				visit(pixel, s)
			}
		})
	}
}

// cover visits the pixels within a radius of a site, with the haversine of their distance.
func (v mapView) cover(m size, s site, radius float64, visit func(pixel int, distance float64)) {
	dx, dy := (v.east-v.west)/float64(m.width), (v.north-v.south)/float64(m.height)
	across := math.Pi
	if math.Abs(s.lat)+radius < math.Pi/2 {
		across = math.Asin(math.Sin(radius) / math.Cos(s.lat))
	}
	middle := (v.west + v.east) / 2
	lon := middle + math.Remainder(s.lon-middle, 2*math.Pi)
	limit := haversine(min(radius, math.Pi))
	var apart []float64 // each column's haversine from the site
	for _, lon := range []float64{lon - 2*math.Pi, lon, lon + 2*math.Pi} {
		left, right := max((lon-across-v.west)/dx, 0), min((lon+across-v.west)/dx, float64(m.width))
		top, bottom := max((v.north-s.lat-radius)/dy, 0), min((v.north-s.lat+radius)/dy, float64(m.height))
		apart = apart[:0]
		for column := int(left); float64(column) < right; column++ {
			apart = append(apart, haversine(v.west+(float64(column)+0.5)*dx-lon))
		}
		for row := int(top); len(apart) > 0 && float64(row) < bottom; row++ {
			lat := v.north - (float64(row)+0.5)*dy
			along, scale := haversine(lat-s.lat), math.Cos(lat)*math.Cos(s.lat)
			for i, across := range apart {
				if d := along + scale*across; d <= limit {
					visit(row*m.width+int(left)+i, d)
				}
			}
		}
	}
}
