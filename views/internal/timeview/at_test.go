package timeview

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

const hours = "hours since 2021-03-01"

func TestBrackets(t *testing.T) {
	f := newFixture(t, timeCoordinate("time", hours, 0, 1, 4, 24), numbered("U", []string{"time"}, []int{4}, []int{1}))
	for time, want := range map[string]string{
		"2021-03-01":             `{"before": 0, "after": 0, "weight": 0}`,
		"2021-03-01T02:00":       `{"before": 1, "after": 2, "weight": 0.3333333333333333}`,
		"2021-03-01 10:00+01:00": `{"before": 2, "after": 3, "weight": 0.25}`,
		"20210302T000000Z":       `{"before": 3, "after": 3, "weight": 0}`,
	} {
		if got := strings.TrimSpace(string(f.readFile("at/" + time + "/bracket.json"))); got != want {
			t.Errorf("%s: got %s, want %s", time, got, want)
		}
	}
	if link, _ := tree.Walk(t.Context(), f.View, "at/2021-03-01T02/after.nc"); link != tree.Link("../../levels/000002.nc") {
		t.Errorf("after.nc is %v", link)
	}
	for _, time := range []string{"2021-02-28T23:59:59.999", "2021-03-02T00:00:00.001", "noon"} {
		if _, err := tree.Walk(t.Context(), f.View, "at/"+time); !errors.Is(err, tree.ErrNoEntry) {
			t.Errorf("%s: got %v, want no entry", time, err)
		}
	}
}

func TestDisorderedAxisHasNoBrackets(t *testing.T) {
	for _, offsets := range [][]float64{{0, 2, 1, 3}, {0, 1, 1, 3}} {
		f := newFixture(t, timeCoordinate("time", hours, offsets...), numbered("U", []string{"time"}, []int{4}, []int{1}))
		if _, err := tree.Walk(t.Context(), f.View, "at/2021-03-01T00:30"); !errors.Is(err, tree.ErrNoEntry) || !strings.Contains(err.Error(), "time") {
			t.Errorf("%v: got %v, want no entry and the axis's name", offsets, err)
		}
	}
}

func TestInterpolatedValues(t *testing.T) {
	nan := float32(math.NaN())
	chunks, dims := nd.RegularGrid([]int{2, 4}, []int{1, 4}), []string{"time", "x"}
	missing := array.Attrs{{Name: "_FillValue", Value: int16(-1)}}
	for name, test := range map[string]struct {
		array *array.Array
		want  []float32
	}{
		"floats": {
			array.FromCells("v", dims, array.Float32, chunks, nil, array.BytesOf([]float32{0, nan, 2, 5, 8, 1, nan, 5})),
			[]float32{6, nan, nan, 5},
		},
		"flags": {
			array.FromCells("v", dims, array.Int16, chunks, missing, array.BytesOf([]int16{0, -1, 2, 5, 8, 1, -1, 4})),
			[]float32{8, nan, nan, 4},
		},
		"flags stored as floats": {
			array.FromCells("v", dims, array.Float32, chunks, array.Attrs{{Name: "flag_meanings", Value: "sea ice"}}, array.BytesOf([]float32{0, nan, 1, 1, 1, 1, nan, 0})),
			[]float32{1, nan, nan, 0},
		},
		"packed": {
			array.FromCells("v", dims, array.Int16, chunks, missing.With("scale_factor", float32(0.5)), array.BytesOf([]int16{0, -1, 2, 4, 8, 1, -1, 0})),
			[]float32{3, nan, nan, 0.5},
		},
	} {
		f := newFixture(t, timeCoordinate("time", hours, 0, 4), test.array)
		file := f.readFile("at/2021-03-01T03:00/interpolated.nc")
		for i, got := range array.As[float32](file[len(file)-16:]) {
			if want := test.want[i]; got != want && (got == got || want == want) {
				t.Errorf("%s: cell %d is %v, want %v", name, i, got, want)
			}
		}
	}
}

func FuzzPaths(f *testing.F) {
	for _, path := range []string{"levels/000001.nc", "at/2021-03-01T00:20/interpolated.nc", "series.zarr/U/1.0", "window/000000.nc", "U.npy"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		view := newFixture(t, timeCoordinate("time", hours, 0, 1, 4), numbered("U", []string{"time", "x"}, []int{3, 5}, []int{2, 2}))
		node, err := tree.Walk(t.Context(), view.View, path)
		if err != nil && !errors.Is(err, tree.ErrNoEntry) {
			t.Fatal(err)
		}
		if _, ok := node.(tree.File); ok {
			view.readFile(path)
		}
	})
}
