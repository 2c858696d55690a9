package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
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

// Each program meets each chunking once and each type twice, and each chunking meets both types.
func init() {
	dtypes := []string{"int16", "float32"}
	for i, chunks := range []string{"128", "256", "1024", "rows"} {
		register(
			slopeByGDAL.on("terrain", "8192²", chunks, dtypes[i%2]),
			smoothByCDO.on("levels", "16 levels of 2048²", chunks, dtypes[1-i%2]))
	}
	register(smoothByCDO.workload("days", "1,000 global levels of 1°", relief("days", "levels", "float32")))
}

func relief(kind, chunks, dtype string) fixture {
	return fixture{fmt.Sprintf("relief-%s-%s-%s", kind, chunks, dtype), "make_relief.py", []string{kind, chunks, dtype}}
}

func (p sweptProgram) on(kind, size, chunks, dtype string) workload {
	return p.workload(chunks+"-"+dtype, fmt.Sprintf("%s cells of %s in chunks of %s", size, dtype, chunks), relief(kind, chunks, dtype))
}

// workload gives halofs no halo, so its time includes finding the reach. Only halofs compresses its result and waits for the disk.
func (p sweptProgram) workload(name, about string, data fixture) workload {
	tiled := func(t *trial) error {
		result := filepath.Join(t.folder, "out.zarr")
		line := slices.Concat([]string{"sweep", filepath.Join(t.path(data), p.source), result, "--"}, p.words, []string{"{in." + p.format + "}", "{out." + p.format + "}"})
		if _, err := t.command(line...); err != nil {
			return err
		}
		return t.digestBy("digest_raster.py", result)
	}
	whole := func(t *trial) error {
		result := filepath.Join(t.folder, "whole."+p.format)
		if _, err := t.timed(slices.Concat(p.words, []string{filepath.Join(t.path(data), p.whole), result})); err != nil {
			return err
		}
		return t.digestBy("digest_raster.py", result)
	}
	return workload{
		name: "sweep-" + p.words[0] + "-" + name, about: strings.Join(p.words, " ") + " over " + about, data: []fixture{data},
		sides: []side{{name: ours, run: tiled}, {name: p.words[0] + " on the whole file", run: whole, must: 0.9, aim: 1.5}},
	}
}
