package sweep_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/views/space"
)

func TestAFunctionTakesSeveralInputsAndGivesNamedResults(t *testing.T) {
	ds := open(dataset.Options{}, floats("z", "y x", grid(20, 30, 6, 7), counting(600)), floats("row", "y", grid(20, 3), counting(20)))
	s := testenv.Must(sweep.New(ds, "z", sweep.Options{Workers: 3}))
	var calls, held atomic.Int64
	f := sweep.Function{With: []string{"row"}, Code: "first", Compute: func(_ context.Context, cube *sweep.Cube) ([]sweep.Result, error) {
		var rows []int16 // only the owned cells
		for index := range cube.Local.Indices() {
			rows = append(rows, int16(cube.With[0].Floats()[index[0]]))
		}
		results := []sweep.Result{{Name: "same", Units: "K", Block: cube.Values, Release: func() { held.Add(-1) }}, sweep.ResultOf("rows", rows)}
		if held.Add(1); calls.Add(1)%2 == 0 {
			slices.Reverse(results)
		}
		return results, nil
	}}
	var memory sweep.Memory
	testenv.Check(t, s.Map(t.Context(), &memory, f))
	for _, name := range []string{"out.zarr", "out.nc"} {
		out := &sweep.Output{Path: filepath.Join(t.TempDir(), name)}
		testenv.Check(t, s.Map(t.Context(), out, f))
		same, values := readResult(t, out.Path, "same")
		_, rows := readResult(t, out.Path, "rows")
		for _, pair := range [][2]sweep.Block{{values, rows}, {memory.Named["same"], memory.Named["rows"]}} {
			if got := pair[1].Floats(); !slices.Equal(pair[0].Floats(), counting(600)) || pair[1].DType != array.Int16 || got[29] != 0 || got[599] != 19 {
				t.Errorf("%s: got %v and %v", name, pair[0].Floats(), got)
			}
		}
		if same.Attrs.Text("units") != "K" || held.Load() != 0 {
			t.Errorf("%s: the attributes are %v, and %d results were not released", name, same.Attrs, held.Load())
		}
		changed := f
		changed.Code = "second"
		testenv.WantError(t, s.Map(t.Context(), out, changed), "the function has changed", "--resume")
	}
	testenv.WantError(t, s.Map(t.Context(), &sweep.Zarr{Path: t.TempDir(), Name: "one"}, f), "--name cannot name one")
}

func TestResultsThatDoNotFitAreRefused(t *testing.T) {
	ds := open(dataset.Options{}, floats("z", "y x", grid(4, 8, 4, 4), counting(32)))
	s := testenv.Must(sweep.New(ds, "z", sweep.Options{Workers: 1, Space: space.Options{Chunks: map[string]int{"x": 4}}}))
	for cause, results := range map[string]func(cube *sweep.Cube) []sweep.Result{
		"no result":       func(*sweep.Cube) []sweep.Result { return nil },
		"has 3 cells":     func(*sweep.Cube) []sweep.Result { return []sweep.Result{sweep.ResultOf("", make([]uint8, 3))} },
		"must be numbers": func(*sweep.Cube) []sweep.Result { return []sweep.Result{{}} },
		"a name of its own": func(cube *sweep.Cube) []sweep.Result {
			return []sweep.Result{{Block: cube.Values}, {Block: cube.Values}}
		},
		"other tiles' are": func(cube *sweep.Cube) []sweep.Result { return []sweep.Result{{Name: cube.Key, Block: cube.Values}} },
	} {
		testenv.WantError(t, s.Map(t.Context(), &sweep.Memory{}, sweep.Function{
			Plan:    testenv.Must(s.Plan(t.Context(), 1)),
			Compute: func(_ context.Context, cube *sweep.Cube) ([]sweep.Result, error) { return results(cube), nil },
		}), cause)
	}
}

func TestACallbackWritesTheOwnedPartOfAnyResult(t *testing.T) {
	values := counting(41 * 40)
	ds := open(dataset.Options{Isel: []string{"y=1:41"}}, floats("z", "y x", grid(41, 40, 16, 32), values))
	s := testenv.Must(sweep.New(ds, "z", sweep.Options{}))
	var memory sweep.Memory
	out := &sweep.Output{Path: filepath.Join(t.TempDir(), "out.nc")}
	write := func(cube *sweep.Cube) error {
		sums := square(1, add)(cube.Values.Floats(), cube.Values.Shape)
		return errors.Join(cube.Write(out, sweep.ResultOf("sum", sums)), cube.Write(&memory, sweep.Result{Block: cube.Values}))
	}
	testenv.Check(t, s.ForEachChunk(t.Context(), nil, write))
	_, sums := readResult(t, out.Path, "sum")
	wantWhole(t, "sums", sums.Floats(), square(1, add)(values[40:], []int{40, 40}))
	wantWhole(t, "copy", memory.Floats(), values[40:])
	testenv.WantError(t, s.ForEachChunk(t.Context(), nil, write), "--overwrite")
	out.Overwrite = true
	testenv.WantError(t, s.ForEachChunk(t.Context(), testenv.Must(s.Plan(t.Context(), 1)), write), "chunks of shape [16 32]")
}

// Each attempt has other workers, memory and parts, and so other tiles.
func TestMergedTilesGiveTheWholeArraysResultHoweverTheWorkIsShared(t *testing.T) {
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(9, seed))
		chunks := grid(9+r.IntN(4), 20+r.IntN(9), 20+r.IntN(9), 1+r.IntN(2), 1+r.IntN(4), 2+r.IntN(3))
		values, pad := noise(r, nd.Cells(chunks.Shape()), 0), []planner.Pad{planner.Clip, planner.PadEdge}[seed%2]
		f := filter(func(values []float64, shape []int) []float64 {
			return window(0, 1, 1, math.Max)(square(2, math.Max)(values, shape), shape)
		})
		ds, out := open(dataset.Options{}, floats("z", "time y x", chunks, values)), &sweep.Output{Path: filepath.Join(t.TempDir(), fmt.Sprint("out", []string{"", ".nc"}[seed/2%2]))}
		var calls, computed atomic.Int64
		for attempt, parts := range []int{2 + r.IntN(5), 2 + r.IntN(5), 0} {
			s := testenv.Must(sweep.New(ds, "z", sweep.Options{
				Workers: 1 + r.IntN(3), Memory: 1 << (19 + r.IntN(4)), Parts: parts, Part: r.IntN(max(parts, 1)),
				Space: space.Options{HaloAlong: map[string]int{"time": 1}, Pad: pad},
				Progress: func(done, kept, total int) {
					if done == total {
						computed.Add(int64(done - kept))
					}
				},
			}))
			function := f.function()
			compute := function.Compute
			function.Plan = testenv.Must(s.Plan(t.Context(), 2))
			function.Compute = func(ctx context.Context, cube *sweep.Cube) ([]sweep.Result, error) {
				calls.Add(1)
				return compute(ctx, cube)
			}
			if err := s.Map(t.Context(), out, function); err != nil {
				t.Fatalf("seed %d, attempt %d: %v", seed, attempt, err)
			}
		}
		v, result := readResult(t, out.Path, "z")
		wantWhole(t, fmt.Sprint("seed ", seed), result.Floats(), f(values, chunks.Shape()))
		if count := nd.Cells(v.Chunks.Counts()); int(computed.Load()) != count || int(calls.Load()) > count/2 {
			t.Errorf("seed %d: %d calls wrote %d chunks of %d", seed, calls.Load(), computed.Load(), count)
		}
	}
}
