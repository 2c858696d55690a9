// Package crs finds a raster's coordinate reference system, and writes WKT for a grid mapping that has only CF's parameters.
package crs

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
)

// CRS is a raster's coordinate reference system. The zero CRS says nothing.
type CRS struct {
	WKT  string // as the source has it, or written from CF parameters; "" if there is none
	EPSG int    // 0 if the source names no code
	// Geographic says that x and y are longitude and latitude, which a source can say with no WKT.
	Geographic bool
	// Unknown says why a CRS that the source names could not be understood.
	Unknown string

	height float64 // a satellite's, which turns its scan angles into metres
}

var (
	wktCode       = regexp.MustCompile(`(?:AUTHORITY|ID)\[\s*"EPSG"\s*,\s*"?(\d+)"?\s*\]\s*\]\s*$`)
	textCode      = regexp.MustCompile(`(?i)EPSG(?::+|/\d+/)(\d+)\s*$`)
	wktStart      = regexp.MustCompile(`^\s*[A-Z_]+\[`)
	wktGeographic = regexp.MustCompile(`^\s*GEO(GCS|GCRS|GRAPHICCRS)\[`)
)

// Of looks in an array's grid mapping, and then in GDAL's _CRS. The coordinates x and y may be nil.
func Of(g *cf.Group, v, x, y *array.Array) CRS {
	var mapping array.Attrs
	if m := g.GridMapping(v); m != nil {
		mapping = m.Attrs
	}
	gdal := v.Attrs.Object("_CRS")
	var crs CRS
	for _, text := range []string{
		mapping.Text("crs_wkt"), mapping.Text("spatial_ref"), gdal.Text("wkt"), gdal.Text("url"), mapping.Text("epsg_code"),
		v.Attrs.Text("proj:wkt2"), v.Attrs.Text("proj:code"), v.Attrs.Text("crs"), g.Attrs.Text("proj:wkt2"), g.Attrs.Text("proj:code"),
	} {
		code := textCode.FindStringSubmatch(text)
		if crs.WKT == "" && wktStart.MatchString(text) {
			crs.WKT, code = text, wktCode.FindStringSubmatch(text)
		}
		if code != nil && crs.EPSG == 0 {
			crs.EPSG, _ = strconv.Atoi(code[1])
		}
		if crs.WKT != "" {
			break
		}
	}
	crs.height, _ = mapping.Float("perspective_point_height")
	rotated := x != nil && cf.StandardName(x.Attrs) == "grid_longitude"
	if name := mapping.Text("grid_mapping_name"); crs.WKT == "" && crs.EPSG == 0 && (name != "" || rotated) {
		var err error
		if crs.WKT, err = wktFromCF(mapping, x); err != nil {
			crs.Unknown = fmt.Sprintf("grid mapping %s has no crs_wkt, and %v", cmp.Or(name, "rotated_latitude_longitude"), err)
		}
	}
	crs.Geographic = wktGeographic.MatchString(crs.WKT) && !strings.Contains(crs.WKT, "DERIVINGCONVERSION") ||
		crs.WKT == "" && (crs.EPSG != 0 && crs.Metres() == 0 || x != nil && y != nil && cf.IsLongitude(x) && cf.IsLatitude(y))
	return crs
}

// Positions reports whether an array's 1-D coordinate x says where its cells are in a CRS.
// Otherwise, beside a longitude, it is only an index or a nominal value.
func Positions(g *cf.Group, v, x *array.Array) bool {
	return (cf.Metres(x.Attrs) > 0 || cf.IsProjectedX(x)) && (g.GridMapping(v) != nil || v.Attrs.Has("_CRS"))
}

// String names the CRS for people.
func (crs CRS) String() string {
	switch _, name, named := strings.Cut(crs.WKT, `"`); {
	case crs.EPSG != 0:
		return fmt.Sprintf("EPSG:%d", crs.EPSG)
	case named && !strings.HasPrefix(name, "unknown"):
		name, _, _ = strings.Cut(name, `"`)
		return name
	case crs.Geographic:
		return "longitude and latitude"
	case named:
		return "projected"
	}
	return "with no CRS"
}

// Definition is equal for grid mappings that mean the same. It leaves out
// the WKT where it can, since each version of PROJ spells that differently.
func Definition(mapping array.Attrs) string {
	parts := []string{cmp.Or(mapping.Text("grid_mapping_name"), mapping.Text("crs_wkt")+mapping.Text("spatial_ref"))}
	for _, attr := range mapping.Without(packing.EncodingAttrs...) {
		if numbers := mapping.Floats(attr.Name); numbers != nil {
			parts = append(parts, fmt.Sprint(attr.Name, numbers))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, "\n")
}
