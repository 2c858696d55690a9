package region_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func TestALoanHoldsTheRightCellsEvenOnceItsChunkIsEvicted(t *testing.T) {
	random, loans, ofParts := rand.New(rand.NewPCG(9, 9)), 0, 0
	for range 60 {
		dims, shape, chunk := []string{"y", "x", "time"}, []int{40, 40, 24}, []int{10, 20, 12}
		time := random.IntN(3)
		dims[time], dims[2], shape[time], shape[2], chunk[time], chunk[2] = dims[2], dims[time], shape[2], shape[time], chunk[2], chunk[time]
		grid := nd.RegularGrid(shape, chunk)
		ds, v := numbered(t, dims, grid)
		reader := testenv.Must(region.New(ds, new(cache.Source).Need(v.ChunkBytes())*int64(3+random.IntN(4))))
		ctx := reader.Follower(nil).Context(t.Context())
		for level := range shape[time] {
			columns := nd.Whole(grid.Counts())
			columns[time] = nd.Range{Start: level / 12, Stop: level/12 + 1}
			for index := range columns.Indices() {
				box := grid.Chunk(index)
				box[time] = nd.Range{Start: level, Stop: level + 1}
				if d := random.IntN(6); d < 3 && d != time {
					box[d].Start += random.IntN(box[d].Len())
				}
				var want []int32
				for cell := range box.Indices() {
					want = append(want, int32(nd.Ravel(cell, shape)))
				}
				skip, cells := random.IntN(len(want)), reader.Region(v, nd.Select(box))
				loan := testenv.Must(cells.Lend(ctx, int64(4*skip), 4*(len(want)-skip)))
				if loan.Data == nil {
					continue
				}
				if loans++; reader.Cache().Stats().Needed > 0 {
					ofParts++
				}
				if random.IntN(20) == 0 {
					cells.Release()
					testenv.Check(t, reader.Region(v, nd.Select(grid.Chunk([]int{1, 1, 1}))).ReadAt(t.Context(), make([]byte, 4), 0))
				}
				if !slices.Equal(array.As[int32](loan.Data), want[skip:]) {
					t.Fatalf("%v of %v along %v: wrong cells", box, shape, dims)
				}
				loan.Return()
			}
		}
		reader.Cache().Close()
	}
	if loans < 1000 || ofParts < 500 {
		t.Errorf("only %d loans, and %d under a short budget", loans, ofParts)
	}
}
