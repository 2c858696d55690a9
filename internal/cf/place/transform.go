package place

import (
	"fmt"
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
)

// evenness is how far from its place on an even axis a coordinate may be, in cells.
const evenness = 0.01

// transformOf places a raster by its coordinates. A stated GeoTransform is taken,
// for its exact numbers, only if they agree with it: subsets leave stale ones behind.
func transformOf(s Location, ys, xs []float64, stated *[6]float64) (transform *[6]float64, unplaced string) {
	if s.CRS.Unknown != "" {
		return nil, s.CRS.Unknown
	}
	if len(xs) == 0 || len(ys) == 0 {
		return stated, ""
	}
	transform = new([6]float64)
	for _, axis := range []struct {
		c            *array.Array
		values       []float64
		origin, step int
	}{{s.X, xs, 0, 1}, {s.Y, ys, 3, 5}} {
		n, scale := len(axis.values), crs.Scale(s.CRS, axis.c)
		fits := func(origin, step float64) bool { return isEven(axis.c, axis.values, origin/scale, step/scale) }
		step := scale * (axis.values[n-1] - axis.values[0]) / float64(n-1)
		if stated != nil && (n == 1 || fits(scale*axis.values[0]-stated[axis.step]/2, stated[axis.step])) {
			step = stated[axis.step]
		}
		origin := scale*axis.values[0] - step/2
		if stated != nil && step == stated[axis.step] && fits(stated[axis.origin], step) {
			origin = stated[axis.origin]
		}
		switch {
		case n == 1 && stated == nil:
			return nil, fmt.Sprintf("%s has one cell, of unknown size", axis.c.Name)
		case !fits(origin, step):
			return nil, fmt.Sprintf("%s is unevenly spaced", axis.c.Name)
		}
		transform[axis.origin], transform[axis.step] = origin, step
	}
	return transform, ""
}

func isEven(c *array.Array, values []float64, origin, step float64) bool {
	tolerance := evenness*math.Abs(step) + cf.Rounding(c, max(math.Abs(values[0]), math.Abs(values[len(values)-1])))
	if c.Attrs.Text("point_spacing") == "even" { // Ferret's files say so of coordinates that were rounded coarsely.
		tolerance *= 10
	}
	for i, value := range values {
		if !(math.Abs(origin+(float64(i)+0.5)*step-value) <= tolerance) {
			return false
		}
	}
	return step != 0
}
