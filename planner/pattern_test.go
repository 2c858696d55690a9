package planner_test

import (
	"slices"
	"testing"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/healpix"
)

func TestPatternedBlocksEqualThePlainTable(t *testing.T) {
	tiling, _ := healpix.New(healpix.Options{Level: 7})
	var ids []uint64
	for id := range uint64(tiling.Len()) {
		if id > 100 && id%21001 != 0 {
			ids = append(ids, id)
		}
	}
	axis, _ := planner.AxisOf(tiling, ids)
	for _, c := range []planner.Connectivity{planner.Vertex, planner.Edge} {
		plan, _ := planner.Uniform(axis, 30000, 1, c)
		for chunk := range plan.Chunks() {
			tile := chunk.CellTile()
			table := make([]int32, tile.Len()*tile.Degree())
			tile.Neighbors(table, 0)
			batches, _ := tile.Neighborhoods(planner.Disc(1))
			next := tile.Local.Start
			for batch := range batches {
				for i := range batch.Len() {
					want := slices.DeleteFunc(table[next*tile.Degree():][:tile.Degree()], func(n int32) bool { return n == planner.None })
					for j := range want {
						want[j] -= int32(batch.Base)
					}
					if batch.First+i != next || !slices.Equal(batch.Of(i), want) {
						t.Fatalf("%s, chunk %s, cell %d: got %v for cell %d, want %v", c, chunk.Key, next, batch.Of(i), batch.First+i, want)
					}
					next++
				}
			}
			if next != tile.Local.Stop {
				t.Fatalf("chunk %s: the batches end at %d, not %d", chunk.Key, next, tile.Local.Stop)
			}
		}
	}
}
