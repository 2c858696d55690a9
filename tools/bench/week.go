package main

var (
	oceanWeek = fixture{"ocean-week.zarr", "make_ocean.py", []string{"blosc", "169"}}
	// Ten weeks whose chunks are hard links to those of the one.
	oceanTenWeeks = fixture{"ocean-ten-weeks.zarr", "make_ocean.py", []string{"blosc", "1681", "--repeat", oceanWeek.name}}
)

func init() {
	const perStep, tenWeeks = "tensorstore per step", "halofs on ten weeks"
	growth := func(figure string) measure { return median(tenWeeks, figure).over(median(ours, figure)) }
	register(workload{
		name:  "week",
		about: "the drift for 7 days: 169 levels, 2.4 GB decoded, under --memory 256MiB",
		data:  []fixture{oceanWeek, oceanTenWeeks},
		sides: []side{
			{name: ours, run: driftInLittleMemory(oceanWeek), rounds: 3},
			{name: "tensorstore window", run: direct(oceanWeek, "drift.py", "tensorstore"), rounds: 3},
			{name: perStep, run: direct(oceanWeek, "drift.py", "tensorstore-steps", "--sample"), rounds: 1},
			{name: tenWeeks, run: driftInLittleMemory(oceanTenWeeks), rounds: 1, otherJob: true},
		},
		checks: []check{
			{about: "source bytes of per-step reads over halofs's", value: median(perStep, "read_bytes").over(median(ours, "source_bytes")), atLeast: 11},
			{about: "time at ten times the length", value: growth(seconds), atMost: 11},
			{about: "server's peak memory at ten times the length", value: growth(serverPeak), atMost: 1.1},
			{about: "reader's peak memory at ten times the length", value: growth(readerPeak), atMost: 1.1},
		},
	})
}

func driftInLittleMemory(ocean fixture) func(*trial) error {
	drift := func(t *trial, mountpoint string) error { return t.python("drift.py", mountpoint, "halofs") }
	return onMount(ocean, drift, "--memory", "256MiB")
}
