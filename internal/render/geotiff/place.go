package geotiff

import (
	"fmt"
	"regexp"
	"strings"
)

// CRS is a coordinate reference system. The zero CRS is none.
type CRS struct {
	EPSG       int  // 0 if it has no such code
	Geographic bool // with EPSG: x and y are longitude and latitude
	WKT        string
}

// GeoKeys, and their values.
const (
	modelKey      = 1024
	rasterKey     = 1025
	geographicKey = 2048
	projectedKey  = 3072
	citationKey   = 3073

	projectedModel  = 1
	geographicModel = 2
	pixelIsArea     = 1
	userDefined     = 32767
)

// maxWKT is the longest that GDAL reads back from a citation.
const maxWKT = 2382

func (t Transform) tags() []tag {
	// GDAL takes a pixel scale for north-up whatever its sign, so the rest needs the matrix.
	if t[1] > 0 && t[5] < 0 && t[2] == 0 && t[4] == 0 {
		return []tag{doubles(pixelScaleTag, t[1], -t[5], 0), doubles(tiePointTag, 0, 0, 0, t[0], t[3], 0)}
	}
	return []tag{doubles(matrixTag, t[1], t[2], 0, t[0], t[4], t[5], 0, t[3], 0, 0, 0, 0, 0, 0, 0, 1)}
}

func (c CRS) tags() ([]tag, error) {
	keys := func(model uint16, last ...uint16) tag {
		first := []uint16{1, 1, 0, 3, modelKey, 0, 1, model, rasterKey, 0, 1, pixelIsArea}
		return shorts(geoKeysTag, append(first, last...)...)
	}
	switch hasCode := 0 < c.EPSG && c.EPSG < userDefined; {
	case hasCode && c.Geographic:
		return []tag{keys(geographicModel, geographicKey, 0, 1, uint16(c.EPSG))}, nil
	case hasCode:
		return []tag{keys(projectedModel, projectedKey, 0, 1, uint16(c.EPSG))}, nil
	case c.WKT == "" && c.EPSG != 0:
		return nil, fmt.Errorf("a GeoTIFF cannot name EPSG:%d, and the source gives no WKT", c.EPSG)
	case c.WKT == "":
		return nil, nil
	}
	wkt := shorten(c.WKT)
	if len(wkt) > maxWKT {
		return nil, fmt.Errorf("the CRS takes %d bytes of WKT, past the limit of %d for a GeoTIFF", len(wkt), maxWKT)
	}
	// This is GDAL's way to store any WKT, whatever the prefix says.
	citation := "ESRI PE String = " + wkt + "|"
	return []tag{keys(userDefined, citationKey, geoTextTag, uint16(len(citation)), 0), text(geoTextTag, citation)}, nil
}

// remarks matches the WKT nodes that say nothing about where a point lies.
var remarks = regexp.MustCompile(`,(?:USAGE|REMARK|ID|AUTHORITY)\[(?:"[^"]*"|[^"\[\]]|\[(?:"[^"]*"|[^"\[\]])*\])*\]`)

// shorten drops the spaces between a WKT's nodes and, if that is not enough, its remarks.
func shorten(wkt string) string {
	pieces := strings.Split(wkt, `"`)
	for i := 0; i < len(pieces); i += 2 {
		pieces[i] = strings.Join(strings.Fields(pieces[i]), "")
	}
	if wkt = strings.Join(pieces, `"`); len(wkt) <= maxWKT {
		return wkt
	}
	return remarks.ReplaceAllString(wkt, "")
}
