package subset

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// plainAngles stand for the longitude and latitude of every curvilinear grid, whatever the source calls those.
var plainAngles = map[string]cf.Direction{"lon": cf.X, "longitude": cf.X, "lat": cf.Y, "latitude": cf.Y}

// directionOf says whether a name is that of a curvilinear longitude or latitude, and gives 0 if not.
func directionOf(g *cf.Group, grids []place.Curvilinear, name string) cf.Direction {
	c := g.Array(name)
	onGrid := func(c *array.Array) bool {
		return slices.ContainsFunc(grids, func(grid place.Curvilinear) bool { return c.HasDims(grid.Dims[:]...) })
	}
	switch {
	case c == nil && len(grids) > 0:
		return plainAngles[name]
	case c != nil && onGrid(c) && (cf.IsLongitude(c) || cf.IsLatitude(c)):
		return cf.DirectionOf(c)
	}
	return 0
}

// pickRegion keeps the smallest box of indices that holds a region, on each grid. Grids that share a dimension keep what any of them needs.
func pickRegion(ctx context.Context, g *cf.Group, finder *place.Finder, grids []place.Curvilinear, given []names.Assignment) (map[string]nd.Range, error) {
	everywhere := [2]float64{math.Inf(-1), math.Inf(1)}
	region := place.Region{Lon: everywhere, Lat: everywhere}
	var typed []string
	for _, a := range given {
		side := &region.Lat
		if directionOf(g, grids, a.Name) == cf.X {
			side = &region.Lon
		}
		ends, err := splitRange(a)
		if err == nil && *side != everywhere {
			err = fmt.Errorf("a curvilinear grid takes one range of longitudes and one of latitudes")
		} else if err == nil {
			side[0], side[1], err = parseEnds(ends)
		}
		if typed = append(typed, a.Name+"="+a.Value); err != nil {
			return nil, option.Errorf("--sel %s=%s: %w", a.Name, a.Value, err)
		}
	}
	kept, nearest := map[string]nd.Range{}, make([]place.Cell, len(grids))
	for i, grid := range grids {
		box, cell, err := finder.Box(ctx, grid, region)
		if nearest[i] = cell; err != nil {
			return nil, err
		}
		for k, dim := range grid.Dims {
			if old, shared := kept[dim]; box[k].Len() > 0 && shared {
				kept[dim] = nd.Range{Start: min(old.Start, box[k].Start), Stop: max(old.Stop, box[k].Stop)}
			} else if box[k].Len() > 0 {
				kept[dim] = box[k]
			}
		}
	}
	if dims, cell := grids[0].Dims, nearest[0]; len(kept) == 0 {
		return nil, option.Errorf("--sel %s: that selects nothing: the nearest cell is at longitude %.7g and latitude %.7g, which is --isel %s=%d,%s=%d",
			strings.Join(typed, ","), cell.Lon, cell.Lat, dims[0], cell.Index[0], dims[1], cell.Index[1])
	}
	for i, grid := range grids { // A small region may lie between the cells of one staggered grid.
		for k, dim := range grid.Dims {
			if _, cut := kept[dim]; !cut {
				kept[dim] = nd.Range{Start: nearest[i].Index[k], Stop: nearest[i].Index[k] + 1}
			}
		}
	}
	return kept, nil
}
