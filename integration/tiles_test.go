package integration

import (
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func checkTiles(t *testing.T, args ...string) {
	t.Helper()
	python := testenv.Python(t, "xarray", "zarr", "netCDF4", "rasterio")
	testenv.Run(t, python, append([]string{"testdata/tiles.py"}, args...)...)
}

func TestGlobalReliefThroughTiles(t *testing.T) {
	const chunks = 3 * 5
	testenv.Tool(t, "gdaldem")
	original, folder := testenv.Ferret(t, "etopo5.cdf"), t.TempDir()
	store := filepath.Join(folder, "relief.zarr")
	checkTiles(t, "convert", original, store)
	m := mounttest.Mount(t, store)

	testenv.Run(t, "ls", "-lR", m.Path("halo"))
	if decoded := m.Stats().ChunksDecoded; decoded != 0 {
		t.Errorf("listing the tiles decoded %d chunks", decoded)
	}
	checkTiles(t, "npy", original, m.Path("halo/1/ROSE"))
	if decoded := m.Stats().ChunksDecoded; decoded != chunks {
		t.Errorf("a pass over %d chunks decoded %d", chunks, decoded)
	}
	checkTiles(t, "nc", original, m.Path("halo/40/ROSE"))

	whole := filepath.Join(folder, "whole.tif")
	checkTiles(t, "wrapped", original, whole)
	checkTiles(t, "slope", whole, m.Path("halo/1/ROSE"), "-s", "111120")
}

// The raster is projected and north-up, has nodata in its corners, and carries GDAL's own _CRS.
func TestSlopeOnTilesOfAZarrThatGDALWrote(t *testing.T) {
	folder := t.TempDir()
	alps, whole, store := filepath.Join(folder, "alps.tif"), filepath.Join(folder, "whole.tif"), filepath.Join(folder, "dem.zarr")
	translate := testenv.Tool(t, "gdal_translate")
	testenv.Run(t, translate, "-a_srs", "EPSG:4326", "-projwin", "4", "50", "17", "42", testenv.Ferret(t, "etopo5.cdf"), alps)
	testenv.Run(t, testenv.Tool(t, "gdalwarp"), "-t_srs", "EPSG:32632", "-tr", "4000", "4000", "-tap",
		"-r", "bilinear", "-ot", "Int16", "-dstnodata", "-32768", alps, whole)
	testenv.Run(t, translate, "-of", "Zarr", "-co", "BLOCKSIZE=100,96", whole, store)

	checkTiles(t, "slope", whole, mounttest.Mount(t, store).Path("halo/1/dem"))
}
