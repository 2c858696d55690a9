package tile

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/netcdf4"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/tree"
)

// wholeRasterAttrs place or measure the whole source, and would misplace a tile.
var wholeRasterAttrs = []string{
	"spatial:transform", "spatial:bbox", "spatial:shape", "proj:transform", "proj:bbox", "proj:shape",
	"geospatial_lon_min", "geospatial_lon_max", "geospatial_lat_min", "geospatial_lat_max", "geospatial_bounds",
}

func (t tile) netCDF(ctx context.Context) (tree.Content, error) {
	spec := netcdf4.Spec{Attrs: t.ds.Attrs}
	if t.first().Time != nil {
		spec.Unlimited = t.first().Time.Dim
	}
	for _, v := range slices.Concat(t.Variables, t.companions) {
		if err := t.checkSize(v); err != nil {
			return nil, err
		}
		shown := t.positioned(v, t.show(v, v.Values(dataset.Stored)))
		shown.Dims, shown.Costly = distinct(shown.Dims), t.isCostly(v)
		spec.Variables = append(spec.Variables, shown)
	}
	locations := make([]place.Location, len(t.Variables))
	for i, v := range t.Variables {
		if v.Space.X != nil && v.Space.Y != nil { // Or a sweep could not tell whether its program has turned the rows over.
			locations[i] = v.Space.Location
		}
	}
	spec.Variables = netcdf4.Place(spec.Variables, locations)
	if len(t.first().Space.Dims) == 1 {
		if err := t.describeCells(ctx, &spec); err != nil {
			return nil, err
		}
	}

	var err error
	for i, v := range spec.Variables {
		if spec.Variables[i].Attrs, err = t.correctAttrs(ctx, v.Attrs, spec.Variables); err != nil {
			return nil, err
		}
	}
	if spec.Attrs, err = t.correctAttrs(ctx, spec.Attrs, spec.Variables); err != nil {
		return nil, err
	}
	for _, attr := range t.ownedAttrs() {
		spec.Attrs = spec.Attrs.With(attr.Name, attr.Value)
	}
	return netcdf4.New(spec)
}

// checkSize refuses too many cells. The plan has checked only the first variable, and another may have more dimensions.
func (t tile) checkSize(v *dataset.Variable) error {
	count := 1.0
	for _, runs := range t.selection(v) {
		count *= float64(runs.Len())
	}
	if count > planner.MaxTileCells {
		return fmt.Errorf("tile %s of %s is %w of %d cells in a tile", t.Key, v.Name, planner.ErrLimit, planner.MaxTileCells)
	}
	return nil
}

// isCostly is true of the data, and of coordinates with a value for each place, such as 2-D longitudes.
func (t tile) isCostly(v *dataset.Variable) bool {
	first := t.first()
	everywhere := len(first.Space.Dims) > 0 && !slices.ContainsFunc(first.Space.Dims, func(d int) bool {
		return !slices.Contains(v.Dims, first.Dims[d])
	})
	return everywhere || v.IsData || slices.Contains(t.Variables, v)
}

// distinct renames the second use of a dimension, which a tile cuts differently from the first.
func distinct(dims []string) []string {
	for d, dim := range dims {
		if slices.Contains(dims[:d], dim) {
			dims = slices.Clone(dims)
			dims[d] = fmt.Sprintf("%s_%d", dim, d)
		}
	}
	return dims
}

// correctAttrs rewrites or drops the attributes that are true of the source but not of the tile.
func (t tile) correctAttrs(ctx context.Context, attrs array.Attrs, present []render.Variable) (array.Attrs, error) {
	attrs = cf.EditCoordinates(attrs.Without(wholeRasterAttrs...), func(name string) bool { return !hasVariable(present, name) })
	if place.GeoTransform(attrs) == nil || t.first().Space.Transform == nil {
		return attrs.Without("GeoTransform"), nil
	}
	transform, err := t.transform(ctx)
	return attrs.With("GeoTransform", spellTransform(transform)), err
}

func hasVariable(variables []render.Variable, name string) bool {
	return slices.ContainsFunc(variables, func(v render.Variable) bool { return v.Name == name })
}

func spellTransform(transform [6]float64) string {
	numbers := make([]string, len(transform))
	for i, number := range transform {
		numbers[i] = strconv.FormatFloat(number, 'f', -1, 64)
	}
	return strings.Join(numbers, " ")
}
