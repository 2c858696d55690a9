package sweep

import (
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
)

// placingAttrs say where cells lie. All other attributes speak of the old values.
var placingAttrs = []string{
	"coordinates", "grid_mapping", "_CRS", "crs", "transform", "GeoTransform", "AREA_OR_POINT", "proj", "spatial",
	"dggs", "zarr_conventions", "mesh", "location", "CDI_grid_type", "number_of_grid_in_reference", "cell_measures",
}

func resultAttrs(v *dataset.Variable, units string) array.Attrs {
	attrs := slices.DeleteFunc(slices.Clone(v.Attrs), func(attr array.Attr) bool {
		family, _, _ := strings.Cut(attr.Name, ":")
		return !slices.Contains(placingAttrs, family)
	})
	if units != "" {
		attrs = attrs.With("units", units)
	}
	if _, calendar := cf.TimeUnits(v.Array, nil); calendar != "" && cf.DifferenceUnits(units) != units {
		attrs = attrs.With("calendar", calendar)
	}
	// Older versions of GDAL read no grid mapping. They take coordinates to be in the units of the CRS.
	if s := v.Space; s.CRS.WKT != "" && s.Transform != nil && (s.X == nil || crs.Scale(s.CRS, s.X.Array) == 1) {
		attrs = attrs.WithDefault("_CRS", array.Attrs{{Name: "wkt", Value: s.CRS.WKT}})
	}
	return attrs
}

// describing lists the variables that some others need in order to lie where they do.
// A term, such as the surface pressure under hybrid levels, brings what describes it in turn.
func (s *Sweep) describing(described ...*dataset.Variable) []*dataset.Variable {
	all := slices.Clone(described)
	for i := 0; i < len(all); i++ {
		for _, v := range slices.Concat(s.ds.Companions(all[i]), s.ds.GridParts(all[i]), s.ds.Terms(all[i])) {
			if !slices.Contains(all, v) {
				all = append(all, v)
			}
		}
	}
	return all[len(described):]
}
