package sweep

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

// A locator says where cells lie: by a cell axis's grid, by coordinates, or else by a raster's transform.
type locator struct {
	space     dataset.Space
	inputs    []input // x and y, if they are used
	sphere    bool
	inRadians bool
}

func (s *Sweep) locator() (*locator, error) {
	space := s.variable.Space
	l := &locator{space: space, sphere: space.OnSphere()}
	switch {
	case space.Cells != nil:
		if space.Cells.ReadCorners != nil && space.Cells.ReadCentres == nil {
			return nil, fmt.Errorf("the mesh of %s has no coordinates, so its cells have no distances", s.variable.Name)
		}
	// A satellite's scan angles are no distances, but its transform is in metres.
	case space.X != nil && space.Y != nil && (l.sphere || !cf.InRadians(space.X.Attrs)):
		l.inRadians = cf.InRadians(space.X.Attrs)
		for _, coordinate := range []*dataset.Variable{space.X, space.Y} {
			in, err := s.input(coordinate)
			if err != nil {
				return nil, err
			}
			in.values, in.isPosition = coordinate.Positions(), true
			l.inputs = append(l.inputs, in)
		}
	case space.Transform == nil:
		return nil, fmt.Errorf("%s has no horizontal coordinates, so its cells have no distances", s.variable.Name)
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
			places.X[i], places.Y[i] = places.X[i]*cf.DegreesPerRadian, places.Y[i]*cf.DegreesPerRadian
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
		tile.Continue(along, []int{len(along)}, chunk.Inside[dim:dim+1])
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

// heightRatio is how many units of distance a height's unit is, or 1 unless both are lengths.
func (l *locator) heightRatio(height array.Attrs) (ratio float64, err error) {
	metres := 1.0
	if !l.sphere {
		if metres, err = l.space.Metres(); metres == 0 {
			return 1, err
		}
	}
	return cmp.Or(cf.Metres(height)/metres, 1), nil
}
