package place

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
	"github.com/halofs/halofs/internal/option"
)

// measure reads a raster's coordinates to find its seam and its transform.
func (p *Finder) measure(ctx context.Context, v *array.Array, s Location, stated *[6]float64) Location {
	dims := [2]string{v.Dims[s.Dims[0]], v.Dims[s.Dims[1]]}
	for i, dim := range dims {
		if slices.Contains(p.Periodic, dim) {
			s.Wraps[i].Period = v.Chunks[s.Dims[i]].Len()
		}
	}
	s.X, s.Y = remembering(s.X), remembering(s.Y)
	err := p.measureInto(ctx, v, &s, dims, stated)
	if s.X, s.Y = p.original(s.X), p.original(s.Y); err != nil {
		s.Why, s.Unplaced, s.Transform = err.Error(), err.Error(), nil
		p.Notes = append(p.Notes, err.Error())
	}
	return s
}

func (p *Finder) measureInto(ctx context.Context, v *array.Array, s *Location, dims [2]string, stated *[6]float64) (err error) {
	var nominal Location
	if lon, lat := p.rivals(v, *s); lon != nil {
		lon, lat = remembering(lon), remembering(lat)
		rows, err := agreeingRows(ctx, *s, lon, lat)
		if err != nil {
			return err
		}
		if rows == 1 || rows == 2 { // The 1-D axes of a tripolar grid are true away from its poles, and give its seam.
			nominal = *s
			if err := p.measureRectilinear(ctx, &nominal, dims, stated); err != nil {
				return err
			}
		}
		if rows < 3 {
			s.X, s.Y = lon, lat
		}
	}
	if s.Flat = s.X != nil && p.Flat[s.X.Name]; !s.Flat {
		if s.Flat, err = isFlat(ctx, *s, dims); err != nil {
			return err
		}
	}
	if s.Flat && s.CRS.Geographic {
		s.CRS = crs.CRS{}
	}
	faces, err := p.hasFaces(ctx, v, *s, dims)
	switch {
	case err != nil:
		return err
	case faces && !p.PeriodicGiven:
		s.Why = option.Text("the grid has several faces, and halos cannot cross from one to the next: --periodic none clips them at each face's edges")
	case faces:
		s.Note = "halos are clipped at the edges of each face"
	case s.Flat:
		s.Note = fmt.Sprintf("the longitudes and latitudes along %s and %s cannot be degrees, so the grid is taken as flat", dims[1], dims[0])
	}
	if s.X == nil || len(s.X.Dims) == 1 {
		err = p.measureRectilinear(ctx, s, dims, stated)
	} else if s.Unplaced = "the grid is curvilinear"; nominal.Wraps[1].Period > 0 {
		s.Wraps[1].Period, s.Note = nominal.Wraps[1].Period, foldNote
	} else if !faces {
		err = p.measureCurvilinear(ctx, s, dims)
	}
	if s.Note != "" {
		p.Notes = append(p.Notes, s.Note)
	}
	return err
}

func (p *Finder) original(c *array.Array) *array.Array {
	if c == nil {
		return nil
	}
	return p.group.Array(c.Name)
}

const foldNote = "if this curvilinear grid has a northern fold, halos are clipped there"

// rivals finds the 2-D longitude and latitude that an array names, beside 1-D axes that also claim to be those.
func (p *Finder) rivals(v *array.Array, s Location) (lon, lat *array.Array) {
	if s.X == nil || s.Y == nil || len(s.X.Dims) > 1 || !cf.IsLongitude(s.X) || !cf.IsLatitude(s.Y) || cf.IsProjectedX(s.X) {
		return nil, nil
	}
	named := slices.DeleteFunc(p.group.CoordinatesOf(v), func(c *array.Array) bool { return !c.HasDims(s.X.Dims[0], s.Y.Dims[0]) })
	if lon, lat = firstLonLat(v, named); lon == nil || lat == nil {
		return nil, nil
	}
	return lon, lat
}

func (p *Finder) measureRectilinear(ctx context.Context, s *Location, dims [2]string, stated *[6]float64) error {
	if err := cmp.Or(p.group.RefusedCoordinate(dims[0]), p.group.RefusedCoordinate(dims[1])); err != nil {
		return err
	}
	var values [2][]float64
	for i, c := range []*array.Array{s.Y, s.X} {
		if c == nil || !c.DType.IsNumber() {
			continue
		}
		var err error
		if values[i], err = cf.ReadAllFloats(ctx, c); err != nil {
			return err
		}
		var seam Wrap
		if !s.Flat && !cf.InRadians(c.Attrs) && (cf.IsLongitude(c) || c == s.X && s.CRS.Geographic) {
			seam = Unwrap(values[i])
		}
		switch n := len(values[i]); {
		case seam.Period > 0 && (!p.PeriodicGiven || s.Wraps[i].Period > 0):
			s.Wraps[i] = seam
		case s.Wraps[i].Period > 1:
			s.Wraps[i].Turn = (values[i][n-1] - values[i][0]) / float64(n-1) * float64(n)
		}
	}
	s.Transform, s.Unplaced = transformOf(*s, values[0], values[1], stated)
	return nil
}

// measureCurvilinear reads the middle row. A global grid gets halos only with
// --periodic, since its seam and its northern fold differ from model to model.
func (p *Finder) measureCurvilinear(ctx context.Context, s *Location, dims [2]string) error {
	var row [2][]float64
	for i, c := range []*array.Array{s.X, s.Y} {
		var err error
		if row[i], err = line(ctx, c, dims[1], nil); err != nil {
			return err
		}
	}
	lons, lats := row[0], row[1]
	if s.Wraps[1].Period > 0 {
		s.Wraps[1].Period -= overlap(lons, lats)
	}
	switch {
	case s.Flat || !circlesGlobe(lons):
	case !p.PeriodicGiven:
		s.Why = option.Sprintf("the grid is global and curvilinear, and its seam is not guessed: give --periodic %s, or --periodic none; either way halos are clipped at a northern fold", dims[1])
	default:
		s.Note = foldNote
	}
	return nil
}
