package space

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/planner/healpix"
	"github.com/halofs/halofs/planner/raster"
	"github.com/halofs/halofs/views/tree"
)

// unreadable is data that a plan has no business reading.
func unreadable(t *testing.T, dims []string, shape, chunk []int) *array.Array {
	return &array.Array{
		Name: "value", Dims: dims, DType: array.Float32, Chunks: nd.RegularGrid(shape, chunk),
		ReadChunk: func(context.Context, []int, []byte) error {
			t.Error("data was read")
			return nil
		},
	}
}

func cellIDs(level int, ids []uint64) *array.Array {
	attrs := array.Attrs{{Name: "grid_name", Value: "healpix"}, {Name: "level", Value: int64(level)}}
	return array.FromCells("cell_ids", []string{"cells"}, array.Uint64, nd.Grid{nd.Regular(len(ids), 100_000)}, attrs, array.BytesOf(ids))
}

func open(t *testing.T, options Options, arrays ...*array.Array) (*Spaces, *dataset.Variable) {
	ds := testenv.Must(dataset.New(t.Context(), "test", array.OneGroup(nil, arrays...), dataset.Options{}))
	return testenv.Must(New(ds, options)), testenv.Must(ds.Variable("value"))
}

func parse(t *testing.T, text []byte) (document map[string]any) {
	t.Helper()
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return document
}

func TestJSONOfARaster(t *testing.T) {
	spaces, v := open(t, Options{}, unreadable(t, []string{"y", "x"}, []int{8192, 8192}, []int{1024, 1024}))
	got := parse(t, testenv.Must(tree.ReadAll(t.Context(), JSON(testenv.Must(spaces.Plan(t.Context(), v, 1))))))
	chunks := got["chunks"].([]any)
	got["chunks"] = chunks[1:2]
	want := parse(t, []byte(`{"variable": "value", "dimensions": ["y", "x"], "shape": [8192, 8192], "halo": 1, "connectivity": "vertex",
		"chunks": [{"key": "0.1", "shape": [1025, 1026], "owned": [[0, 1024], [1024, 2048]], "local": [[0, 1024], [1, 1025]],
		"halo_cells": 3074, "source_chunks": 6}]}`))
	if len(chunks) != 64 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d chunks and %v", len(chunks), got)
	}
}

func TestJSONRecordsFitAndReadInAnyPieces(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		spec := planner.Spec{Variable: `a "b"`, Halo: r.IntN(3) * r.IntN(60)}
		var shape []int
		switch r.IntN(3) {
		case 0:
			y, x := 1+r.IntN(120), 1+r.IntN(120)
			spec.Grid = testenv.Must(raster.New(raster.Axis{Len: y}, raster.Axis{Len: x, Period: x * r.IntN(2)}))
			shape = []int{r.IntN(4), y, x}
		case 1:
			spec.Grid, shape = planner.WholeAxis(testenv.Must(healpix.New(healpix.Options{Level: 2}))), []int{3, 192}
		default:
			spec.Halo, shape = 0, slices.Repeat([]int{11}, r.IntN(2))
		}
		spec.Stored, spec.Tiles = nd.Grid{}, nd.Grid{}
		for _, n := range shape {
			spec.Dims = append(spec.Dims, "d")
			spec.Stored, spec.Tiles = append(spec.Stored, nd.Regular(n, 1+r.IntN(9))), append(spec.Tiles, nd.Regular(n, 1+n/12+r.IntN(n+1)))
		}
		plan := testenv.Must(planner.New(spec))
		content := JSON(plan)
		whole := testenv.Must(tree.ReadAll(t.Context(), content))
		if got := len(parse(t, whole)["chunks"].([]any)); got != plan.Len() {
			t.Fatalf("seed %d: got %d chunks, want %d", seed, got, plan.Len())
		}
		start := r.IntN(len(whole))
		piece := make([]byte, r.IntN(len(whole)-start))
		if err := content.ReadAt(t.Context(), piece, int64(start)); err != nil || !bytes.HasPrefix(whole[start:], piece) {
			t.Fatalf("seed %d: at %d, got %q, %v", seed, start, piece, err)
		}
	}
}

func TestJSONOfABillionChunksEndsWithTheLast(t *testing.T) {
	spaces, v := open(t, Options{}, unreadable(t, []string{"time", "y", "x"}, []int{100_000, 1000, 1000}, []int{1, 10, 10}))
	content, tail := JSON(testenv.Must(spaces.Plan(t.Context(), v, 1))), make([]byte, 200)
	if err := content.ReadAt(t.Context(), tail, content.Size()-200); err != nil || !bytes.Contains(tail, []byte(`{"key":"99999.99.99","shape":[1,11,11]`)) {
		t.Errorf("got %s, %v", tail, err)
	}
}

func TestChunksReplaceTheStoredOnes(t *testing.T) {
	data := unreadable(t, []string{"y", "x"}, []int{100, 100}, []int{50, 10})
	spaces, v := open(t, Options{Chunks: map[string]int{"x": 25}}, data)
	summary := testenv.Must(testenv.Must(spaces.Plan(t.Context(), v, 1)).Summary(1))
	if !slices.Equal(summary.Shape, []int{51, 27}) || summary.SourceChunks != 8 {
		t.Errorf("got %+v", summary)
	}
	_, err := New(testenv.Must(dataset.New(t.Context(), "test", array.OneGroup(nil, data), dataset.Options{})), Options{Chunks: map[string]int{"z": 1}})
	if err == nil || !strings.Contains(err.Error(), "y, x") {
		t.Errorf("got %v, which does not list the dimensions", err)
	}
}

func TestIDsAreReadOnceAndOnlyForAPlan(t *testing.T) {
	const level, count = 8, 12 << 16
	ids := make([]uint64, count)
	for i := range ids {
		ids[i] = uint64(i)
	}
	// Cell 1 is far from its place, where only a look at every id finds it.
	ids[1], ids[700_001] = ids[700_001], ids[1]
	stored := cellIDs(level, ids)
	var reads atomic.Int64
	var broken atomic.Bool
	read := stored.ReadChunk
	stored.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		if reads.Add(1); broken.Load() && index[0] == 6 {
			return errors.New("damaged")
		}
		return read(ctx, index, dst)
	}
	spaces, v := open(t, Options{}, stored, unreadable(t, []string{"cells"}, []int{count}, []int{1}))
	reads.Store(0)
	if keys := testenv.Must(spaces.Keys(v)); keys.Len() != count || reads.Load() != 0 {
		t.Fatalf("%d keys took %d reads", keys.Len(), reads.Load())
	}
	broken.Store(true)
	if _, err := spaces.Plan(t.Context(), v, 0); err == nil || IsRefusal(err) {
		t.Fatalf("got %v for unreadable ids", err)
	}
	broken.Store(false)
	reads.Store(0)
	testenv.Must(spaces.Plan(t.Context(), v, 2))
	if halo := testenv.Must(testenv.Must(spaces.Plan(t.Context(), v, 1)).Chunk(0)).Halo(0); !slices.Contains(halo, 700_001) || slices.Contains(halo, 1) {
		t.Errorf("got halo %v", halo)
	}
	if reads.Load() != 8 {
		t.Errorf("8 chunks of ids took %d reads", reads.Load())
	}
}

func TestFaultyAndUnknownAxesKeepHaloZero(t *testing.T) {
	for want, ids := range map[string]*array.Array{
		"cell id 5 is repeated":           cellIDs(1, []uint64{5, 6, 5}),
		"99 is not a HEALPix cell":        cellIDs(1, []uint64{5, 6, 99}),
		"is a cell axis of no known grid": nil,
	} {
		arrays := []*array.Array{unreadable(t, []string{"depth", "cells"}, []int{2, 3}, []int{2, 2})}
		if ids != nil {
			arrays = append(arrays, ids)
		}
		spaces, v := open(t, Options{}, arrays...)
		if _, err := spaces.Plan(t.Context(), v, 1); !IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if plan := testenv.Must(spaces.Plan(t.Context(), v, 0)); plan.Len() != 2 || plan.Spec().Grid != nil {
			t.Errorf("%s: got %+v", want, plan.Spec())
		}
	}
}

func TestOneLengthCutsEachSpatialDimension(t *testing.T) {
	data := unreadable(t, []string{"band", "y", "x"}, []int{6, 100, 100}, []int{3, 50, 50})
	for want, chunks := range map[[3]int]map[string]int{{3, 4, 4}: {EachSpatialDim: 4}, {3, 4, 7}: {EachSpatialDim: 4, "x": 7}} {
		spaces, v := open(t, Options{Chunks: chunks}, data)
		if got := testenv.Must(spaces.Keys(v)).Spec().Tiles.Largest(); !slices.Equal(got, want[:]) {
			t.Errorf("%v gives tiles of %v, want %v", chunks, got, want)
		}
	}
}
