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

func TestPointsInBothLevelsOfABracketHoldThreeLevelsOfTheirColumns(t *testing.T) {
	const levels, columnBytes = 30, 4 * 10 * 10
	ds, v := numbered(t, []string{"time", "y", "x"}, nd.RegularGrid([]int{levels, 20, 20}, []int{1, 10, 10}))
	reader := testenv.Must(region.New(ds, 40*new(cache.Source).Need(columnBytes)))
	reader.Prefetch = 1
	for level := range levels - 1 {
		var chunks []cache.Key
		for _, cell := range [][]int{{level, 3, 4}, {level, 15, 12}, {level + 1, 3, 4}, {level + 1, 15, 12}} {
			chunks = append(chunks, reader.ChunkAt(v, cell))
		}
		if level > 1 && !reader.Cache().Has(chunks...) {
			t.Fatalf("level %d was not prefetched", level+1)
		}
		reader.Follower(nil).Reads(v, chunks, len(chunks))
		for _, key := range chunks {
			testenv.Check(t, reader.Cache().Use(t.Context(), key, func(cache.Chunk) {}))
		}
		reader.Cache().Settle()
		// The first bracket stays for one step more, as it may have been read in either order.
		if held := reader.Cache().Stats().Resident; level > 1 && held > 3*2*columnBytes {
			t.Fatalf("%d bytes are held at level %d", held, level)
		}
	}
	if decoded := reader.Cache().Stats().Decoded; decoded != 2*levels {
		t.Errorf("%d chunks were decoded", decoded)
	}
}
