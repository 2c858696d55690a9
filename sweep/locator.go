package sweep

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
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

// evenSpacing returns a raster's transform in the units of its coordinates, or nil unless that alone gives its distances.
func (l *locator) evenSpacing() *[6]float64 {
	if l.space.Transform == nil || l.space.Cells != nil || l.inRadians {
		return nil
	}
	m := *l.space.Transform
	for k, in := range l.inputs {
		if len(in.Dims) != 1 {
			return nil
		}
		for i := 3 * k; i < 3*k+3; i++ {
			m[i] /= crs.Scale(l.space.CRS, in.Array)
		}
	}
	if l.sphere && (m[2] != 0 || m[4] != 0) {
		return nil
	}
	return &m
}

// cellBytes is the most that read holds for each of a tile's cells.
func (l *locator) cellBytes() (bytes int) {
	if l.space.Cells != nil {
		return 16
	}
	for _, in := range l.inputs {
		if len(in.Dims) > 1 {
			bytes += in.cellBytes()
		}
	}
	return bytes
}

// read gives a tile its x and y, or else its columns and rows. They are the source's own, also across a seam, so that they are the same in every tile.
func (l *locator) read(ctx context.Context, r *run, t *focalTile, chunk *planner.Chunk) (err error) {
	along := func(dim int, values []float64) focal.Input {
		return focal.Input{Cells: array.BytesOf(values), DType: array.Float64, Dims: []int{dim}, Missing: math.NaN()}
	}
	t.places = focal.Places{PeriodY: math.Abs(l.space.Wraps[0].Turn), PeriodX: math.Abs(l.space.Wraps[1].Turn)}
	switch {
	case l.space.Cells != nil:
		cells := chunk.CellTile()
		x, y := make([]float64, cells.Len()), make([]float64, cells.Len())
		cells.Centroids(x, y, 0)
		t.coordinates = [2]focal.Input{along(cells.Dim, x), along(cells.Dim, y)}
	case l.inputs == nil:
		for k, dim := range l.space.Dims {
			var centres []float64
			for _, i := range chunk.Indices(dim) {
				centres = append(centres, float64(i)+0.5)
			}
			tile.Continue(centres, []int{len(centres)}, chunk.Inside[dim:dim+1])
			t.coordinates[1-k] = along(dim, centres)
		}
		m := l.space.Transform
		t.places.PeriodY, t.places.PeriodX = math.Abs(m[5])*float64(l.space.Wraps[0].Period), math.Abs(m[1])*float64(l.space.Wraps[1].Period)
	default:
		for k, in := range l.inputs {
			if t.coordinates[k], err = t.read(ctx, r, in, chunk); err != nil {
				return err
			}
		}
	}
	return nil
}

// locate returns the places of one patch after another.
func (l *locator) locate(t *focalTile, p *focal.Patch) *focal.Places {
	places := &t.places
	if !p.Moved {
		return places
	}
	places.X, places.Y = p.LoadPlaces(places.X, t.coordinates[0]), p.LoadPlaces(places.Y, t.coordinates[1])
	for i, x := range places.X {
		switch y, m := places.Y[i], l.space.Transform; {
		case l.inRadians:
			places.X[i], places.Y[i] = x*cf.DegreesPerRadian, y*cf.DegreesPerRadian
		case l.space.Cells == nil && l.inputs == nil:
			places.X[i], places.Y[i] = m[0]+float64(x*m[1])+float64(y*m[2]), m[3]+float64(x*m[4])+float64(y*m[5])
		}
	}
	return places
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
