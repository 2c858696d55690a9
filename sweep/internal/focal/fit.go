package focal

import "math"

// earthRadius is the mean radius in metres.
const earthRadius = 6371008.8

const radians = math.Pi / 180

func shortest(difference, period float64) float64 {
	if period == 0 || math.Abs(difference) <= period/2 {
		return difference
	}
	return math.Remainder(difference, period)
}

// planeFit finds the plane through a cell that best fits its neighbours, by least squares. It
// holds the normal equations, and the same moments of the bare directions.
type planeFit struct {
	xx, xy, yy, xz, yz float64
	uu, uv, vv         float64
	count              float64
}

// add takes in a neighbour at some distances from the cell.
func (s *planeFit) add(way bearing, z float64) {
	if way.nearness == 0 || math.IsNaN(z) {
		return
	}
	x, y := way.x, way.y
	wx, wy := way.weight*x, way.weight*y
	s.xx += float64(wx * x)
	s.xy += float64(wx * y)
	s.yy += float64(wy * y)
	s.xz += float64(wx * z)
	s.yz += float64(wy * z)
	s.uu += float64(way.nearness * x * x)
	s.uv += float64(way.nearness * x * y)
	s.vv += float64(way.nearness * y * y)
	s.count++
}

// gradient is the plane's rise along x and y, given the moments xz and yz. Neighbours in a
// line give the rise along it, and none give NaN.
func (s *planeFit) gradient(xz, yz float64) (x, y float64) {
	// Directions within about 6° of one line say nothing of the slope across it.
	// An exact test would not do: on a sphere, a row of cells is slightly bent.
	const spread = 0.01
	if cross(s.uu, s.vv, s.uv, s.uv) < spread*s.count*s.count {
		return xz / (s.xx + s.yy), yz / (s.xx + s.yy)
	}
	determinant := cross(s.xx, s.yy, s.xy, s.xy)
	return cross(s.yy, xz, s.xy, yz) / determinant, cross(s.xx, yz, s.xy, xz) / determinant
}

// A bearing is the way from a cell to a neighbour.
type bearing struct {
	x, y     float64
	nearness float64 // 1 over the squared distance, or 0 for the same place
	weight   float64
}

// bearingOf weighs a neighbour by its nearness.
func bearingOf(x, y float64) bearing {
	squared := float64(x*x) + float64(y*y)
	if !(squared > 0) {
		return bearing{}
	}
	return bearing{x, y, 1 / squared, 1 / squared}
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
