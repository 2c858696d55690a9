package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// mapSamples is the most cells that are drawn of the axis, and again of the halo.
const mapSamples = 200_000

// site is a cell's centre and how far from it the cell may reach, in radians.
type site struct {
	lon, lat, reach float64
	index           int // on the axis, or planner.None for a cell that the axis lacks
}

// cellMap gives each pixel to the nearest centroid, which needs no cell outlines.
func cellMap(plan *planner.Plan, shown *planner.Chunk, planar bool) (*chunkMap, error) {
	axis, dim := plan.CellAxis()
	survey := newSurvey(axis, planar)
	sites := survey.sample()
	if len(sites) == 0 {
		return nil, errors.New("the mesh has no coordinates to draw a map from")
	}
	focus, _ := survey.siteAt(shown.Owned[dim].Start)
	view := frame(sites, focus)
	m := newChunkMap((view.east-view.west)*view.squeeze, view.north-view.south)
	m.caption = view.String()
	if planar {
		m.caption = "the mesh's own x and y"
	}

	tiles, index := plan.Spec().Tiles, slices.Clone(shown.Index)
	counts := tiles.Counts()
	nearest := slices.Repeat([]float64{math.Inf(1)}, len(m.chunks))
	halo, pixel := shown.Halo(dim), (view.north-view.south)/float64(m.height)
	for _, s := range sites {
		number := noChunk
		if s.index != planner.None {
			index[dim] = tiles[dim].Find(s.index)
			number = nd.Ravel(index, counts)
		}
		_, inHalo := slices.BinarySearch(halo, s.index)
		view.cover(m, s, max(s.reach, pixel), func(i int, distance float64) {
			if distance < nearest[i] {
				nearest[i], m.chunks[i], m.halo[i] = distance, number, inHalo && survey.stride == 1
			}
		})
	}
	// Cells that were sampled, or are too small to see, get a dot.
	for part := range slices.Chunk(halo, 1+len(halo)/mapSamples) {
		if s, ok := survey.siteAt(part[0]); ok && (survey.stride > 1 || s.reach < haloPixels*pixel) {
			view.cover(m, s, haloPixels*pixel/2, func(i int, _ float64) { m.halo[i] = true })
		}
	}
	return m, nil
}

// survey locates the cells of an axis.
type survey struct {
	axis   *planner.CellAxis
	stride int // one cell is drawn for this many
	// Centroids less the origin, times scale, are radians. A planar mesh is laid on a small patch of the sphere.
	originX, originY, scale float64
	row                     []int
}

func newSurvey(axis *planner.CellAxis, planar bool) *survey {
	tiling := axis.Tiling()
	s := &survey{axis: axis, stride: 1 + axis.Len()/mapSamples, scale: math.Pi / 180, row: make([]int, tiling.Degree(planner.Edge))}
	if planar {
		s.originX, s.originY = tiling.Centroid(0)
		span := 0.0
		for cell := range tiling.Len() {
			if x, y := tiling.Centroid(cell); math.Hypot(x-s.originX, y-s.originY) > span {
				span = math.Hypot(x-s.originX, y-s.originY)
			}
		}
		s.scale = 0.01 / span
	}
	return s
}

func (s *survey) locate(cell int) site {
	x, y := s.axis.Tiling().Centroid(cell)
	return site{lon: (x - s.originX) * s.scale, lat: (y - s.originY) * s.scale, index: s.axis.Index(cell)}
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
	return found, !math.IsNaN(found.lon+found.lat+found.reach) && math.Abs(found.lat) < math.Pi/2+1e-6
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

// cover visits the pixels within a radius of a site, with the haversine of their distance.
func (v mapView) cover(m *chunkMap, s site, radius float64, visit func(pixel int, distance float64)) {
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
