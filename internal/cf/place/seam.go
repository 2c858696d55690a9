package place

import (
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
)

// IsLongitudeAxis is cf.IsLongitude, and also knows the x of a geographic CRS, which GDAL gives no units.
func IsLongitudeAxis(g *cf.Group, c *array.Array) bool {
	return cf.IsLongitude(c) || g.Direction(c.Name) == cf.X && !cf.HasUnits(c.Attrs) && slices.ContainsFunc(g.Arrays, func(v *array.Array) bool {
		return v.HasDims(c.Dims...) && crs.Of(g, v, nil, nil).Geographic
	})
}

// Unwrap removes the jump in longitudes such as 179, -180, -179, and says how they meet themselves.
func Unwrap(lons []float64) Wrap {
	for i := 1; i < len(lons); i++ {
		if step := lons[i] - lons[i-1]; math.Abs(step) > 180 && math.Abs(step) < 360 {
			jump := math.Copysign(360, step)
			for j := i; j < len(lons); j++ {
				lons[j] -= jump
			}
			break
		}
	}
	return findSeam(lons)
}

// findSeam returns the wrap of longitudes that cover the circle to within half a cell.
func findSeam(lons []float64) Wrap {
	n := len(lons)
	if n < 2 {
		return Wrap{}
	}
	sign := math.Copysign(1, lons[1]-lons[0])
	for i := 1; i < n; i++ {
		if !(sign*(lons[i]-lons[i-1]) > 0) {
			return Wrap{}
		}
	}
	for period := 2; period <= n; period++ {
		// The cell after this period's last is the stored one, or else one step further.
		step := sign * (lons[1] - lons[0] + lons[period-1] - lons[period-2]) / 2
		next := sign*(lons[period-1]-lons[0]) + step
		if period < n {
			step, next = sign*(lons[period]-lons[period-1]), sign*(lons[period]-lons[0])
		}
		if math.Abs(next-360) <= step/2 {
			return Wrap{Period: period, Turn: sign * 360}
		}
	}
	return Wrap{}
}

// maxOverlap is the most columns that a curvilinear model repeats at its seam.
const maxOverlap = 8

func lonDistance(a, b float64) float64 { return math.Abs(math.Remainder(a-b, 360)) }

// overlap counts the columns at the end of a row that repeat its first ones.
func overlap(lons, lats []float64) int {
	n := len(lons)
	distance := func(i, j int) float64 { return math.Hypot(lonDistance(lons[i], lons[j]), lats[i]-lats[j]) }
	for count := min(maxOverlap, n/2); count > 0; count-- {
		repeats := true
		for i := range count {
			repeats = repeats && distance(i, n-count+i) < distance(i, i+1)/4
		}
		if repeats {
			return count
		}
	}
	return 0
}

// circlesGlobe reports whether a row's ends meet, with longitudes all the way round. It
// allows gaps of a continent's width, where models leave out the coordinates of land.
func circlesGlobe(lons []float64) bool {
	n := len(lons)
	if n < 4 {
		return false
	}
	step := max(lonDistance(lons[0], lons[1]), lonDistance(lons[n-2], lons[n-1]))
	meets := slices.ContainsFunc(lons[:min(maxOverlap, n/2)], func(lon float64) bool { return lonDistance(lon, lons[n-1]) <= 1.5*step })
	var quarters [4]bool
	for _, lon := range lons {
		if quarter := (math.Remainder(lon, 360) + 180) / 90; quarter >= 0 {
			quarters[int(quarter)%4] = true
		}
	}
	return meets && !slices.Contains(quarters[:], false)
}
