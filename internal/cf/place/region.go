package place

import (
	"context"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/nd"
)

// Curvilinear is a raster's longitude and latitude that vary along both of its dimensions.
type Curvilinear struct {
	Lon, Lat *array.Array
	Dims     [2]string // y and x
}

// Curvilinears lists the group's, once each. A staggered model has several, and a projected raster may have one beside its axes.
func (p *Finder) Curvilinears() []Curvilinear {
	var all []Curvilinear
	for _, v := range p.group.Arrays {
		s := p.Layout(v)
		if !s.IsRaster() || !p.group.IsData(v) || cf.IsLongitude(v) || cf.IsLatitude(v) {
			continue
		}
		c := Curvilinear{Dims: [2]string{v.Dims[s.Dims[0]], v.Dims[s.Dims[1]]}}
		c.Lon, c.Lat = firstLonLat(v, slices.DeleteFunc(slices.Concat(p.group.CoordinatesOf(v), p.angles), func(a *array.Array) bool { return !a.HasDims(c.Dims[:]...) }))
		if c.Lon != nil && c.Lat != nil && slices.Equal(c.Lon.Dims, c.Lat.Dims) && !slices.Contains(all, c) {
			all = append(all, c)
		}
	}
	return all
}

// Region is longitudes east from the first to the second, and latitudes between two, ends included. An end may be infinite.
type Region struct{ Lon, Lat [2]float64 }

// Cell is one cell of a curvilinear raster.
type Cell struct {
	Index    [2]int
	Lon, Lat float64
}

// Box gives the smallest ranges of rows and columns that hold a raster's cells in a region. If
// there is none they are empty, and nearest is the cell that is closest to it. A grid that moves is taken at its first and last level.
func (p *Finder) Box(ctx context.Context, c Curvilinear, region Region) (box [2]nd.Range, nearest Cell, err error) {
	located := Location{X: remembering(c.Lon), Y: remembering(c.Lat)}
	flat, err := isFlat(ctx, located, c.Dims)
	if err != nil {
		return box, nearest, err
	}
	middle, err := line(ctx, located.X, c.Dims[1], nil)
	if err != nil || middle == nil {
		return box, nearest, err
	}
	lons, lats := region.Lon, [2]float64{min(region.Lat[0], region.Lat[1]), max(region.Lat[0], region.Lat[1])}
	isNarrow := !slices.ContainsFunc(middle, func(lon float64) bool { return lonDistance(lon, middle[len(middle)/2]) > 90 })
	wraps := !flat && !math.IsInf(lons[0]-lons[1], 0)
	if lons[0] > lons[1] && (!wraps || isNarrow && lons[0]-lons[1] < 180) {
		lons[0], lons[1] = lons[1], lons[0] // Here the ends are merely in the other order.
	}
	lons[1] += 360 * math.Ceil(max(lons[0]-lons[1], 0)/360)
	centre, slack := (lons[0]+lons[1])/2, max(cf.Rounding(c.Lon, 360), cf.Rounding(c.Lat, 90))

	y, x := slices.Index(c.Lon.Dims, c.Dims[0]), slices.Index(c.Lon.Dims, c.Dims[1])
	box, closest := [2]nd.Range{{Start: math.MaxInt}, {Start: math.MaxInt}}, math.Inf(1)
	for _, piece := range p.pieces(c.Lon) {
		var values [2][]float64
		for i, a := range []*array.Array{c.Lon, c.Lat} {
			if values[i], err = cf.ReadFloats(ctx, a, piece); err != nil {
				return box, nearest, err
			}
			cf.ToDegrees(a, values[i])
		}
		strides := nd.Strides(piece.Shape())
		for i, stored := range values[0] {
			lon, lat := stored, values[1][i]
			if wraps {
				lon -= 360 * math.Round((lon-centre)/360)
			}
			east, north := max(lons[0]-lon, lon-lons[1], 0), max(lats[0]-lat, lat-lats[1], 0)
			inside := east <= slack && north <= slack
			if !inside && (box[0].Stop > 0 || !(north < closest)) {
				continue
			}
			index := [2]int{piece[y].Start + i/strides[y]%piece[y].Len(), piece[x].Start + i/strides[x]%piece[x].Len()}
			if inside {
				for k, at := range index {
					box[k] = nd.Range{Start: min(box[k].Start, at), Stop: max(box[k].Stop, at+1)}
				}
				continue
			}
			if !flat {
				east *= math.Cos(lat / cf.DegreesPerRadian)
			}
			if distance := math.Hypot(east, north); distance < closest {
				closest, nearest = distance, Cell{index, stored, lat}
			}
		}
	}
	if box[0].Stop == 0 {
		box = [2]nd.Range{}
	}
	return box, nearest, nil
}

// pieces lists a coordinate's chunks, and along time only its first and last level.
func (p *Finder) pieces(c *array.Array) []nd.Box {
	pieces := []nd.Box{nil}
	for d, axis := range c.Chunks {
		var sides []nd.Range
		if p.notSpace[c.Dims[d]] && len(c.Dims) > 2 {
			sides = slices.Compact([]nd.Range{{Stop: 1}, {Start: axis.Len() - 1, Stop: axis.Len()}})
		} else {
			for chunk := range axis.Count() {
				sides = append(sides, axis.Chunk(chunk))
			}
		}
		var longer []nd.Box
		for _, piece := range pieces {
			for _, side := range sides {
				longer = append(longer, append(slices.Clip(piece), side))
			}
		}
		pieces = longer
	}
	return pieces
}
