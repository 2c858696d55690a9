package tiff

import (
	"encoding/xml"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

// gdalAttrs turns the two tags that GDAL has added to TIFF into CF's attributes.
func gdalAttrs(metadata, nodata string, bands int, dtype array.DType) (array.Attrs, error) {
	attrs, err := scaleAndOffset(metadata, bands)
	if err != nil {
		return nil, err
	}
	fill, err := parseNodata(nodata, dtype)
	if fill != nil {
		attrs = attrs.With("_FillValue", fill)
	}
	return attrs, err
}

// scaleAndOffset reads the bands' scale and offset from GDAL's metadata.
func scaleAndOffset(metadata string, bands int) (array.Attrs, error) {
	var document struct {
		Item []struct {
			Role  string `xml:"role,attr"`
			Value string `xml:",chardata"`
		}
	}
	if !strings.Contains(metadata, "role=") {
		return nil, nil
	}
	if err := xml.Unmarshal([]byte(metadata), &document); err != nil {
		return nil, fmt.Errorf("GDAL's metadata: %w", err)
	}
	var attrs array.Attrs
	for _, property := range []struct {
		role, attr string
		neutral    float64
	}{{"scale", "scale_factor", 1}, {"offset", "add_offset", 0}} {
		var values []float64
		for _, item := range document.Item {
			if item.Role != property.role {
				continue
			}
			value, err := strconv.ParseFloat(strings.TrimSpace(item.Value), 64)
			if err != nil {
				return nil, fmt.Errorf("the %s %q is not a number", item.Role, item.Value)
			}
			if value != property.neutral {
				values = append(values, value)
			}
		}
		if len(values) == 0 {
			continue
		}
		if len(values) != bands || slices.Min(values) != slices.Max(values) {
			return nil, fmt.Errorf("bands that differ in their %s are not supported", property.role)
		}
		attrs = attrs.With(property.attr, values[0])
	}
	return attrs, nil
}

// parseNodata returns a single value of the type, or nil if no cell can equal it.
func parseNodata(text string, dtype array.DType) (any, error) {
	if text == "" {
		return nil, nil
	}
	number, err := strconv.ParseFloat(strings.Replace(text, "-nan", "nan", 1), 64)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the nodata value %q is not a number", text)
	case dtype == array.Float64:
		return number, nil
	case dtype.Kind == array.Float:
		return nearestFloat32(number), nil
	}
	// 64-bit values do not survive a float64.
	var value any = number
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		value = whole
	} else if whole, err := strconv.ParseUint(text, 10, 64); err == nil {
		value = whole
	}
	if cell := packing.Marker(dtype, value); cell != nil {
		return packing.AttrOf(dtype, cell), nil
	}
	return nil, nil
}

// nearestFloat32 follows GDAL, which takes a value printed with too few digits for the largest float32.
func nearestFloat32(number float64) float32 {
	if math.Abs(math.Abs(number)/math.MaxFloat32-1) < 1e-10 {
		number = math.Copysign(math.MaxFloat32, number)
	}
	return float32(number)
}
