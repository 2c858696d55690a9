package haloview

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/views/tree"
)

// assorted has rasters with awkward names, and variables that have no halos.
func assorted(t testing.TB) folder {
	arrays := []*array.Array{
		even("lat", 5, 0, 1, "units", "degrees_north"), even("lon", 6, 0, 60, "units", "degrees_east"),
		numbered("profile", "depth", grid(3, 2)), numbered("scalar", "", nil),
		numbered("empty", "none lat lon", grid(0, 1, 5, 3, 6, 3)),
		numbered("cells", "cell", grid(48, 12), "grid_mapping", "crs"),
		numbered("crs", "", nil, "grid_mapping_name", "healpix", "healpix_nside", int64(2), "healpix_order", "nest"),
	}
	for _, name := range []string{"U", "V", "a,b", "a", "b,c", "u/v", "u%2Fv", "..", "température"} {
		arrays = append(arrays, numbered(name, "lat lon", grid(5, 3, 6, 3)))
	}
	return show(t, settings{view: Options{Widths: []int{3, 1, 3}}}, arrays...)
}

func TestListings(t *testing.T) {
	f := assorted(t)
	const ringed = "empty cells U V a,b a b,c u%2Fv u%252Fv %2E%2E température"
	for path, want := range map[string]string{
		"":          "1 3",
		"0":         "profile scalar " + ringed,
		"7":         ringed,
		"1/U,V":     "plan.json 0.0.nc 0.1.nc 1.0.nc 1.1.nc",
		"1/empty":   "plan.json",
		"0/scalar":  "plan.json 0.npy 0.nc",
		"0/profile": "plan.json 0.npy 0.nc 1.npy 1.nc",
	} {
		if got := strings.Join(f.list(path), " "); got != want {
			t.Errorf("halo/%s lists %s, want %s", path, got, want)
		}
	}
	for _, name := range f.list("0") {
		for _, file := range f.list("0/" + name) {
			f.read("0/" + name + "/" + file)
		}
	}
	if got := f.list("1/U")[:5]; !slices.Equal(got, []string{"plan.json", "0.0.npy", "0.0.nc", "0.0.tif", "0.1.npy"}) {
		t.Errorf("halo/1/U lists %v", got)
	}
}

func TestAListingOfBillionsStreams(t *testing.T) {
	f := show(t, settings{}, numbered("v", "level y x", grid(1_000_000, 1, 5000, 100, 5000, 100)))
	listing := testenv.Must(f.lookup("1/v")).(tree.Dir).List()
	if name, _ := listing.At(listing.Len - 1); listing.Len != 1+3*2_500_000_000 || name != "999999.49.49.tif" {
		t.Errorf("%d entries end with %s", listing.Len, name)
	}
}

func TestFolderNames(t *testing.T) {
	f := assorted(t)
	for name, want := range map[string][]string{
		"V,U": {"V", "U"}, "a,b": {"a,b"}, "a,b,U": {"a,b", "U"}, "a,b,c": {"a", "b,c"}, "a,a,b": {"a", "a,b"},
		"u%2Fv,%2E%2E": {"u/v", ".."}, "u%252Fv": {"u%2Fv"}, "tempe\u0301rature,U": {"température", "U"},
	} {
		var got []string
		for _, v := range testenv.Must(f.lookup("1/" + name)).(*tileDir).tiler.Variables {
			got = append(got, v.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestWhatDoesNotExistSaysWhy(t *testing.T) {
	check := func(f folder, reasons map[string]string) {
		for path, reason := range reasons {
			if _, err := f.lookup(path); !errors.Is(err, tree.ErrNoEntry) || !strings.Contains(err.Error(), reason) {
				t.Errorf("%s: got %v, want no entry and %q", path, err, reason)
			}
		}
	}
	check(assorted(t), map[string]string{
		"01": "", "+1": "", "-1": "", "-0": "", "1.0": "", " 1": "", "1/W": "", "1/U,": "", "1/,U": "", "1/ U": "",
		"1/U/0.npy": "", "1/U/00.0.npy": "", "1/U/0.2.npy": "", "1/U/0.0.tiff": "", "1/U/0.0": "", "1/U/npy": "",
		"16385":                 "limit of 16384 rings",
		strings.Repeat("9", 40): "limit of 16384 rings",
		"513/cells":             "limit of 512 rings",
		"1/profile":             "only halo 0",
		"1/U,U":                 "named twice",
		"1/U,profile":           "no dimension lat",
		"1/U,V/0.0.npy":         "only .nc",
		"1/cells/0.tif":         "not a raster",
	})
	check(show(t, settings{},
		numbered("deep", "level y x", grid(70000, 70000, 100_000, 1, 100_000, 1)),
		numbered("flat", "y x", grid(100_000, 1000, 100_000, 1000)),
		numbered("uneven", "lat lon", grid(3, 3, 3, 3)),
		even("lon", 3, 0, 1), listed("lat", "lat", []int{3}, array.Float64, []float64{0, 1, 5}),
	), map[string]string{
		"200/deep":           "cells in a tile",
		"1/flat,deep/0.0.nc": "cells in a tile",
		"1/deep/0.0.0.tif":   "limit of 65535",
		"1/uneven/0.0.tif":   "unevenly spaced",
	})
	lone := show(t, settings{view: Options{Widths: []int{1}}}, numbered("v", "station", grid(4, 2)))
	check(lone, map[string]string{"1": "only halo/0: station is a cell axis"})
	if got := lone.list(""); !slices.Equal(got, []string{"0"}) {
		t.Errorf("with no grid, halo/ lists %v", got)
	}
}

// FuzzPath checks that a path either does not exist, or names a file that can be read.
func FuzzPath(f *testing.F) {
	for _, path := range []string{
		"1/U/0.1.npy", "2/a,b,U/1.1.nc", "16384/V/0.0.tif", "512/cells/3.nc", "0/scalar/0.nc", "3/u%2Fv/plan.json", "0/lon,lat/0.nc",
	} {
		f.Add(path)
	}
	folder := assorted(f)
	f.Fuzz(func(t *testing.T, path string) {
		node, err := folder.lookup(path)
		if err != nil && !errors.Is(err, tree.ErrNoEntry) {
			t.Fatal(err)
		}
		if file, ok := node.(tree.File); ok {
			handle := testenv.Must(file.Open(t.Context(), tree.Opener{}))
			defer handle.Close()
			if handle.Size() != file.Size() {
				t.Fatalf("size %d, but %d once open", file.Size(), handle.Size())
			}
			size := min(file.Size(), 1<<14)
			testenv.Must(tree.ReadAll(t.Context(), tree.Slice(handle, 0, size)))
			testenv.Must(tree.ReadAll(t.Context(), tree.Slice(handle, file.Size()-size, size)))
		}
	})
}
