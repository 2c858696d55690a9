package place

import (
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/nd"
)

// affineAttrs hold a transform in rasterio's order, as Zarr's spatial convention and STAC have it.
var affineAttrs = []string{"spatial:transform", "proj:transform"}

// GeoTransform reads GDAL's attribute of that name, as numbers or as text. It is nil without one.
func GeoTransform(mapping array.Attrs) *[6]float64 {
	var t [6]float64
	if copy(t[:], mapping.Floats("GeoTransform")) == len(t) {
		return &t
	}
	if _, err := fmt.Sscan(mapping.Text("GeoTransform"), &t[0], &t[1], &t[2], &t[3], &t[4], &t[5]); err != nil {
		return nil
	}
	return &t
}

// SpellGeoTransform is the inverse of GeoTransform. An unfinished sweep's digest covers this spelling.
func SpellGeoTransform(t [6]float64) string { return strings.Trim(fmt.Sprintf("%g", t), "[]") }

// spatialAttrs is an array's attributes, and those of the spatial convention that it takes from its group.
func spatialAttrs(g *cf.Group, v *array.Array) array.Attrs {
	attrs := v.Attrs
	for _, attr := range g.Attrs {
		if strings.HasPrefix(attr.Name, "spatial:") || strings.HasPrefix(attr.Name, "proj:") {
			attrs = attrs.WithDefault(attr.Name, attr.Value)
		}
	}
	return attrs
}

// statedDims is y and x, where the spatial convention names them.
func statedDims(g *cf.Group, v *array.Array) []string {
	value, _ := spatialAttrs(g, v).Get("spatial:dimensions")
	if dims, _ := value.([]string); len(dims) == 2 && v.HasDims(dims...) {
		return dims
	}
	return nil
}

// Affine reads a raster's spatial:transform, in GDAL's order. It is nil without one, and the error says why one cannot be used.
func Affine(g *cf.Group, v *array.Array, s Location) (*[6]float64, error) {
	attrs := spatialAttrs(g, v)
	at := slices.IndexFunc(affineAttrs, attrs.Has)
	if at < 0 {
		return nil, nil
	}
	name := affineAttrs[at]
	m, stated := attrs.Floats(name), attrs.Floats(strings.Replace(name, "transform", "shape", 1))
	shape := []float64{float64(v.Chunks[s.Dims[0]].Len()), float64(v.Chunks[s.Dims[1]].Len())}
	switch kind := attrs.Text("spatial:transform_type"); {
	case kind != "" && kind != "affine" || len(m) != 6 && len(m) != 9:
		return nil, fmt.Errorf("its %s is no affine transform", name)
	case stated != nil && !slices.Equal(stated, shape):
		return nil, fmt.Errorf("its %s is for the shape %v, not %v", name, stated, shape)
	}
	t := &[6]float64{m[2], m[0], m[1], m[5], m[3], m[4]}
	if attrs.Text("spatial:registration") == "node" { // It gives the cells' centres.
		t[0], t[3] = t[0]-(t[1]+t[2])/2, t[3]-(t[4]+t[5])/2
	}
	return t, nil
}

// CutAffine gives the attributes of a raster of which some rows and columns are kept. Nil keeps them all.
func CutAffine(g *cf.Group, v *array.Array, s Location, rows, columns nd.Runs) array.Attrs {
	t, _ := Affine(g, v, s)
	if t == nil || rows == nil && columns == nil {
		return v.Attrs
	}
	attrs, shape := v.Attrs.Without("spatial:bbox", "proj:bbox", "proj:shape", "proj:transform"), make([]int64, 2)
	for i, runs := range []nd.Runs{columns, rows} {
		if runs == nil {
			runs = nd.Runs{{Stop: v.Chunks[s.Dims[1-i]].Len()}}
		}
		start, step := runs[0].Start, 1
		if len(runs) > 1 {
			step = runs[1].Start - start
		}
		for k, run := range runs {
			if len(runs) > 1 && run != (nd.Range{Start: start + k*step, Stop: start + k*step + 1}) {
				return attrs.With("spatial:transform", "uneven")
			}
		}
		corner := float64(start) + 0.5 - float64(step)/2 // The centres stay where they are.
		t[0], t[3] = t[0]+corner*t[1+i], t[3]+corner*t[4+i]
		t[1+i], t[4+i], shape[1-i] = t[1+i]*float64(step), t[4+i]*float64(step), int64(runs.Len())
	}
	return attrs.With("spatial:transform", []float64{t[1], t[2], t[0], t[4], t[5], t[3]}).With("spatial:shape", shape).With("spatial:registration", "pixel")
}
