package integration

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

const rasters = "testdata/rasters.py"

// Each raster has one marked cell, which GDAL must find at the place on Earth where its source says that it is.
func TestGDALPlacesTheRastersOfDatasetNC(t *testing.T) {
	python, folder := testenv.Python(t, "xarray", "zarr", "rasterio"), t.TempDir()
	var marks []struct {
		Store, Variable string
		Lon, Lat        json.Number
	}
	testenv.Check(t, json.Unmarshal([]byte(testenv.Run(t, python, rasters, "write", folder)), &marks))
	for _, mark := range marks {
		m := mounttest.Mount(t, filepath.Join(folder, mark.Store))
		raster := "NETCDF:" + m.Path("dataset.nc") + ":" + mark.Variable
		got, err := testenv.Try(t, testenv.Tool(t, "gdallocationinfo"), "-valonly", "-wgs84", raster, mark.Lon.String(), mark.Lat.String())
		if got, _, _ = strings.Cut(got, "\n"); got != "7" {
			t.Errorf("%s of %s: GDAL finds %q at the mark: %v", mark.Variable, mark.Store, got, err)
		}
	}
	if len(marks) < 9 {
		t.Errorf("only %d rasters", len(marks))
	}
}

func TestDatasetNCOfRealReliefIsTheOriginalToGDAL(t *testing.T) {
	original := testenv.Ferret(t, "etopo20.cdf")
	describe := func(path string) (info struct {
		GeoTransform []float64
		Bands        []struct{ Checksum int }
	}) {
		testenv.Check(t, json.Unmarshal([]byte(runQuietly(t, "gdalinfo", "-json", "-checksum", path)), &info))
		return info
	}
	want, got := describe(original), describe(mounttest.Mount(t, original).Path("dataset.nc"))
	near := func(a, b float64) bool { return math.Abs(a-b) < 1e-9 }
	if !slices.EqualFunc(got.GeoTransform, want.GeoTransform, near) || !slices.Equal(got.Bands, want.Bands) || len(want.GeoTransform) == 0 {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDatasetNCMatchesXarrayWithOrWithoutTime(t *testing.T) {
	python := testenv.Python(t, "xarray", "zarr", "netCDF4", "h5netcdf", "cftime")
	args := []string{rasters, "compare"}
	for _, name := range []string{"v2_rio_raster", "v3_rio_raster", "v2_gdal_bands", "v3_xr_cells", "v2_xr_stations", "v3_xr_sharded", "v3_xr_packed"} {
		store := testenv.Shared(t, "zarr", "generated", name+".zarr")
		args = append(args, store, mounttest.Mount(t, store).Path("dataset.nc"))
	}
	testenv.Run(t, python, args...)
}

func TestTarOfAMountSucceeds(t *testing.T) {
	m := mounttest.Mount(t, testenv.Shared(t, "zarr", "generated", "v3_xr_ocean.zarr"))
	folder := t.TempDir()
	archive := filepath.Join(folder, "mount.tar")
	runQuietly(t, "tar", "-C", m.Path(), "-cf", archive, ".")
	runQuietly(t, "tar", "-C", folder, "-xf", archive, "./stats.json", "./dataset.nc")
	if !json.Valid(testenv.Must(os.ReadFile(filepath.Join(folder, "stats.json")))) {
		t.Error("the archive's stats.json is no JSON")
	}
	if got, want := runQuietly(t, "ncdump", filepath.Join(folder, "dataset.nc")), runQuietly(t, "ncdump", m.Path("dataset.nc")); got != want {
		t.Error("the archive's dataset.nc differs from the mount's")
	}
}
