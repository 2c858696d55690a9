package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

const (
	mapWidth, mapHeight = 1200, 720 // the most pixels
	haloPixels          = 3         // the thinnest that a halo is drawn
	noChunk             = -1
)

// chunkMap is a plan seen from above, at one chunk's time and depth.
type chunkMap struct {
	width, height int
	chunks        []int  // for each pixel, the number of the chunk that owns it, or noChunk
	halo          []bool // for each pixel
	caption       string
}

func newChunkMap(width, height float64) *chunkMap {
	scale := min(mapWidth/width, mapHeight/height)
	const least = 60
	m := &chunkMap{width: max(int(width*scale+0.5), least), height: max(int(height*scale+0.5), least)}
	m.chunks, m.halo = slices.Repeat([]int{noChunk}, m.width*m.height), make([]bool, m.width*m.height)
	return m
}

// mapOf draws a whole plan around one of its chunks. planar says that centroids are not degrees.
func mapOf(plan *planner.Plan, shown *planner.Chunk, planar bool) (*chunkMap, error) {
	if axis, _ := plan.CellAxis(); axis != nil {
		return cellMap(plan, shown, planar)
	}
	if len(plan.Spec().Space) != 2 {
		return nil, errors.New("a map needs a raster or a known cell grid")
	}
	return rasterMap(plan, shown), nil
}

func rasterMap(plan *planner.Plan, shown *planner.Chunk) *chunkMap {
	spec := plan.Spec()
	y, x := spec.Space[0], spec.Space[1]
	m := newChunkMap(float64(spec.Tiles[x].Len()), float64(spec.Tiles[y].Len()))
	m.caption = fmt.Sprintf("%s runs down from 0 to %d, %s across from 0 to %d", spec.Dims[y], spec.Tiles[y].Len(), spec.Dims[x], spec.Tiles[x].Len())
	rows, columns := rasterLines(spec.Tiles[y], shown, y, m.height), rasterLines(spec.Tiles[x], shown, x, m.width)
	index, counts := slices.Clone(shown.Index), spec.Tiles.Counts()
	for i := range m.chunks {
		row, column := rows[i/m.width], columns[i%m.width]
		index[y], index[x] = row.chunk, column.chunk
		m.chunks[i] = nd.Ravel(index, counts)
		m.halo[i] = row.inTile && column.inTile && !slices.Equal(index, shown.Index)
	}
	return m
}

// rasterLine is a row or a column of pixels.
type rasterLine struct {
	chunk  int
	inTile bool
}

func rasterLines(axis nd.Axis, shown *planner.Chunk, dim, pixels int) []rasterLine {
	lines := make([]rasterLine, pixels)
	cellsPerPixel := float64(axis.Len()) / float64(pixels)
	margin := 0.0 // in cells
	if halo := max(shown.Local[dim].Start, shown.Cells[dim].Len()-shown.Local[dim].Stop); halo > 0 {
		margin = max(haloPixels*cellsPerPixel-float64(halo), 0)
	}
	for i := range lines {
		at := (float64(i) + 0.5) * cellsPerPixel
		lines[i].chunk = axis.Find(int(at))
		lines[i].inTile = slices.ContainsFunc(shown.Cells[dim], func(run nd.Range) bool {
			return float64(run.Start)-margin <= at && at < float64(run.Stop)+margin
		})
	}
	return lines
}
