package dataset

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// referencedNames lists the variables that attributes name as coordinates, bounds or grid mappings.
func referencedNames(attrs array.Attrs) []string {
	names := slices.Concat(coordinateNames(attrs), gridMappingNames(attrs))
	for _, attr := range []string{"bounds", "climatology", "edges"} {
		if name := attrs.Text(attr); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func coordinateNames(attrs array.Attrs) []string {
	names := strings.Fields(attrs.Text("coordinates"))
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names
}

// gridMappingNames reads both "crs" and the extended form, "crs: x y other: lat lon".
func gridMappingNames(attrs array.Attrs) []string {
	text := strings.TrimSpace(attrs.Text("grid_mapping"))
	if text != "" && !strings.Contains(text, ":") {
		return []string{path.Base(text)}
	}
	var names []string
	for field := range strings.FieldsSeq(text) {
		if name, ok := strings.CutSuffix(field, ":"); ok {
			names = append(names, name)
		}
	}
	return names
}

// termNames reads the variables of a list such as "a: hyam b: hybm ps: PS".
func termNames(text string) []string {
	fields := strings.Fields(strings.ReplaceAll(text, ":", ": "))
	return slices.DeleteFunc(fields, func(field string) bool { return strings.HasSuffix(field, ":") })
}

// markData tells data variables from those that describe them.
func (d *Dataset) markData() {
	described := map[string]bool{}
	for _, name := range coordinateNames(d.Attrs) {
		described[name] = true
	}
	for _, v := range d.Variables {
		for _, name := range referencedNames(v.Attrs) {
			described[name] = described[name] || name != v.Name
		}
	}
	for _, v := range d.Variables {
		isMapping := len(v.Dims) < 2 && slices.ContainsFunc([]string{"grid_mapping_name", "crs_wkt", "spatial_ref"}, v.Attrs.Has)
		v.IsData = !described[v.Name] && !isMapping && d.coordinate(v.Name) == nil && v.Name != "cell_chunk_manifest"
	}
}

// coordinate returns the variable named after a dimension, or nil.
func (d *Dataset) coordinate(dim string) *Variable {
	if v := d.byName[dim]; v != nil && len(v.Dims) == 1 && v.Dims[0] == dim {
		return v
	}
	return nil
}

// refusedCoordinate says why a dimension's coordinate is missing, if the source has one.
func (d *Dataset) refusedCoordinate(dim string) error {
	for _, refusal := range d.Refused {
		if refusal.Name == dim {
			return fmt.Errorf("cannot read coordinate %s: %w", dim, refusal.Err)
		}
	}
	return nil
}

// coordinatesOf lists v's coordinates, those of its dimensions first.
func (d *Dataset) coordinatesOf(v *Variable) []*Variable {
	var coordinates []*Variable
	for _, dim := range v.Dims {
		if c := d.coordinate(dim); c != nil {
			coordinates = append(coordinates, c)
		}
	}
	for _, name := range coordinateNames(v.Attrs) {
		if c := d.byName[name]; c != nil {
			coordinates = append(coordinates, c)
		}
	}
	for _, name := range coordinateNames(d.Attrs) {
		if c := d.byName[name]; c != nil && v.spans(c) {
			coordinates = append(coordinates, c)
		}
	}
	return coordinates
}

func (d *Dataset) boundsOf(v *Variable) *Variable {
	if bounds := d.byName[v.Attrs.Text("bounds")]; bounds != nil {
		return bounds
	}
	return d.byName[v.Attrs.Text("climatology")]
}

// gridMapping returns the variable that holds v's CRS, or nil.
func (d *Dataset) gridMapping(v *Variable) *Variable {
	names := gridMappingNames(v.Attrs)
	if len(names) > 1 { // Take the mapping of the dimensions, not that of auxiliary coordinates.
		current := ""
		for field := range strings.FieldsSeq(v.Attrs.Text("grid_mapping")) {
			if name, ok := strings.CutSuffix(field, ":"); ok {
				current = name
			} else if slices.Contains(v.Dims, field) {
				names = []string{current}
				break
			}
		}
	}
	if v.IsData {
		names = append(names, "spatial_ref")
	}
	for _, name := range names {
		if mapping := d.byName[name]; mapping != nil {
			return mapping
		}
	}
	return nil
}

// role is what a dimension or a coordinate measures.
type role int

const (
	noRole role = iota
	xRole
	yRole
	zRole
)

var (
	eastUnits     = regexp.MustCompile(`(?i)^degrees?[_ ]?e(ast)?$`)
	northUnits    = regexp.MustCompile(`(?i)^degrees?[_ ]?n(orth)?$`)
	angleUnits    = regexp.MustCompile(`(?i)^(|deg.*|radians?)$`)
	pressureUnits = regexp.MustCompile(`(?i)^([hk]?pa|[dm]?bars?|mb|millibars?|decibars?|atm)$`)

	lonNames = regexp.MustCompile(`(?i)^(lon|long|longitude|nav_lon)$`)
	latNames = regexp.MustCompile(`(?i)^(lat|latitude|nav_lat)$`)
	xNames   = regexp.MustCompile(`(?i)^(x|xc|rlon|lon|long|longitude|easting)$`)
	yNames   = regexp.MustCompile(`(?i)^(y|yc|rlat|lat|latitude|northing)$`)
	zNames   = regexp.MustCompile(`(?i)^(z|nz1?|[ip]?lev(els?)?|layers?|depth.*|height.*|altitude|pressure(_level)?|sigma|s_rho|s_w|bottom_top.*|nvertlevels.*)(_\d+)?$`)

	xStandardNames = []string{"longitude", "grid_longitude", "projection_x_coordinate", "projection_x_angular_coordinate"}
	yStandardNames = []string{"latitude", "grid_latitude", "projection_y_coordinate", "projection_y_angular_coordinate"}
	zStandardNames = regexp.MustCompile(`^(depth|height|altitude|air_pressure|model_level_number|(atmosphere|ocean)_.*_coordinate.*)$`)
)

func unitsOf(v *Variable) string { return strings.TrimSpace(v.Attrs.Text("units")) }

func inRadians(v *Variable) bool { return strings.HasPrefix(strings.ToLower(unitsOf(v)), "rad") }

func isLongitude(v *Variable) bool { return isAngle(v, eastUnits, lonNames, xStandardNames[:2]) }

func isLatitude(v *Variable) bool { return isAngle(v, northUnits, latNames, yStandardNames[:2]) }

func isAngle(v *Variable, units, names *regexp.Regexp, standardNames []string) bool {
	named := slices.Contains(standardNames, v.Attrs.Text("standard_name")) || names.MatchString(v.Name)
	return v.DType.IsNumber() && (units.MatchString(unitsOf(v)) || named && angleUnits.MatchString(unitsOf(v)))
}

// roleOf goes by the metadata of a dimension's coordinate, and failing that by its name.
func (d *Dataset) roleOf(dim string) role {
	if c := d.coordinate(dim); c != nil {
		axis, standardName := strings.ToUpper(c.Attrs.Text("axis")+c.Attrs.Text("cartesian_axis")), c.Attrs.Text("standard_name")
		switch {
		case axis == "X" || isLongitude(c) || slices.Contains(xStandardNames, standardName):
			return xRole
		case axis == "Y" || isLatitude(c) || slices.Contains(yStandardNames, standardName):
			return yRole
		case axis == "Z" || c.Attrs.Has("positive") || pressureUnits.MatchString(unitsOf(c)) || zStandardNames.MatchString(standardName):
			return zRole
		}
	}
	switch {
	case xNames.MatchString(dim):
		return xRole
	case yNames.MatchString(dim):
		return yRole
	case zNames.MatchString(dim):
		return zRole
	}
	return noRole
}
