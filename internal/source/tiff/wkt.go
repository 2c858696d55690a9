package tiff

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/source/raster/epsg"
)

// This file writes WKT 1 for a system that GeoKeys define piece by piece.

// node spells one node. Its parts are numbers, or nodes, of which empty ones are left out.
func node(keyword, name string, parts ...any) string {
	text := fmt.Sprintf(`%s["%s"`, keyword, strings.ReplaceAll(name, `"`, "'"))
	for _, part := range parts {
		if number, ok := part.(float64); ok {
			text += "," + strconv.FormatFloat(number, 'f', -1, 64)
		} else if part != "" {
			text += fmt.Sprint(",", part)
		}
	}
	return text + "]"
}

var (
	spheroidNode = regexp.MustCompile(`SPHEROID\["[^"]*",([^,\]]+),([^,\]]+)(?:,AUTHORITY\[[^\]]*\])?\]`)
	datumName    = regexp.MustCompile(`Datum = ([^|]*)`)
)

// spheroid is the one that the keys give by its axes, or "".
func (k geoKeys) spheroid() (wkt string, major, inverse float64) {
	major, inverse = k.number(0, keySemiMajor), k.number(0, keyInverseFlattening)
	if minor := k.number(major, keySemiMinor); inverse == 0 && minor != major {
		inverse = major / (major - minor)
	}
	if major == 0 {
		return "", 0, 0
	}
	return node("SPHEROID", "unknown", major, inverse), major, inverse
}

// overridesEllipsoid reports whether the keys give other axes than those in a system's WKT.
func (k geoKeys) overridesEllipsoid(wkt string) bool {
	own, major, inverse := k.spheroid()
	match := spheroidNode.FindStringSubmatch(wkt)
	if own == "" || match == nil {
		return false
	}
	theirMajor, _ := strconv.ParseFloat(match[1], 64)
	theirInverse, _ := strconv.ParseFloat(match[2], 64)
	return math.Abs(major-theirMajor) > 0.01 || inverse != 0 && math.Abs(inverse-theirInverse) > 1e-4
}

// geographic is the system of longitude and latitude, or "" if its angles are not degrees or it has no figure of the Earth.
func (k geoKeys) geographic() string {
	const degree, otherDegree = 9102, 9122
	if unit := k.codes[keyAngularUnit]; unit != 0 && unit != degree && unit != otherDegree {
		return ""
	}
	own, _, _ := k.spheroid()
	known := epsg.WKT(k.code(keyGeographic))
	if strings.HasPrefix(known, "GEOGCS[") && !k.overridesEllipsoid(known) {
		return known
	}
	datum := epsg.Node("DATUM", k.code(keyDatum))
	if datum == "" || k.overridesEllipsoid(datum) {
		spheroid, name, shift := cmp.Or(own, epsg.Node("SPHEROID", k.code(keyEllipsoid))), "unknown", ""
		if spheroid == "" {
			return ""
		}
		if match := datumName.FindStringSubmatch(k.texts[keyGeographicCitation]); match != nil {
			name = match[1]
		}
		if numbers := k.numbers[keyToWGS84]; len(numbers) == 3 || len(numbers) == 7 {
			shift = "TOWGS84" + strings.ReplaceAll(fmt.Sprint(numbers), " ", ",")
		}
		datum = node("DATUM", name, spheroid, shift)
	}
	meridian := cmp.Or(epsg.Node("PRIMEM", k.code(keyPrimeMeridian)), node("PRIMEM", "Greenwich", 0))
	if longitude := k.number(0, keyPrimeLongitude); longitude != 0 {
		meridian = node("PRIMEM", "unknown", longitude)
	}
	return node("GEOGCS", "unknown", datum, meridian, node("UNIT", "degree", math.Pi/180))
}

// linearUnit is the unit that the keys state, with its length in metres, or "".
func (k geoKeys) linearUnit() (wkt string, metres float64) {
	if size := k.number(0, keyLinearUnitSize); size > 0 && k.code(keyLinearUnit) == 0 {
		return node("UNIT", "unknown", size), size
	}
	wkt = epsg.Node("UNIT", k.code(keyLinearUnit))
	metres, _ = raster.CRS{WKT: node("PROJCS", "", wkt)}.Unit()
	return wkt, metres
}

var (
	falseOrigin = regexp.MustCompile(`(PARAMETER\["false_[a-z]+",)([^\]]+)`)
	beforeUnit  = regexp.MustCompile(`^PROJCS.*PARAMETER\[[^\]]*\],`)
)

// inOwnUnit restates an EPSG system in the unit that the keys give, as where a state plane in metres is used with feet.
func (k geoKeys) inOwnUnit(crs raster.CRS) raster.CRS {
	unit, metres := k.linearUnit()
	was, _ := crs.Unit()
	start := beforeUnit.FindString(crs.WKT)
	if metres == 0 || start == "" || math.Abs(metres/was-1) < 1e-9 {
		return crs
	}
	return raster.CRS{WKT: falseOrigin.ReplaceAllStringFunc(start, func(parameter string) string {
		name, text, _ := strings.Cut(parameter, ",")
		shift, _ := strconv.ParseFloat(text, 64)
		return fmt.Sprint(name, ",", strconv.FormatFloat(shift*was/metres, 'f', -1, 64))
	}) + unit + "]"}
}

// local is a plane that is nowhere on the Earth, or none if it has no unit either.
func (k geoKeys) local() raster.CRS {
	if unit, _ := k.linearUnit(); unit != "" {
		return raster.CRS{WKT: node("LOCAL_CS", cmp.Or(k.texts[keyCitation], "unnamed"), unit)}
	}
	return raster.CRS{}
}

// The keys of a projection's parameters. Writers mix up those of the natural origin, the false origin and the centre.
var (
	latitudeKeys  = []int{3081, 3085, 3089}
	longitudeKeys = []int{3080, 3084, 3088, 3095}
	parameterKeys = map[string][]int{
		"latitude_of_origin": latitudeKeys, "latitude_of_center": latitudeKeys, "central_meridian": longitudeKeys, "longitude_of_center": longitudeKeys,
		"standard_parallel_1": {3078}, "standard_parallel_2": {3079}, "scale_factor": {3092, 3093}, "azimuth": {3094}, "rectified_grid_angle": {3096},
		"false_easting": {3082, 3086, 3090}, "false_northing": {3083, 3087, 3091},
	}
)

const (
	origin    = " latitude_of_origin central_meridian"
	centre    = " latitude_of_center longitude_of_center"
	scaled    = " scale_factor"
	parallels = " standard_parallel_1 standard_parallel_2"
	oblique   = centre + scaled + " azimuth rectified_grid_angle"
)

// methods has each projection's name and parameters, by its code in keyMethod.
var methods = map[int]string{
	1: "Transverse_Mercator" + origin + scaled, 3: "Hotine_Oblique_Mercator" + oblique, 9815: "Hotine_Oblique_Mercator_Azimuth_Center" + oblique,
	7: "Mercator_1SP central_meridian" + scaled, 8: "Lambert_Conformal_Conic_2SP" + origin + parallels,
	9: "Lambert_Conformal_Conic_1SP" + origin + scaled, 10: "Lambert_Azimuthal_Equal_Area" + centre,
	11: "Albers_Conic_Equal_Area" + centre + parallels, 12: "Azimuthal_Equidistant" + centre, 13: "Equidistant_Conic" + centre + parallels,
	14: "Stereographic" + origin + scaled, 15: "Polar_Stereographic" + origin + scaled, 16: "Oblique_Stereographic" + origin + scaled,
	17: "Equirectangular" + origin + " standard_parallel_1", 18: "Cassini_Soldner" + origin, 19: "Gnomonic" + origin,
	20: "Miller_Cylindrical" + centre, 21: "Orthographic" + origin, 22: "Polyconic" + origin, 23: "Robinson longitude_of_center",
	24: "Sinusoidal longitude_of_center", 25: "VanDerGrinten central_meridian", 28: "Cylindrical_Equal_Area standard_parallel_1 central_meridian",
}

func (k geoKeys) projected() raster.CRS {
	const mercator, utmNorth, utmSouth = 7, 16000, 16100
	method := methods[k.codes[keyMethod]]
	unit, metres := k.linearUnit()
	if k.codes[keyLinearUnit] == 0 {
		unit, metres = node("UNIT", "metre", 1), 1
	}
	if k.codes[keyMethod] == mercator && k.numbers[3078] != nil {
		method = "Mercator_2SP standard_parallel_1 central_meridian"
	}
	if code, zone := k.code(keyProjection), k.code(keyProjection)%100; (code-zone == utmNorth || code-zone == utmSouth) && 1 <= zone && zone <= 60 {
		method = methods[1]
		k.numbers[3081], k.numbers[3080], k.numbers[3092] = []float64{0}, []float64{float64(6*zone - 183)}, []float64{0.9996}
		k.numbers[3082], k.numbers[3083] = []float64{500e3 / metres}, []float64{float64((code-utmNorth)/100) * 10e6 / metres}
	}
	geographic := k.geographic()
	if method == "" || geographic == "" || metres == 0 || !strings.Contains(geographic, `UNIT["degree"`) {
		return raster.CRS{Unknown: fmt.Sprint("geotiff_projection_", cmp.Or(k.codes[keyMethod], k.code(keyProjection)))}
	}
	names := strings.Fields(method + " false_easting false_northing")
	parts := []any{geographic, node("PROJECTION", names[0])}
	for _, name := range names[1:] {
		absent := map[string]float64{"scale_factor": 1, "rectified_grid_angle": 90}[name]
		parts = append(parts, node("PARAMETER", name, k.number(absent, parameterKeys[name]...)))
	}
	return raster.CRS{WKT: node("PROJCS", cmp.Or(k.texts[keyCitation], "unknown"), append(parts, unit)...)}
}
