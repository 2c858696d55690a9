package raster

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/raster/epsg"
)

// CRS is a coordinate reference system. The zero CRS is none.
type CRS struct {
	WKT string
	// Code is set in place of WKT where the table of EPSG's systems is too old for it.
	Code int
	// Unknown names a system that the file defines in a way that halofs cannot spell.
	Unknown string
}

var (
	wktStart = regexp.MustCompile(`^[A-Z_]+\[`)
	epsgText = regexp.MustCompile(`(?i)^EPSG:(\d{1,9})$`)
	wktCode  = regexp.MustCompile(`(?:AUTHORITY|ID)\["EPSG","?(\d+)"?\]\]$`)
	// In WKT 1, a system's own unit is the last before any vertical one.
	horizontalUnit = regexp.MustCompile(`^(?:COMPD_CS\["[^"]*",)?(GEOGCS|PROJCS)\[.*UNIT\["[^"]*",([-+.\deE]+)`)
)

// ByCode is EPSG's system with a code.
func ByCode(code int) CRS {
	if wkt := epsg.WKT(code); wkt != "" {
		return CRS{WKT: wkt}
	}
	return CRS{Code: code}
}

// ParseCRS reads the SRS of a VRT or a sidecar.
func ParseCRS(text string) CRS {
	text = strings.TrimSpace(text)
	if match := epsgText.FindStringSubmatch(text); match != nil {
		code, _ := strconv.Atoi(match[1])
		return ByCode(code)
	}
	if text == "" || wktStart.MatchString(text) {
		return CRS{WKT: text}
	}
	return CRS{Unknown: fmt.Sprintf("%.80s", text)}
}

// Same reports whether two systems are spelled alike, or have the same EPSG code.
func (c CRS) Same(other CRS) bool {
	if c == other {
		return true
	}
	own, theirs := wktCode.FindStringSubmatch(c.WKT), wktCode.FindStringSubmatch(other.WKT)
	return own != nil && theirs != nil && own[1] == theirs[1]
}

// Unit is the size of the unit that x and y count in: in radians if they are angles, and else in metres. It is 0 if unknown.
func (c CRS) Unit() (size float64, angular bool) {
	horizontal, _, _ := strings.Cut(c.WKT, ",VERT")
	match := horizontalUnit.FindStringSubmatch(horizontal)
	if match == nil {
		return 0, false
	}
	size, _ = strconv.ParseFloat(match[2], 64)
	return size, match[1] == "GEOGCS"
}

func (c CRS) mappingAttrs() array.Attrs {
	switch {
	case c.WKT != "":
		return array.Attrs{{Name: "crs_wkt", Value: c.WKT}, {Name: "spatial_ref", Value: c.WKT}}
	case c.Code != 0:
		return array.Attrs{{Name: "epsg_code", Value: fmt.Sprintf("EPSG:%d", c.Code)}}
	case c.Unknown != "":
		return array.Attrs{{Name: "grid_mapping_name", Value: c.Unknown}}
	}
	return nil
}

func (c CRS) axisAttrs() (x, y array.Attrs) {
	axis := func(letter, standardName, units string) array.Attrs {
		return array.Attrs{{Name: "axis", Value: letter}, {Name: "standard_name", Value: standardName}, {Name: "units", Value: units}}
	}
	switch size, angular := c.Unit(); {
	case angular && math.Abs(size*180/math.Pi-1) < 1e-9:
		return axis("X", "longitude", "degrees_east"), axis("Y", "latitude", "degrees_north")
	case !angular && size > 0:
		units := strings.TrimPrefix(fmt.Sprintf("%v m", size), "1 ")
		return axis("X", "projection_x_coordinate", units), axis("Y", "projection_y_coordinate", units)
	}
	return axis("X", "", "")[:1], axis("Y", "", "")[:1]
}
