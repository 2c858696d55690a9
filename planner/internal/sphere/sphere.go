// Package sphere converts between points on the unit sphere and degrees.
package sphere

import (
	"math"

	"github.com/golang/geo/s2"
)

// Point returns the point at a longitude and latitude.
func Point(lon, lat float64) s2.Point { return s2.PointFromLatLng(s2.LatLngFromDegrees(lat, lon)) }

// Degrees is the inverse of Point. The point need not have length 1.
func Degrees(p s2.Point) (lon, lat float64) {
	at := s2.LatLngFromPoint(p)
	return at.Lng.Degrees(), at.Lat.Degrees()
}

// Geodetic turns an authalic latitude into the geodetic one on an ellipsoid with
// the given flattening. An equal-area grid on an ellipsoid is laid out in authalic latitudes.
func Geodetic(authalic, flattening float64) float64 {
	// A series in the third flattening n. For the Earth, the terms left out are below 1e-11 degrees.
	n := flattening / (2 - flattening)
	coefficients := [...]float64{
		n * (4.0/3 + n*(4.0/45+n*(-16.0/35-n*2582/14175))),
		n * n * (46.0/45 + n*(152.0/945-n*11966/14175)),
		n * n * n * (3044.0/2835 + n*3802/14175),
		n * n * n * n * 6059 / 4725,
	}
	lat := authalic
	for k := 0; n != 0 && k < len(coefficients); k++ {
		lat += coefficients[k] * math.Sin(float64(k+1)*authalic*math.Pi/90) * 180 / math.Pi
	}
	return lat
}
