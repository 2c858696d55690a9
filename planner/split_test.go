package planner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/raster"
)

// ownedCells returns the cells that a plan's chunks own, and the most that one does.
func ownedCells(plan *planner.Plan) (total, most int) {
	for i := range plan.Len() {
		total, most = total+plan.Owned(i).Cells(), max(most, plan.Owned(i).Cells())
	}
	return total, most
}

func TestSplitIsContiguousAndEven(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 2))
		plan, _ := randomRaster(r)
		if r.IntN(2) == 0 {
			plan = shuffled(r, plan)
		}
		plan = plan.Slice(r.IntN(plan.Len()), plan.Len())
		n := 1 + r.IntN(12)
		pieces := plan.Split(n)
		if len(pieces) != min(n, plan.Len()) || !slices.Equal(keysOf(pieces...), keysOf(plan)) {
			t.Fatalf("seed %d: %d pieces hold %v, want %v", seed, len(pieces), keysOf(pieces...), keysOf(plan))
		}
		total, most := ownedCells(plan)
		for _, piece := range pieces {
			if cells, _ := ownedCells(piece); piece.Len() == 0 || cells > total/len(pieces)+most {
				t.Fatalf("seed %d: one of %d pieces has %d of %d cells", seed, len(pieces), cells, total)
			}
		}
	}
}

func TestSplitOfEqualChunksDiffersByOneAtMost(t *testing.T) {
	for chunks := 1; chunks < 60; chunks++ {
		plan := testenv.Must(planner.New(planner.Spec{Stored: nd.Grid{nd.Regular(10*chunks, 10)}}))
		for n := 1; n <= chunks; n++ {
			for _, piece := range plan.Split(n) {
				if piece.Len() < chunks/n || piece.Len() > (chunks+n-1)/n {
					t.Fatalf("one of %d pieces has %d of %d chunks", n, piece.Len(), chunks)
				}
			}
		}
	}
}

func TestReorder(t *testing.T) {
	plan := testenv.Must(planner.New(planner.Spec{Stored: nd.Grid{nd.Regular(3, 1)}}))
	once := testenv.Must(plan.Reorder([]int{2, 0, 1}))
	if got := keysOf(once, testenv.Must(once.Reorder([]int{2, 0, 1})), plan); !slices.Equal(got, []string{"2", "0", "1", "1", "2", "0", "0", "1", "2"}) {
		t.Errorf("got %v", got)
	}
	for _, order := range [][]int{{0, 1}, {0, 1, 1}, {0, 1, 3}, {0, 1, -1}} {
		_, err := plan.Reorder(order)
		testenv.WantError(t, err, "the order")
	}
}

func TestPartitionFollowsCapacities(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 3))
		plan, _ := randomRaster(r)
		weights, work := make([]float64, plan.Len()), 0.0
		for i := range weights {
			weights[i] = float64(r.IntN(4)) * r.Float64()
			work += weights[i]
		}
		capacities := []float64{float64(r.IntN(3)), 0.7, float64(r.IntN(3)), float64(r.IntN(3))}
		shares := testenv.Must(plan.Partition(weights, capacities))
		if got, want := slices.Sorted(slices.Values(keysOf(shares...))), slices.Sorted(slices.Values(keysOf(plan))); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the shares hold %v, want %v", seed, got, want)
		}
		for worker, share := range shares {
			got, want := 0.0, work*capacities[worker]/(capacities[0]+0.7+capacities[2]+capacities[3])
			for i := range share.Len() {
				got += weights[share.Number(i)]
			}
			if math.Abs(got-want) > slices.Max(weights)+1e-9 || capacities[worker] == 0 && share.Len() > 0 {
				t.Fatalf("seed %d: worker %d has %d chunks of weight %v, want %v", seed, worker, share.Len(), got, want)
			}
		}
	}
}

// reads counts each stored chunk of a raster once for every plan that needs it.
func reads(plans []*planner.Plan) int {
	needed := map[string]bool{}
	for worker, plan := range plans {
		for chunk, err := range plan.Chunks() {
			sources := testenv.Must(chunk, err).Sources()
			for _, y := range sources[0].Indices() {
				for _, x := range sources[1].Indices() {
					needed[fmt.Sprint(worker, y, x)] = true
				}
			}
		}
	}
	return len(needed)
}

func TestPartitionKeepsSharedInputsTogether(t *testing.T) {
	plan := testenv.Must(planner.Uniform(testenv.Must(raster.New(raster.Axis{Len: 320}, raster.Axis{Len: 320})), 10, 1, planner.Vertex))
	capacities := slices.Repeat([]float64{1}, 16)
	// Strips of two rows read 1984 chunks, and squares, which are the best, 1444.
	for _, p := range []*planner.Plan{plan, shuffled(rand.New(rand.NewPCG(1, 1)), plan)} {
		if got := reads(testenv.Must(p.Partition(nil, capacities))); got > 1750 {
			t.Errorf("the workers read %d chunks, against %d for contiguous pieces", got, reads(p.Split(16)))
		}
	}
}

func TestBadPartitionsAreRefused(t *testing.T) {
	plan := testenv.Must(planner.New(planner.Spec{Stored: nd.Grid{nd.Regular(2, 1)}}))
	for want, c := range map[string][2][]float64{
		"1 weights for 2":   {{1}, {1}},
		"weight 1 is -1":    {{1, -1}, {1}},
		"capacity 0 is NaN": {nil, {math.NaN()}},
		"none of the 0":     {nil, nil},
	} {
		_, err := plan.Partition(c[0], c[1])
		testenv.WantError(t, err, want)
	}
}
