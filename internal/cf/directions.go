package cf

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// Direction is what a dimension or a coordinate measures in space.
type Direction int

// The zero Direction is none of these.
const (
	X Direction = iota + 1
	Y
	Z
)

// staggerSuffix ends the name of a longitude or latitude, as in nav_lon_u, lon_rho and XLONG_U.
const staggerSuffix = `(2d|_([tuvwfcm]|rho|psi|2d|\d+|grid_?[tuvwf]))?$`

var (
	eastUnits     = regexp.MustCompile(`(?i)^degrees?[\W_]*e(ast)?$`)
	northUnits    = regexp.MustCompile(`(?i)^degrees?[\W_]*n(orth)?$`)
	angleUnits    = regexp.MustCompile(`(?i)^(|deg.*|radians?)$`)
	pressureUnits = regexp.MustCompile(`(?i)^([hk]?pa|[dm]?bars?|mb|millibars?|decibars?|atm)$`)

	lonNames = regexp.MustCompile(`(?i)^((nav_|geo|x|[tu])?(lons?|long|longitude)|glam[tuvf])` + staggerSuffix)
	latNames = regexp.MustCompile(`(?i)^((nav_|geo|x|[tu])?(lats?|latitude)|gphi[tuvf])` + staggerSuffix)
	xNames   = regexp.MustCompile(`(?i)^(x|xc|rlon|lon|long|longitude|easting)$`)
	yNames   = regexp.MustCompile(`(?i)^(y|yc|rlat|lat|latitude|northing)$`)
	zNames   = regexp.MustCompile(`(?i)^(z|nz1?|[ip]?lev(els?)?|layers?|depth.*|height.*|altitude|pressure(_level)?|sigma|s_rho|s_w|bottom_top.*|nvertlevels.*)(_\d+)?$`)

	cellDimNames = regexp.MustCompile(`(?i)^(n_?|num_?)?(cells?(_ids)?|stations?|sites?|points?|locations?|faces?|nodes?|edges?|vertex|vertices|elem(ents?)?|nele|nod2|ncol|npix|values|rgrid|gridcell|traj(ectory)?)(_\d+)?$`)

	xStandardNames = []string{"longitude", "grid_longitude", "projection_x_coordinate", "projection_x_angular_coordinate"}
	yStandardNames = []string{"latitude", "grid_latitude", "projection_y_coordinate", "projection_y_angular_coordinate"}
	zStandardNames = regexp.MustCompile(`^(depth|height|altitude|air_pressure|model_level_number|(atmosphere|ocean)_.*_coordinate.*)$`)
)

// IsLongitude reports whether an array holds longitudes, true or rotated.
func IsLongitude(a *array.Array) bool { return isAngle(a, eastUnits, lonNames, xStandardNames[:2]) }

// IsLatitude reports whether an array holds latitudes, true or rotated.
func IsLatitude(a *array.Array) bool { return isAngle(a, northUnits, latNames, yStandardNames[:2]) }

func isAngle(a *array.Array, ownUnits, usualNames *regexp.Regexp, standardNames []string) bool {
	units := lowerUnits(a.Attrs)
	return a.DType.IsNumber() && angleUnits.MatchString(units) &&
		(ownUnits.MatchString(units) || slices.Contains(standardNames, StandardName(a.Attrs)) || usualNames.MatchString(a.Name))
}

// KnownByAnyName gives an array's attributes with a standard name, if it is a longitude or latitude only by its own name.
func KnownByAnyName(a *array.Array) array.Attrs {
	switch nameless := (&array.Array{DType: a.DType, Attrs: a.Attrs}); {
	case IsLongitude(a) && !IsLongitude(nameless):
		return a.Attrs.With("standard_name", "longitude")
	case IsLatitude(a) && !IsLatitude(nameless):
		return a.Attrs.With("standard_name", "latitude")
	}
	return a.Attrs
}

// IsProjectedX reports whether an array is marked as the x of a projection or of a rotated grid.
func IsProjectedX(a *array.Array) bool {
	return slices.Contains(xStandardNames[1:], StandardName(a.Attrs))
}

// AxisLetter is the X, Y, Z or T that a coordinate is marked with, or "". GFDL's models spell the attribute their own way.
func AxisLetter(attrs array.Attrs) string {
	return strings.ToUpper(cmp.Or(attrs.Text("axis"), attrs.Text("cartesian_axis")))
}

// DirectionOf goes by a coordinate's metadata.
func DirectionOf(c *array.Array) Direction {
	switch axis, standardName := AxisLetter(c.Attrs), StandardName(c.Attrs); {
	case axis == "X" || IsLongitude(c) || slices.Contains(xStandardNames, standardName):
		return X
	case axis == "Y" || IsLatitude(c) || slices.Contains(yStandardNames, standardName):
		return Y
	case axis == "Z" || c.Attrs.Has("positive") || pressureUnits.MatchString(lowerUnits(c.Attrs)) || zStandardNames.MatchString(standardName):
		return Z
	}
	return 0
}

// Direction goes by a dimension's coordinate, and failing that by its name.
func (g *Group) Direction(dim string) Direction {
	switch c := g.Coordinate(dim); {
	case c != nil && DirectionOf(c) != 0:
		return DirectionOf(c)
	case xNames.MatchString(dim):
		return X
	case yNames.MatchString(dim):
		return Y
	case zNames.MatchString(dim):
		return Z
	}
	return 0
}

// IsCellDimName reports whether a name is one that models give to a dimension of scattered cells or stations.
func IsCellDimName(dim string) bool { return cellDimNames.MatchString(dim) }
