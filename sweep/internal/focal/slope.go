package focal

import "math"

// earthRadius is the mean radius in metres.
const earthRadius = 6371008.8

const radians = math.Pi / 180

// Places is where a plane's cells lie.
type Places struct {
	// X and Y are planes of coordinates: longitude and latitude in degrees on a sphere.
	X, Y   []float64
	Sphere bool
	// PeriodX and PeriodY are the lengths after which a flat grid repeats, or 0.
	PeriodX, PeriodY float64
}

// SlopeBytes is the memory that Slope takes for each cell of a plane.
const SlopeBytes = 24

// Slope is the angle in degrees of the plane through the centre that best fits
// its neighbours, by least squares. A neighbour's weight is 1 over its squared
// distance: in cells on a raster, which makes one full ring Horn's formula.
// Neighbours in a line give the slope along it, and none give a missing value.
// A value of 1 is rise times as long as a distance of 1, or as a metre on a sphere.
func (f *Frame) Slope(p Places, rise float64) Kernel {
	var points []point
	if p.Sphere {
		points = make([]point, len(p.X))
		for i := range points {
			points[i] = pointAt(p.X[i], p.Y[i])
		}
	}
	return Kernel{Cell: func(h *Hood) float64 {
		var surface tangent
		if p.Sphere {
			surface = tangentAt(points[h.At])
		}
		var fit planeFit
		for j, offset := range h.Neighbors {
			at := h.Base + int(offset)
			var dx, dy float64
			if p.Sphere {
				dx, dy = surface.offsetTo(points[at])
			} else {
				dx, dy = shortest(p.X[at]-p.X[h.At], p.PeriodX), shortest(p.Y[at]-p.Y[h.At], p.PeriodY)
			}
			squared, dz := float64(dx*dx)+float64(dy*dy), h.Plane[at]-h.Plane[h.At]
			if squared > 0 && !math.IsNaN(dz) {
				nearness := 1 / squared
				weight := nearness
				if f.weights != nil {
					weight = f.weights[j]
				}
				fit.add(dx, dy, dz, weight, nearness)
			}
		}
		if fit.count == 0 {
			return nan
		}
		return math.Atan(rise*fit.gradient()) / radians
	}}
}

func shortest(difference, period float64) float64 {
	if period == 0 || math.Abs(difference) <= period/2 {
		return difference
	}
	return math.Remainder(difference, period)
}

// planeFit holds the normal equations, and the same moments of the bare directions.
type planeFit struct {
	xx, xy, yy, xz, yz float64
	uu, uv, vv         float64
	count              float64
}

func (s *planeFit) add(x, y, z, weight, nearness float64) {
	wx, wy := weight*x, weight*y
	s.xx += float64(wx * x)
	s.xy += float64(wx * y)
	s.yy += float64(wy * y)
	s.xz += float64(wx * z)
	s.yz += float64(wy * z)
	s.uu += float64(nearness * x * x)
	s.uv += float64(nearness * x * y)
	s.vv += float64(nearness * y * y)
	s.count++
}

func (s *planeFit) gradient() float64 {
	// Directions within about 6° of one line say nothing of the slope across it.
	// An exact test would not do: on a sphere, a row of cells is slightly bent.
	const spread = 0.01
	if cross(s.uu, s.vv, s.uv, s.uv) < spread*s.count*s.count {
		return length(s.xz, s.yz) / (s.xx + s.yy)
	}
	return length(cross(s.yy, s.xz, s.xy, s.yz), cross(s.xx, s.yz, s.xy, s.xz)) / cross(s.xx, s.yy, s.xy, s.xy)
}

func cross(a, b, c, d float64) float64 { return float64(a*b) - float64(c*d) }
func length(x, y float64) float64      { return math.Sqrt(float64(x*x) + float64(y*y)) }

// point is a unit vector.
type point struct{ x, y, z float64 }

func pointAt(lon, lat float64) point {
	sinLon, cosLon := math.Sincos(lon * radians)
	sinLat, cosLat := math.Sincos(lat * radians)
	return point{cosLat * cosLon, cosLat * sinLon, sinLat}
}

func (p point) dot(q point) float64 { return float64(p.x*q.x) + float64(p.y*q.y) + float64(p.z*q.z) }

// tangent is the directions at a point of the sphere.
type tangent struct{ east, north, up point }

func tangentAt(p point) tangent {
	cosLat := length(p.x, p.y) // never 0, as the cosine of a rounded right angle is not
	cosLon, sinLon := p.x/cosLat, p.y/cosLat
	return tangent{point{-sinLon, cosLon, 0}, point{-p.z * cosLon, -p.z * sinLon, cosLat}, p}
}

// offsetTo returns the way to p in metres east and north, as long as the great circle's arc.
func (t *tangent) offsetTo(p point) (east, north float64) {
	east, north = t.east.dot(p), t.north.dot(p)
	sine2, cosine := float64(east*east)+float64(north*north), t.up.dot(p)
	var scale float64
	switch {
	case sine2 < 1e-26: // the same place but for rounding, as all of a pole's row is
	case sine2 < 1e-5 && cosine > 0: // the series of arcsin(s)/s
		scale = earthRadius * (1 + float64(sine2*(1.0/6+float64(sine2*(3.0/40)))))
	default:
		scale = earthRadius * math.Atan2(math.Sqrt(sine2), cosine) / math.Sqrt(sine2)
	}
	return east * scale, north * scale
}
