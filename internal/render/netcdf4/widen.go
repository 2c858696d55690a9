package netcdf4

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
)

const notATime = math.MinInt64

var char = array.DType{Kind: array.Bytes, Size: 1}

// timeUnits is CF's word for each NumPy unit.
var timeUnits = map[string]string{
	"Y": "years", "M": "months", "D": "days", "h": "hours", "m": "minutes", "s": "seconds",
	"ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds",
	"ps": "picoseconds", "fs": "femtoseconds", "as": "attoseconds",
}

// isString reports whether each cell needs a dimension for its characters.
// Cells of one byte are netCDF's characters already.
func isString(v render.Variable) bool {
	return (v.DType.Kind == array.Bytes || v.DType.Kind == array.UTF32) && v.DType.Size > 1
}

// widen returns the variable as numbers or bytes, with the attributes that let xarray undo it.
func widen(v render.Variable) render.Variable {
	switch v.DType.Kind {
	case array.Bool:
		v.DType, v.Attrs = array.Int8, v.Attrs.With("dtype", "bool")
	case array.Int:
		// GDAL reads bytes that are marked _Unsigned as unsigned, which netCDF-C allows past 127 only in a classic file.
		unsigned := packing.Encoding{DType: v.DType, Attrs: v.Attrs}.WithUnsignedBytes()
		v.DType, v.Attrs = unsigned.DType, unsigned.Attrs
	case array.Datetime, array.Timedelta:
		v = widenTime(v)
	case array.UTF32:
		// No character takes more bytes in UTF-8, so the width stays.
		width := v.DType.Size
		v = v.Converted(array.DType{Kind: array.Bytes, Size: width}, func(dst, src []byte) { toUTF8(dst, src, width) })
		v.Attrs = v.Attrs.With("_Encoding", "utf-8")
	}
	return v.WithoutFloat16()
}

func toUTF8(dst, src []byte, width int) {
	clear(dst)
	for start := 0; start < len(src); start += width {
		cell := dst[start:start]
		for _, r := range array.As[int32](src[start : start+width]) {
			cell = utf8.AppendRune(cell, r)
		}
	}
}

// widenTime returns NumPy times as int64 counts of a unit that CF has.
func widenTime(v render.Variable) render.Variable {
	isDate := v.DType.Kind == array.Datetime
	unit, count := cfTimeUnit(v.DType.Unit, isDate)
	var convert func(dst, src []byte)
	if unit != v.DType.Unit {
		convert = func(dst, src []byte) {
			counts := array.As[int64](dst)
			for i, n := range array.As[int64](src) {
				if counts[i] = n; n != notATime {
					counts[i] = count(n)
				}
			}
		}
	}
	v = v.Converted(array.Int64, convert)
	v.Attrs = v.Attrs.WithDefault("_FillValue", int64(notATime))
	if isDate {
		v.Attrs = v.Attrs.With("units", timeUnits[unit]+" since 1970-01-01 00:00:00").With("calendar", "proleptic_gregorian")
		return v
	}
	resolution := "s" // the coarsest that xarray has
	if unit == "ms" || unit == "us" || unit == "ns" {
		resolution = unit
	}
	v.Attrs = v.Attrs.With("units", timeUnits[unit]).With("dtype", "timedelta64["+resolution+"]")
	return v
}

// cfTimeUnit returns the plain unit that stands in for one such as "10ms", and the conversion of counts to it.
func cfTimeUnit(numpyUnit string, isDate bool) (unit string, count func(int64) int64) {
	unit = strings.TrimLeft(numpyUnit, "0123456789")
	step, err := strconv.ParseInt(strings.TrimSuffix(numpyUnit, unit), 10, 64)
	if err != nil {
		step = 1
	}
	switch {
	case unit == "W":
		unit, step = "D", step*7
	case isDate && (unit == "Y" || unit == "M"):
		// CF's months and years have a fixed length, and NumPy's follow the calendar.
		if unit == "Y" {
			step *= 12
		}
		return "D", func(n int64) int64 {
			return time.Date(1970, time.Month(1+n*step), 1, 0, 0, 0, 0, time.UTC).Unix() / (24 * 60 * 60)
		}
	}
	return unit, func(n int64) int64 { return n * step }
}
