package tile

import (
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/tree"
)

const gridMappingName = "spatial_ref"

// withGridMapping adds a CF grid mapping to a raster whose CRS is given some other way, such
// as GDAL's _CRS. Without that, GDAL reads a .nc tile with no place and upside down.
func (t tile) withGridMapping(variables []render.Variable) []render.Variable {
	first, space := t.first(), t.first().Space
	if space.CRS.WKT == "" || space.X == nil || space.Y == nil || space.Transform == nil ||
		cf.GridMappingNames(first.Attrs) != nil || hasVariable(variables, gridMappingName) {
		return variables
	}
	for i, v := range variables[:len(t.Variables)] {
		variables[i].Attrs = v.Attrs.WithDefault("grid_mapping", gridMappingName)
	}
	return append(variables, render.Variable{
		Name: gridMappingName, DType: array.Int32, Attrs: array.Attrs{}.With("crs_wkt", space.CRS.WKT), Cells: tree.Bytes(make([]byte, 4)),
	})
}

// markAxes gives an even raster's x and y an axis attribute. GDAL needs that, or units of degrees, to place a tile.
func (t tile) markAxes(variables []render.Variable) {
	space := t.first().Space
	if space.X == nil || space.Y == nil || space.Transform == nil {
		return
	}
	axes := map[string]string{space.X.Name: "X", space.Y.Name: "Y"}
	for i, v := range variables {
		if axis := axes[v.Name]; axis != "" && !strings.HasPrefix(cf.Units(v.Attrs), "degree") {
			variables[i].Attrs = v.Attrs.WithDefault("axis", axis)
		}
	}
}
