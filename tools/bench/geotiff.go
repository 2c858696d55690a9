package main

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
			{name: "halofs as one .npy tile", run: onMount(terrainCOG, oneTile, "--chunks=y=8192,x=8192")},
			{name: "rasterio with all cores", run: direct(terrainCOG, "geotiff.py", "rasterio"), must: 1},
		},
	})
}
