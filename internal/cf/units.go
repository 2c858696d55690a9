package cf

import (
	"math"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/calendar"
)

// Units is the units as the source spells them, or "".
func Units(attrs array.Attrs) string { return attrs.Text("units") }

// StandardName is what the cells measure, in CF's vocabulary, or "".
func StandardName(attrs array.Attrs) string { return attrs.Text("standard_name") }

func lowerUnits(attrs array.Attrs) string { return strings.ToLower(strings.TrimSpace(Units(attrs))) }

// HasUnits is false where the units are absent or blank.
func HasUnits(attrs array.Attrs) bool { return lowerUnits(attrs) != "" }

// InDegrees reports whether the units are degrees.
func InDegrees(attrs array.Attrs) bool { return strings.HasPrefix(lowerUnits(attrs), "deg") }

// InRadians reports whether the units are radians.
func InRadians(attrs array.Attrs) bool { return strings.HasPrefix(lowerUnits(attrs), "rad") }

// DegreesPerRadian converts angles.
const DegreesPerRadian = 180 / math.Pi

// lengthsInMetres has each unit in the singular.
var lengthsInMetres = map[string]float64{
	"m": 1, "km": 1e3, "cm": 1e-2, "centimeter": 1e-2, "centimetre": 1e-2, "mm": 1e-3, "millimeter": 1e-3, "millimetre": 1e-3,
	"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200.0 / 3937,
}

// Metres is the length of the units, or 0 if they are no length.
func Metres(attrs array.Attrs) float64 {
	switch units := lowerUnits(attrs); {
	case strings.HasPrefix(units, "met"):
		return 1
	case strings.HasPrefix(units, "kilomet"):
		return 1e3
	case len(units) <= len("km"): // "ms" is no plural.
		return lengthsInMetres[units]
	default:
		return lengthsInMetres[strings.TrimSuffix(strings.ReplaceAll(units, "_", " "), "s")]
	}
}

// AbsoluteDays is the units in which CDO and ICON write noon on 1 March 2021 as 20210301.5.
const AbsoluteDays = "day as %Y%m%d.%f"

// IsDateUnits reports whether units have the form that dates have, even if halofs cannot read them.
func IsDateUnits(units string) bool {
	return calendar.IsTimeUnits(units) || strings.TrimSpace(units) == AbsoluteDays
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
