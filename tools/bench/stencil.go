package main

// A float32 elevation, 8192² in chunks of 1024².
var (
	terrainBlosc = fixture{"terrain-blosc.zarr", "make_terrain.py", []string{"blosc"}}
	terrainZstd  = fixture{"terrain-zstd.zarr", "make_terrain.py", []string{"zstd"}}
)

func init() {
	blosc := stencil("stencil-blosc", "Blosc-LZ4", terrainBlosc)
	blosc = withFloor(blosc, terrainHollow, "stencil.py", "dask map_overlap", "cached tensorstore")
	register(blosc, stencil("stencil-zstd", "zstd", terrainZstd))
}

func stencil(name, codec string, terrain fixture) workload {
	return workload{
		name:  name,
		about: "a one-ring stencil on two threads over 8192² cells of " + codec,
		data:  []fixture{terrain},
		sides: []side{
			{name: ours, run: mounted(terrain, "stencil.py", "halofs")},
			{name: "dask map_overlap", run: direct(terrain, "stencil.py", "dask"), must: 2.5, aim: 4},
			{name: "cached tensorstore", run: direct(terrain, "stencil.py", "tensorstore"), must: 0.9, aim: 1.3},
			{name: "tiles already on tmpfs", run: mounted(terrain, "stencil.py", "tmpfs"), rounds: 3},
		},
	}
}
