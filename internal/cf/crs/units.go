package crs

import (
	"cmp"
	_ "embed"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
)

//go:embed units.txt
var epsgUnits string

// epsgMetres is the unit of the system with an EPSG code, or 0 if that is geographic.
func epsgMetres(code int) float64 {
	for line := range strings.Lines(epsgUnits) {
		unit, spans, _ := strings.Cut(line, " ")
		metres, err := strconv.ParseFloat(unit, 64)
		for span := range strings.FieldsSeq(spans) {
			from, to, _ := strings.Cut(span, "-")
			first, _ := strconv.Atoi(from)
			last, _ := strconv.Atoi(cmp.Or(to, from))
			if err == nil && first <= code && code <= last {
				return metres
			}
		}
	}
	return 1
}

var (
	wktPlanar = regexp.MustCompile(`\b(PROJCS|PROJCRS|PROJECTEDCRS|LOCAL_CS|ENGCRS)\[`)
	// What follows the horizontal system in a compound or a bound one has units of its own.
	wktAfterHorizontal = regexp.MustCompile(`\b(VERT_?CS|VERTCRS|VERTICALCRS|TARGETCRS)\[`)
	wktUnit            = regexp.MustCompile(`\b(?:LENGTH)?UNIT\[\s*"[^"]*"\s*,\s*([-+.\deE]+)`)
)

// Metres is the length of the unit that the CRS counts in, or 0 if it is not on a plane or does not say.
func (crs CRS) Metres() float64 {
	if crs.WKT == "" && crs.EPSG != 0 {
		return epsgMetres(crs.EPSG)
	}
	horizontal := wktAfterHorizontal.Split(crs.WKT, 2)[0]
	units := wktUnit.FindAllStringSubmatch(horizontal, -1)
	if units == nil || !wktPlanar.MatchString(horizontal) {
		return 0
	}
	metres, _ := strconv.ParseFloat(units[len(units)-1][1], 64) // The axes' unit comes last.
	return metres
}

// Scale is the factor from a coordinate's units to those of the CRS.
func Scale(crs CRS, c *array.Array) float64 {
	switch own, target := cf.Metres(c.Attrs), crs.Metres(); {
	// Writers say "m" whatever the CRS, and "ft" of every kind of foot.
	case own > 0 && own != 1 && target > 0 && math.Abs(own/target-1) > 1e-4:
		return own / target
	case cf.InRadians(c.Attrs) && crs.height > 0:
		return crs.height
	case cf.InRadians(c.Attrs) && crs.Geographic:
		return cf.DegreesPerRadian
	}
	return 1
}
