package main

import (
	"fmt"
	"path/filepath"
)

func init() {
	for _, dtype := range []string{"float32", "int16"} {
		for _, chunks := range []string{"128", "256", "1024", "rows"} {
			register(sweptFunction("laplace", "a Laplacian in NumPy", chunks, dtype))
		}
		register(sweptFunction("gaussian", "SciPy's Gaussian of 8 rings", "1024", dtype))
	}
}

// sweptFunction's time includes starting halofs.
func sweptFunction(function, about, chunks, dtype string) workload {
	data := relief("terrain", chunks, dtype)
	by := func(who string) func(*trial) error {
		return func(t *trial) error {
			return t.withPackage("sweep_function.py", who, function, filepath.Join(t.path(data), "z.zarr"), filepath.Join(t.folder, "out.zarr"))
		}
	}
	peer := side{name: "dask map_overlap", run: by("dask"), must: 1.2, aim: 2}
	if chunks != "1024" {
		peer.rounds = 1
	}
	return workload{
		name:  fmt.Sprintf("sweep-function-%s-%s-%s", function, chunks, dtype),
		about: fmt.Sprintf("%s over 8192² cells of %s in chunks of %s", about, dtype, chunks),
		data:  []fixture{data}, sides: []side{{name: ours, run: by(ours)}, peer},
	}
}
