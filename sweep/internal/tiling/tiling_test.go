package tiling

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/raster"
)

// specOf is a raster in its last two dimensions, given its shape and then its chunks.
func specOf(halo, period int, lengths ...int) planner.Spec {
	rank := len(lengths) / 2
	grid := testenv.Must(raster.New(raster.Axis{Len: lengths[rank-2]}, raster.Axis{Len: lengths[rank-1], Period: period}))
	return testenv.Must(planner.New(planner.Spec{Stored: nd.RegularGrid(lengths[:rank], lengths[rank:]), Grid: grid, Halo: halo})).Spec()
}

func all(spec planner.Spec) Limits { return Limits{Dims: nd.Runs{{Stop: len(spec.Tiles)}}.Indices()} }

func TestChunksOfAResult(t *testing.T) {
	for _, c := range []struct {
		spec planner.Spec
		want string
	}{
		{specOf(1, 0, 8192, 8192, 128, 128), "[1024 1024]"},
		{specOf(1, 0, 8192, 8192, 1, 8192), "[1024 1024]"},
		{specOf(1, 0, 2048, 2048, 64, 64), "[256 256]"},
		{specOf(1, 0, 8192, 8192, 512, 512), "[512 512]"},
		{specOf(1, 0, 90, 80, 30, 20), "[30 20]"},
		{specOf(1, 0, 49, 1200, 1500, 1, 400, 500), "[1 400 500]"},
		{specOf(1, 360, 3650, 180, 360, 1, 180, 360), "[16 180 360]"},
		{specOf(1, 360, 3650, 180, 360, 1, 90, 90), "[32 180 180]"},
		{specOf(1, 0, 3650, 500, 500, 3650, 4, 4), "[3650 16 16]"},
	} {
		if got := fmt.Sprint(Chunks(c.spec, all(c.spec))); got != c.want {
			t.Errorf("%v in chunks of %v gives %s, want %s", c.spec.Tiles.Shape(), c.spec.Tiles.Largest(), got, c.want)
		}
	}
	levels, rows := specOf(1, 0, 3650, 180, 360, 1, 90, 90), specOf(0, 0, 8192, 8192, 1, 8192)
	tight := Limits{Dims: []int{0, 1}, Fits: func(owned []int) bool { return nd.Cells(owned) <= 1<<16 }}
	got := fmt.Sprint(Chunks(levels, Limits{Dims: []int{1, 2}}), Chunks(rows, Limits{Dims: []int{0, 1}, KeepsStrips: true}), Chunks(rows, tight))
	if got != "[1 180 360] [128 8192] [64 1024]" {
		t.Errorf("within limits, got %s", got)
	}
}

func TestTilesMakeStartsAndHalosASmallShare(t *testing.T) {
	const program, kernel = 1 << 21, 1 << 14
	for _, c := range []struct {
		spec           planner.Spec
		start, workers int
		want           string
	}{
		{specOf(1, 0, 8192, 8192, 1024, 1024), kernel, 2, "[1024 1024]"},
		{specOf(100, 0, 8192, 8192, 1024, 1024), kernel, 2, "[2048 4096]"},
		{specOf(2, 0, 8192, 8192, 1024, 1024), program, 2, "[2048 8192]"},
		{specOf(2, 0, 8192, 8192, 1024, 1024), program, 32, "[1024 2048]"},
		{specOf(2, 0, 96, 80, 8, 8), program, 2, "[96 40]"},
		{specOf(2, 360, 3648, 180, 360, 16, 180, 360), program, 2, "[464 180 360]"},
	} {
		tiles := testenv.Must(Merge(testenv.Must(planner.New(c.spec)), all(c.spec), Cost{Start: c.start}, Room{c.workers, 1 << 30}))
		if got := fmt.Sprint(tiles.Spec().Tiles.Largest()); got != c.want {
			t.Errorf("%v with halo %d, start %d and %d workers gives %s, want %s", c.spec.Tiles.Shape(), c.spec.Halo, c.start, c.workers, got, c.want)
		}
	}
}

func TestTilesOwnExactlyThePlansChunksWithinTheLimits(t *testing.T) {
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		rank := 2 + r.IntN(3)
		lengths := make([]int, 2*rank)
		for d := range rank {
			lengths[d], lengths[rank+d] = 1+r.IntN(20), 1+r.IntN(4)
		}
		spec, most := specOf(r.IntN(3), r.IntN(2)*lengths[rank-1], lengths...), 256+r.IntN(2000)
		plan := testenv.Must(planner.New(spec))
		start := r.IntN(plan.Len())
		plan = plan.Slice(start, start+1+r.IntN(plan.Len()-start))
		limits := Limits{Dims: r.Perm(rank)[:1+r.IntN(rank)], Fits: func(owned []int) bool { return nd.Cells(owned) <= most }}
		tiles := testenv.Must(Merge(plan, limits, Cost{Start: 1 << r.IntN(20)}, Room{1 + r.IntN(4), 1 << r.IntN(20)}))
		var got, want []int
		for i := range tiles.Len() {
			owned := tiles.Owned(i)
			cover, cells := spec.Tiles.Cover(owned), 0
			for index := range cover.Indices() {
				got, cells = append(got, nd.Ravel(index, spec.Tiles.Counts())), cells+spec.Tiles.Chunk(index).Cells()
			}
			for d, chunks := range cover {
				if chunks.Len() > 1 && !slices.Contains(limits.Dims, d) || cells != owned.Cells() || cells > most {
					t.Fatalf("seed %d: a tile owns %v", seed, owned)
				}
			}
		}
		for i := range plan.Len() {
			want = append(want, plan.Number(i))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the tiles hold chunks %v, want %v", seed, got, want)
		}
	}
}
