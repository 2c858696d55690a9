package main

import (
	"errors"
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// mapSamples is the most cells that are drawn of the axis, and again of the halo.
const mapSamples = 200_000

// cellMap gives each pixel to the nearest centroid, which needs no cell outlines.
func cellMap(plan *planner.Plan, shown *planner.Chunk, planar bool) (*chunkMap, error) {
	axis, dim := plan.CellAxis()
	survey := newSurvey(axis, planar, mapSamples)
	sites := survey.sample()
	if len(sites) == 0 {
		return nil, errors.New("the mesh has no coordinates to draw a map from")
	}
	focus, _ := survey.siteAt(shown.Owned[dim].Start)
	view := frame(sites, focus)
	m := newChunkMap((view.east-view.west)*view.squeeze, view.north-view.south)
	m.caption = view.String()
	if planar {
		m.caption = "the mesh's own x and y"
	}

	tiles, index := plan.Spec().Tiles, slices.Clone(shown.Index)
	counts := tiles.Counts()
	halo, pixel := shown.Halo(dim), (view.north-view.south)/float64(m.height)
	view.paint(size{m.width, m.height}, sites, func(i int, s site) {
		if m.chunks[i] = noChunk; s.index != planner.None {
			index[dim] = tiles[dim].Find(s.index)
			m.chunks[i] = nd.Ravel(index, counts)
		}
		_, inHalo := slices.BinarySearch(halo, s.index)
		m.halo[i] = inHalo && survey.stride == 1
	})
	// Cells that were sampled, or are too small to see, get a dot.
	for part := range slices.Chunk(halo, 1+len(halo)/mapSamples) {
		if s, ok := survey.siteAt(part[0]); ok && (survey.stride > 1 || s.reach < haloPixels*pixel) {
			view.cover(size{m.width, m.height}, s, haloPixels*pixel/2, func(i int, _ float64) { m.halo[i] = true })
		}
	}
	return m, nil
}
