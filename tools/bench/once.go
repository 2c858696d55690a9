package main

// Jobs that read each chunk once. A cache has nothing to save there, and the trip through the kernel is pure cost.
func init() {
	register(
		readOnce("point", "one point's time series from 49 Blosc-LZ4 levels"),
		readOnce("whole", "one whole variable, 353 MB, read into memory from Blosc-LZ4"),
	)
}

func readOnce(job, about string) workload {
	return workload{
		name:  "once-" + job,
		about: about,
		data:  []fixture{oceanBlosc},
		sides: []side{
			{name: ours, run: mounted(oceanBlosc, "once.py", "halofs", job), rounds: 3},
			{name: "zarr-python", run: direct(oceanBlosc, "once.py", "zarr", job), rounds: 3},
			{name: "tensorstore", run: direct(oceanBlosc, "once.py", "tensorstore", job), rounds: 3},
		},
	}
}
