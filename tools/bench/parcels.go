package main

import "path/filepath"

func init() {
	advect := func(t *trial, path string) error { return t.readers(1, t.script(parcelsPython, "advect.py", path)) }
	register(workload{
		name:  "parcels",
		about: "Parcels 3, unchanged but for the path, advects 500 particles through 49 hourly levels of compressed NetCDF",
		data:  []fixture{oceanNetCDF},
		sides: []side{
			{name: ours, rounds: 3, run: onMount(oceanNetCDF, func(t *trial, mountpoint string) error {
				return advect(t, filepath.Join(mountpoint, "time", "series.nc"))
			})},
			{name: "the file itself", rounds: 3, run: func(t *trial) error { return advect(t, t.path(oceanNetCDF)) }},
		},
		checks: []check{{about: "server's peak memory, MB", value: median(ours, serverPeak).megabytes()}},
	})
}
