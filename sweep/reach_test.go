package sweep_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/views/space"
)

// A filter is a function of a whole array, which knows nothing of tiles.
type filter func(values []float64, shape []int) []float64

// window folds the cells from before to after each one along a dimension, as far as the array goes.
func window(dim, before, after int, fold func(a, b float64) float64) filter {
	return func(values []float64, shape []int) []float64 {
		d := (dim + len(shape)) % len(shape)
		out, stride := make([]float64, len(values)), nd.Strides(shape)[d]
		for i := range out {
			at := i / stride % shape[d]
			first := i - min(before, at)*stride
			out[i] = values[first]
			for j := first + stride; j <= i+min(after, shape[d]-1-at)*stride; j += stride {
				out[i] = fold(out[i], values[j])
			}
		}
		return out
	}
}

func add(a, b float64) float64 { return a + b }

func square(radius int, fold func(a, b float64) float64) filter {
	return func(values []float64, shape []int) []float64 {
		return window(-1, radius, radius, fold)(window(-2, radius, radius, fold)(values, shape), shape)
	}
}

// inner leaves the levels within some depth of either end as they are.
func inner(depth int, f filter) filter {
	return func(values []float64, shape []int) []float64 {
		out := slices.Clone(values)
		if end := depth * len(values) / shape[0]; 2*end < len(values) {
			copy(out[end:len(out)-end], f(values, shape)[end:])
		}
		return out
	}
}

func scaledBy(measure func([]float64) float64) filter {
	return func(values []float64, _ []int) []float64 {
		out, scale := slices.Clone(values), measure(values)
		for i := range out {
			out[i] /= scale
		}
		return out
	}
}

func (f filter) function() sweep.Function {
	return sweep.Function{Compute: func(_ context.Context, cube *sweep.Cube) ([]sweep.Result, error) {
		return []sweep.Result{sweep.ResultOf("", f(cube.Values.Floats(), cube.Values.Shape))}, nil
	}}
}

func sweepNoting(ds *dataset.Dataset, notes *string) *sweep.Sweep {
	return testenv.Must(sweep.New(ds, "z", sweep.Options{Workers: 4, Note: func(text string) { *notes += text + "\n" }}))
}

func wantWhole(t *testing.T, name string, got, want []float64) {
	t.Helper()
	for i := range want {
		if len(got) != len(want) || !near(got[i], want[i], 1e-11) {
			t.Errorf("%s: cell %d of %d differs from the whole array's", name, i, len(got))
			return
		}
	}
}

func TestAReachIsFoundAndLeavesNoSeams(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	running := func(values []float64, shape []int) []float64 { // whose rounding depends on where the row starts
		sums, out := window(-1, shape[1], 0, add)(values, shape), make([]float64, len(values))
		for i := range out {
			if x := i % shape[1]; x >= 5 {
				out[i] = sums[i] - sums[i-5]
			}
		}
		return out
	}
	for name, c := range map[string]struct {
		filter filter
		chunks nd.Grid
		note   string
	}{
		"pointwise":        {square(0, add), grid(90, 80, 30, 20), "1 ring"},
		"sum":              {square(3, add), grid(90, 80, 30, 20), "3 rings"},
		"wider than tiles": {square(40, add), grid(200, 220, 16, 32), "40 rings"},
		"small array":      {square(6, add), grid(20, 24, 10, 8), "6 rings"},
		"maximum":          {square(5, math.Max), grid(400, 300, 64, 64), "5 rings"},
		"one-sided":        {window(0, 9, 0, add), grid(90, 80, 1, 80), "9 rings"},
		"rounding":         {running, grid(90, 80, 30, 20), "5 rings"},
		"along time":       {window(0, 2, 2, add), grid(40, 12, 12, 8, 12, 12), "2 levels of time"},
		"stored by level":  {window(0, 2, 2, add), grid(40, 12, 12, 1, 12, 12), "2 levels of time"},
		"all but the ends": {inner(3, window(0, 3, 3, add)), grid(40, 12, 12, 2, 12, 12), "3 levels of time"},
		"each level alone": {square(2, add), grid(12, 40, 40, 4, 10, 10), "2 rings"},
	} {
		shape := c.chunks.Shape()
		values := noise(r, nd.Cells(shape), 0)
		ds := open(dataset.Options{}, floats("z", []string{2: "y x", 3: "time y x"}[len(shape)], c.chunks, values))
		var out sweep.Memory
		var notes string
		if err := sweepNoting(ds, &notes).Map(t.Context(), &out, c.filter.function()); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		wantWhole(t, name, out.Floats(), c.filter(values, shape))
		if strings.Count(notes, "\n") != 1 || !strings.Contains(notes, "reaches "+c.note) {
			t.Errorf("%s: the notes are %q, want one of %s", name, notes, c.note)
		}
	}
}

func TestRingsThatOnlySeveralLevelsShowAreFound(t *testing.T) {
	chunks := grid(24, 60, 60, 1, 20, 20)
	values, f := noise(rand.New(rand.NewPCG(6, 6)), 24*60*60, 0), inner(1, square(4, add))
	var out sweep.Memory
	var notes string
	testenv.Check(t, sweepNoting(open(dataset.Options{}, floats("z", "time y x", chunks, values)), &notes).Map(t.Context(), &out, f.function()))
	wantWhole(t, notes, out.Floats(), f(values, chunks.Shape()))
}

func TestASampleIsTakenWhereValuesVary(t *testing.T) {
	values := noise(rand.New(rand.NewPCG(5, 5)), 200*200, 0)
	for i := range values {
		if i/200 < 150 || i%200 > 60 {
			values[i] = math.NaN()
		}
	}
	var out sweep.Memory
	var notes string
	testenv.Check(t, sweepNoting(open(dataset.Options{}, floats("z", "y x", grid(200, 200, 20, 20), values)), &notes).Map(t.Context(), &out, square(4, add).function()))
	wantWhole(t, notes, out.Floats(), square(4, add)(values, []int{200, 200}))
}

func TestAReachWithNoEndIsRefused(t *testing.T) {
	for name, f := range map[string]filter{"by the sum": scaledBy(sumOf), "by the maximum": scaledBy(slices.Max), "cumulative": window(0, 999, 0, add)} {
		for seed := range uint64(6) {
			side := []int{64, 300}[seed%2]
			ds := open(dataset.Options{}, floats("z", "y x", grid(side, side, 32, 32), noise(rand.New(rand.NewPCG(6, seed)), side*side, 0)))
			s, out := testenv.Must(sweep.New(ds, "z", sweep.Options{})), &sweep.Zarr{Path: filepath.Join(t.TempDir(), "out")}
			testenv.WantError(t, s.Map(t.Context(), out, f.function()), "go on changing", "--halo")
			if _, err := os.Stat(out.Path); err == nil {
				t.Errorf("%s, seed %d: the refusal left an output", name, seed)
				continue
			}
			given := f.function()
			given.Plan = testenv.Must(s.Plan(t.Context(), 0))
			testenv.Check(t, s.Map(t.Context(), out, given))
		}
	}
	ds := open(dataset.Options{}, floats("z", "time y x", grid(40, 4, 4, 8, 4, 4), counting(640)))
	err := testenv.Must(sweep.New(ds, "z", sweep.Options{})).Map(t.Context(), &sweep.Memory{}, window(0, 99, 0, add).function())
	testenv.WantError(t, err, "mixes the levels of time", "--halo-along time=N", "--chunks time=40")
}

func sumOf(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum
}

func TestWholeLevelsNeedNoReach(t *testing.T) {
	values, f := counting(3*8*12), scaledBy(sumOf)
	for _, periodic := range [][]string{nil, {"x"}} {
		var out sweep.Memory
		ds := open(dataset.Options{Periodic: periodic}, floats("z", "time y x", grid(3, 8, 12, 1, 8, 12), values))
		apart := sweep.Options{Space: space.Options{HaloAlong: map[string]int{"time": 0}}}
		testenv.Check(t, testenv.Must(sweep.New(ds, "z", apart)).Map(t.Context(), &out, f.function()))
		wantWhole(t, fmt.Sprint(periodic), out.Floats(), slices.Concat(f(values[:96], nil), f(values[96:192], nil), f(values[192:], nil)))
	}
}

func TestAFunctionOfAllLevelsGetsThemOrIsRefused(t *testing.T) {
	for levels := 2; levels < 9; levels++ {
		values, f := counting(levels*8*12), scaledBy(sumOf)
		var out sweep.Memory
		var notes string
		err := sweepNoting(open(dataset.Options{}, floats("z", "time y x", grid(levels, 8, 12, 1, 8, 12), values)), &notes).Map(t.Context(), &out, f.function())
		if levels > 4 {
			testenv.WantError(t, err, "mixes the levels of time")
			continue
		}
		testenv.Check(t, err)
		wantWhole(t, notes, out.Floats(), f(values, nil))
	}
}

// Filling gaps reaches nowhere on a sample that has none.
func TestAReachThatOnlySomeValuesShowStopsTheSweep(t *testing.T) {
	values := noise(rand.New(rand.NewPCG(7, 7)), 128*128, 0)
	for y := 58; y < 70; y++ {
		values[128*y+3] = math.NaN()
	}
	fill := window(0, 20, 0, func(earlier, value float64) float64 {
		if math.IsNaN(value) {
			return earlier
		}
		return value
	})
	s, out := sweepNoting(open(dataset.Options{}, floats("z", "y x", grid(128, 128, 64, 64), values)), new(string)), &sweep.Zarr{Path: t.TempDir()}
	testenv.WantError(t, s.Map(t.Context(), out, fill.function()), "different values at index [63 3]", "--halo")
	testenv.WantError(t, s.Map(t.Context(), out, fill.function()), "has wrong chunks")
}

func TestAReachIsFoundOnACellAxis(t *testing.T) {
	ids := nd.Runs{{Stop: 12 << 10}}.Indices()
	ds := open(dataset.Options{}, floats("z", "cells", grid(len(ids), 1024), noise(rand.New(rand.NewPCG(8, 8)), len(ids), 0)), healpixIDs(5, ids))
	var notes string
	var got, want sweep.Memory
	s := sweepNoting(ds, &notes)
	testenv.Check(t, s.Map(t.Context(), &got, sweep.Function{Compute: func(_ context.Context, cube *sweep.Cube) ([]sweep.Result, error) {
		tile, values := cube.CellTile(), cube.Values.Floats()
		table := make([]int32, tile.Len()*tile.Degree())
		tile.Neighbors(table, 0)
		for range 3 {
			before := slices.Clone(values)
			for i, neighbor := range table {
				if neighbor >= 0 {
					values[i/tile.Degree()] = max(values[i/tile.Degree()], before[neighbor])
				}
			}
		}
		return []sweep.Result{sweep.ResultOf("", values)}, nil
	}}))
	testenv.Check(t, s.MapBuiltin(t.Context(), &want, "max", sweep.Disc(3), nil))
	if wantWhole(t, notes, got.Floats(), want.Floats()); !strings.Contains(notes, "reaches 3 rings") {
		t.Errorf("the notes are %q", notes)
	}
}
