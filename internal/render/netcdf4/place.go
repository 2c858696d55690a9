package netcdf4

import (
	"bytes"
	"context"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/tree"
)

// Place adds what GDAL needs in order to place the even rasters among some variables: coordinates that are marked as x
// and y, and a CF grid mapping. Without them, GDAL reads a raster with no place and upside down. What the source says stays.
// The nth location is that of the nth variable.
func Place(variables []render.Variable, locations []place.Location) []render.Variable {
	p := placer{byName: make(map[string]int, len(variables))}
	for _, v := range variables {
		p.add(v)
	}
	for n, raster := range locations {
		switch t := raster.Transform; {
		case t == nil:
		case t[2] != 0 || t[4] != 0: // No coordinates describe a rotated raster.
			p.mapGrid(n, crsAttrs(raster).With("GeoTransform", place.SpellGeoTransform(*t)))
		default:
			p.markAxes(n, raster)
			p.mapGrid(n, crsAttrs(raster))
		}
	}
	return p.variables
}

type placer struct {
	variables []render.Variable
	byName    map[string]int
}

func (p *placer) add(v render.Variable) {
	p.byName[v.Name], p.variables = len(p.variables), append(p.variables, v)
}

// find returns nil if there is no such variable. The result is valid until the next add.
func (p *placer) find(name string) *render.Variable {
	if n, ok := p.byName[name]; ok {
		return &p.variables[n]
	}
	return nil
}

func (p *placer) markAxes(n int, raster place.Location) {
	t := raster.Transform
	for i, axis := range []struct {
		mark, degrees, projected string
		coordinate               *array.Array
		origin, step             float64
	}{{"Y", "degrees_north", "projection_y_coordinate", raster.Y, t[3], t[5]}, {"X", "degrees_east", "projection_x_coordinate", raster.X, t[0], t[1]}} {
		d := raster.Dims[i]
		name := p.variables[n].Dims[d]
		if axis.coordinate != nil {
			name = axis.coordinate.Name
		}
		if p.find(name) == nil {
			made := centres(name, p.variables[n].Shape[d], axis.origin, axis.step)
			if raster.CRS.Geographic {
				made.Attrs = made.Attrs.With("units", axis.degrees)
			}
			p.add(made)
		}
		c := p.find(name)
		// GDAL takes an axis X for a longitude, and subtracts 360 from one past 180.
		if raster.CRS.Metres() > 0 {
			c.Attrs = c.Attrs.WithDefault("standard_name", axis.projected)
		}
		if cf.Units(c.Attrs) != axis.degrees && cf.StandardName(c.Attrs) != axis.projected {
			c.Attrs = c.Attrs.WithDefault("axis", axis.mark)
		}
	}
}

// centres is the coordinate of an even dimension.
func centres(dim string, length int, origin, step float64) render.Variable {
	cells := tree.Cells(length, 8, func(_ context.Context, dst []byte, first int) error {
		for i := range array.As[float64](dst) {
			array.As[float64](dst)[i] = origin + (float64(first+i)+0.5)*step
		}
		return nil
	})
	return render.Variable{Name: dim, Dims: []string{dim}, Shape: []int{length}, DType: array.Float64, Cells: cells}
}

// crsAttrs spells a CRS as GDAL reads it from a grid mapping.
func crsAttrs(raster place.Location) (attrs array.Attrs) {
	switch crs := raster.CRS; {
	case crs.WKT != "":
		attrs = attrs.With("crs_wkt", crs.WKT)
	case crs.EPSG != 0:
		attrs = attrs.With("srid", fmt.Sprintf("urn:ogc:def:crs:EPSG::%d", crs.EPSG))
	}
	if attrs != nil && raster.CRS.Geographic { // Or CDO takes the grid for a projection.
		attrs = attrs.With("grid_mapping_name", "latitude_longitude")
	}
	return attrs
}

// mapGrid completes the nth variable's grid mapping, or gives it one, which it shares with those of the same place.
func (p *placer) mapGrid(n int, attrs array.Attrs) {
	if attrs == nil {
		return
	}
	for _, name := range cf.GridMappingNames(p.variables[n].Attrs) {
		mapping := p.find(name)
		if mapping == nil {
			continue
		}
		if cf.HasParameters(mapping.Attrs) { // GDAL reads CF's own parameters itself.
			attrs = attrs.Without("crs_wkt")
		}
		for _, attr := range attrs {
			mapping.Attrs = mapping.Attrs.WithDefault(attr.Name, attr.Value)
		}
		return
	}
	name := "spatial_ref"
	for number := 2; p.find(name) != nil && !bytes.Equal(p.find(name).Attrs.JSON(), attrs.JSON()); number++ {
		name = fmt.Sprint("spatial_ref_", number)
	}
	if p.find(name) == nil {
		p.add(render.Variable{Name: name, DType: array.Int32, Attrs: attrs, Cells: tree.Bytes(make([]byte, 4))})
	}
	p.variables[n].Attrs = p.variables[n].Attrs.With("grid_mapping", name)
}
