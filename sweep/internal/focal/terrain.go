package focal

import (
	"math"
	"slices"
)

// Places is where a patch's cells lie.
type Places struct {
	// X and Y are coordinates, as LoadPlaces gives them: longitude and latitude in degrees on a sphere.
	X, Y []float64
	// PeriodX and PeriodY are the lengths after which a flat grid repeats, or 0.
	PeriodX, PeriodY float64
}

// Surface makes heights a landscape. Its gradient at a cell is that of the plane through the cell that best fits its
// neighbours. A neighbour's weight is 1 over its squared distance: in cells on a raster, which makes one full ring Horn's formula.
type Surface struct {
	Sphere bool
	// Transform is GDAL's, for a raster whose cells are evenly spaced; on a sphere it must not be rotated. Others need Locate.
	Transform *[6]float64
	Locate    func(*Patch) *Places
	// Rise is how many times as long a height of 1 is as a distance of 1, or as a metre on a sphere.
	Rise float64
}

// Slope is the angle of the surface, in degrees.
func Slope(s Surface) Kernel {
	return s.kernel(func(east, north []float64) {
		lengths(east, north)
		fill(north, 1)
		angles(east, east, north)
	})
}

// Aspect is the direction that the surface faces, in degrees clockwise from north. Level ground has none.
func Aspect(s Surface) Kernel {
	s.Rise = -s.Rise
	return s.kernel(func(east, north []float64) { angles(east, east, north) })
}

// Hillshade is the light from a sun at some degrees from north and above the horizon: from 1, for none, to 255.
func Hillshade(s Surface, azimuth, altitude float64) Kernel {
	up, level := math.Sincos(altitude * radians)
	eastward, northward := math.Sincos(azimuth * radians)
	sun := point{254 * level * eastward, 254 * level * northward, 254 * up}
	return s.kernel(func(east, north []float64) { shade(east, north, sun) })
}

// kernel has finish turn gradients into results, in east.
func (s Surface) kernel(finish func(east, north []float64)) Kernel {
	f := &fitter{Surface: s}
	if s.Transform != nil {
		return Kernel{copies: 1, compute: func(p *Patch) []float64 { return f.byRows(p, finish) }}
	}
	return Kernel{copies: 8, compute: func(p *Patch) []float64 {
		east, north := f.byCells(p)
		finish(east, north)
		return east
	}}
}

// A fitter finds the gradients of one tile.
type fitter struct {
	Surface
	bearings []bearing // of the latest cell's neighbours
	points   []point   // of the patch's places, on a sphere

	// Where no neighbour is missing, a gradient is two weighted sums of their heights, times a matrix.
	offsets [2][]int32
	weights [2][]float64
	matrix  [2][2]float64
}

// gradient leaves missing neighbours out.
func (f *fitter) gradient(values []float64, h *Hood) (east, north float64) {
	var fit planeFit
	for j, offset := range h.Neighbors {
		fit.add(f.bearings[j], values[h.Base+int(offset)]-values[h.At])
	}
	return fit.gradient(f.Rise*fit.xz, f.Rise*fit.yz)
}

func (w *Window) neighborSteps() []step {
	return slices.DeleteFunc(slices.Clone(w.steps), func(s step) bool { return s == step{} })
}

func (s step) nearness() float64 { return 1 / float64(s.y*s.y+s.x*s.x) }

// byCells is for any grid.
func (f *fitter) byCells(p *Patch) (east, north []float64) {
	places, steps := f.Locate(p), p.window.neighborSteps()
	if f.Sphere && p.Moved {
		f.points = f.points[:0]
		for i, lon := range places.X {
			f.points = append(f.points, pointAt(lon, places.Y[i]))
		}
	}
	east, north = p.floats(p.span), p.floats(p.span)
	last := -1
	for h := range p.hoods {
		if math.IsNaN(p.Values[h.At]) {
			continue
		}
		if centre := p.Place(h.At); centre != last {
			f.measure(p, places, h)
			for j, s := range steps {
				f.bearings[j].weight = s.nearness()
			}
			last = centre
		}
		east[h.At-p.first], north[h.At-p.first] = f.gradient(p.Values, h)
	}
	return east, north
}

// measure finds the bearings of a cell's neighbours.
func (f *fitter) measure(p *Patch, places *Places, h *Hood) {
	centre := p.Place(h.At)
	var surface tangent
	if f.Sphere {
		surface = tangentAt(f.points[centre])
	}
	f.bearings = f.bearings[:0]
	for _, offset := range h.Neighbors {
		var x, y float64
		if at := p.Place(h.Base + int(offset)); f.Sphere {
			x, y = surface.offsetTo(f.points[at])
		} else {
			x, y = shortest(places.X[at]-places.X[centre], places.PeriodX), shortest(places.Y[at]-places.Y[centre], places.PeriodY)
		}
		f.bearings = append(f.bearings, bearingOf(x, y))
	}
}

// byRows is for an even raster, where all cells of a row have their neighbours at the same bearings.
func (f *fitter) byRows(p *Patch, finish func(east, north []float64)) []float64 {
	y, x := p.window.space[0], p.window.space[1]
	n, steps, h := p.owned[x].Len(), p.window.neighborSteps(), &Hood{Neighbors: p.neighbors()}
	results, sums, north := p.floats(p.span), p.floats(2*n), p.floats(n)
	fromCorner, both := make([]int32, len(h.Neighbors)), []int32{0, int32(n)}
	for j, offset := range h.Neighbors {
		fromCorner[j] = offset + int32(p.first)
	}
	for index, start := range p.lines(x) {
		if f.Sphere || start == p.first {
			f.measureRow(steps, fromCorner, p.chunk.Origin(y)+index[y])
		}
		east, centres := results[start-p.first:][:n], p.Values[start:][:n]
		weighDifferences(sums[:n], p.Values[start-p.first:], f.offsets[0], f.weights[0], centres)
		weighDifferences(sums[n:], p.Values[start-p.first:], f.offsets[1], f.weights[1], centres)
		weigh(east, sums, both, f.matrix[0][:])
		weigh(north, sums, both, f.matrix[1][:])
		for i, anyMissing := 0, hasNaN(east); anyMissing && i < n; i++ {
			if math.IsNaN(east[i]) && !math.IsNaN(centres[i]) {
				h.At, h.Base = start+i, start+i
				east[i], north[i] = f.gradient(p.Values, h)
			}
		}
		finish(east, north)
	}
	return results
}

func (f *fitter) measureRow(steps []step, offsets []int32, row int) {
	m := f.Transform
	latitude := func(row int) float64 { return m[3] + float64((float64(row)+0.5)*m[5]) }
	surface := tangentAt(pointAt(0, latitude(row)))
	// On a plane the sums count in cells, so that opposite neighbours of one height cancel exactly.
	axes := [2][2]float64{{m[1], m[4]}, {m[2], m[5]}}
	f.bearings = f.bearings[:0]
	for k := range axes {
		f.offsets[k], f.weights[k] = f.offsets[k][:0], f.weights[k][:0]
	}
	var fit planeFit
	for j, s := range steps {
		x, y := float64(s.x), float64(s.y)
		way := bearingOf(float64(x*m[1])+float64(y*m[2]), float64(x*m[4])+float64(y*m[5]))
		if f.Sphere {
			way = bearingOf(surface.offsetTo(pointAt(x*m[1], latitude(row+s.y))))
			x, y, axes = way.x, way.y, [2][2]float64{{1, 0}, {0, 1}}
		}
		way.weight = s.nearness()
		fit.add(way, 0)
		f.bearings = append(f.bearings, way)
		for k, distance := range [2]float64{x, y} {
			if distance != 0 {
				f.offsets[k], f.weights[k] = append(f.offsets[k], offsets[j]), append(f.weights[k], way.weight*distance)
			}
		}
	}
	for k, axis := range axes {
		f.matrix[0][k], f.matrix[1][k] = fit.gradient(f.Rise*axis[0], f.Rise*axis[1])
	}
}
