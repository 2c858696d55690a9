package haloview

import (
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/views/format"
	"github.com/halofs/halofs/views/tree"
)

const gridMappingName = "spatial_ref"

// withGridMapping says in CF's terms where a raster lies whose source says so in others, such
// as GDAL's _CRS. Without that, GDAL reads a .nc tile with no place and upside down.
func (t tile) withGridMapping(variables []format.Variable) []format.Variable {
	first, space := t.first(), t.first().Space
	if space.CRS.WKT == "" || space.X == nil || space.Y == nil || space.Transform == nil ||
		first.Attrs.Has("grid_mapping") || hasVariable(variables, gridMappingName) {
		return variables
	}
	for i := range variables {
		switch v := &variables[i]; {
		case i < len(t.variables) && !v.Attrs.Has("grid_mapping"):
			v.Attrs = v.Attrs.With("grid_mapping", gridMappingName)
		case v.Name == space.X.Name:
			v.Attrs = v.Attrs.With("axis", "X")
		case v.Name == space.Y.Name:
			v.Attrs = v.Attrs.With("axis", "Y")
		}
	}
	return append(variables, format.Variable{
		Name: gridMappingName, DType: array.Int32, Attrs: array.Attrs{}.With("crs_wkt", space.CRS.WKT), Cells: tree.Bytes(make([]byte, 4)),
	})
}
