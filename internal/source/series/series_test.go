package series

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func netcdfFiles(paths ...string) []File {
	var files []File
	for _, path := range paths {
		files = append(files, File{Name: path, Open: func(ctx context.Context) (array.Source, error) { return netcdf.Open(ctx, path, nil) }})
	}
	return files
}

func readGroup(t *testing.T, folder string, options Options) (*array.Group, error) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.nc"))
	source := New(netcdfFiles(paths...), options)
	t.Cleanup(func() { _ = source.Close() })
	return source.Group(t.Context(), "")
}

func mustReadGroup(t *testing.T, folder string, options Options) *array.Group {
	t.Helper()
	group, err := readGroup(t, folder, options)
	if err != nil {
		t.Fatal(err)
	}
	return group
}

func find(group *array.Group, name string) *array.Array {
	if i := slices.IndexFunc(group.Arrays, func(a *array.Array) bool { return a.Name == name }); i >= 0 {
		return group.Arrays[i]
	}
	return nil
}

type variable struct {
	Dims, Values []string
	Shape        []int
}

// decode spells an array's physical values and dates as testdata/write_series.py does.
func decode(t *testing.T, group *array.Group, a *array.Array) variable {
	v := variable{Dims: a.Dims, Shape: a.Shape()}
	var err error
	if a.DType.Kind == array.Text {
		if v.Values, err = a.ReadText(t.Context()); err != nil {
			t.Fatal(err)
		}
		return v
	}
	cells, err := a.ReadAll(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	owner := a
	for _, other := range group.Arrays {
		if other.Attrs.Text("bounds") == a.Name && !a.Attrs.Has("units") {
			owner = other
		}
	}
	units, undated := calendar.ParseUnits(owner.Attrs.Text("units"), owner.Attrs.Text("calendar"))
	physical := packing.Encoding{DType: a.DType, Attrs: a.Attrs}.Physical()
	cells = physical.Apply(cells, len(cells)/a.DType.Size)
	ints := packing.Ints(physical.DType, cells)
	for i, x := range packing.Floats(physical.DType, cells) {
		text := fmt.Sprintf("%x", array.BytesOf([]float64{x}))
		switch {
		case math.IsNaN(x):
			text = "nan"
		case undated == nil:
			instant, _ := units.At(new(big.Rat).SetFloat64(x), 1)
			text = units.Calendar.Format(instant)
		case physical.DType.Kind == array.Int:
			text = fmt.Sprint(ints[i])
		case physical.DType.Kind == array.Uint:
			text = fmt.Sprint(uint64(ints[i]))
		}
		v.Values = append(v.Values, text)
	}
	return v
}

func TestSeries(t *testing.T) {
	root := t.TempDir()
	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4"), "testdata/write_series.py", root)
	for name, test := range map[string]func(*testing.T, string){
		"equals xarray": equalsXarray, "attributes": attributesHold, "refusals": refusalsNameTheFile,
		"errors": errorsNameTheFile, "groups": groupInheritsItsClock, "late comparison": unsampledFileIsComparedWhenRead,
	} {
		t.Run(name, func(t *testing.T) {
			own := t.TempDir()
			if err := os.CopyFS(own, os.DirFS(root)); err != nil {
				t.Fatal(err)
			}
			test(t, own)
		})
	}
}

// The second of five files differs in one cell, and opening compares only the middle one and the last.
func unsampledFileIsComparedWhenRead(t *testing.T, root string) {
	defer func(usual int) { comparedAtOpening = usual }(comparedAtOpening)
	comparedAtOpening = 0
	u := find(mustReadGroup(t, filepath.Join(root, "large_static_that_varies_in_a_corner"), Options{}), "u")
	for level := range 5 {
		box := nd.Whole(u.Shape())
		box[0] = nd.Range{Start: level, Stop: level + 1}
		_, err := u.Read(t.Context(), box)
		if named := err != nil && strings.Contains(err.Error(), "8.nc: ice has other values"); named != (level == 1) || !named && err != nil {
			t.Errorf("level %d: %v", level, err)
		}
	}
}

func equalsXarray(t *testing.T, root string) {
	cases, _ := filepath.Glob(filepath.Join(root, "*", "expected.json"))
	if len(cases) < 18 {
		t.Fatalf("only %d cases", len(cases))
	}
	for _, path := range cases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			var want map[string]variable
			data, _ := os.ReadFile(path)
			if err := json.Unmarshal(data, &want); err != nil {
				t.Fatal(err)
			}
			group := mustReadGroup(t, filepath.Dir(path), Options{})
			for _, a := range group.Arrays {
				if got := decode(t, group, a); fmt.Sprint(got) != fmt.Sprint(want[a.Name]) {
					t.Errorf("%s:\n got %.300s\nwant %.300s", a.Name, fmt.Sprint(got), fmt.Sprint(want[a.Name]))
				}
				delete(want, a.Name)
			}
			if len(want) > 0 {
				t.Errorf("%v are missing; refused: %v", slices.Sorted(maps.Keys(want)), group.Refused)
			}
		})
	}
}

func attributesHold(t *testing.T, root string) {
	for _, c := range []struct{ folder, variable, attr, want string }{
		{"own_packing", "time", "units", "hours since 2000-01-01"},
		{"own_origins", "time", "units", "seconds since 2021-03-01"},
		{"own_packing", "u", "actual_range", "<nil>"},
		{"own_packing", "u", "scale_factor", "<nil>"},
		{"static_with_its_own_scale_in_text", "slope", "scale_factor", "<nil>"},
		{"two_clocks", "time_2", "bounds", "time_bnds_2"},
		{"nemo", "u", "coordinates", "nav_lat_u nav_lon_u time_centered"},
		{"nemo", "v", "coordinates", "nav_lat_v nav_lon_v time_centered"},
	} {
		got, _ := find(mustReadGroup(t, filepath.Join(root, c.folder), Options{}), c.variable).Attrs.Get(c.attr)
		if !slices.Equal(slices.Sorted(strings.FieldsSeq(fmt.Sprint(got))), slices.Sorted(strings.FieldsSeq(c.want))) {
			t.Errorf("%s: %s:%s is %v, want %s", c.folder, c.variable, c.attr, got, c.want)
		}
	}
}

func groupInheritsItsClock(t *testing.T, root string) {
	source := New(netcdfFiles(root+"/groups/8.nc", root+"/groups/9.nc"), Options{})
	defer source.Close()
	group, err := source.Group(t.Context(), "sea")
	if err != nil {
		t.Fatal(err)
	}
	cells, _ := find(group, "u").ReadAll(t.Context())
	got := fmt.Sprint(array.As[int64](cells), decode(t, group, find(group, "time_bnds")).Values[1:3])
	if want := "[0 0 0 0 0 0 1 1 1 1 1 1] [2021-03-01T01:00:00 2021-03-01T01:00:00]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func refusalsNameTheFile(t *testing.T, root string) {
	folder := filepath.Join(root, "partly_refused")
	got := strings.ReplaceAll(fmt.Sprint(mustReadGroup(t, folder, Options{}).Refused), folder+"/", "")
	if want := `[{w 8.nc: its units are "cm/s", but "m/s" in 9.nc} {late 9.nc lacks late, which 8.nc has}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func errorsNameTheFile(t *testing.T, root string) {
	os.Truncate(filepath.Join(root, "split", "7.nc"), 3000)
	for name, want := range map[string]string{
		"bad_overlap":      "8.nc: its times overlap those of 9.nc: it starts at 2021-03-01T02:00:00, and that file runs from 2021-03-01T00:00:00 to 2021-03-01T02:00:00",
		"bad_size":         "7.nc: its grid differs from that of 9.nc: u is (time, lat=4, lon=7), not (time, lat=4, lon=6)",
		"bad_place":        "8.nc: its grid differs from that of 9.nc: lat has other values",
		"bad_place_of_set": "8.nc: its grid differs from that of 9.nc: lat has other values",
		"bad_calendar":     "its calendar is ",
		"bad_time":         "8.nc: time has no valid time at level 1",
		"bad_timeless":     "8.nc: it holds u, as 9.nc does, but has no time coordinate",
		"bad_all_timeless": "9.nc: it holds u, as 8.nc does, and no time coordinate puts them in order: --order name",
		"split":            "7.nc: truncated: it has 3000 bytes of ",
	} {
		folder := filepath.Join(root, name)
		if _, err := readGroup(t, folder, Options{}); !strings.Contains(strings.ReplaceAll(fmt.Sprint(err), folder+"/", ""), want) {
			t.Errorf("%s gives %v, want %q", name, err, want)
		}
	}
}

// Opening compares only the last of the repeated levels, and the second file differs in the one that it repeats.
func TestAnUnsampledRepeatIsComparedWhenRead(t *testing.T) {
	defer func(usual int) { repeatsAtOpening = usual }(repeatsAtOpening)
	repeatsAtOpening = 0
	var files []File
	for i, u := range [][]float64{{0, 1}, {-1, 2}, {2, 3}} {
		along := func(name string, values ...float64) *array.Array {
			return array.FromCells(name, []string{"time"}, array.Float64, nd.Grid{nd.Regular(2, 1)}, nil, array.BytesOf(values))
		}
		source := array.OneGroup(nil, along("time", float64(i), float64(i+1)), along("u", u...))
		files = append(files, File{Name: fmt.Sprint(i), Open: func(context.Context) (array.Source, error) { return source, nil }})
	}
	u := find(testenv.Must(New(files, Options{}).Group(t.Context(), "")), "u")
	for level := range 4 {
		cells, err := u.Read(t.Context(), nd.Box{{Start: level, Stop: level + 1}})
		if level == 1 {
			testenv.WantError(t, err, "other values of u at 1", "--overlap")
		} else if err != nil || array.As[float64](cells)[0] != float64(level) {
			t.Errorf("level %d: got %v, %v", level, cells, err)
		}
	}
}
