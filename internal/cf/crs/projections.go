package crs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
)

// parameter is one WKT parameter and the CF attribute that gives it.
type parameter struct {
	wkt, cf string
	item    int // which of the attribute's numbers; the last if it has fewer
}

type projection struct {
	cf, wkt    string
	parameters []parameter
}

var (
	originLat   = parameter{wkt: "latitude_of_origin", cf: "latitude_of_projection_origin"}
	originLon   = parameter{wkt: "central_meridian", cf: "longitude_of_projection_origin"}
	meridian    = parameter{wkt: "central_meridian", cf: "longitude_of_central_meridian"}
	poleLon     = parameter{wkt: "central_meridian", cf: "straight_vertical_longitude_from_pole"}
	centreLat   = parameter{wkt: "latitude_of_center", cf: "latitude_of_projection_origin"}
	centreLon   = parameter{wkt: "longitude_of_center", cf: "longitude_of_projection_origin"}
	originScale = parameter{wkt: "scale_factor", cf: "scale_factor_at_projection_origin"}
	parallel1   = parameter{wkt: "standard_parallel_1", cf: "standard_parallel"}
	parallel2   = parameter{wkt: "standard_parallel_2", cf: "standard_parallel", item: 1}
)

// projections has a row for each set of attributes that defines a CF grid mapping.
var projections = []projection{
	{"albers_conical_equal_area", "Albers_Conic_Equal_Area", []parameter{centreLat, {wkt: "longitude_of_center", cf: meridian.cf}, parallel1, parallel2}},
	{"azimuthal_equidistant", "Azimuthal_Equidistant", []parameter{centreLat, centreLon}},
	{"lambert_azimuthal_equal_area", "Lambert_Azimuthal_Equal_Area", []parameter{centreLat, centreLon}},
	{"lambert_conformal_conic", "Lambert_Conformal_Conic_2SP", []parameter{originLat, meridian, parallel1, parallel2}},
	{"lambert_cylindrical_equal_area", "Cylindrical_Equal_Area", []parameter{parallel1, meridian}},
	{"mercator", "Mercator_2SP", []parameter{parallel1, originLon}},
	{"mercator", "Mercator_1SP", []parameter{originLon, originScale}},
	{"orthographic", "Orthographic", []parameter{originLat, originLon}},
	{"polar_stereographic", "Polar_Stereographic", []parameter{{wkt: "latitude_of_origin", cf: "standard_parallel"}, poleLon}},
	{"polar_stereographic", "Polar_Stereographic", []parameter{originLat, poleLon, originScale}},
	{"polar_stereographic", "Polar_Stereographic", []parameter{{wkt: "latitude_of_origin", cf: "standard_parallel"}, originLon}},
	{"polar_stereographic", "Polar_Stereographic", []parameter{originLat, originLon, originScale}},
	{"sinusoidal", "Sinusoidal", []parameter{centreLon}},
	{"stereographic", "Stereographic", []parameter{originLat, originLon, originScale}},
	{"transverse_mercator", "Transverse_Mercator", []parameter{originLat, meridian, {wkt: "scale_factor", cf: "scale_factor_at_central_meridian"}}},
}

// wktFromCF writes a grid mapping's parameters as WKT 1, in metres. x may be nil.
func wktFromCF(mapping array.Attrs, x *array.Array) (string, error) {
	name := mapping.Text("grid_mapping_name")
	if name == "latitude_longitude" {
		return geographicWKT(mapping), nil
	}
	metres := 1.0
	if x != nil && cf.HasUnits(x.Attrs) {
		metres = cf.Metres(x.Attrs)
	}
	switch height, _ := mapping.Float("perspective_point_height"); {
	case name == "rotated_latitude_longitude":
		return rotatedWKT(mapping)
	case name == "geostationary" && x != nil && cf.InRadians(x.Attrs):
		return geostationaryWKT(mapping, height)
	case name == "geostationary" && x != nil && cf.Metres(x.Attrs) > 0:
		return geostationaryWKT(mapping, metres)
	}
	err := errors.New("halofs cannot write one for it")
	for _, p := range projections {
		if p.cf != name || metres == 0 {
			continue
		}
		var parameters string
		if parameters, err = p.format(mapping, metres); err == nil {
			return fmt.Sprintf(`PROJCS["unknown",%s,PROJECTION["%s"],%sUNIT["metre",1]]`, geographicWKT(mapping), p.wkt, parameters), nil
		}
	}
	return "", err
}

// format lists the parameters. CF gives the false origin in the coordinates' units, of so many metres.
func (p projection) format(mapping array.Attrs, metres float64) (string, error) {
	var text strings.Builder
	for _, parameter := range p.parameters {
		numbers := mapping.Floats(parameter.cf)
		if len(numbers) == 0 {
			return "", fmt.Errorf("it lacks %s", parameter.cf)
		}
		fmt.Fprintf(&text, `PARAMETER["%s",%s],`, parameter.wkt, decimal(numbers[min(parameter.item, len(numbers)-1)]))
	}
	for _, name := range []string{"false_easting", "false_northing"} {
		shift, _ := mapping.Float(name)
		fmt.Fprintf(&text, `PARAMETER["%s",%s],`, name, decimal(shift*metres))
	}
	return text.String(), nil
}

func geographicWKT(mapping array.Attrs) string {
	const tail = `PRIMEM["%s",%s],UNIT["degree",0.0174532925199433]]`
	primeName := "Greenwich"
	prime, _ := mapping.Float("longitude_of_prime_meridian")
	if prime != 0 {
		primeName = "unknown"
	}
	major, inverse := ellipsoid(mapping)
	if !mapping.Has("semi_major_axis") && !mapping.Has("earth_radius") {
		return fmt.Sprintf(`GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",%s,%s]],`+tail, decimal(major), decimal(inverse), primeName, decimal(prime))
	}
	return fmt.Sprintf(`GEOGCS["unknown",DATUM["unknown",SPHEROID["unknown",%s,%s]],`+tail, decimal(major), decimal(inverse), primeName, decimal(prime))
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
