package cellgrid

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
)

// claim is what one convention says of a cell axis on a global grid.
type claim struct {
	convention, dim, name, scheme string
	level                         int    // -1 if it gives none
	ids, compression              string // the array that lists the cells, and how
	mapping                       string // the grid mapping variable
	place                         placement
	problem                       string
}

// placement is what moves centres and changes no neighbour.
type placement struct {
	flattening     float64
	lon, lat       float64
	hasLon, hasLat bool
}

const wgs84Flattening = 1 / 298.257223563

// object reads a JSON object, which a NetCDF file holds as text.
func object(attrs array.Attrs, name string) array.Attrs {
	if text := attrs.Text(name); strings.HasPrefix(text, "{") {
		parsed, _ := array.ParseJSON([]byte(text))
		return parsed
	}
	return attrs.Object(name)
}

// number reads the first of the attributes that is there. Some writers spell numbers as text.
func number(attrs array.Attrs, names ...string) (float64, bool) {
	for _, name := range names {
		if value, ok := attrs.Float(name); ok {
			return value, true
		}
		if value, err := strconv.ParseFloat(attrs.Text(name), 64); err == nil {
			return value, true
		}
	}
	return 0, false
}

func boolean(attrs array.Attrs, name string) (value, given bool) {
	raw, _ := attrs.Get(name)
	value, err := strconv.ParseBool(fmt.Sprint(raw))
	return value, err == nil
}

// read takes the fields that the conventions spell alike.
func (c *claim) read(attrs array.Attrs, levelNames ...string) {
	c.name, c.level = strings.ToLower(strings.TrimSpace(c.name)), -1
	if level, ok := number(attrs, levelNames...); ok {
		if c.level = int(level); level != math.Trunc(level) || level < 0 || level > 64 {
			c.problem = fmt.Sprintf("its level is %v", level)
		}
	}
	switch c.name {
	case HEALPix:
		c.readHEALPix(attrs)
	case IGEO7:
		c.place.lon, c.place.hasLon = number(attrs, "dggs_vert0_lon", "igeo7_dggs_vert0_lon")
		c.place.lat, c.place.hasLat = number(attrs, "dggs_vert0_lat", "igeo7_dggs_vert0_lat")
		if geodetic, _ := boolean(attrs, "igeo7_wgs84_geodetic_conversion"); geodetic {
			c.place.flattening = wgs84Flattening
		}
		if azimuth, _ := number(attrs, "dggs_vert0_azimuth", "igeo7_dggs_vert0_azimuth"); azimuth != 0 {
			c.problem = fmt.Sprintf("an azimuth of %v for vertex 0 is not supported", azimuth)
		}
	}
}

func (c *claim) readHEALPix(attrs array.Attrs) {
	if nside, ok := number(attrs, "nside", "healpix_nside"); ok {
		level := bits.TrailingZeros64(uint64(max(nside, 1)))
		switch {
		case math.Ldexp(1, level) != nside:
			c.problem = fmt.Sprintf("nside %v is not a power of 2", nside)
		case c.level >= 0 && c.level != level:
			c.problem = fmt.Sprintf("nside %v disagrees with level %d", nside, c.level)
		}
		c.level = level
	}
	for _, name := range []string{"indexing_scheme", "healpix_order", "nest"} {
		scheme := strings.ToLower(attrs.Text(name))
		if nested, given := boolean(attrs, name); given && !nested {
			scheme = Ring
		} else if given || scheme == "nest" {
			scheme = Nested
		}
		if c.scheme != "" && scheme != "" && scheme != c.scheme {
			c.problem = fmt.Sprintf("its attributes say both %s and %s", c.scheme, scheme)
		}
		c.scheme = cmp.Or(c.scheme, scheme)
	}
	figure := object(attrs, "ellipsoid")
	named := strings.ToUpper(strings.ReplaceAll(cmp.Or(figure.Text("name"), attrs.Text("ellipsoid")), " ", ""))
	figure = slices.Concat(figure, attrs)
	major, _ := number(figure, "semi_major_axis", "semimajor_axis")
	minor, _ := number(figure, "semi_minor_axis", "semiminor_axis")
	switch inverse, _ := number(figure, "inverse_flattening"); {
	case inverse > 1:
		c.place.flattening = 1 / inverse
	case minor > 0 && major > minor:
		c.place.flattening = 1 - minor/major
	case named == "WGS84":
		c.place.flattening = wgs84Flattening
	case named == "GRS80":
		c.place.flattening = 1 / 298.257222101
	}
}

// zarrClaim reads the dggs object of the Zarr convention.
func zarrClaim(dggs array.Attrs) claim {
	c := claim{convention: "Zarr dggs", name: dggs.Text("name"), dim: dggs.Text("spatial_dimension"), ids: dggs.Text("coordinate")}
	if c.ids != "" && dggs.Text("compression") != "none" {
		c.compression = dggs.Text("compression")
	}
	c.read(dggs, "refinement_level")
	return c
}

// xdggsClaim reads the attributes of an array of ids.
func xdggsClaim(ids *array.Array, dim string) claim {
	c := claim{convention: "xdggs", name: ids.Attrs.Text("grid_name"), dim: dim, ids: ids.Name}
	c.read(ids.Attrs, "level", "resolution", "order", "depth")
	return c
}

func isXdggs(a *array.Array) bool {
	_, known := maxLevels[strings.ToLower(a.Attrs.Text("grid_name"))]
	return isInteger(a) && (known || a.Attrs.Has("grid_name") && a.Name == "cell_ids")
}

func isInteger(a *array.Array) bool { return a.DType.Kind == array.Int || a.DType.Kind == array.Uint }

var easygemsDims = []string{"cell", "cells", "value", "values"}

// mappingClaim reads a HEALPix grid mapping, as CF or easygems writes it, for one array.
func (r *recogniser) mappingClaim(mapping, a *array.Array) (claim, bool) {
	c := claim{convention: "CF", name: HEALPix, mapping: mapping.Name}
	if mapping.Attrs.Has("healpix_nside") {
		c.convention = "easygems"
	}
	c.read(mapping.Attrs, "refinement_level")
	for _, index := range r.healpixIndexes {
		if slices.Contains(a.Dims, index.Dims[0]) {
			c.dim, c.ids = index.Dims[0], index.Name
			return c, true
		}
	}
	at := slices.IndexFunc(a.Dims, func(dim string) bool { return slices.Contains(easygemsDims, dim) })
	if at < 0 && c.level >= 0 && c.level <= maxLevels[HEALPix] && slices.Contains(cf.GridMappingNames(a.Attrs), mapping.Name) {
		at = slices.Index(a.Shape(), numberingOf(HEALPix, c.level).count())
	}
	if at < 0 {
		return c, false
	}
	c.dim = a.Dims[at]
	if ids := r.group.Array(c.dim); ids != nil && len(ids.Dims) == 1 {
		c.ids = ids.Name
	}
	return c, true
}

// merge joins what several conventions say of one axis. The first to name ids gives them.
func merge(claims []claim) claim {
	merged := claims[0]
	for _, c := range claims[1:] {
		disagree := func(what string, a, b any) {
			merged.problem = cmp.Or(merged.problem, fmt.Sprintf("the conventions disagree: %s gives %s %v and %s gives %v", claims[0].convention, what, a, c.convention, b))
		}
		switch {
		case c.dim != merged.dim:
			continue
		case c.name != merged.name:
			disagree("grid", merged.name, c.name)
		case c.level >= 0 && merged.level >= 0 && c.level != merged.level && !merged.levelIsOpen():
			disagree("level", merged.level, c.level)
		case c.scheme != "" && merged.scheme != "" && c.scheme != merged.scheme && merged.compression != "compacted":
			disagree("order", merged.scheme, c.scheme)
		case c.place.hasLon && merged.place.hasLon && c.place.lon != merged.place.lon:
			disagree("a vertex at longitude", merged.place.lon, c.place.lon)
		}
		if merged.level < 0 {
			merged.level = c.level
		}
		merged.convention += " and " + c.convention
		merged.scheme, merged.ids, merged.mapping = cmp.Or(merged.scheme, c.scheme), cmp.Or(merged.ids, c.ids), cmp.Or(merged.mapping, c.mapping)
		merged.place, merged.problem = cmp.Or(merged.place, c.place), cmp.Or(merged.problem, c.problem)
	}
	return merged
}

// levelIsOpen reports whether the level is that of the ranges' ids, so that only their count reveals the data's.
func (c claim) levelIsOpen() bool {
	return c.name == HEALPix && c.compression == "ranges" && c.level == maxLevels[HEALPix]
}
