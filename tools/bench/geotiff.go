package main

import (
	"crypto/sha256"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/halofs/halofs/dataset"
)

// The stencil's terrain as GDAL's COG driver writes it: blocks of 512², with overviews.
var terrainCOG = fixture{"terrain-deflate.tif", "make_geotiff.py", []string{terrainZstd.name, "COG", "compress=deflate", "predictor=yes"}}

func init() {
	oneTile := func(t *trial, mountpoint string) error { return t.python("geotiff.py", mountpoint, "npy") }
	register(workload{
		name:  "geotiff-whole",
		about: "read a deflated COG of 8192² float32 cells into memory",
		data:  []fixture{terrainZstd, terrainCOG},
		sides: []side{
			{name: ours, run: mounted(terrainCOG, "geotiff.py", "netcdf")},
			{name: "halofs from Python, with no mount", run: packaged(terrainCOG, "geotiff.py", "package")},
			{name: "halofs as one .npy tile", run: onMount(terrainCOG, oneTile, "--chunks=y=8192,x=8192")},
			{name: "halofs from Go, with no mount", run: readCOGInGo},
			{name: "rasterio with all cores", run: direct(terrainCOG, "geotiff.py", "rasterio"), must: 1},
		},
	})
}

// readCOGInGo shows what is left without the kernel's part and the cache.
func readCOGInGo(t *trial) error {
	ds, err := dataset.Open(t.ctx, t.path(terrainCOG), dataset.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = ds.Close() }()
	v, err := ds.Variable("band_data")
	if err != nil {
		return err
	}
	debug.FreeOSMemory() // Like the other sides, it pays for fresh memory.
	start := time.Now()
	cells, err := v.ReadAll(t.ctx)
	t.Figures[seconds] = time.Since(start).Seconds()
	t.Digest = fmt.Sprintf("%.8x", sha256.Sum256(cells))
	return err
}
