package main

// Hourly U and V, float32, 1200 × 1500 in chunks of (1, 400, 500).
var (
	oceanBlosc = fixture{"ocean-blosc.zarr", "make_ocean.py", []string{"blosc", "49"}}
	oceanZstd  = fixture{"ocean-zstd.zarr", "make_ocean.py", []string{"zstd", "49"}}
)

func init() {
	blosc := drift("drift-blosc", "Blosc-LZ4", oceanBlosc)
	blosc.sides = append(blosc.sides, side{name: "already in memory", run: direct(oceanBlosc, "drift.py", "memory"), rounds: 3})
	blosc = withFloor(blosc, oceanHollow, "drift.py", "rolling window", "tensorstore window")
	register(blosc, drift("drift-zstd", "zstd", oceanZstd), workload{
		name:  "drift-eight",
		about: "eight processes drift through the same 49 zstd levels at once",
		data:  []fixture{oceanZstd},
		sides: []side{
			{name: ours, rounds: 3, run: onMount(oceanZstd, func(t *trial, mountpoint string) error {
				return t.readers(8, t.script(peersPython, "drift.py", mountpoint, "halofs"))
			})},
			{name: "tensorstore windows", must: 3, aim: 6, rounds: 3, run: func(t *trial) error {
				return t.readers(8, t.script(peersPython, "drift.py", t.path(oceanZstd), "tensorstore"))
			}},
		},
	})
}

func drift(name, codec string, ocean fixture) workload {
	return workload{
		name:  name,
		about: "500 particles step every 10 minutes through 49 hourly levels of " + codec,
		data:  []fixture{ocean},
		sides: []side{
			{name: ours, run: mounted(ocean, "drift.py", "halofs")},
			{name: "dask per step", run: direct(ocean, "drift.py", "dask", "--sample"), must: 20, rounds: 1},
			{name: "rolling window", run: direct(ocean, "drift.py", "xarray"), must: 3, aim: 6},
			{name: "the same without dask", run: direct(ocean, "drift.py", "xarray-no-dask"), rounds: 3},
			{name: "tensorstore window", run: direct(ocean, "drift.py", "tensorstore"), must: 0.7, aim: 1},
		},
		checks: []check{{about: "server's peak memory, MB", value: median(ours, serverPeak).megabytes(), atMost: 150}},
	}
}
