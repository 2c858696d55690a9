package sweep_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/views/space"
)

func TestAKernelOnACubeGivesTheSweepsResult(t *testing.T) {
	ctx, values := t.Context(), noise(rand.New(rand.NewPCG(1, 1)), 2*768, 0.1)
	for _, ds := range []*dataset.Dataset{
		open(dataset.Options{}, floats("z", "band y x", grid(2, 24, 32, 1, 10, 9), values), floats("w", "x", grid(32, 5), counting(32)),
			coordinate("y", "m", 24, 0, 2), coordinate("x", "m", 32, 0, 3)),
		open(dataset.Options{}, floats("z", "band cells", grid(2, 768, 2, 100), values), floats("w", "band", grid(2, 1), counting(2)),
			healpixIDs(3, nd.Runs{{Stop: 768}}.Indices())),
	} {
		s, slope := testenv.Must(sweep.New(ds, "z", sweep.Options{})), sweep.Builtin{Name: "slope", Stencil: sweep.Ring(2)}
		own := sweep.Neighbors{Stencil: sweep.Disc(2), With: []string{"w"}, Centroids: true, Kernel: func(cell *sweep.Cell, sum float64, neighbors []float64) float64 {
			for j, value := range neighbors {
				_, y := cell.Centroid(j)
				sum += value*cell.With(0, j) + y
			}
			return sum
		}}
		var want, got [2]sweep.Memory
		testenv.Check(t, s.MapKernel(ctx, &want[0], slope, nil))
		testenv.Check(t, s.MapNeighbors(ctx, &want[1], own))
		testenv.Check(t, s.ForEachChunk(ctx, testenv.Must(s.Plan(ctx, 3)), func(cube *sweep.Cube) error {
			testenv.Check(t, cube.Write(&got[0], testenv.Must(cube.MapKernel(slope))))
			return cube.Write(&got[1], testenv.Must(cube.MapNeighbors(own)))
		}))
		if !bytes.Equal(got[0].Cells, want[0].Cells) || !bytes.Equal(got[1].Cells, want[1].Cells) {
			t.Error("a kernel gives other cells on a cube")
		}

		var mapped sweep.Memory
		testenv.Check(t, s.Map(ctx, &mapped, sweep.Function{Plan: testenv.Must(s.Plan(ctx, 2)), Compute: func(_ context.Context, cube *sweep.Cube) ([]sweep.Result, error) {
			result, err := cube.MapKernel(slope)
			return []sweep.Result{result}, err
		}}))
		if !bytes.Equal(mapped.Cells, want[0].Cells) {
			t.Error("a kernel gives other cells in a function")
		}
		testenv.WantError(t, s.ForEachChunk(ctx, nil, func(cube *sweep.Cube) error {
			_, err := cube.MapNeighbors(own)
			return err
		}), "width 2", "width 1")
	}
}

func TestOffsetsGoOnAcrossASeamAndIntoPadding(t *testing.T) {
	shape := []int{3, 4, 8}
	ds := open(dataset.Options{}, floats("z", "time lat lon", grid(3, 4, 8, 1, 3, 3), counting(96)),
		coordinate("lat", "degrees_north", 4, -15, 10), coordinate("lon", "degrees_east", 8, 0, 45))
	s := testenv.Must(sweep.New(ds, "z", sweep.Options{Space: space.Options{Pad: planner.PadEdge, HaloAlong: map[string]int{"time": 1}}}))
	var out sweep.Memory
	testenv.Check(t, s.MapNeighbors(t.Context(), &out, sweep.Neighbors{Stencil: sweep.Disc(1), Kernel: func(cell *sweep.Cell, value float64, neighbors []float64) float64 {
		at := nd.Unravel(int(value), shape)
		for j, neighbor := range neighbors {
			step := cell.Offset(j)
			want := []int{min(max(at[0]+step[0], 0), 2), min(max(at[1]+step[1], 0), 3), (at[2] + step[2] + 8) % 8}
			if place := nd.Ravel([]int{step[0] + 1, step[1] + 1, step[2] + 1}, []int{3, 3, 3}); place != j+j/13 || int(neighbor) != nd.Ravel(want, shape) {
				t.Errorf("neighbour %d of %v is %v, at offset %v", j, at, neighbor, step)
			}
		}
		return float64(len(neighbors))
	}}))
	if counts := slices.Compact(out.Floats()); !slices.Equal(counts, []float64{26}) {
		t.Errorf("cells have %v neighbours, want 26", counts)
	}
}

func TestOffsetsOnACellAxisAreThoseOfIndices(t *testing.T) {
	ds := open(dataset.Options{}, floats("z", "cells", grid(768, 100), counting(768)), healpixIDs(3, nd.Runs{{Stop: 768}}.Indices()))
	testenv.Check(t, testenv.Must(sweep.New(ds, "z", sweep.Options{})).MapNeighbors(t.Context(), &sweep.Memory{}, sweep.Neighbors{
		Stencil: sweep.Disc(2),
		Kernel: func(cell *sweep.Cell, value float64, neighbors []float64) float64 {
			for j, neighbor := range neighbors {
				if offset := cell.Offset(j)[0]; float64(offset) != neighbor-value {
					t.Errorf("cell %v is %d from %v", neighbor, offset, value)
				}
			}
			return 0
		},
	}))
}

func TestAMissingStencilIsAnError(t *testing.T) {
	s := testenv.Must(sweep.New(open(dataset.Options{}, floats("z", "y x", grid(2, 2, 2, 2), counting(4))), "z", sweep.Options{}))
	same := func(_ *sweep.Cell, value float64, _ []float64) float64 { return value }
	testenv.WantError(t, s.MapNeighbors(t.Context(), &sweep.Memory{}, sweep.Neighbors{Kernel: same}), "no Stencil")
	testenv.WantError(t, s.MapKernel(t.Context(), &sweep.Memory{}, sweep.Builtin{Name: "mean"}, nil), "no Stencil")
	testenv.WantError(t, s.MapKernel(t.Context(), &sweep.Memory{}, sweep.Builtin{Name: "convolve", Weights: sweep.WeightsOf([]float64{1, 2}, []float64{3})}, nil), "3 weights")
	testenv.Check(t, s.MapNeighbors(t.Context(), &sweep.Memory{}, sweep.Neighbors{Kernel: same, Stencil: sweep.Disc(0)}))
}
