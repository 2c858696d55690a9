package main

import (
	"fmt"
	"path/filepath"
)

func init() {
	const laplace, gaussian = "a Laplacian in NumPy", "SciPy's Gaussian of 8 rings"
	register(
		sweptFunction("laplace", laplace, "128", "float32"),
		sweptFunction("gaussian", gaussian, "256", "int16"),
		sweptFunction("laplace", laplace, "1024", "int16"),
		sweptFunction("gaussian", gaussian, "1024", "float32"),
		sweptFunction("laplace", laplace, "rows", "int16"))
}

// sweptFunction's time includes starting halofs.
func sweptFunction(function, about, chunks, dtype string) workload {
	data, size, peerRounds := relief("terrain", chunks, dtype), "8192²", 0
	if chunks != "1024" { // Dask takes milliseconds for each chunk.
		data, size, peerRounds = relief("hill", chunks, dtype), "4096²", 1
	}
	by := func(who string) func(*trial) error {
		return func(t *trial) error {
			return t.withPackage("sweep_function.py", who, function, filepath.Join(t.path(data), "z.zarr"), filepath.Join(t.folder, "out.zarr"))
		}
	}
	peer := side{name: "dask map_overlap", run: by("dask"), must: 1.2, aim: 2, rounds: peerRounds}
	return workload{
		name:  fmt.Sprintf("sweep-function-%s-%s-%s", function, chunks, dtype),
		about: fmt.Sprintf("%s over %s cells of %s in chunks of %s", about, size, dtype, chunks),
		data:  []fixture{data}, sides: []side{{name: ours, run: by(ours)}, peer},
	}
}
