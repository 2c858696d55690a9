package subset

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/nd"
)

// eastward orders the ends of a range of longitudes that may cross the seam: 350..10 is -10..10.
func eastward(west, east float64) (float64, float64) {
	turns := 360 * math.Ceil(max(west-east, 0)/360)
	if west > 180 {
		return west - turns, east
	}
	return west, east + turns
}

// pickLongitudes goes east from the first end to the second, in either convention and across
// the seam. On a raster the columns come in order, with longitudes in the range's own convention.
func pickLongitudes(ctx context.Context, g *cf.Group, c *array.Array, ends [2]string, p *pick) error {
	west, east, err := parseEnds(ends)
	if err != nil {
		return err
	}
	stored, err := cf.ReadAllFloats(ctx, c)
	if err != nil {
		return err
	}
	cf.ToDegrees(c, stored)
	lons, seam, descending := slices.Clone(stored), place.Wrap{}, false
	scattered := slices.ContainsFunc(g.Arrays, func(v *array.Array) bool { return cf.IsLatitude(v) && slices.Equal(v.Dims, c.Dims) })
	if !scattered {
		seam = place.Unwrap(lons)
		descending = lons[len(lons)-1] < lons[0]
	}
	least, most := slices.Min(lons), slices.Max(lons)
	if west > east && (descending || !scattered && most-least < 180 && west-east < 180) {
		west, east = east, west // Here the ends are merely in the other order.
	}
	west, east = eastward(west, east)
	west, east = west-cf.Rounding(c, 360), east+cf.Rounding(c, 360)

	var kept []int
	shown := slices.Clone(lons)
	asStored := west <= least && most <= east
	for i := range shown {
		if !asStored {
			shown[i] -= 360 * math.Floor((shown[i]-west)/360)
		}
		if shown[i] <= east && (asStored || seam.Period == 0 || i < seam.Period) {
			kept = append(kept, i)
		}
	}
	if kept == nil { // Each is now within a turn east of the range.
		before, after := slices.Max(shown)-360, slices.Min(shown)
		if seam.Period == 0 && after-before > 360-(most-least)-1e-6 || math.IsNaN(after) {
			return nothingIn(c, least, most)
		}
		return fallsBetween(c, before, after)
	}
	if p.runs = nd.RunsOf(kept); scattered {
		return nil
	}
	inOrder := func(i, j int) int {
		if descending {
			i, j = j, i
		}
		return cmp.Compare(shown[i], shown[j])
	}
	switch {
	case seam.Period > 0:
		slices.SortFunc(kept, inOrder)
		p.runs, p.circle = nd.RunsOf(kept), len(kept) >= seam.Period
	case len(p.runs) > 1:
		return errors.New("that selects two separate parts of a longitude that does not go round the globe")
	case !slices.IsSortedFunc(kept, inOrder): // The range's own seam lies within a region.
		shown = lons
	}
	p.turns = make([]float64, len(stored))
	for _, i := range kept {
		if p.turns[i] = 360 * math.Round((shown[i]-stored[i])/360); cf.InRadians(c.Attrs) {
			p.turns[i] /= cf.DegreesPerRadian
		}
	}
	return nil
}

// turn moves the longitudes of a coordinate, or of its bounds, by whole turns.
func turn(ctx context.Context, v *array.Array, turns []float64) (*array.Array, error) {
	values, err := cf.ReadAllFloats(ctx, v)
	if err != nil {
		return nil, err
	}
	for i := range values {
		values[i] += turns[i/(len(values)/len(turns))]
	}
	shown := packing.Values{DType: array.Float64, Attrs: packing.Of(v).Physical().Attrs.Without(packing.RangeAttrs...).Without("_FillValue")}
	if v.DType == array.Float32 {
		shown = shown.Float32(array.Float64)
	}
	return array.FromCells(v.Name, v.Dims, shown.DType, v.Chunks, shown.Attrs, shown.Apply(array.BytesOf(values), len(values))), nil
}
