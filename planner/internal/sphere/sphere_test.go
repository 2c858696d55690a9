package sphere

import (
	"math"
	"testing"
)

func TestGeodeticInvertsTheAuthalicLatitude(t *testing.T) {
	const flattening = 1 / 298.257223563
	e := math.Sqrt(flattening * (2 - flattening))
	// area is proportional to that of the ellipsoid between the equator and a latitude.
	area := func(lat float64) float64 {
		sin := math.Sin(lat * math.Pi / 180)
		return sin/(1-e*e*sin*sin) + math.Atanh(e*sin)/e
	}
	for lat := -88.0; lat <= 88; lat += 5.5 {
		authalic := math.Asin(area(lat)/area(90)) * 180 / math.Pi
		if got := Geodetic(authalic, flattening); math.Abs(got-lat) > 1e-10 {
			t.Errorf("got %v, want %v", got, lat)
		}
	}
}
