package tile

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/raster"
	"github.com/halofs/halofs/views/tree"
)

func zeros(name, dims string, chunks nd.Grid) *array.Array {
	return array.FromCells(name, strings.Fields(dims), array.Uint8, chunks, nil, make([]byte, nd.Cells(chunks.Shape())))
}

// readTiles reads the tiles at some places of a plan, for all of the arrays, with room for every chunk.
func readTiles(t *testing.T, plan *planner.Plan, places []int, remote bool, options PolicyOptions, arrays ...*array.Array) cache.Stats {
	ds := testenv.Must(dataset.New(t.Context(), "test", array.OneGroup(nil, arrays...), dataset.Options{}))
	ds.Remote = remote
	reader := testenv.Must(region.New(ds, 1<<30))
	defer reader.Cache().Close()
	policy, pass := NewPolicy(ds, reader, options), Pass{Plan: plan}
	for _, a := range arrays {
		pass.Variables = append(pass.Variables, testenv.Must(ds.Variable(a.Name)))
	}
	for _, place := range places {
		chunk := testenv.Must(plan.Chunk(place))
		visit := policy.Visit(pass, place, chunk)
		visit.Begin()
		for _, v := range pass.Variables {
			testenv.Must(tree.ReadAll(t.Context(), reader.Region(v, Align(chunk.Cells, pass.Variables[0], v))))
		}
		visit.Finish()
	}
	policy.Flush()
	reader.Cache().Settle()
	return reader.Cache().Stats()
}

func inOrder(count int) []int { return nd.Runs{{Stop: count}}.Indices() }

// Tiles are smaller than the chunks, whole numbers of them or out of step with them, and differently so for each variable.
func TestEveryChunkIsDecodedOnceAndReleased(t *testing.T) {
	for seed := range uint64(120) {
		random := rand.New(rand.NewPCG(seed, 1))
		space := "cell"
		var grid planner.Grid = planner.WholeAxis(testenv.Must(healpix.New(healpix.Options{Level: 2, Ring: seed%4 == 0})))
		if seed%2 == 1 {
			space, grid = "y x", testenv.Must(raster.New(raster.Axis{Len: 11}, raster.Axis{Len: 14, Period: []int{0, 12, 14}[random.IntN(3)]}))
		}
		cut := func(shape ...int) (chunks nd.Grid) {
			for _, length := range shape {
				chunks = append(chunks, nd.Regular(length, (1+length/24)*[]int{1, 2, 3, 4, 6, 12}[random.IntN(6)]))
			}
			return chunks
		}
		shape := append([]int{4}, grid.Shape()...)
		arrays := []*array.Array{
			zeros("u", "level "+space, cut(shape...)), zeros("v", "level "+space, cut(shape...)),
			zeros("bed", space, cut(shape[1:]...)), zeros("members", "member level "+space, cut(append([]int{2}, shape...)...)),
		}
		plan := testenv.Must(planner.New(planner.Spec{Stored: arrays[0].Chunks, Tiles: cut(shape...), Grid: grid, Halo: random.IntN(4)}))
		plan = testenv.Must(plan.Reorder(random.Perm(plan.Len())))
		chunks := 0
		for _, a := range arrays {
			chunks += nd.Cells(a.Chunks.Counts())
		}
		stats := readTiles(t, plan, inOrder(plan.Len()), false, PolicyOptions{Workers: 1}, arrays...)
		if int(stats.Decoded) != chunks || stats.Resident != 0 {
			t.Fatalf("seed %d: %d decodes of %d chunks, and %d bytes held at the end", seed, stats.Decoded, chunks, stats.Resident)
		}
	}
}

func TestLargeTilesKeepOnlyTheChunksOnTheirRims(t *testing.T) {
	const side, chunk, tile = 256, 4, 32
	shape := []int{side, side}
	v := zeros("v", "y x", nd.RegularGrid(shape, []int{chunk, chunk}))
	grid := testenv.Must(raster.New(raster.Axis{Len: side}, raster.Axis{Len: side}))
	plan := testenv.Must(planner.New(planner.Spec{Stored: v.Chunks, Tiles: nd.RegularGrid(shape, []int{tile, tile}), Grid: grid, Halo: 1}))
	const twoRowsAndATile = 2*chunk*side + (tile+2*chunk)*(tile+2*chunk)
	if stats := readTiles(t, plan, inOrder(plan.Len()), false, PolicyOptions{Workers: 1}, v); stats.PeakResident > twoRowsAndATile {
		t.Errorf("%d bytes were held, want at most %d", stats.PeakResident, twoRowsAndATile)
	}
}

func TestAChunkStaysForTheTileThatBeginsNext(t *testing.T) {
	v := zeros("v", "y x", nd.RegularGrid([]int{2, 6}, []int{2, 6}))
	plan := testenv.Must(planner.New(planner.Spec{Stored: v.Chunks, Tiles: nd.RegularGrid([]int{2, 6}, []int{2, 2})}))
	if stats := readTiles(t, plan, []int{0, 1, 2, 0, 1, 2}, false, PolicyOptions{Workers: 1}, v); stats.Decoded != 1 || stats.Resident != 0 {
		t.Errorf("two passes over one chunk: %+v", stats)
	}
}

func TestWorkersArePrefetchedForOnlyFromARemoteSource(t *testing.T) {
	v := zeros("v", "y x", nd.RegularGrid([]int{2, 100}, []int{2, 2}))
	plan := testenv.Must(planner.New(planner.Spec{Stored: v.Chunks}))
	for _, c := range []struct {
		remote         bool
		workers, ahead int
	}{{false, 2, 0}, {true, 2, 8}, {true, 20, 20}} {
		if got := readTiles(t, plan, inOrder(2), c.remote, PolicyOptions{Workers: c.workers}, v).Decoded; int(got) != 2+c.ahead {
			t.Errorf("%+v: two tiles decoded %d chunks", c, got)
		}
	}
}
