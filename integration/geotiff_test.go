package integration

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func TestGeoTIFF(t *testing.T) {
	testenv.Tool(t, "gdaldem")
	halofs, python := mounttest.Binary(t), testenv.Python(t, "rioxarray", "zarr")
	script := func(t *testing.T, args ...string) {
		t.Helper()
		testenv.Run(t, python, append([]string{"-B", filepath.Join(testenv.Root(), "integration/testdata/geotiff.py")}, args...)...)
	}
	t.Chdir(t.TempDir())
	script(t, "write")
	for _, file := range append(testenv.Must(filepath.Glob("tiles/*")), "mosaic.vrt", "one.tif") {
		testenv.Check(t, os.Chtimes(file, longAgo, longAgo))
	}
	s3 := remotetest.StartS3(t)
	s3.Upload(t, ".", remotetest.Private)
	s3.Use(t)
	web := remotetest.Serve(t, http.FileServer(http.Dir(".")).ServeHTTP)
	slope := func(source, out string, flags ...string) []string {
		return append(append([]string{source, out, "--halo=1", "--chunks=y=256,x=256"}, flags...), "--", "gdaldem", "slope", "-q", "{in.tif}", "{out.tif}")
	}

	t.Run("a mount shows what GDAL reads", func(t *testing.T) {
		var points []string
		for _, source := range []string{"tiles", "tiles/*.tif", "mosaic.vrt", web + "/mosaic.vrt", "s3://private/tiles", "s3://private/tiles/*.tif", "s3://private/mosaic.vrt"} {
			points = append(points, mounttest.Mount(t, source).Path())
		}
		for _, source := range []string{"one.tif", web + "/one.tif", "s3://private/one.tif", s3.Presign(t, "private/one.tif")} {
			points = append(points, mounttest.Mount(t, source).Path())
		}
		script(t, append([]string{"mounted"}, points...)...)
	})

	t.Run("each block is fetched and decoded once", func(t *testing.T) {
		m := mounttest.Mount(t, "s3://private/mosaic.vrt")
		before := m.Stats()
		testenv.Run(t, "sh", "-c", `cat "$0"/*.npy >/dev/null`, m.Path("halo/1/band_data"))
		if after := m.Stats(); after.ChunksDecoded != 6*9 || after.SourceReads-before.SourceReads > 5*9 {
			t.Errorf("%d chunks took %d requests; want 54 and at most 45", after.ChunksDecoded, after.SourceReads-before.SourceReads)
		}
	})

	t.Run("a sweep in two runs equals gdaldem on the VRT", func(t *testing.T) {
		var outs []string
		for _, source := range []string{"tiles", web + "/mosaic.vrt", "s3://private/tiles"} {
			outs = append(outs, filepath.Join(t.TempDir(), "slope.zarr"))
			for _, flags := range [][]string{{"--part=0/2"}, nil} {
				testenv.Run(t, halofs, append([]string{"sweep"}, slope(source, outs[len(outs)-1], flags...)...)...)
			}
		}
		script(t, append([]string{"swept"}, outs...)...)
	})

	t.Run("a tile that changes", func(t *testing.T) {
		sources := []string{"tiles", "mosaic.vrt", web + "/mosaic.vrt", "s3://private/tiles", "s3://private/mosaic.vrt"}
		var mounts []*mounttest.Mounted
		var outs []string
		for i, source := range sources {
			mounts, outs = append(mounts, mounttest.Mount(t, source)), append(outs, filepath.Join(t.TempDir(), "max.zarr"))
			testenv.Run(t, halofs, "sweep", source, outs[i], "--kernel=max", "--part=0/2")
		}
		// The tile keeps its tags and its size, so only its version tells.
		tile := testenv.Must(os.ReadFile("tiles/1 0.tif"))
		tile[len(tile)-1]++
		testenv.Check(t, os.WriteFile("tiles/1 0.tif", tile, 0o600))
		s3.Put(t, "private/tiles/1 0.tif", tile)
		for i, m := range mounts {
			if _, err := os.ReadFile(m.Path("halo/0/band_data/0.5.1.npy")); !errors.Is(err, syscall.ESTALE) {
				t.Errorf("%s: got %v, want ESTALE", sources[i], err)
			}
			m.AwaitLog("0.tif: TIFF block")
			testenv.Run(t, "cat", m.Path("halo/0/band_data/0.0.7.npy"))
			wantSweepRefused(t, "source has changed", sources[i], outs[i], "--kernel=max")
		}
	})
}
