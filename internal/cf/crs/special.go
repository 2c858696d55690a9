package crs

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// This file writes the two grid mappings that plain WKT 1 cannot express.

// required reads attributes that must each hold one number.
func required(mapping array.Attrs, names ...string) ([]any, error) {
	var numbers []any
	for _, name := range names {
		number, ok := mapping.Float(name)
		if !ok {
			return nil, fmt.Errorf("it lacks %s", name)
		}
		numbers = append(numbers, decimal(number))
	}
	return numbers, nil
}

// geostationaryWKT is in metres, which are scan angles times the satellite's height. Only PROJ's own string can say which axis sweeps.
func geostationaryWKT(mapping array.Attrs, metres float64) (string, error) {
	numbers, err := required(mapping, "longitude_of_projection_origin", "perspective_point_height")
	if err != nil {
		return "", err
	}
	for _, name := range []string{"false_easting", "false_northing"} {
		shift, _ := mapping.Float(name)
		numbers = append(numbers, decimal(shift*metres))
	}
	extension := ""
	if strings.EqualFold(mapping.Text("sweep_angle_axis"), "x") || strings.EqualFold(mapping.Text("fixed_angle_axis"), "y") {
		major, inverse := ellipsoid(mapping)
		figure := "+R=" + decimal(major)
		if inverse != 0 {
			figure = fmt.Sprintf("+a=%s +rf=%s", decimal(major), decimal(inverse))
		}
		extension = fmt.Sprintf(`,EXTENSION["PROJ4","+proj=geos +sweep=x +lon_0=%s +h=%s +x_0=%s +y_0=%s %s +units=m +no_defs"]`, append(numbers, figure)...)
	}
	parameters := fmt.Sprintf(`PARAMETER["central_meridian",%s],PARAMETER["satellite_height",%s],PARAMETER["false_easting",%s],PARAMETER["false_northing",%s]`, numbers...)
	return fmt.Sprintf(`PROJCS["unknown",%s,PROJECTION["Geostationary_Satellite"],%s,UNIT["metre",1]%s]`, geographicWKT(mapping), parameters, extension), nil
}

// rotatedWKT is WKT 2, in the form that PROJ has read since version 6.
func rotatedWKT(mapping array.Attrs) (string, error) {
	if _, err := required(mapping, "grid_north_pole_longitude", "grid_north_pole_latitude"); err != nil {
		return "", err
	}
	const degree = `ANGLEUNIT["degree",0.0174532925199433]`
	parameter := func(name, attr string, shift float64) string {
		value, _ := mapping.Float(attr)
		return fmt.Sprintf(`PARAMETER["%s",%s,%s]`, name, decimal(value+shift), degree)
	}
	major, inverse := ellipsoid(mapping)
	return fmt.Sprintf(`GEOGCRS["rotated pole",BASEGEOGCRS["unknown",DATUM["unknown",ELLIPSOID["unknown",%s,%s,LENGTHUNIT["metre",1]]],PRIMEM["Greenwich",0,%[3]s]],`+
		`DERIVINGCONVERSION["unknown",METHOD["PROJ ob_tran o_proj=longlat"],%s,%s,%s],`+
		`CS[ellipsoidal,2],AXIS["longitude",east,ORDER[1],%[3]s],AXIS["latitude",north,ORDER[2],%[3]s]]`,
		decimal(major), decimal(inverse), degree, parameter("o_lon_p", "north_pole_grid_longitude", 0),
		parameter("o_lat_p", "grid_north_pole_latitude", 0), parameter("lon_0", "grid_north_pole_longitude", 180)), nil
}

// ellipsoid gives the semi-major axis and the inverse flattening, which is 0 for a sphere.
// It takes WGS 84 where the mapping gives no figure of the Earth, as PROJ and GDAL do.
func ellipsoid(mapping array.Attrs) (major, inverse float64) {
	major, _ = mapping.Float("semi_major_axis")
	radius, _ := mapping.Float("earth_radius")
	if major = cmp.Or(major, radius); major == 0 {
		return 6378137, 298.257223563
	}
	inverse, given := mapping.Float("inverse_flattening")
	if minor, ok := mapping.Float("semi_minor_axis"); ok && !given && major != minor {
		inverse = major / (major - minor)
	}
	return major, inverse
}
