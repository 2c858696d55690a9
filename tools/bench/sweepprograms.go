package main

import (
	"fmt"
	"path/filepath"
	"slices"
)

// A sweptProgram is run on tiles by halofs, and on the whole file by itself.
type sweptProgram struct {
	words         []string // up to its input and output
	format        string
	source, whole string // in the fixture: what halofs reads, and what the program does
}

var (
	slopeByGDAL = sweptProgram{[]string{"gdaldem", "slope", "-q"}, "tif", "z.zarr", "z.tif"}
	smoothByCDO = sweptProgram{[]string{"cdo", "-s", "smooth9"}, "nc", "z.nc", "z.nc"}
)

func init() {
	for _, dtype := range []string{"float32", "int16"} {
		for _, chunks := range []string{"128", "256", "1024", "rows"} {
			cells := fmt.Sprintf("cells of %s in chunks of %s", dtype, chunks)
			register(
				slopeByGDAL.workload("gdaldem-"+chunks+"-"+dtype, "slope over 8192² "+cells, relief("terrain", chunks, dtype), "out.zarr"),
				smoothByCDO.workload("cdo-"+chunks+"-"+dtype, "smooth9 over 16 levels of 2048² "+cells, relief("levels", chunks, dtype), "out.zarr"))
		}
	}
	register(
		smoothByCDO.workload("cdo-days", "smooth9 over 1,000 global levels of 1°", relief("days", "levels", "float32"), "out.zarr"),
		slopeByGDAL.workload("gdaldem-to-geotiff", "slope over 8192² cells into a GeoTIFF with deflate", relief("terrain", "256", "float32"), "out.tif",
			"-co", "TILED=YES", "-co", "COMPRESS=DEFLATE", "-co", "PREDICTOR=3", "-co", "ZLEVEL=1", "-co", "NUM_THREADS=ALL_CPUS"),
		smoothByCDO.workload("cdo-to-netcdf", "smooth9 over 16 levels of 2048² cells into NetCDF with deflate", relief("levels", "256", "float32"), "out.nc",
			"-z", "zip_1"))
}

func relief(kind, chunks, dtype string) fixture {
	return fixture{fmt.Sprintf("relief-%s-%s-%s", kind, chunks, dtype), "make_relief.py", []string{kind, chunks, dtype}}
}

// workload gives the program on the whole file the options that compress as halofs does for out.
func (p sweptProgram) workload(name, about string, data fixture, out string, options ...string) workload {
	tiled := func(t *trial) error {
		result := filepath.Join(t.folder, out)
		line := slices.Concat([]string{"sweep", filepath.Join(t.path(data), p.source), result, "--"}, p.words, []string{"{in." + p.format + "}", "{out." + p.format + "}"})
		if _, err := t.command(line...); err != nil {
			return err
		}
		return t.digestBy("digest_raster.py", result)
	}
	whole := func(t *trial) error {
		result := filepath.Join(t.folder, "whole."+p.format)
		if _, err := t.timed(slices.Concat(p.words[:2], options, p.words[2:], []string{filepath.Join(t.path(data), p.whole), result})); err != nil {
			return err
		}
		return t.digestBy("digest_raster.py", result)
	}
	return workload{
		name: "sweep-" + name, about: p.words[0] + " " + about, data: []fixture{data},
		sides: []side{{name: ours, run: tiled}, {name: p.words[0] + " on the whole file", run: whole, must: 0.9, aim: 1.5}},
	}
}
