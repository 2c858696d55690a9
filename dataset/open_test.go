package dataset_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func TestGroups(t *testing.T) {
	source := groups{
		"":    {Groups: []string{"a"}, Arrays: []*array.Array{axis("time", steps(0, 1, 2), "units", hours, "bounds", "tb"), field("tb", "time:2 nv:2"), axis("x", steps(0, 1, 9))}},
		"a":   {Groups: []string{"b"}, Arrays: []*array.Array{field("crs", ""), field("other", "time:2")}},
		"a/b": {Arrays: []*array.Array{field("v", "time:2 x:3", "grid_mapping", "../crs")}},
	}
	ds := must(dataset.New(t.Context(), "test", source, dataset.Options{Group: "/a/b/"}))(t)
	want(t, "variables", names(ds.Variables), "v crs time tb")
	want(t, "time", variable(t, ds, "v").Time.Label(1), "2021-03-01T01:00:00")
	for group, cause := range map[string]string{"": "choose one with --group: a", "a/c": `no group "a/c"; known: a/b`, "a/b/..": `no group`} {
		_, err := dataset.New(t.Context(), "test", source, dataset.Options{Group: group})
		testenv.WantError(t, err, cause)
	}
}

func TestEachDimensionNameHasOneLength(t *testing.T) {
	ds := open(t, dataset.Options{}, field("a", ":2 :3"), field("b", ":2 :4"), field("c", "x:5"), axis("x", steps(0, 1, 2)))
	for name, dims := range map[string]string{"a": "[dim_0 dim_1]", "b": "[dim_0 dim_1_4]", "c": "[x_5]", "x": "[x]"} {
		want(t, name, variable(t, ds, name).Dims, dims)
	}
}

func TestOpensEveryKindOfSource(t *testing.T) {
	folder := t.TempDir()
	winds := testenv.Ferret(t, "monthly_navy_winds.cdf")
	ncks := testenv.Tool(t, "ncks")
	testenv.Run(t, ncks, "-d", "TIME,2,4", winds, filepath.Join(folder, "a.nc"))
	testenv.Run(t, ncks, "-d", "TIME,0,1", winds, filepath.Join(folder, "b.nc"))
	for _, junk := range []string{"._a.nc", "notes.txt"} {
		want(t, "write", os.WriteFile(filepath.Join(folder, junk), []byte("not data"), 0o600), nil)
	}
	zarr := testenv.Shared(t, "zarr", "generated", "v3_xr_ocean.zarr")
	server := httptest.NewServer(http.FileServer(http.Dir(zarr)))
	defer server.Close()
	for source, levels := range map[string]int{
		folder: 5, folder + "/*.nc": 5, folder + "/a*": 3, "file://" + folder + "/b.nc": 2, zarr + "/": 5, zarr + "/zarr.json": 5,
		server.URL: 5, server.URL + "/zarr.json?signature=x": 5,
	} {
		ds := must(dataset.Open(t.Context(), source, dataset.Options{}))(t)
		want(t, source, []any{ds.Times[0].Len, ds.Times[0].Disorder, ds.Close()}, []any{levels, nil, nil})
	}
	zipped := must(dataset.Open(t.Context(), testenv.Shared(t, "zarr", "generated", "v3_zip.zarr.zip"), dataset.Options{}))(t)
	want(t, "zip", []any{len(zipped.Variables) > 0, zipped.Close()}, []any{true, nil})

	for source, cause := range map[string]string{
		folder + "/absent.zarr":           "absent.zarr: no such file or directory",
		folder + "/*.cdf":                 "no file matches",
		folder + "/notes.txt":             "is no NetCDF file, GeoTIFF, VRT, Zarr zip or Kerchunk",
		t.TempDir():                       "no zarr.json, .zgroup or .zarray, and no NetCDF or .tif file",
		filepath.Dir(zarr) + "/v3_xr*":    "only files are joined",
		"http://127.0.0.1:1/a.nc?token=x": "http://127.0.0.1:1/a.nc: cannot connect",
	} {
		_, err := dataset.Open(t.Context(), source, dataset.Options{})
		testenv.WantError(t, err, cause)
	}
}
