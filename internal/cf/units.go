package cf

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/calendar"
)

// Units is the units as the source spells them, or "".
func Units(attrs array.Attrs) string { return attrs.Text("units") }

// LongName is what the source calls the cells in words, or else their standard name.
func LongName(attrs array.Attrs) string {
	return cmp.Or(strings.TrimSpace(attrs.Text("long_name")), StandardName(attrs))
}

// StandardName is what the cells measure, in CF's vocabulary, or "".
func StandardName(attrs array.Attrs) string { return attrs.Text("standard_name") }

// PointsDown reports whether a vertical coordinate grows downwards, as a depth does.
func PointsDown(attrs array.Attrs) bool {
	return strings.EqualFold(strings.TrimSpace(attrs.Text("positive")), "down")
}

func lowerUnits(attrs array.Attrs) string { return strings.ToLower(strings.TrimSpace(Units(attrs))) }

// HasUnits is false where the units are absent or blank.
func HasUnits(attrs array.Attrs) bool { return lowerUnits(attrs) != "" }

// InDegrees reports whether the units are degrees.
func InDegrees(attrs array.Attrs) bool { return strings.HasPrefix(lowerUnits(attrs), "deg") }

// InRadians reports whether the units are radians.
func InRadians(attrs array.Attrs) bool { return strings.HasPrefix(lowerUnits(attrs), "rad") }

// DegreesPerRadian converts angles.
const DegreesPerRadian = 180 / math.Pi

const usSurveyFoot = 1200.0 / 3937

// lengthsInMetres has each unit in the singular, and with spaces for underscores and hyphens.
var lengthsInMetres = map[string]float64{
	"m": 1, "meter": 1, "metre": 1, "masl": 1, "gpm": 1, "km": 1e3, "kilometer": 1e3, "kilometre": 1e3,
	"dm": 0.1, "decimeter": 0.1, "decimetre": 0.1, "cm": 1e-2, "centimeter": 1e-2, "centimetre": 1e-2,
	"mm": 1e-3, "millimeter": 1e-3, "millimetre": 1e-3,
	"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "international foot": 0.3048, "international feet": 0.3048,
	"us survey foot": usSurveyFoot, "us survey feet": usSurveyFoot, "us ft": usSurveyFoot, "ftus": usSurveyFoot, "foot us": usSurveyFoot,
	"inch": 0.0254, "inches": 0.0254, "yd": 0.9144, "yard": 0.9144, "fathom": 1.8288, "mi": 1609.344, "mile": 1609.344, "nautical mile": 1852,
}

// lengthUnits is a factor, a unit, and words such as "above sea level".
var lengthUnits = regexp.MustCompile(`^(?:([\d.]+(?:e[-+]?\d+)?)[\s*]*)?(.*?)(?:[\s_,(]+(?:above|below|relative|from|a\.?m?\.?[sg]\.?l|msl|navd|ngvd).*)?$`)

var wordBreaks = strings.NewReplacer("_", " ", "-", " ")

// Metres is the length of the units, or 0 if they are no length. They may have a factor, as in "0.3048 metre".
func Metres(attrs array.Attrs) float64 {
	match := lengthUnits.FindStringSubmatch(lowerUnits(attrs))
	if match == nil {
		return 0
	}
	factor, _ := strconv.ParseFloat(cmp.Or(match[1], "1"), 64)
	unit := wordBreaks.Replace(match[2])
	if len(unit) > len("km") { // "ms" is no plural.
		return factor * cmp.Or(lengthsInMetres[unit], lengthsInMetres[strings.TrimSuffix(unit, "s")])
	}
	return factor * lengthsInMetres[unit]
}

// absoluteUnits are those in which CDO and ICON write dates as digits. Each gives the form of the first: 20210301.5 for noon on 1 March 2021.
var absoluteUnits = map[string]func(float64) float64{
	"day as %Y%m%d.%f": func(day float64) float64 { return day },
	"month as %Y%m.%f": func(month float64) float64 { return math.Trunc(month)*100 + 1 },
	"year as %Y.%f":    func(year float64) float64 { return math.Trunc(year)*10000 + 101 },
}

// AbsoluteDays returns what turns a time into the digits of its day and a fraction, or nil if the units count from an origin.
func AbsoluteDays(units string) func(float64) float64 { return absoluteUnits[strings.TrimSpace(units)] }

// IsDateUnits reports whether units have the form that dates have, even if halofs cannot read them.
func IsDateUnits(units string) bool {
	return calendar.IsTimeUnits(units) || AbsoluteDays(units) != nil
}

// DifferenceUnits is the units of a difference between two values: of dates, their step.
// An origin drops out even if it is no date, as in "hours since start".
func DifferenceUnits(units string) string {
	switch step, _, hasOrigin := strings.Cut(units, " since "); {
	case hasOrigin:
		return step
	case calendar.IsTimeUnits(units):
		return strings.Fields(units)[0]
	case IsDateUnits(units):
		return ""
	}
	return units
}

var unitSpelling = strings.NewReplacer(" ", "", "*", "", "^", "", ".", "", "/s", "s-1", "/m2", "m-2", "/m3", "m-3", "/kg", "kg-1")

// SameUnits allows for the usual spellings of products and powers, and for units that are not given.
func SameUnits(a, b string) bool {
	return a == b || a == "" || b == "" || !IsDateUnits(a) && unitSpelling.Replace(a) == unitSpelling.Replace(b)
}
