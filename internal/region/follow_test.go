package region_test

import (
	"math/rand/v2"
	"testing"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

func TestPartsOfChunksHoldTheRightCellsWhereverTimeIs(t *testing.T) {
	random, short := rand.New(rand.NewPCG(8, 8)), 0
	for range 150 {
		dims, shape, chunk := []string{"y", "x", "time"}, []int{40, 50, 10 + random.IntN(40)}, []int{9 + random.IntN(12), 25, 4 + random.IntN(30)}
		time := random.IntN(3)
		dims[time], dims[2], shape[time], shape[2], chunk[time], chunk[2] = dims[2], dims[time], shape[2], shape[time], chunk[2], chunk[time]
		ds, v := numbered(t, dims, nd.RegularGrid(shape, chunk))
		budget := new(cache.Source).Need(v.ChunkBytes()) * int64(2+random.IntN(6)) / 2
		reader := testenv.Must(region.New(ds, budget))
		reader.Prefetch = 1
		ctx, step := reader.Follower(nil).Context(t.Context()), []int{1, 1, -1, 3, 7}[random.IntN(5)]
		for i := range shape[time] {
			level, selection := (i*step+shape[time])%shape[time], nd.Select(nd.Whole(shape))
			selection[time] = nd.Runs{{Start: level, Stop: level + 1}}
			if level > 2 && random.IntN(4) == 0 {
				selection[time] = append(selection[time], nd.Range{Start: level - 3, Stop: level - 1})
			}
			got := array.As[int32](testenv.Must(tree.ReadAll(ctx, reader.Region(v, selection))))
			for index := range selection.Indices() {
				if int(got[0]) != nd.Ravel(index, shape) {
					t.Fatalf("%v in %v along %v: cell %v holds %d", shape, chunk, dims, index, got[0])
				}
				got = got[1:]
			}
		}
		reader.Cache().Settle()
		stats := reader.Cache().Stats()
		if stats.PeakResident > budget {
			t.Fatalf("held %d bytes of %d", stats.PeakResident, budget)
		}
		if stats.Needed > 0 {
			short++
		}
		reader.Cache().Close()
	}
	if short < 50 {
		t.Errorf("only %d budgets were short", short)
	}
}
