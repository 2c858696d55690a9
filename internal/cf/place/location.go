// Package place finds where an array's cells lie: on a raster, with its seams and its transform, or along a cell axis.
package place

import (
	"fmt"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/cf/crs"
)

// Location is where an array's cells lie.
type Location struct {
	// Dims is positions among the variable's dimensions: of y and then x on a
	// raster, in whichever order they are stored; of a cell axis; or none.
	Dims []int
	// Why says why there are no halos wider than 0. It is "" if there are.
	Why string
	// Note is what a user should know about the halos that there are.
	Note string
	// X and Y are a raster's 1-D coordinates, the 2-D longitude and latitude of a
	// curvilinear grid, or those along a cell axis. Either may be nil.
	X, Y *array.Array

	Cells *cellgrid.Description // the grid of a cell axis, if it is known
	Parts []string              // the names of the arrays that define that grid

	// Flat says that X and Y are named as longitude and latitude, but cannot be degrees.
	Flat  bool
	Wraps [2]Wrap // of a raster's y and x
	CRS   crs.CRS
	// Transform is GDAL's, from the corner of cell (0, 0): x = [0] + [1]·column + [2]·row
	// and y = [3] + [4]·column + [5]·row, with columns along x. It is nil unless the raster is even.
	Transform *[6]float64
	// Unplaced says why a raster has no Transform. It is "" for one that claims no place at all.
	Unplaced string
}

// Wrap says how a dimension meets itself at a seam. The zero Wrap does not.
type Wrap struct {
	// Period is the number of distinct indices. Any from there on repeat the first ones.
	Period int
	// Turn is what going round once adds to the coordinate: 360 for a longitude
	// that ascends, and 0 without a coordinate.
	Turn float64
}

// IsRaster reports whether there are two spatial dimensions.
func (s Location) IsRaster() bool { return len(s.Dims) == 2 }

// HasLongitudes reports whether a raster's x is a longitude in degrees, which may
// jump by a turn from one column to the next: 179, -180.
func (s Location) HasLongitudes() bool {
	if s.Flat || s.X == nil || !s.X.DType.IsNumber() {
		return false
	}
	return cf.InDegrees(s.X.Attrs) || s.CRS.Geographic && !cf.InRadians(s.X.Attrs)
}

// OnSphere reports whether the cells' places are longitudes and latitudes, true or rotated, and not lengths on a plane.
func (s Location) OnSphere() bool {
	switch {
	case s.Cells != nil:
		return !s.Cells.Planar()
	case s.Flat:
		return false
	case s.CRS.Geographic || s.X == nil || s.Y == nil:
		return s.CRS.Geographic
	case cf.InRadians(s.X.Attrs):
		return s.Transform == nil // With one they are a satellite's scan angles, which it turns into metres.
	}
	return cf.InDegrees(s.X.Attrs) || strings.HasSuffix(cf.StandardName(s.X.Attrs), "longitude") ||
		!cf.HasUnits(s.X.Attrs) && (cf.IsLongitude(s.X) || strings.HasPrefix(strings.ToLower(s.X.Name), "lon")) && s.CRS.Metres() == 0
}

// Metres is the length of the unit that a plane's x and y count in: by their units, or else the CRS's.
// It is 0 if neither says, and the error is for units that are given and not understood.
func (s Location) Metres() (float64, error) {
	var metres [2]float64
	for i, c := range []*array.Array{s.X, s.Y} {
		switch {
		case c == nil || cf.InRadians(c.Attrs) || !cf.HasUnits(c.Attrs) || cf.Units(c.Attrs) == "1" || s.Flat:
			metres[i] = s.CRS.Metres()
		case cf.Metres(c.Attrs) == 0:
			return 0, fmt.Errorf("the units of %s, %q, are no length that halofs knows", c.Name, cf.Units(c.Attrs))
		default:
			metres[i] = cf.Metres(c.Attrs)
		}
	}
	if metres[0] != metres[1] && metres[0]*metres[1] != 0 {
		return 0, fmt.Errorf("%s and %s are in different units, %q and %q", s.X.Name, s.Y.Name, cf.Units(s.X.Attrs), cf.Units(s.Y.Attrs))
	}
	return max(metres[0], metres[1]), nil
}
