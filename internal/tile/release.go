package tile

import (
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/raster"
)

// release crosses a finished tile off the bundles near it, and lets go of those that no tile needs any more.
// It leaves those of next, the tile that is beginning, if there is one. A bundle that also
// serves a tile which nobody reads, as at the ends of a piece of a plan, is left to the cache's budget.
func (v *Visit) release(next *Visit) {
	habits := v.policy.habitsOf(v.pass)
	habits.release(v.id.place)
	letGo := (*region.Region).Release
	if v.policy.mayStay(habits) {
		letGo = (*region.Region).Spare
	}
	first, near := v.pass.Variables[0], v.near(v.chunk.Owned, v.chunk.Cells)
	for k, variable := range v.pass.Variables {
		bundles := v.bundles(variable)
		counts := bundles.Counts()
		for index := range planner.ChunksUnder(bundles, Align(near, first, variable)).Indices() {
			id, bundle := bundleID{v.id.pass, k, nd.Ravel(index, counts)}, bundles.Chunk(index)
			unneeded := v.crossOff(id, align(nd.Whole(first.Shape()), first, bundle, variable), near)
			if unneeded && (next == nil || next.id.pass != id.pass || !touches(Align(next.chunk.Cells, first, variable), bundle)) {
				letGo(v.policy.reader.Region(variable, nd.Select(bundle)))
			}
		}
	}
}

// crossOff reports whether the tile was the last to need a bundle, which is given in the plan's dimensions.
func (v *Visit) crossOff(id bundleID, bundle nd.Box, near nd.Selection) bool {
	var users []int
	owned := bundle.Intersect(v.chunk.Owned)
	if owned.Cells() > 0 {
		tiles := v.pass.Plan.Spec().Tiles
		counts, under := tiles.Counts(), planner.ChunksUnder(tiles, v.near(owned, near))
		if nd.Cells(under.Shape()) > maxUsers {
			return false
		}
		for index := range under.Indices() {
			users = append(users, nd.Ravel(index, counts))
		}
	}
	return v.policy.ledger.crossOff(id, bundle.Cells(), v.pass.Plan.Number(v.id.place), owned.Cells(), users)
}

// near returns cells that include the halo of some of the tile's owned cells. Being
// near is mutual, so the tiles that own the result include all that need those cells.
// whole is all of the tile's cells, or what near made of them, which has far fewer runs.
func (v *Visit) near(owned nd.Box, whole nd.Selection) nd.Selection {
	spec, near := v.pass.Plan.Spec(), nd.Select(owned)
	if spec.Halo == 0 {
		return near
	}
	grid, isRaster := spec.Grid.(*raster.Grid)
	for k, d := range spec.Space {
		if isRaster {
			near[d] = grid.Near(k, owned[d], spec.Halo)
			continue
		}
		// Another halo would be slow to plan on a cell axis, so the whole of each tile that this one's halo reaches counts as near.
		axis := spec.Tiles[d]
		near[d] = planner.ChunksUnder(nd.Grid{axis}, whole[d:d+1])[0]
		for i, tiles := range near[d] {
			near[d][i] = nd.Range{Start: axis.Chunk(tiles.Start).Start, Stop: axis.Chunk(tiles.Stop - 1).Stop}
		}
	}
	return near
}

// bundles cuts a variable into the sets of chunks that are released together. A bundle is one chunk,
// except where tiles are a whole number of chunks long and near could not tell those apart anyway.
func (v *Visit) bundles(variable *dataset.Variable) nd.Grid {
	spec, bundles := v.pass.Plan.Spec(), slices.Clone(variable.Chunks)
	_, isRaster := spec.Grid.(*raster.Grid)
	for d, chunks := range bundles {
		k := slices.Index(v.pass.Variables[0].Dims, variable.Dims[d])
		if k < 0 || isRaster && slices.Contains(spec.Space, k) {
			continue
		}
		if tiles := spec.Tiles[k]; tiles.IsRegular() && chunks.IsRegular() && tiles.Longest()%chunks.Longest() == 0 {
			bundles[d] = tiles
		}
	}
	return bundles
}

func touches(picked nd.Selection, box nd.Box) bool {
	for d, runs := range picked {
		if !slices.ContainsFunc(runs, func(run nd.Range) bool { return run.Intersect(box[d]).Len() > 0 }) {
			return false
		}
	}
	return true
}
