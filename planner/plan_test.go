package planner_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/raster"
)

// randomRaster returns a plan whose spatial dimensions lie anywhere and whose
// tiles are not its stored chunks, and each dimension's period.
func randomRaster(r *rand.Rand) (*planner.Plan, []int) {
	rank := 2 + r.IntN(3)
	spec := planner.Spec{Space: r.Perm(rank)[:2], Halo: r.IntN(4) * r.IntN(5), CellSize: 4}
	for range rank {
		length := 1 + r.IntN(9)
		spec.Stored, spec.Tiles = append(spec.Stored, randomAxis(r, length, 4)), append(spec.Tiles, randomAxis(r, length, 4))
	}
	periods := make([]int, rank)
	var axes []raster.Axis
	for _, d := range spec.Space {
		periods[d] = r.IntN(2) * max(spec.Stored[d].Len()-r.IntN(3), 0)
		axes = append(axes, raster.Axis{Len: spec.Stored[d].Len(), Period: periods[d]})
	}
	spec.Grid = testenv.Must(raster.New(axes...))
	spec.Pad, spec.Along = planner.Pad(r.IntN(2)*r.IntN(4)), make([]int, rank)
	for d := range rank {
		if !slices.Contains(spec.Space, d) {
			spec.Along[d] = r.IntN(2) * r.IntN(12)
		}
	}
	return testenv.Must(planner.New(spec)), periods
}

func shuffled(r *rand.Rand, plan *planner.Plan) *planner.Plan {
	return testenv.Must(plan.Reorder(r.Perm(plan.Len())))
}

func keysOf(plans ...*planner.Plan) (keys []string) {
	for _, plan := range plans {
		for i := range plan.Len() {
			keys = append(keys, plan.Key(i))
		}
	}
	return keys
}

// walk lists a tile's indices along one dimension, one step at a time.
func walk(owned nd.Range, width, length, period int, pad planner.Pad) (indices []int) {
	for at := owned.Start - width; at < owned.Stop+width; at++ {
		index := at
		if period > 0 && (at < 0 || at >= length) {
			for index < 0 {
				index += period
			}
			for index >= period {
				index -= period
			}
		}
		for pad == planner.PadReflect && length > 1 && (index < 0 || index >= length) {
			if index = -index; index < 0 {
				index += 2 * (length - 1)
			}
		}
		if pad != planner.Clip {
			index = min(max(index, 0), length-1)
		}
		if index >= 0 && index < length {
			indices = append(indices, index)
		}
	}
	return indices
}

func TestRasterTilesAndCostsMatchAModel(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		plan, periods := randomRaster(r)
		if r.IntN(3) == 0 {
			plan = shuffled(r, plan)
		}
		start := r.IntN(plan.Len())
		plan = plan.Slice(start, start+r.IntN(plan.Len()-start+1))
		spec, total := plan.Spec(), planner.Cost{Chunks: plan.Len()}
		for i := range plan.Len() {
			chunk := testenv.Must(plan.Chunk(i))
			want := planner.Summary{Key: chunk.Key, Owned: plan.Owned(i), Local: chunk.Local, SourceChunks: 1}
			ownSources := 1
			for d, owned := range chunk.Owned {
				width := spec.Along[d]
				if slices.Contains(spec.Space, d) {
					width = spec.Halo
				}
				indices := walk(owned, width, spec.Stored[d].Len(), periods[d], spec.Pad)
				if inside := chunk.Inside[d]; !slices.Equal(indices[inside.Start:inside.Stop], walk(owned, width, spec.Stored[d].Len(), periods[d], planner.Clip)) {
					t.Fatalf("seed %d: chunk %s has %v, of which %v is inside", seed, chunk.Key, indices, inside)
				}
				if !slices.Equal(chunk.Indices(d), indices) || indices[chunk.Local[d].Start] != owned.Start || chunk.Local[d].Len() != owned.Len() {
					t.Fatalf("seed %d: chunk %s has %v with %v at %v, want %v", seed, chunk.Key, chunk.Indices(d), owned, chunk.Local[d], indices)
				}
				sources := map[int]bool{}
				for _, index := range indices {
					sources[spec.Stored[d].Find(index)] = true
				}
				want.Shape = append(want.Shape, len(indices))
				want.SourceChunks *= len(sources)
				ownSources *= spec.Stored[d].Cover(owned).Len()
			}
			want.HaloCells = nd.Cells(want.Shape) - chunk.Owned.Cells()
			if got := testenv.Must(plan.Summary(i)); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: got %+v, want %+v", seed, got, want)
			}
			if found, ok := plan.Find(chunk.Key); !ok || found != i {
				t.Fatalf("seed %d: key %s gives chunk %d, want %d", seed, chunk.Key, found, i)
			}
			total.OwnedCells += chunk.Owned.Cells()
			total.HaloCells += want.HaloCells
			total.SourceChunks += want.SourceChunks
			total.ForeignChunks += want.SourceChunks - ownSources
		}
		total.Bytes, total.HaloBytes = 4*(total.OwnedCells+total.HaloCells), 4*total.HaloCells
		if got := testenv.Must(plan.Cost(t.Context())); got != total {
			t.Fatalf("seed %d: got %+v, want %+v", seed, got, total)
		}
	}
}

func TestKeysHaveOneSpelling(t *testing.T) {
	plan := testenv.Must(planner.New(planner.Spec{Stored: nd.RegularGrid([]int{4, 12}, []int{1, 1})}))
	for _, key := range []string{"", "1", "1.2.0", "1.2.", "01.2", "+1.2", "-0.2", "4.0", "1.12", "1.x", "1.99999999999999999999"} {
		if i, ok := plan.Find(key); ok {
			t.Errorf("%q names chunk %d", key, i)
		}
	}
	if _, ok := plan.Slice(0, 5).Find("1.2"); ok {
		t.Error("a piece found a chunk outside it")
	}
}

func TestScalarsAndEmptyArrays(t *testing.T) {
	scalar := testenv.Must(planner.New(planner.Spec{Stored: nd.Grid{}}))
	if i, ok := scalar.Find("0"); !ok || scalar.Key(i) != "0" || testenv.Must(scalar.Cost(t.Context())).OwnedCells != 1 || len(scalar.Split(3)) != 1 {
		t.Error("a scalar is not one chunk with the key 0")
	}
	empty := testenv.Must(planner.New(planner.Spec{Stored: nd.RegularGrid([]int{0, 5}, []int{1, 5})}))
	if empty.Len() != 0 || len(empty.Split(3)) != 0 || testenv.Must(empty.Cost(t.Context())) != (planner.Cost{}) {
		t.Error("an empty array has chunks")
	}
}

func TestBadSpecsAreRefused(t *testing.T) {
	grid := testenv.Must(raster.New(raster.Axis{Len: 100_000}, raster.Axis{Len: 100_000, Period: 100_000}))
	stored := nd.RegularGrid([]int{100, 100_000, 100_000}, []int{100, 10, 10})
	for want, spec := range map[string]planner.Spec{
		"cannot be negative":             {Grid: grid, Halo: -1},
		"Vertex or Edge, not 2":          {Grid: grid, Stored: stored, Connectivity: 2},
		"Vertex or Edge, not -1":         {Grid: grid, Stored: stored, Connectivity: -1},
		"needs a grid":                   {Stored: stored, Halo: 1},
		"not the raster grid's shape":    {Grid: grid, Stored: stored, Space: []int{1, 1}},
		"dimensions [-1 0]":              {Grid: grid, Stored: stored[:1]},
		"the tiles cover":                {Stored: stored, Tiles: stored[1:]},
		"1 names for 3":                  {Stored: stored, Dims: []string{"x"}},
		"over the limit of 16384 rings":  {Grid: grid, Stored: stored, Halo: math.MaxInt},
		"of 4294967296 cells in a tile":  {Grid: grid, Stored: stored, Halo: 10_000},
		"tile of shape [100000 100000] ": {Grid: grid},
	} {
		_, err := planner.New(spec)
		testenv.WantError(t, err, want)
	}
	axis := planner.WholeAxis(tilingOf(t, "nested", 0))
	_, err := planner.FromBounds(axis, []int{0, 5}, 1, planner.Vertex)
	testenv.WantError(t, err, "from 0 to the axis's length, 12")
	_, err = planner.FromBounds(axis, []int{0, 5, 5, 12}, 1, planner.Vertex)
	testenv.WantError(t, err, "must ascend")
	_, err = planner.Uniform(axis, 0, 1, planner.Vertex)
	testenv.WantError(t, err, "at least 1")
}

func TestHugeClaimsAreRefusedAtOnce(t *testing.T) {
	_, err := planner.New(planner.Spec{Stored: nd.RegularGrid([]int{1 << 30, 1 << 29}, []int{1, 1})})
	testenv.WantError(t, err, "chunks in a plan")
	_, err = testenv.Must(planner.New(planner.Spec{Stored: nd.Grid{nd.Regular(1<<40, 1)}})).Cost(t.Context())
	testenv.WantError(t, err, "chunks for a cost")
	point := testenv.Must(raster.New(raster.Axis{Len: 1, Period: 1}, raster.Axis{Len: 1, Period: 1}))
	stored := nd.RegularGrid([]int{1 << 20, 1 << 20, 1, 1}, []int{1, 1, 1, 1})
	_, err = testenv.Must(planner.New(planner.Spec{Grid: point, Stored: stored, Halo: 10_000})).Cost(t.Context())
	testenv.WantError(t, err, "the size of all tiles")
}

func TestBracket(t *testing.T) {
	up, down := []float64{0, 1, 5}, []float64{5, 1, 0}
	for _, c := range []struct {
		times []float64
		t     float64
		want  planner.Levels
	}{
		{up, 2, planner.Levels{Before: 1, After: 2, Weight: 0.25}},
		{up, 0, planner.Levels{}},
		{up, 5, planner.Levels{Before: 2, After: 2}},
		{down, 2, planner.Levels{Before: 1, After: 0, Weight: 0.25}},
		{down, 0, planner.Levels{Before: 2, After: 2}},
		{[]float64{7}, 7, planner.Levels{}},
	} {
		if got, err := planner.Bracket(c.times, c.t); got != c.want || err != nil {
			t.Errorf("%v in %v: got %+v, %v, want %+v", c.t, c.times, got, err, c.want)
		}
	}
	for _, times := range [][]float64{up, down, nil} {
		for _, outside := range []float64{-0.5, 5.5, math.NaN(), math.Inf(1)} {
			_, err := planner.Bracket(times, outside)
			testenv.WantError(t, err, "outside the series")
		}
	}
	for _, times := range [][]float64{{0, 1, 1}, {0, 2, 1}, {3, 2, math.NaN()}} {
		_, err := planner.Bracket(times, 0.5)
		testenv.WantError(t, err, "out of order at level 2")
	}
}
