package main

// A million hourly levels of 100 MB each, of which only the first three and the last three are stored.
var sparse = fixture{"sparse-100tb.zarr", "make_sparse.py", nil}

func init() {
	const firstLevel, lastLevel = "first_level_seconds", "last_level_seconds"
	const firstName, allNames = "first_name_seconds", "all_names_seconds"
	register(workload{
		name:  "scale",
		about: "open a sparse store of 100 TB with a million time levels",
		data:  []fixture{sparse},
		sides: []side{
			{name: ours, run: func(t *trial) error {
				err := mounted(sparse, "scale.py", "halofs")(t)
				t.Figures[seconds] = t.Figures[mountSeconds]
				return err
			}},
			{name: "open_zarr", run: direct(sparse, "scale.py", "xarray"), must: 1},
		},
		checks: []check{
			{about: "time of the last level over the first", value: median(ours, lastLevel).over(median(ours, firstLevel)), atMost: 1.2},
			{about: "time to the first name in levels/ over all million", value: median(ours, firstName).over(median(ours, allNames)), atMost: 0.01},
			{about: "server's peak memory, MB", value: median(ours, serverPeak).megabytes()},
		},
	})
}
