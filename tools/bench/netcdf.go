package main

var (
	// The drift's currents in one file, with shuffle and deflate at netCDF4-python's default level.
	oceanNetCDF = fixture{"ocean-deflate.nc", "make_netcdf.py", []string{"ocean"}}
	// One hour in each file, each with a time origin of its own.
	archive = fixture{"archive-2000", "make_netcdf.py", []string{"archive"}}
)

func init() {
	register(workload{
		name:  "netcdf-drift",
		about: "500 particles step every 10 minutes through 49 hourly levels of compressed NetCDF",
		data:  []fixture{oceanNetCDF},
		sides: []side{
			{name: ours, run: mounted(oceanNetCDF, "drift.py", "halofs")},
			{name: "netCDF4 window", run: direct(oceanNetCDF, "drift.py", "netcdf"), must: 1.5},
		},
		checks: []check{{about: "server's peak memory, MB", value: median(ours, serverPeak).megabytes(), atMost: 150}},
	}, workload{
		name:  "netcdf-open",
		about: "open 2,000 NetCDF-4 files as one dataset",
		data:  []fixture{archive},
		sides: []side{
			{name: ours, run: func(t *trial) error {
				err := mounted(archive, "open_series.py", "halofs")(t)
				t.Figures[seconds] += t.Figures[mountSeconds]
				return err
			}},
			{name: "open_mfdataset", run: direct(archive, "open_series.py", "xarray"), must: 10, rounds: 1},
		},
		checks: []check{{about: "server's peak memory, MB", value: median(ours, serverPeak).megabytes()}},
	})
}
