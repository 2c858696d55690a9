package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/tools/halofs/internal/picture"
)

// computed is a variable whose chunks each hold one value.
func computed(t *testing.T, dims string, shape, chunk []int, value func(index []int) float64) (*dataset.Dataset, *dataset.Variable) {
	a := &array.Array{
		Name: "v", Dims: strings.Fields(dims), DType: array.Float64, Chunks: nd.RegularGrid(shape, chunk),
		ReadChunk: func(_ context.Context, index []int, dst []byte) error {
			nd.Fill(dst, array.BytesOf([]float64{value(index)}))
			return nil
		},
	}
	ds := testenv.Must(dataset.New(t.Context(), "test", array.OneGroup(nil, a), dataset.Options{}))
	return ds, testenv.Must(ds.Variable("v"))
}

func TestShowSamplesAHugeRaster(t *testing.T) {
	const side, chunk = 1 << 22, 16
	var decoded atomic.Int64
	ds, v := computed(t, "y x", []int{side, side}, []int{chunk, chunk}, func(index []int) float64 {
		decoded.Add(1)
		return float64(index[0]) / (side / chunk)
	})
	p := testenv.Must((&drawing{ds: ds, v: v, room: size{600, 600}, budget: 1 << 20}).draw(t.Context()))
	if n := decoded.Load(); n > localChunks || n < localChunks/2 || !strings.Contains(fmt.Sprint(p.Notes), "sampled") {
		t.Errorf("%d chunks were decoded, with the notes %q", n, p.Notes)
	}
	for pixel, got := range p.Values {
		if want := 1 - float64(pixel/p.Width)/float64(p.Height); math.Abs(got-want) > 0.01 {
			t.Fatalf("pixel %d is %v, want %v", pixel, got, want)
		}
	}
}

func TestShowPrefersAFieldToTheCellAreas(t *testing.T) {
	zeros := func(name string, dims ...string) *array.Array {
		shape := slices.Repeat([]int{2}, len(dims))
		return array.FromCells(name, dims, array.Uint8, nd.RegularGrid(shape, shape), nil, make([]byte, nd.Cells(shape)))
	}
	source := array.OneGroup(nil, zeros("area", "y", "x"), zeros("so", "time", "y", "x"), zeros("thetao", "time", "y", "x"))
	v, others, err := chooseShown(testenv.Must(dataset.New(t.Context(), "nemo", source, dataset.Options{TimeDim: "time"})), "")
	if err != nil || v.Name != "so" || !slices.Equal(others, []string{"area", "thetao"}) {
		t.Errorf("got %v, beside %q: %v", v, others, err)
	}
}

func TestShowTakesAnyValues(t *testing.T) {
	odd := []float64{0, 1, math.Nextafter(1, 2), 5e-324, 1e-20, math.MaxFloat64, -math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	for i, a := range odd {
		for _, b := range odd[i:] {
			ds, v := computed(t, "y x", []int{2, 1}, []int{1, 1}, func(index []int) float64 { return []float64{a, b}[index[0]] })
			p := testenv.Must((&drawing{ds: ds, v: v, room: size{8, 8}}).draw(t.Context()))
			for _, colours := range []picture.Colours{picture.NoColours, picture.Colours256} {
				testenv.Check(t, p.WriteText(io.Discard, colours))
			}
			testenv.Check(t, p.WritePNG(io.Discard))
		}
	}
}

func TestInfoAdvisesOnChunks(t *testing.T) {
	for _, c := range []struct {
		dims         string
		shape, chunk []int
		want         string
	}{
		{"time y x", []int{8760, 720, 1440}, []int{1, 360, 360}, "[]"},
		{"time y x", []int{12, 18, 36}, []int{12, 1, 1}, "[]"},
		{"time y x", []int{8760, 720, 1440}, []int{8760, 10, 10}, "takes 68 GiB where 24 MiB would do"},
		{"time y x", []int{8760, 720, 1440}, []int{24, 720, 1440}, "nccopy -c time/1"},
		{"y x", []int{4000, 4000}, []int{4000, 4000}, "only 1 tile for its workers and parts to share give --chunks 1024"},
		{"y x", []int{20000, 20000}, []int{8000, 8000}, "give --memory 1954MiB, and --chunks 1024"},
		{"y x", []int{4000, 4000}, []int{1, 4000}, "one ring adds 200%"},
		{"y x", []int{4000, 4000}, []int{32, 32}, "each of 15,625 chunks of 8.0 KiB"},
	} {
		ds, v := computed(t, c.dims, c.shape, c.chunk, nil)
		if got := fmt.Sprint(gatherFacts(t.Context(), ds, 3, 1<<30).adviceOn(v)); !strings.Contains(got, c.want) {
			t.Errorf("%v in chunks of %v: got %s, want %s", c.shape, c.chunk, got, c.want)
		}
	}
}
