package tiff

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/internal/source/raster/epsg"
)

// The GeoKeys that halofs reads, other than a projection's parameters.
const (
	keyModel              = 1024
	keyRasterType         = 1025
	keyCitation           = 1026
	keyGeographic         = 2048
	keyGeographicCitation = 2049
	keyDatum              = 2050
	keyPrimeMeridian      = 2051
	keyAngularUnit        = 2054
	keyEllipsoid          = 2056
	keySemiMajor          = 2057
	keySemiMinor          = 2058
	keyInverseFlattening  = 2059
	keyPrimeLongitude     = 2061
	keyToWGS84            = 2062
	keyProjected          = 3072
	keyProjectedCitation  = 3073
	keyProjection         = 3074
	keyMethod             = 3075
	keyLinearUnit         = 3076
	keyLinearUnitSize     = 3077
	keyVertical           = 4096
)

const userDefined = 32767

// geoKeys is the keys of one image, by the tag that holds their values.
type geoKeys struct {
	revision int // 1 from GeoTIFF 1.1 on
	codes    map[int]int
	numbers  map[int][]float64
	texts    map[int]string
}

func readGeoKeys(d *directory) geoKeys {
	k := geoKeys{codes: map[int]int{}, numbers: map[int][]float64{}, texts: map[int]string{}}
	entries, numbers, text := d.integers(tagGeoKeys), d.floats(tagGeoDoubles), d.text(tagGeoText)
	for i := 0; i+4 <= min(len(entries), 4*maxEntries); i += 4 {
		key, count, value := int(uint16(entries[i])), int(uint16(entries[i+2])), int(uint16(entries[i+3]))
		switch where := entries[i+1]; {
		case i == 0:
			k.revision = count
		case where == 0:
			k.codes[key] = value
		case where == tagGeoDoubles && count > 0 && value+count <= len(numbers):
			k.numbers[key] = numbers[value : value+count]
		case where == tagGeoText && value < len(text):
			k.texts[key] = strings.TrimRight(text[value:min(value+count, len(text))], "|\x00")
		}
	}
	return k
}

// code is a key's EPSG code, or 0 if other keys define the thing.
func (k geoKeys) code(key int) int { return k.codes[key] % userDefined }

// number is the value of the first of some keys that the file has.
func (k geoKeys) number(absent float64, keys ...int) float64 {
	for _, key := range keys {
		if numbers := k.numbers[key]; numbers != nil {
			return numbers[0]
		}
	}
	return absent
}

func georeference(r *raster.Raster, d *directory) error {
	const pixelIsPoint = 2
	keys, scale, tie, m := readGeoKeys(d), d.floats(tagPixelScale), d.floats(tagTiePoints), d.floats(tagTransformation)
	switch {
	case len(scale) >= 2 && scale[0] != 0 && scale[1] != 0 && len(tie) >= 6:
		down := -math.Abs(scale[1]) // GDAL takes such an image for north-up whatever the sign.
		r.Transform = &[6]float64{tie[3] - float64(tie[0]*scale[0]), scale[0], 0, tie[4] - float64(tie[1]*down), 0, down}
	case len(m) == 16:
		r.Transform = &[6]float64{m[3], m[0], m[1], m[7], m[4], m[5]}
	default:
		r.ControlPoints = len(tie) >= 6 || d.entries[tagRPC] != nil
	}
	if kind := keys.codes[keyRasterType]; kind != 0 {
		r.Metadata = r.Metadata.With("AREA_OR_POINT", map[bool]string{false: "Area", true: "Point"}[kind == pixelIsPoint])
		if r.Transform != nil && kind == pixelIsPoint {
			raster.CentresToCorners(r.Transform)
		}
	}
	if r.Transform != nil && slices.ContainsFunc(r.Transform[:], func(n float64) bool { return math.IsNaN(n - n) }) {
		return errors.New("the TIFF's transform is not finite")
	}
	r.CRS = keys.crs()
	keys.addVertical(r)
	return nil
}

func (k geoKeys) crs() raster.CRS {
	const projectedModel, geographicModel, esri = 1, 2, "ESRI PE String = "
	for _, key := range []int{keyProjectedCitation, keyGeographicCitation} {
		if _, wkt, ok := strings.Cut(k.texts[key], esri); ok && k.code(keyModel) == 0 {
			return raster.ParseCRS(wkt)
		}
	}
	switch model := k.codes[keyModel]; {
	case model != geographicModel && k.code(keyProjected) != 0:
		return k.inOwnUnit(raster.ByCode(k.code(keyProjected)))
	case model == projectedModel && (k.codes[keyMethod] != 0 || k.code(keyProjection) != 0):
		return k.projected()
	case model == projectedModel || model == userDefined:
		return k.local()
	case k.code(keyGeographic) != 0 && !k.overridesEllipsoid(epsg.WKT(k.code(keyGeographic))):
		return raster.ByCode(k.code(keyGeographic))
	case model == geographicModel:
		if wkt := k.geographic(); wkt != "" {
			return raster.CRS{WKT: wkt}
		}
		return raster.CRS{Unknown: "geotiff_geographic"}
	}
	return raster.CRS{}
}

var verticalUnit = regexp.MustCompile(`^VERT_CS\["([^"]*)".*UNIT\["([^"]*)"`)

// addVertical makes the CRS a compound one, whose unit is that of the cells. GDAL does so only from GeoTIFF 1.1 on.
func (k geoKeys) addVertical(r *raster.Raster) {
	vertical := epsg.WKT(k.code(keyVertical))
	match := verticalUnit.FindStringSubmatch(vertical)
	if match == nil || k.revision == 0 {
		return
	}
	for i := range r.Bands {
		r.Bands[i].Units = match[2]
	}
	if wkt := r.CRS.WKT; (strings.HasPrefix(wkt, "PROJCS[") || strings.HasPrefix(wkt, "GEOGCS[")) && !strings.Contains(wkt, "VERTCS") {
		r.CRS.WKT = node("COMPD_CS", cmp.Or(k.texts[keyCitation], match[1]), wkt, vertical)
	}
}
