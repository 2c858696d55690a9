package sweep

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

// A locator says where cells lie: by a cell axis's grid, by coordinates, or else by a raster's transform.
type locator struct {
	space     dataset.Space
	inputs    []input // x and y, if they are used
	sphere    bool
	inRadians bool
	units     string // of distances
}

func (s *Sweep) locator() (*locator, error) {
	space := s.variable.Space
	l := &locator{space: space, sphere: space.CRS.Geographic}
	if space.X != nil {
		l.units = space.X.Attrs.Text("units")
	}
	units := strings.ToLower(l.units)
	switch hasCoordinates := space.X != nil && space.Y != nil; {
	case space.Cells != nil:
		if space.Cells.ReadCorners != nil && space.Cells.ReadCentres == nil {
			return nil, fmt.Errorf("the mesh of %s has no coordinates, so its cells have no distances", s.variable.Name)
		}
		l.sphere = !space.Cells.Planar()
	// A satellite's scan angles are no distances, but its transform is in metres.
	case hasCoordinates && (!strings.HasPrefix(units, "rad") || l.sphere || space.Transform == nil):
		l.inRadians = strings.HasPrefix(units, "rad")
		l.sphere = l.sphere || l.inRadians || strings.HasPrefix(units, "deg") ||
			strings.HasSuffix(space.X.Attrs.Text("standard_name"), "longitude") || units == "" && strings.HasPrefix(strings.ToLower(space.X.Name), "lon")
		for _, coordinate := range []*dataset.Variable{space.X, space.Y} {
			in, err := s.input(coordinate)
			if err != nil {
				return nil, err
			}
			in.values = coordinate.Positions()
			l.inputs = append(l.inputs, in)
		}
	case space.Transform == nil:
		return nil, fmt.Errorf("%s has no horizontal coordinates, so its cells have no distances", s.variable.Name)
	default:
		l.units = ""
	}
	if l.sphere {
		l.units = "m"
	}
	return l, nil
}

// places gives the source's own coordinates, also across a seam, so that they are the same in every tile.
func (l *locator) places(ctx context.Context, r *run, t *focalTile, chunk *planner.Chunk) (places focal.Places, err error) {
	n := t.frame.PlaneLen()
	places = focal.Places{Sphere: l.sphere, PeriodY: math.Abs(l.space.Wraps[0].Turn), PeriodX: math.Abs(l.space.Wraps[1].Turn)}
	switch {
	case l.space.Cells != nil:
		places.X, places.Y = t.floats(n), t.floats(n)
		chunk.CellTile().Centroids(places.X, places.Y, 0)
	case l.inputs == nil:
		l.transform(&places, t, chunk)
	default:
		if places.X, err = t.load(ctx, r, l.inputs[0], chunk, n); err != nil {
			return places, err
		}
		if places.Y, err = t.load(ctx, r, l.inputs[1], chunk, n); err != nil {
			return places, err
		}
		for i := 0; l.inRadians && i < n; i++ {
			places.X[i], places.Y[i] = places.X[i]*(180/math.Pi), places.Y[i]*(180/math.Pi)
		}
	}
	return places, nil
}

func (l *locator) transform(places *focal.Places, t *focalTile, chunk *planner.Chunk) {
	centres := func(dim int) []float64 {
		var along []float64
		for _, i := range chunk.Indices(dim) {
			along = append(along, float64(i)+0.5)
		}
		plane := t.floats(t.frame.PlaneLen())
		t.frame.Load(plane, array.BytesOf(along), array.Float64, []int{dim})
		return plane
	}
	m := l.space.Transform
	places.Y, places.X = centres(l.space.Dims[0]), centres(l.space.Dims[1])
	for i, column := range places.X {
		row := places.Y[i]
		places.X[i] = m[0] + float64(column*m[1]) + float64(row*m[2])
		places.Y[i] = m[3] + float64(column*m[4]) + float64(row*m[5])
	}
	places.PeriodY, places.PeriodX = math.Abs(m[5])*float64(l.space.Wraps[0].Period), math.Abs(m[1])*float64(l.space.Wraps[1].Period)
}

var metresIn = map[string]float64{
	"m": 1, "meter": 1, "metre": 1, "km": 1e3, "kilometer": 1e3, "kilometre": 1e3, "cm": 1e-2, "centimeter": 1e-2, "centimetre": 1e-2,
	"mm": 1e-3, "millimeter": 1e-3, "millimetre": 1e-3, "ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200.0 / 3937,
}

// lengthRatio is how many of one unit the other is, or 1 unless both are lengths.
func lengthRatio(of, in string) float64 {
	metres := func(units string) float64 {
		return metresIn[strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(units)), "_", " "), "s")]
	}
	if metres(of) == 0 || metres(in) == 0 {
		return 1
	}
	return metres(of) / metres(in)
}
