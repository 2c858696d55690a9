package chunking

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// floats is a series of float32 with the given number of dimensions in a plane.
func floats(source nd.Grid, plane int) Array {
	return Array{Source: source, SourceBytes: 4 * nd.Cells(source.Largest()), CellSize: 4, Outer: len(source) - plane}
}

func TestShapes(t *testing.T) {
	type s = []int
	raster := func(shape, chunk s) Array { return floats(nd.RegularGrid(shape, chunk), 2) }
	subset := func(rows ...int) Array {
		return floats(nd.Grid{nd.Regular(49, 1), nd.Irregular(rows), nd.Regular(1500, 500)}, 2)
	}
	timeLast := floats(nd.RegularGrid(s{200, 300, 365}, s{20, 30, 365}), 3)
	timeLast.Time = 2
	for name, c := range map[string]struct {
		Array
		netCDF, zarr s
	}{
		"as it is":               {raster(s{49, 1200, 1500}, s{1, 400, 500}), s{1, 400, 500}, s{1, 400, 500}},
		"one chunk":              {raster(s{1, 2000, 2000}, s{1, 2000, 2000}), nil, s{1, 1000, 2000}},
		"whole levels":           {raster(s{49, 2041, 4320}, s{1, 2041, 4320}), s{1, 59, 4320}, s{1, 409, 4320}},
		"several depths":         {raster(s{9, 50, 800, 1000}, s{2, 10, 400, 500}), s{1, 1, 400, 500}, s{1, 1, 400, 500}},
		"long in time":           {raster(s{2000, 360, 720}, s{1000, 20, 20}), s{20, 20, 20}, s{500, 20, 20}},
		"a level of that":        {raster(s{2000, 360, 720}, s{1000, 20, 20}).Level(), s{1, 20, 20}, s{1, 20, 20}},
		"tiny":                   {raster(s{49, 400, 500}, s{1, 20, 25}), s{1, 20, 100}, s{1, 20, 100}},
		"tiny levels":            {raster(s{2000, 30, 40}, s{1, 30, 40}), s{4, 30, 40}, s{4, 30, 40}},
		"small levels":           {raster(s{2000, 60, 80}, s{1, 60, 80}), s{1, 60, 80}, s{4, 60, 80}},
		"one number a level":     {floats(nd.RegularGrid(s{1 << 20}, s{1}), 1), s{8192}, s{32768}},
		"one row past the lines": {raster(s{49, 721, 1440}, s{1, 360, 720}), s{1, 90, 720}, s{1, 360, 720}},
		"cropped evenly":         {subset(200, 400, 400), s{1, 200, 500}, s{1, 200, 500}},
		"cropped anywhere":       {subset(153, 400, 400), s{1, 96, 500}, s{1, 318, 500}},
		"a cell axis":            {floats(nd.RegularGrid(s{10, 12 << 20}, s{5, 1 << 20}), 1), s{1, 1 << 18}, s{1, 1 << 20}},
		"time last":              {timeLast, s{20, 30, 365}, s{20, 30, 365}},
		"no cells":               {raster(s{0, 4, 5}, s{1, 2, 2}), nil, s{1, 2, 2}},
	} {
		if netCDF, zarr := c.ForNetCDF(), c.ForZarr(); !slices.Equal(netCDF, c.netCDF) || !slices.Equal(zarr, c.zarr) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, netCDF, zarr, c.netCDF, c.zarr)
		}
	}
}

// mostCovered is the most source chunks under any one chunk.
func mostCovered(source nd.Grid, chunk []int) int {
	product := 1
	for d, axis := range nd.RegularGrid(source.Shape(), chunk) {
		most := 0
		for i := range axis.Count() {
			most = max(most, source[d].Cover(axis.Chunk(i)).Len())
		}
		product *= most
	}
	return product
}

func TestAChunkCoversFewSourceChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		source, cropped := make(nd.Grid, 2+random.IntN(3)), random.IntN(2) == 0
		for d := range source {
			step := 1 // A huge chunk of a prime length cannot be cut along its lines.
			for most := 1 << random.IntN(28/len(source)); step < most; {
				step *= 1 + random.IntN(13)
			}
			lengths := append(slices.Repeat([]int{step}, random.IntN(6)), 1+random.IntN(step))
			if cropped {
				lengths[0] = 1 + random.IntN(step)
			}
			source[d] = nd.Irregular(lengths)
		}
		a := floats(source, min(2, len(source)-1))
		want := maxCovered
		if a.SourceBytes >= 256<<10 && !cropped {
			want = 1
		}
		if nd.Cells(a.Level().Source.Shape())*4 <= tinyLevel {
			continue
		}
		for _, a := range []Array{a, a.Level()} {
			for _, chunk := range [][]int{a.ForNetCDF(), a.ForZarr()} {
				if chunk == nil {
					chunk = a.Source.Shape()
				} else if bytes := 4 * nd.Cells(chunk); bytes > 256<<20 {
					t.Fatalf("%v: chunks of %v have %d bytes", a.Source, chunk, bytes)
				}
				if got := mostCovered(a.Source, chunk); got > want {
					t.Fatalf("%v: a chunk of %v covers %d of the source's, want at most %d", a.Source, chunk, got, want)
				}
			}
		}
	}
}

func TestAnyRangeOfTheCellsIsRight(t *testing.T) {
	const pad = -1
	random := rand.New(rand.NewPCG(2, 2))
	for range 500 {
		shape, chunk := make([]int, random.IntN(5)), []int{}
		for d := range shape {
			shape[d] = 1 + random.IntN(7)
			chunk = append(chunk, 1+random.IntN(shape[d]+1))
		}
		grid := nd.RegularGrid(shape, chunk)
		var want []int16
		for index := range nd.Whole(grid.Counts()).Indices() {
			for cell := range nd.Whole(chunk).Indices() {
				number, inside := 0, true
				for d, i := range cell {
					i += index[d] * chunk[d]
					number, inside = number*shape[d]+i, inside && i < shape[d]
				}
				if !inside {
					number = pad
				}
				want = append(want, int16(number))
			}
		}
		cells := Layout{Shape: shape, Chunk: chunk, CellSize: 2, Pad: array.BytesOf([]int16{pad}), Open: func(index []int) tree.Content {
			var numbers []int16
			for cell := range grid.Chunk(index).Indices() {
				numbers = append(numbers, int16(nd.Ravel(cell, shape)))
			}
			return tree.Bytes(array.BytesOf(numbers))
		}}.Cells()
		all := array.BytesOf(want)
		for range 10 {
			start := random.IntN(len(all))
			got := make([]byte, 1+random.IntN(len(all)-start))
			if err := cells.ReadAt(context.Background(), got, int64(start)); err != nil || cells.Size() != int64(len(all)) || !slices.Equal(got, all[start:][:len(got)]) {
				t.Fatalf("%v in %v: wrong bytes from %d: %v", shape, chunk, start, err)
			}
		}
	}
}
