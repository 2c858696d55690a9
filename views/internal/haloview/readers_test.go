package haloview

import (
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// count is the first n whole numbers.
func count[T array.Number](n int) []T {
	numbers := make([]T, n)
	for i := range numbers {
		numbers[i] = T(i)
	}
	return numbers
}

// The script says what each of these tiles must hold.
func TestXarrayAndGDALReadRasterTiles(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	save := func(name string, f folder, paths ...string) {
		for _, path := range paths {
			f.save(filepath.Join(out, name), path)
		}
	}
	lat := even("lat", 4, -30, 20, "units", "degrees_north")
	field := numbered("v", "lat lon", grid(4, 2, 6, 3))
	longitudes := func(lons ...float32) *array.Array {
		return listed("lon", "lon", []int{6}, array.Float32, lons, "units", "degrees_east")
	}

	save("global", show(t, settings{}, lat,
		listed("lon", "lon", []int{6}, array.Uint16, []uint16{0, 60, 120, 180, 240, 300},
			"units", "degrees_east", "bounds", "lon_bounds", "valid_range", []uint16{0, 360}),
		listed("lon_bounds", "lon nv", []int{6, 2}, array.Float32, []float32{-30, 30, 30, 90, 90, 150, 150, 210, 210, 270, 270, 330}),
		even("time", 2, 0, 6, "units", "hours since 2021-03-01"),
		numbered("U", "time lat lon", grid(2, 2, 4, 2, 6, 3)), numbered("bed", "lon lat", grid(6, 4, 4, 3)),
	), "1/U,bed/0.0.0.nc", "1/U/0.1.1.nc", "1/U/0.0.0.tif", "1/bed/0.0.tif")
	save("jump", show(t, settings{}, lat, field, longitudes(120, 180, -120, -60, 0, 60)), "2/v/0.0.nc")
	for name, lons := range map[string][]float32{
		"greenwich": {0, 60, 120, -180, -120, -60}, "westward": {-60, -120, -180, 120, 60, 0}, "pacific": {177, 178, 179, -180, -179, -178},
	} {
		stale := numbered("crs", "", nil, "GeoTransform", "0 1 0 0 0 1")
		mapped := numbered("v", "lat lon", grid(4, 2, 6, 3), "grid_mapping", "crs")
		save(name, show(t, settings{}, lat, mapped, stale, longitudes(lons...)), "1/v/0.0.nc", "1/v/0.0.tif", "1/v/0.1.nc", "1/v/0.1.tif")
	}
	save("zero", show(t, settings{}, lat, field, even("lon", 6, 0, 60, "units", "degrees_east", "_FillValue", 0.0)), "1/v/0.0.nc")
	save("descending", show(t, settings{}, lat, field, longitudes(300, 240, 180, 120, 60, 0)), "1/v/0.1.nc", "1/v/0.1.tif")

	packed := listed("v", "y x", []int{4, 6}, array.Int16, count[int16](24),
		"scale_factor", float32(0.5), "_FillValue", int16(9), "grid_mapping", "crs", "units", "m")
	projected := []*array.Array{
		packed, even("y", 4, 4199985, -30), even("x", 6, 500015, 30),
		numbered("crs", "", nil, "epsg_code", "EPSG:32633", "GeoTransform", "500000 30 0 4200000 0 -30"),
		listed("flags", "y x", []int{4, 6}, array.Int16, count[int16](24), "_FillValue", int16(9), "missing_value", int16(10)),
		listed("marked", "y x", []int{4, 6}, array.Float32, count[float32](24), "_FillValue", float32(1e20), "missing_value", 1e20),
	}
	tiled := settings{}
	tiled.space.Chunks = map[string]int{"y": 2, "x": 3}
	save("projected", show(t, tiled, projected...), "1/v/1.1.nc", "1/v/1.1.tif", "1/v/1.1.npy", "1/flags/1.1.tif", "1/marked/1.1.tif")
	tiled.dataset.Values = dataset.Stored
	save("stored", show(t, tiled, projected...), "1/v/1.1.tif")

	save("curvilinear", show(t, settings{},
		numbered("v", "j i", grid(4, 2, 6, 3), "coordinates", "glon glat", "GeoTransform", "0 1 0 0 0 1"),
		numbered("glon", "j i", grid(4, 4, 6, 2), "units", "degrees_east"),
		numbered("glat", "j i", grid(4, 1, 6, 6), "units", "degrees_north"),
	), "1/v/1.1.nc")
	save("bare", show(t, settings{}, numbered("v", "a b", grid(4, 2, 6, 3))), "1/v/1.1.tif")

	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4", "rasterio"), "testdata/rasters.py", out)
}
