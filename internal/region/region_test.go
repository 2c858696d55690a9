package region_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
)

// numbered is a dataset whose one variable holds each cell's position.
func numbered(t *testing.T, dims []string, chunks nd.Grid) (*dataset.Dataset, *dataset.Variable) {
	values := make([]int32, nd.Cells(chunks.Shape()))
	for i := range values {
		values[i] = int32(i)
	}
	source := array.OneGroup(nil, array.FromCells("v", dims, array.Int32, chunks, nil, array.BytesOf(values)))
	ds, err := dataset.New(t.Context(), "test", source, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return ds, ds.Variables[0]
}

func TestAnyRangeOfAnySelection(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 600 {
		rank := random.IntN(5)
		dims := []string{"a", "b", "c", "time"}
		random.Shuffle(4, func(i, j int) { dims[i], dims[j] = dims[j], dims[i] })
		chunks, selection, picked := make(nd.Grid, rank), make(nd.Selection, rank), make([][]int, rank)
		for d := range rank {
			lengths := make([]int, 1+random.IntN(3))
			for i := range lengths {
				lengths[i] = 1 + random.IntN(3)
			}
			chunks[d] = nd.Irregular(lengths)
			selection[d] = nd.Runs{{Stop: chunks[d].Len()}}
			if random.IntN(2) == 0 {
				selection[d] = make(nd.Runs, 1+random.IntN(3))
				for i := range selection[d] {
					start := random.IntN(chunks[d].Len())
					selection[d][i] = nd.Range{Start: start, Stop: start + random.IntN(chunks[d].Len()-start+1)}
				}
			}
			picked[d] = selection[d].Indices()
		}
		var want []int32
		for index := range nd.Whole(selection.Shape()).Indices() {
			position := 0
			for d, i := range index {
				position = position*chunks[d].Len() + picked[d][i]
			}
			want = append(want, int32(position))
		}

		ds, v := numbered(t, dims[:rank], chunks)
		reader, err := region.New(ds, new(cache.Source).Need(v.ChunkBytes())*int64(1+random.IntN(20)))
		if err != nil {
			t.Fatal(err)
		}
		region := reader.Region(v, selection)
		if region.Size() != int64(4*len(want)) {
			t.Fatalf("%v of %v: %d bytes, want %d", selection, chunks, region.Size(), 4*len(want))
		}
		for range 10 {
			start := random.IntN(4*len(want) + 1)
			got := bytes.Repeat([]byte{0xaa}, random.IntN(4*len(want)-start+1))
			if err := region.ReadAt(t.Context(), got, int64(start)); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(got, array.BytesOf(want)[start:start+len(got)]) {
				t.Fatalf("%v of %v: wrong bytes from %d to %d", selection, chunks, start, start+len(got))
			}
		}
		reader.Cache().Close()
	}
}

func TestARangeOverVeryManyChunksComesInBatches(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	shape := []int{5, 70, 90}
	for _, chunk := range [][]int{{1, 1, 1}, {5, 1, 2}, {2, 3, 1}} {
		ds, v := numbered(t, []string{"time", "y", "x"}, nd.RegularGrid(shape, chunk))
		reader, err := region.New(ds, 1<<30)
		if err != nil {
			t.Fatal(err)
		}
		for range 4 {
			first := random.IntN(nd.Cells(shape) / 4)
			got := make([]int32, nd.Cells(shape)/2+random.IntN(nd.Cells(shape)/4))
			if err := reader.Whole(v).Read(t.Context(), array.BytesOf(got), first); err != nil {
				t.Fatal(err)
			}
			for i, cell := range got {
				if int(cell) != first+i {
					t.Fatalf("chunks of %v: cell %d is %d", chunk, first+i, cell)
				}
			}
			reader.Whole(v).Chunks(first, len(got), func(keys []cache.Key) {
				if len(keys) > 4096 {
					t.Errorf("chunks of %v: a batch has %d", chunk, len(keys))
				}
			})
		}
	}
}

func TestBudgetOfOneChunkDecodesEachOnceInARead(t *testing.T) {
	ds, v := numbered(t, []string{"a", "b"}, nd.RegularGrid([]int{40, 40}, []int{10, 10}))
	reader, err := region.New(ds, new(cache.Source).Need(400))
	if err != nil {
		t.Fatal(err)
	}
	if err := reader.Whole(v).Read(t.Context(), make([]byte, 4*(1600-10)), 5); err != nil {
		t.Fatal(err)
	}
	if got := reader.Cache().Stats().Decoded; got != 16 {
		t.Errorf("decoded %d chunks, want 16", got)
	}
}

func TestBudgetBelowOneChunkIsRefusedWithTheSizeNeeded(t *testing.T) {
	ds, _ := numbered(t, []string{"a", "b"}, nd.RegularGrid([]int{512, 512}, []int{512, 512}))
	if _, err := region.New(ds, 1<<20); err == nil || !strings.Contains(err.Error(), "of v") || !strings.Contains(err.Error(), "1025KiB") {
		t.Errorf("got %v, want the variable and the size", err)
	}
}
