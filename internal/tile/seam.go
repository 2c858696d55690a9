package tile

import (
	"context"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// seam is a tile's dimension that wraps, and whose coordinate must go on beyond the source's ends.
type seam struct {
	tile
	dim        int
	coordinate *dataset.Variable
	turn       float64 // what going round once adds to the coordinate
}

// seamOf returns the seam that v is the coordinate or the bounds of, or nil.
func (t tile) seamOf(v *dataset.Variable) *seam {
	raster := t.first().Space
	for k, c := range []*dataset.Variable{raster.Y, raster.X} {
		if raster.Wraps[k].Turn == 0 || c == nil || len(c.Dims) != 1 {
			continue
		}
		if v == c || slices.Contains(cf.IntervalNames(c.Attrs), v.Name) && v.DType.IsNumber() && slices.Contains(v.Dims, c.Dims[0]) {
			return &seam{t, raster.Dims[k], c, raster.Wraps[k].Turn}
		}
	}
	return nil
}

// monotonic returns the tile's part of the coordinate or its bounds, moved by whole turns.
// It is physical and a float, since the stored type need not hold the moved values.
func (s *seam) monotonic(v *dataset.Variable) render.Variable {
	shown := s.show(v, v.Physical())
	if shown.DType != array.Float32 {
		shown.DType = array.Float64
	}
	// A valid range would make readers mask the values beyond the seam.
	shown.Attrs = shown.Attrs.Without(packing.RangeAttrs...)

	along := slices.Index(v.Dims, s.coordinate.Dims[0])
	length, stride := shown.Shape[along], nd.Strides(shown.Shape)[along]
	shown.Cells = tree.Lazy(cellBytes(shown), func(ctx context.Context) (tree.Content, error) {
		turns, err := s.turns(ctx)
		if err != nil {
			return nil, err
		}
		values, err := s.positions(ctx, v)
		if err != nil {
			return nil, err
		}
		for i := range values {
			if n := turns[i/stride%length]; n != 0 {
				values[i] += float64(n) * s.turn
			}
		}
		moved := tree.Bytes(array.BytesOf(values))
		if shown.DType == array.Float32 {
			moved = packing.Values{DType: array.Float64}.Float32(array.Float64).Apply(moved, len(values))
		}
		return moved, nil
	})
	return shown
}

// turns says by how many turns to move each of the tile's indices. The first owned one stays.
func (s *seam) turns(ctx context.Context) ([]int, error) {
	turns := make([]int, s.Cells[s.dim].Len())
	if math.Abs(s.turn) != 360 {
		copy(turns, s.Turns(s.dim))
		return turns, nil
	}
	// Longitudes may jump inside the source (179, -180) and not at its ends, so their values decide.
	lons, err := s.positions(ctx, s.coordinate)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(turns); i++ {
		turns[i] = turns[i-1] + 1 - int(math.Ceil((lons[i]-lons[i-1])/s.turn))
	}
	anchor := turns[s.Local[s.dim].Start]
	for i := range turns {
		turns[i] -= anchor
	}
	return turns, nil
}

// positions returns the tile's part of a coordinate.
func (t tile) positions(ctx context.Context, v *dataset.Variable) ([]float64, error) {
	values := v.Positions()
	cells, err := tree.ReadAll(ctx, tree.Convert(t.Reader.Region(v, t.selection(v)), v.DType.Size, values.DType.Size, values.Convert))
	return array.As[float64](cells), err
}
