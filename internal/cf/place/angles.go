package place

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/nd"
)

// This file checks by their values what a raster's longitudes and latitudes claim to be.

// remembering returns a copy of a coordinate, which may be nil, that decodes no chunk twice.
func remembering(c *array.Array) *array.Array {
	if c == nil {
		return nil
	}
	var chunks sync.Map
	copied := *c
	copied.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		key := nd.Ravel(index, c.Chunks.Counts())
		if cells, ok := chunks.Load(key); ok {
			copy(dst, cells.([]byte))
			return nil
		}
		err := c.ReadChunk(ctx, index, dst)
		if err == nil {
			chunks.Store(key, slices.Clone(dst))
		}
		return err
	}
	return &copied
}

// line reads a coordinate along one dimension, in degrees if it is an angle. at gives the
// index along others, by default their middle. A coordinate without that dimension gives one value.
func line(ctx context.Context, c *array.Array, along string, at map[string]int) ([]float64, error) {
	box := make(nd.Box, len(c.Dims))
	for d, dim := range c.Dims {
		length := c.Chunks[d].Len()
		index, given := at[dim]
		if !given {
			index = length / 2
		}
		if box[d] = (nd.Range{Start: index, Stop: index + 1}); dim == along {
			box[d] = nd.Range{Stop: length}
		}
	}
	if nd.Cells(c.Shape()) == 0 || box.Cells() > cf.MaxCoordinateCells {
		return nil, nil
	}
	values, err := cf.ReadFloats(ctx, c, box)
	cf.ToDegrees(c, values)
	return values, err
}

// areNoDegrees reports whether longitudes or latitudes are lengths or indices under those names, as in idealised models.
// Stated units of degrees widen the limits, since ghost rows lie past a pole, and some tracks go round the globe twice.
func areNoDegrees(c *array.Array, values []float64) bool {
	limit := 91.0
	switch stated := cf.HasUnits(c.Attrs); {
	case cf.IsLongitude(c) && stated:
		limit = 1080
	case cf.IsLongitude(c):
		limit = 720
		if len(c.Dims) == 1 && len(values) > 0 && slices.Max(values)-slices.Min(values) > 450 {
			return true
		}
	case !cf.IsLatitude(c):
		return false
	case stated:
		limit = 100
	}
	beyond := slices.DeleteFunc(slices.Clone(values), func(value float64) bool { return !(math.Abs(value) > limit) })
	// A single value past the limit may only mark land.
	return len(slices.Compact(beyond)) > 1 || len(beyond) > 0 && len(c.Dims) == 1 && !cf.HasUnits(c.Attrs)
}

// isFlat reads a raster's middle row of longitudes, and its first and last latitudes.
func isFlat(ctx context.Context, s Location, dims [2]string) (bool, error) {
	for i, c := range []*array.Array{s.Y, s.X} {
		if c == nil || !cf.IsLongitude(c) && !cf.IsLatitude(c) {
			continue
		}
		var values []float64
		var err error
		if i == 1 || len(c.Dims) == 1 {
			values, err = line(ctx, c, dims[i], nil)
		} else {
			values, err = ends(ctx, c, dims[i])
		}
		if err != nil || areNoDegrees(c, values) {
			return err == nil, err
		}
	}
	return false, nil
}

// ends reads the first two and the last two values of a line, since a whole column may lie in every chunk.
func ends(ctx context.Context, c *array.Array, along string) (values []float64, err error) {
	length := c.Chunks[slices.Index(c.Dims, along)].Len()
	for _, index := range []int{0, 1, length - 2, length - 1} {
		if index < 0 || index >= length {
			continue
		}
		one, err := line(ctx, c, "", map[string]int{along: index})
		if err != nil {
			return nil, err
		}
		values = append(values, one...)
	}
	return values, nil
}

// agreeingRows counts in how many of the middle, the first and the last row, in that order, a raster's
// 1-D longitude and latitude give the same places as 2-D ones. With fewer than 3 they are nominal, or dummies.
func agreeingRows(ctx context.Context, s Location, lon, lat *array.Array) (int, error) {
	y, x := s.Y.Dims[0], s.X.Dims[0]
	lons, err := line(ctx, s.X, x, nil)
	if err != nil {
		return 0, err
	}
	lats, err := line(ctx, s.Y, y, nil)
	if err != nil || len(lons) < 2 || len(lats) == 0 {
		return 3, err
	}
	tolerance := 0.6 * lonDistance(lons[0], lons[1]) // One pair may be the cells' corners, and the other their centres.
	for count, row := range []int{len(lats) / 2, 0, len(lats) - 1} {
		var actual [2][]float64
		for i, c := range []*array.Array{lon, lat} {
			if actual[i], err = line(ctx, c, x, map[string]int{y: row}); err != nil {
				return 0, err
			}
		}
		rowTolerance := max(tolerance, 0.6*math.Abs(lats[row]-lats[max(row-1, min(1, len(lats)-1)-row)]))
		var elsewhere [][2]float64
		for i := range actual[0] {
			if lonDistance(actual[0][i], lons[i]) > tolerance || math.Abs(actual[1][i]-lats[row]) > rowTolerance {
				elsewhere = append(elsewhere, [2]float64{actual[0][i], actual[1][i]})
			}
		}
		if len(slices.Compact(elsewhere)) > 1 { // One place alone may be a filler for land.
			return count, nil
		}
	}
	return 3, nil
}

// hasFaces reports whether a raster is several faces of a globe, such as a cubed sphere's, whose edges meet each other.
func (p *Finder) hasFaces(ctx context.Context, v *array.Array, s Location, dims [2]string) (bool, error) {
	if s.X == nil || s.Y == nil {
		return false, nil
	}
	if len(s.X.Dims) == 1 {
		mapping := p.group.GridMapping(v)
		named := mapping != nil && strings.Contains(strings.ToLower(mapping.Attrs.Text("grid_mapping_name")), "cubed")
		// GEOS once stacked the six along y.
		return named && len(v.Dims) > 2 || s.Flat && cf.InDegrees(s.Y.Attrs) && s.Y.Chunks[0].Len() == 6*s.X.Chunks[0].Len(), nil
	}
	for _, dim := range s.X.Dims {
		if s.Flat || slices.Contains(dims[:], dim) || p.notSpace[dim] {
			continue
		}
		lons, err := line(ctx, s.X, dim, nil)
		if err != nil {
			return false, err
		}
		lats, err := line(ctx, s.Y, dim, nil)
		for i := 1; err == nil && i < min(len(lons), len(lats)); i++ {
			if max(lonDistance(lons[i], lons[0]), math.Abs(lats[i]-lats[0])) > 45 {
				return true, nil
			}
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}
