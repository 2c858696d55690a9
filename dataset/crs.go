package dataset

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// CRS is a raster's coordinate reference system. The zero CRS says nothing.
type CRS struct {
	WKT  string // as the source has it, or written from CF parameters; "" if there is none
	EPSG int    // 0 if the source names no code
	// Geographic says that x and y are longitude and latitude, which a source can say with no WKT.
	Geographic bool

	unknown string  // why a CRS that the source names could not be understood
	height  float64 // a satellite's, which turns its scan angles into metres
}

var (
	wktCode       = regexp.MustCompile(`(?:AUTHORITY|ID)\[\s*"EPSG"\s*,\s*"?(\d+)"?\s*\]\s*\]\s*$`)
	textCode      = regexp.MustCompile(`(?i)EPSG(?::+|/\d+/)(\d+)\s*$`)
	wktStart      = regexp.MustCompile(`^\s*[A-Z_]+\[`)
	wktGeographic = regexp.MustCompile(`^\s*GEO(GCS|GCRS|GRAPHICCRS)\[`)
)

// crsOf looks in the grid mapping, and then in GDAL's _CRS.
func (d *Dataset) crsOf(v *Variable, s Space) CRS {
	var mapping array.Attrs
	if m := d.gridMapping(v); m != nil {
		mapping = m.Attrs
	}
	gdal := v.Attrs.Object("_CRS")
	var crs CRS
	for _, text := range []string{
		mapping.Text("crs_wkt"), mapping.Text("spatial_ref"), gdal.Text("wkt"), gdal.Text("url"), mapping.Text("epsg_code"),
		v.Attrs.Text("proj:wkt2"), v.Attrs.Text("proj:code"), v.Attrs.Text("crs"), d.Attrs.Text("proj:code"),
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
	rotated := s.X != nil && s.X.Attrs.Text("standard_name") == "grid_longitude"
	if name := mapping.Text("grid_mapping_name"); crs.WKT == "" && crs.EPSG == 0 && (name != "" || rotated) {
		var err error
		if crs.WKT, err = wktFromCF(mapping, s.X); err != nil {
			crs.unknown = fmt.Sprintf("grid mapping %s has no crs_wkt, and %v", cmp.Or(name, "rotated_latitude_longitude"), err)
		}
	}
	crs.Geographic = wktGeographic.MatchString(crs.WKT) && !strings.Contains(crs.WKT, "DERIVINGCONVERSION") ||
		crs.WKT == "" && (crs.EPSG == 4326 || s.X != nil && s.Y != nil && isLongitude(s.X) && isLatitude(s.Y))
	return crs
}

// scaleOf is the factor from a coordinate's units to those of the CRS.
func (crs CRS) scaleOf(c *Variable) float64 {
	switch metres, _ := metresPer(c); {
	case metres == 1000 && (crs.WKT != "" || crs.EPSG != 0) && !kilometreUnit.MatchString(crs.WKT):
		return metres
	case inRadians(c) && crs.height > 0:
		return crs.height
	case inRadians(c) && crs.Geographic:
		return degreesPerRadian
	}
	return 1
}

// metresPer reads a coordinate's units as a length, taking any others for metres.
func metresPer(c *Variable) (metres float64, isLength bool) {
	units := strings.ToLower(unitsOf(c))
	if units == "km" || strings.HasPrefix(units, "kilomet") {
		return 1000, true
	}
	return 1, units == "m" || strings.HasPrefix(units, "met")
}

var kilometreUnit = regexp.MustCompile(`UNIT\["[^"]*",\s*1000(\.0*)?\s*[,\]]`)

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
