package zarr

import (
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

// This file holds what netCDF-C and GDAL mean by their metadata, where that is more than Zarr says.

// ncZarrObject finds one of netCDF-C's objects, whose place and case vary by version.
func ncZarrObject(name string, places ...array.Attrs) array.Attrs {
	for _, place := range places {
		for _, attr := range place {
			if object, ok := attr.Value.(array.Attrs); ok && strings.EqualFold(attr.Name, name) {
				return object
			}
		}
	}
	return nil
}

func isNCZarr(fields, attrs array.Attrs) bool {
	return ncZarrObject("_nczarr_array", fields, attrs) != nil
}

func ncZarrDims(fields, attrs array.Attrs) (names []string) {
	about := ncZarrObject("_nczarr_array", fields, attrs)
	for _, name := range []string{"dimrefs", "dimension_references"} {
		references, _ := field(about, name).([]string)
		for _, reference := range references {
			names = append(names, path.Base(reference))
		}
	}
	return names
}

// withNCZarrTypes gives attributes the types that netCDF-C lists beside them, and reports whether it does.
func withNCZarrTypes(attrs array.Attrs) (array.Attrs, bool) {
	types := ncZarrObject("_nczarr_attr", attrs).Object("types")
	if types == nil {
		return attrs, false
	}
	byName := map[string]any{}
	for _, t := range types {
		byName[t.Name] = t.Value
	}
	attrs = slices.Clone(attrs)
	for i, attr := range attrs {
		if t, err := parseNumpyType(byName[attr.Name]); err == nil {
			attrs[i].Value = withType(attr.Value, t.DType)
		}
	}
	return attrs, true
}

// withType leaves a value that the type cannot hold as it is.
func withType(value any, dtype array.DType) any {
	if !dtype.IsNumber() {
		if _, isNumber := (array.Attrs{{Value: value}}).Float(""); isNumber && list(value) == nil {
			return spell(value) // Text that looks like a number, such as the units "1", is written as one.
		}
		return value
	}
	items := list(value)
	if items == nil {
		items = []any{value}
	}
	var cells []byte
	for _, item := range items {
		cell, err := parseFill(item, dtype)
		if err != nil {
			return value
		}
		cells = append(cells, cell...)
	}
	return packing.AttrOf(dtype, cells)
}

// withElementSize completes a shuffle in format 2. netCDF-C shuffles by the size of the type, and writes
// elementsize as 0, as text or not at all. numcodecs always writes a number.
func withElementSize(codecName string, config array.Attrs, cellSize int) array.Attrs {
	if codecName != "shuffle" {
		return config
	}
	size, isNumber := field(config, "elementsize").(int64)
	if !isNumber {
		size, _ = strconv.ParseInt(config.Text("elementsize"), 10, 64)
	}
	if size == 0 {
		size = int64(cellSize)
	}
	return config.With("elementsize", size)
}

// isNoData reports whether a fill_value in format 3 is GDAL's nodata, which GDAL writes nowhere else.
// Other writers' fill value is only what absent chunks hold, and they default to 0.
func isNoData(l *layout, fields, attrs array.Attrs) bool {
	if !l.dtype.IsNumber() || attrs.Has(fillAttr) {
		return false
	}
	fill := packing.Floats(l.dtype, l.fill)[0]
	if fill == 0 { // xarray carries GDAL's attributes over, and zarr-python then adds this field.
		return attrs.Has("COLOR_INTERPRETATION") && !fields.Has("storage_transformers")
	}
	byGDAL := slices.ContainsFunc([]string{"_CRS", "COLOR_INTERPRETATION", "AREA_OR_POINT", "proj:code", "proj:wkt2", "spatial:transform"}, attrs.Has)
	return !math.IsNaN(fill) && (byGDAL || slices.Equal(l.dims[max(len(l.dims)-2, 0):], []string{"Y", "X"}))
}
