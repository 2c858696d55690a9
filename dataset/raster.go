package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// evenness is how far from its place on an even axis a coordinate may be, in cells.
const evenness = 0.01

const degreesPerRadian = 180 / math.Pi

// measure reads a raster's coordinates to find its seam and its transform.
func (p *placer) measure(ctx context.Context, v *Variable, s Space, key rasterKey) Space {
	s.CRS = key.crs
	dims := [2]string{key.y, key.x}
	for i, dim := range dims {
		if slices.Contains(p.periodic, dim) {
			s.Wraps[i].Period = v.Chunks[s.Dims[i]].Len()
		}
	}
	var err error
	if s.X != nil && len(s.X.Dims) > 1 {
		s.Unplaced = "the grid is curvilinear"
		err = p.measureCurvilinear(ctx, &s, dims)
	} else {
		err = p.measureRectilinear(ctx, &s, key)
	}
	if err != nil {
		s.Why, s.Unplaced, s.Transform = err.Error(), err.Error(), nil
		p.d.note("%v", err)
	}
	return s
}

func (p *placer) measureRectilinear(ctx context.Context, s *Space, key rasterKey) error {
	if err := cmp.Or(p.d.refusedCoordinate(key.y), p.d.refusedCoordinate(key.x)); err != nil {
		return err
	}
	var values [2][]float64
	for i, c := range []*Variable{s.Y, s.X} {
		if c == nil || !c.DType.IsNumber() {
			continue
		}
		var err error
		if values[i], err = c.allFloats(ctx); err != nil {
			return err
		}
		var seam Wrap
		if !inRadians(c) && (isLongitude(c) || c == s.X && s.CRS.Geographic) {
			unwrap(values[i])
			seam = findSeam(values[i])
		}
		switch n := len(values[i]); {
		case seam.Period > 0 && (!p.periodicGiven || s.Wraps[i].Period > 0):
			s.Wraps[i] = seam
		case s.Wraps[i].Period > 1:
			s.Wraps[i].Turn = (values[i][n-1] - values[i][0]) / float64(n-1) * float64(n)
		}
	}
	s.Transform, s.Unplaced = transformOf(*s, values[0], values[1], parseGeoTransform(key.geoTransform))
	return nil
}

// unwrap removes the jump in longitudes such as 179, -180, -179.
func unwrap(lons []float64) {
	for i := 1; i < len(lons); i++ {
		if step := lons[i] - lons[i-1]; math.Abs(step) > 180 && math.Abs(step) < 360 {
			jump := math.Copysign(360, step)
			for j := i; j < len(lons); j++ {
				lons[j] -= jump
			}
			return
		}
	}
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

// transformOf places a raster by its coordinates. A stated GeoTransform is taken,
// for its exact numbers, only if they agree with it: subsets leave stale ones behind.
func transformOf(s Space, ys, xs []float64, stated *[6]float64) (transform *[6]float64, unplaced string) {
	if s.CRS.unknown != "" {
		return nil, s.CRS.unknown
	}
	if len(xs) == 0 || len(ys) == 0 {
		return stated, ""
	}
	transform = new([6]float64)
	for _, axis := range []struct {
		c            *Variable
		values       []float64
		origin, step int
	}{{s.X, xs, 0, 1}, {s.Y, ys, 3, 5}} {
		n, scale := len(axis.values), s.CRS.scaleOf(axis.c)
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

func isEven(c *Variable, values []float64, origin, step float64) bool {
	tolerance := evenness*math.Abs(step) + c.rounding(max(math.Abs(values[0]), math.Abs(values[len(values)-1])))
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

func geoTransformText(attrs array.Attrs) string {
	if numbers := attrs.Floats("GeoTransform"); numbers != nil {
		return formatNumbers(numbers)
	}
	return attrs.Text("GeoTransform")
}

func formatNumbers(numbers []float64) string {
	texts := make([]string, len(numbers))
	for i, number := range numbers {
		texts[i] = strconv.FormatFloat(number, 'g', -1, 64)
	}
	return strings.Join(texts, " ")
}

func parseGeoTransform(text string) *[6]float64 {
	var t [6]float64
	if _, err := fmt.Sscan(text, &t[0], &t[1], &t[2], &t[3], &t[4], &t[5]); err != nil {
		return nil
	}
	return &t
}

// maxOverlap is the most columns that a curvilinear model repeats at its seam.
const maxOverlap = 8

// measureCurvilinear reads the middle row. A global grid gets halos only with
// --periodic, since its seam and its northern fold differ from model to model.
func (p *placer) measureCurvilinear(ctx context.Context, s *Space, dims [2]string) error {
	var row [2][]float64
	for i, c := range []*Variable{s.X, s.Y} {
		box := make(nd.Box, len(c.Dims))
		for d := range c.Dims {
			switch length := c.Chunks[d].Len(); {
			case length == 0:
				return nil
			case d == slices.Index(c.Dims, dims[1]):
				box[d].Stop = length
			default:
				box[d] = nd.Range{Start: length / 2, Stop: length/2 + 1}
			}
		}
		var err error
		if row[i], err = c.ReadFloats(ctx, box); err != nil {
			return err
		}
		toDegrees(c, row[i])
	}
	lons, lats := row[0], row[1]
	if s.Wraps[1].Period > 0 {
		s.Wraps[1].Period -= overlap(lons, lats)
	}
	switch {
	case !circlesGlobe(lons):
	case !p.periodicGiven:
		s.Why = option.Sprintf("the grid is global and curvilinear, and its seam is not guessed: give --periodic %s, or --periodic none; either way halos are clipped at a northern fold", dims[1])
	default:
		s.Note = "if this curvilinear grid has a northern fold, halos are clipped there"
		p.d.note("%s", s.Note)
	}
	return nil
}

func toDegrees(c *Variable, angles []float64) {
	if inRadians(c) && (isLongitude(c) || isLatitude(c)) {
		for i := range angles {
			angles[i] *= degreesPerRadian
		}
	}
}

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
