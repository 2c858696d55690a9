package sweep_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/views/space"
)

func grid(lengths ...int) nd.Grid {
	return nd.RegularGrid(lengths[:len(lengths)/2], lengths[len(lengths)/2:])
}

func units(text string) array.Attr { return array.Attr{Name: "units", Value: text} }

func TestCubesComeInPlanOrderWithTheirMappings(t *testing.T) {
	ds := open(dataset.Options{Periodic: []string{"x"}},
		floats("z", "y x", grid(20, 30, 6, 7), counting(600)), floats("row", "y", grid(20, 3), counting(20)))
	s := testenv.Must(sweep.New(ds, "z", sweep.Options{Workers: 4}))
	plan := testenv.Must(s.Plan(t.Context(), 2))
	plan = testenv.Must(plan.Reorder(rand.New(rand.NewPCG(1, 1)).Perm(plan.Len())))
	visited := 0
	testenv.Check(t, s.ForEachChunk(t.Context(), plan, func(cube *sweep.Cube) error {
		rows, columns := cube.Indices(0), cube.Indices(1)
		for i, value := range cube.Values.Floats() {
			if y, x := i/len(columns), i%len(columns); value != float64(30*rows[y]+columns[x]) || cube.With[0].Floats()[y] != float64(rows[y]) {
				t.Errorf("tile %s has %v at %d, %d", cube.Key, value, y, x)
			}
		}
		if cube.Key != plan.Key(visited) || columns[cube.Local[1].Start] != cube.Owned[1].Start {
			t.Errorf("visit %d got tile %s, with %v owned as %v", visited, cube.Key, cube.Owned, cube.Local)
		}
		visited++
		return nil
	}, "row"))
	if visited != 20 {
		t.Errorf("visited %d chunks of 20", visited)
	}
	stop := errors.New("stop")
	if err := s.ForEachChunk(t.Context(), plan, func(*sweep.Cube) error { return stop }); !errors.Is(err, stop) {
		t.Errorf("got %v, want the callback's error", err)
	}
}

func TestANilPlanIsAllChunks(t *testing.T) {
	ds := open(dataset.Options{}, floats("z", "y x", grid(4, 6, 4, 3), counting(24)), floats("series", "time", grid(6, 3), counting(6)))
	for name, want := range map[string]string{"z": "[[4 4] [4 4]]", "series": "[[3] [3]]"} {
		var shapes [][]int
		testenv.Check(t, testenv.Must(sweep.New(ds, name, sweep.Options{})).ForEachChunk(t.Context(), nil, func(cube *sweep.Cube) error {
			shapes = append(shapes, cube.Values.Shape)
			return nil
		}))
		if fmt.Sprint(shapes) != want {
			t.Errorf("%s has tiles %v, want %s", name, shapes, want)
		}
	}
}

func TestCentroidsOnACellAxisStayNearTheCentre(t *testing.T) {
	ids := nd.Runs{{Stop: 768}}.Indices()
	ds := open(dataset.Options{}, floats("z", "cells", grid(768, 100), counting(768)), healpixIDs(3, ids))
	var out sweep.Memory
	testenv.Check(t, testenv.Must(sweep.New(ds, "z", sweep.Options{})).MapNeighbors(t.Context(), &out, sweep.Neighbors{
		Stencil: sweep.Disc(1), Centroids: true,
		Kernel: func(cell *sweep.Cell, _ float64, neighbors []float64) (farthest float64) {
			centre, lat := cell.Centroid(sweep.Centre)
			for j := 0; j < len(neighbors) && math.Abs(lat) < 30; j++ {
				lon, _ := cell.Centroid(j)
				farthest = max(farthest, math.Abs(lon-centre))
			}
			return farthest
		},
	}))
	// The equatorial rings have 32 cells.
	if got := slices.Max(out.Floats()); !near(got, 360.0/32, 1e-12) {
		t.Errorf("a neighbour's longitude is %v from its centre's", got)
	}
}

func TestKernelsSeeSourceIndicesCentroidsAndFurtherVariables(t *testing.T) {
	values := counting(2 * 6 * 8)
	values[20] = math.NaN()
	ds := open(dataset.Options{}, floats("z", "band lat lon", grid(2, 6, 8, 2, 4, 3), values), floats("depth", "lon lat", grid(8, 6, 5, 5), counting(48)),
		coordinate("lat", "degrees_north", 6, -25, 10), coordinate("lon", "degrees_east", 8, 0, 45))
	for _, seeMissing := range []bool{false, true} {
		var out sweep.Memory
		testenv.Check(t, testenv.Must(sweep.New(ds, "z", sweep.Options{})).MapNeighbors(t.Context(), &out, sweep.Neighbors{
			Stencil: sweep.Disc(1), With: []string{"depth"}, Centroids: true, SeeMissing: seeMissing,
			Kernel: func(cell *sweep.Cell, centre float64, neighbors []float64) float64 {
				for j, value := range append([]float64{centre}, neighbors...) {
					index := cell.Index(j - 1)
					lon, lat := cell.Centroid(j - 1)
					if centre, _ := cell.Centroid(sweep.Centre); math.Abs(lon-centre) > 45 || j == 0 && lon != float64(45*index[2]) {
						t.Errorf("cell %v has longitude %v beside %v", index, lon, centre)
					}
					if !near(value, values[nd.Ravel(index, []int{2, 6, 8})], 0) || cell.With(0, j-1) != float64(6*index[2]+index[1]) ||
						math.Mod(lon+360, 360) != float64(45*index[2]) || lat != float64(10*index[1]-25) {
						t.Errorf("cell %v has value %v, depth %v and place %v, %v", index, value, cell.With(0, j-1), lon, lat)
					}
				}
				return float64(len(neighbors))
			},
		}))
		want := map[bool][]float64{false: {5, 7, math.NaN()}, true: {5, 8, 8}}[seeMissing]
		if got := out.Floats(); got[0] != want[0] || got[19] != want[1] || !near(got[20], want[2], 0) {
			t.Errorf("SeeMissing %t: counted %v, %v and %v, want %v", seeMissing, got[0], got[19], got[20], want)
		}
	}
}

func TestSlopeOfKnownSurfaces(t *testing.T) {
	const metresPerDegree = 6371008.8 * math.Pi / 180
	surface := func(unit string, height func(row, column float64) float64) *array.Array {
		values := counting(7 * 9)
		for i := range values {
			values[i] = height(float64(i/9), float64(i%9))
		}
		return floats("z", "y x", grid(7, 9, 3, 4), values, units(unit))
	}
	transform := floats("crs", "", nil, []float64{0}, array.Attr{Name: "GeoTransform", Value: "500 30 0 900 0 -20"})
	placed := surface("m", func(row, column float64) float64 { return 0.3*30*column + 0.4*20*row })
	placed.Attrs = placed.Attrs.With("grid_mapping", "crs")
	// A grid of 1e-4° turned by 45° at the equator, where only lon and lat say how.
	lon := surface("degrees_east", func(row, column float64) float64 { return 1e-4 * (column - row) })
	lat := surface("degrees_north", func(row, column float64) float64 { return 1e-4 * (column + row) })
	lon.Name, lat.Name = "lon", "lat"
	turned := surface("m", func(row, column float64) float64 { return 0.5e-4 * (column + row) * metresPerDegree })
	turned.Attrs = turned.Attrs.With("coordinates", "lon lat")
	zeroFilled := coordinate("x", "m", 9, 0, 1)
	zeroFilled.Attrs = zeroFilled.Attrs.With("_FillValue", 0.0)
	channel := func(row, column float64) float64 {
		if row != 3 {
			return math.NaN()
		}
		return column * column * 1e-3
	}
	for name, c := range map[string]struct {
		arrays   []*array.Array
		gradient float64
	}{
		"kilometres": {[]*array.Array{surface("m", func(row, column float64) float64 { return 0.3*2000*column + 0.4*500*row }),
			coordinate("y", "km", 7, 10, -0.5), coordinate("x", "km", 9, 0, 2)}, 0.5},
		"zero as the fill value": {[]*array.Array{surface("m", func(row, column float64) float64 { return 0.3*column + 0.4*row }),
			coordinate("y", "m", 7, -3, 1), zeroFilled}, 0.5},
		"curvilinear": {[]*array.Array{turned, lon, lat}, 0.5},
		"transform":   {[]*array.Array{placed, transform}, 0.5},
		"sphere": {[]*array.Array{surface("km", func(row, column float64) float64 { return (0.3*column/2 + 0.4*row) * 1e-4 * metresPerDegree / 1000 }),
			coordinate("y", "degrees_north", 7, 60, 1e-4), coordinate("x", "degrees_east", 9, 5, 1e-4)}, 0.5},
		// One row is slightly bent on the sphere, which must not pass for a steep slope across it.
		"channel": {[]*array.Array{surface("m", func(row, column float64) float64 { return channel(row, column) + 0.5*column*0.01*metresPerDegree/2 }),
			coordinate("y", "degrees_north", 7, 57, 1), coordinate("x", "degrees_east", 9, 5, 0.01)}, 0.5},
	} {
		var out sweep.Memory
		testenv.Check(t, testenv.Must(sweep.New(open(dataset.Options{}, c.arrays...), "z", sweep.Options{})).MapBuiltin(t.Context(), &out, "slope", sweep.Disc(1), nil))
		for i, got := range out.Floats() {
			if want := math.Atan(c.gradient) * 180 / math.Pi; !near(got, want, 1e-4) && (name != "channel" || i/9 == 3) {
				t.Fatalf("%s: cell %d has slope %v, want %v", name, i, got, want)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	ds := open(dataset.Options{}, floats("z", "y x", grid(512, 512, 256, 256), counting(512*512)), floats("other", "q", grid(3, 3), counting(3)))
	ctx, s := t.Context(), testenv.Must(sweep.New(ds, "z", sweep.Options{}))
	testenv.WantError(t, s.MapBuiltin(ctx, &sweep.Memory{}, "mean", sweep.Disc(3), testenv.Must(s.Plan(ctx, 2))), "width 3", "width 2")
	testenv.WantError(t, s.MapBuiltin(ctx, &sweep.Memory{}, "mean", sweep.Disc(257), nil), "limit of 256")
	testenv.WantError(t, s.MapBuiltin(ctx, &sweep.Memory{}, "mean", sweep.Ring(0), nil), "ring 0")
	testenv.WantError(t, s.MapBuiltin(ctx, &sweep.Memory{}, "mode", sweep.Disc(1), nil), "mode", "maxdiff")
	testenv.WantError(t, s.MapBuiltin(ctx, &sweep.Memory{}, "slope", sweep.Disc(1), nil), "no horizontal coordinates")
	testenv.WantError(t, s.MapBuiltin(ctx, &sweep.Zarr{Path: t.TempDir(), Name: "../up"}, "mean", sweep.Disc(1), nil), "cannot name")
	testenv.WantError(t, s.ForEachChunk(ctx, testenv.Must(s.Plan(ctx, 0)), nil, "other"), "dimension q")
	testenv.WantError(t, s.ForEachChunk(ctx, nil, nil), "nothing to call")
	testenv.WantError(t, s.MapBuiltin(ctx, nil, "mean", sweep.Disc(1), nil), "no destination")
	tight := testenv.Must(sweep.New(ds, "z", sweep.Options{Memory: 1 << 20}))
	testenv.WantError(t, tight.MapBuiltin(ctx, &sweep.Memory{}, "mean", sweep.Disc(1), nil), "give --memory 3MiB")
	testenv.Check(t, testenv.Must(sweep.New(ds, "z", sweep.Options{Memory: 3 << 20})).MapBuiltin(ctx, &sweep.Memory{}, "mean", sweep.Disc(1), nil))
}

// counted wraps an array so that its decodes are counted.
func counted(a *array.Array) *atomic.Int64 {
	var count atomic.Int64
	read := a.ReadChunk
	a.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		count.Add(1)
		return read(ctx, index, dst)
	}
	return &count
}

func TestEachSourceChunkIsDecodedOnce(t *testing.T) {
	for _, tiles := range []map[string]int{nil, {"y": 5, "x": 7}, {"y": 40}} {
		z := floats("z", "band y x", grid(2, 96, 64, 2, 16, 16), counting(2*96*64))
		decodes, options := counted(z), sweep.Options{Workers: 3}
		options.Space.Chunks = tiles
		s := testenv.Must(sweep.New(open(dataset.Options{Periodic: []string{"x"}}, z), "z", options))
		testenv.Check(t, s.MapBuiltin(t.Context(), &sweep.Memory{}, "mean", sweep.Disc(2), nil))
		if decodes.Load() != 24 {
			t.Errorf("tiles %v: %d decodes of 24 chunks", tiles, decodes.Load())
		}
	}
}

func TestKernelsAllocateNothingForACell(t *testing.T) {
	if testenv.Race() {
		t.Skip("under the race detector, pools forget their buffers")
	}
	const cells = 12 << 14
	ids := make([]int, cells)
	for i := range ids {
		ids[i] = i
	}
	for _, ds := range []*dataset.Dataset{
		open(dataset.Options{}, floats("z", "cells", grid(cells, cells), counting(cells)), healpixIDs(7, ids)),
		open(dataset.Options{}, floats("z", "y x", grid(384, 512, 384, 512), counting(cells)), coordinate("y", "m", 384, 0, 1), coordinate("x", "m", 512, 0, 1)),
	} {
		s := testenv.Must(sweep.New(ds, "z", sweep.Options{}))
		for _, kernel := range withStencils {
			if n := testing.AllocsPerRun(1, func() { s.MapBuiltin(t.Context(), &sweep.Memory{}, kernel, sweep.Disc(1), nil) }); n > cells/100 {
				t.Errorf("%s: %v allocations for %d cells", kernel, n, cells)
			}
		}
	}
}

func TestInterruptedSweepResumesAndOpensOnlyWhenComplete(t *testing.T) {
	ds := open(dataset.Options{}, floats("z", "y x", grid(8, 8, 2, 8), counting(64), units("K"), array.Attr{Name: "valid_max", Value: 63.0}))
	var statuses []sweep.Status
	out := &sweep.Zarr{Path: filepath.Join(t.TempDir(), "out.zarr"), Report: func(s sweep.Status) { statuses = append(statuses, s) }}
	ctx, cancel := context.WithCancel(t.Context())
	unmerged := sweep.Options{Workers: 1, Space: space.Options{Chunks: map[string]int{"y": 2}}}
	s, calls := testenv.Must(sweep.New(ds, "z", unmerged)), 0
	double := sweep.Neighbors{Name: "double", Stencil: sweep.Disc(0), Kernel: func(_ *sweep.Cell, value float64, _ []float64) float64 {
		if calls++; calls == 20 {
			cancel()
		}
		return 2 * value
	}}
	if err := s.MapNeighbors(ctx, out, double); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want a cancellation", err)
	}
	for _, path := range []string{out.Path, filepath.Join(out.Path, "z")} {
		if _, err := dataset.Open(t.Context(), path, dataset.Options{}); err == nil {
			t.Errorf("%s opens although it is unfinished", path)
		}
	}
	testenv.WantError(t, s.MapBuiltin(t.Context(), out, "mean", sweep.Disc(0), nil), "other settings", "kernel")
	other := open(dataset.Options{}, floats("z", "y x", grid(8, 8, 2, 8), make([]float64, 64), units("K"), array.Attr{Name: "valid_max", Value: 63.0}))
	testenv.WantError(t, testenv.Must(sweep.New(other, "z", unmerged)).MapNeighbors(t.Context(), out, double), "source's digest")

	calls = 100
	testenv.Check(t, s.MapNeighbors(t.Context(), out, double))
	testenv.Check(t, s.MapNeighbors(t.Context(), out, double))
	if calls != 100+48 || !slices.Equal(statuses, []sweep.Status{sweep.Finished, sweep.FinishedBefore}) {
		t.Errorf("resuming computed %d cells, not 48, and reported %v", calls-100, statuses)
	}
	v, result := readResult(t, out.Path, "z")
	if got := result.Floats(); got[1] != 2 || got[63] != 126 || v.Attrs.Has("units") || v.Attrs.Has("valid_max") {
		t.Errorf("got %v with attributes %v", got, v.Attrs)
	}
}

func TestTheCalendarStaysWhileValuesHaveAnOrigin(t *testing.T) {
	for _, units := range []string{"days since 2000-01-01", "hours after 2000-01-01", "hours since start"} {
		for kernel, want := range map[string]string{"max": "noleap", "std": "", "sum": ""} {
			attrs := array.Attrs{{Name: "units", Value: units}, {Name: "calendar", Value: "noleap"}}
			ds, out := open(dataset.Options{}, floats("z", "y x", grid(2, 3, 2, 3), counting(6), attrs...)), &sweep.Zarr{Path: t.TempDir()}
			testenv.Check(t, testenv.Must(sweep.New(ds, "z", sweep.Options{})).MapBuiltin(t.Context(), out, kernel, sweep.Disc(1), nil))
			if v, _ := readResult(t, out.Path, "z"); v.Attrs.Text("calendar") != want {
				t.Errorf("%s of %s has the attributes %v", kernel, units, v.Attrs)
			}
		}
	}
}

func TestResultKeepsTheTermsOfItsLevels(t *testing.T) {
	attr := func(name, value string) array.Attr { return array.Attr{Name: name, Value: value} }
	ds := open(dataset.Options{},
		floats("ta", "lev y x", grid(2, 2, 3, 1, 2, 2), counting(12), attr("cell_measures", "volume: volume")),
		floats("lev", "lev", grid(2, 2), []float64{0.9, 0.5}, attr("formula_terms", "sigma: lev ps: ps ptop: ptop")),
		floats("ptop", "", nd.Grid{}, []float64{100}),
		floats("ps", "y x", grid(2, 3, 2, 2), counting(6), attr("cell_measures", "area: area")),
		floats("area", "y x", grid(2, 3, 1, 3), counting(7)[1:]),
		floats("volume", "lev y x", grid(2, 2, 3, 2, 2, 3), counting(13)[1:]),
		floats("unrelated", "y x", grid(2, 3, 2, 3), counting(6)))
	out := &sweep.Zarr{Path: filepath.Join(t.TempDir(), "out.zarr")}
	testenv.Check(t, testenv.Must(sweep.New(ds, "ta", sweep.Options{})).MapBuiltin(t.Context(), out, "mean", sweep.Disc(1), nil))
	for name, want := range map[string][]float64{"ptop": {100}, "ps": counting(6), "area": counting(7)[1:], "volume": counting(13)[1:]} {
		if _, got := readResult(t, out.Path, name); !slices.Equal(got.Floats(), want) {
			t.Errorf("%s is %v, want %v", name, got.Floats(), want)
		}
	}
	if v, _ := readResult(t, out.Path, "ta"); v.Attrs.Text("cell_measures") != "volume: volume" {
		t.Errorf("the result has the attributes %v", v.Attrs)
	}
	if _, err := os.Stat(filepath.Join(out.Path, "unrelated")); err == nil {
		t.Error("the result holds a variable that nothing names")
	}
}

func TestRemoteSourceIsSweptInPartsAndItsRewriteNoticed(t *testing.T) {
	store, out := t.TempDir(), &sweep.Zarr{Path: t.TempDir()}
	server := httptest.NewServer(http.FileServer(http.Dir(store)))
	defer server.Close()
	part := func(i int, values []float64) error {
		testenv.Check(t, zarr.Write(t.Context(), store, zarr.Options{}, nil, floats("z", "y x", grid(8, 8, 2, 4), values)))
		ds := testenv.Must(dataset.Open(t.Context(), server.URL+"?signature=secret", dataset.Options{}))
		defer ds.Close()
		s := testenv.Must(sweep.New(ds, "z", sweep.Options{Workers: 1}))
		return s.MapBuiltin(t.Context(), out, "min", sweep.Disc(1), testenv.Must(s.Plan(t.Context(), 1)).Split(2)[i])
	}
	testenv.Check(t, part(1, counting(64)))
	testenv.WantError(t, part(0, make([]float64, 64)), "source's digest")
	testenv.Check(t, part(0, counting(64)))
	if _, result := readResult(t, out.Path, "z"); result.Floats()[63] != 54 || result.Floats()[10] != 1 {
		t.Errorf("got %v", result.Floats())
	}
	if attrs := testenv.Must(os.ReadFile(filepath.Join(out.Path, ".zattrs"))); bytes.Contains(attrs, []byte("secret")) {
		t.Errorf("the result records a signature: %s", attrs)
	}
}
