package place

import (
	"cmp"
	"context"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// measure reads a raster's coordinates to find its seam and its transform.
func (p *Finder) measure(ctx context.Context, v *array.Array, s Location, stated *[6]float64) Location {
	dims := [2]string{v.Dims[s.Dims[0]], v.Dims[s.Dims[1]]}
	for i, dim := range dims {
		if slices.Contains(p.Periodic, dim) {
			s.Wraps[i].Period = v.Chunks[s.Dims[i]].Len()
		}
	}
	var err error
	if s.X != nil && len(s.X.Dims) > 1 {
		s.Unplaced = "the grid is curvilinear"
		err = p.measureCurvilinear(ctx, &s, dims)
	} else {
		err = p.measureRectilinear(ctx, &s, dims, stated)
	}
	if err != nil {
		s.Why, s.Unplaced, s.Transform = err.Error(), err.Error(), nil
		p.Notes = append(p.Notes, err.Error())
	}
	return s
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
		if !cf.InRadians(c.Attrs) && (cf.IsLongitude(c) || c == s.X && s.CRS.Geographic) {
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
		if row[i], err = cf.ReadFloats(ctx, c, box); err != nil {
			return err
		}
		cf.ToDegrees(c, row[i])
	}
	lons, lats := row[0], row[1]
	if s.Wraps[1].Period > 0 {
		s.Wraps[1].Period -= overlap(lons, lats)
	}
	switch {
	case !circlesGlobe(lons):
	case !p.PeriodicGiven:
		s.Why = option.Sprintf("the grid is global and curvilinear, and its seam is not guessed: give --periodic %s, or --periodic none; either way halos are clipped at a northern fold", dims[1])
	default:
		s.Note = "if this curvilinear grid has a northern fold, halos are clipped there"
		p.Notes = append(p.Notes, s.Note)
	}
	return nil
}
