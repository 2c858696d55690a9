package main

// The shapes of the ocean and the terrain, with no chunk stored.
var (
	oceanHollow   = fixture{"ocean-hollow.zarr", "make_hollow.py", []string{oceanBlosc.name}}
	terrainHollow = fixture{"terrain-hollow.zarr", "make_hollow.py", []string{terrainBlosc.name}}
)

// withFloor adds a side on which halofs serves as many bytes but reads and decodes
// none, and reports the ratios that no faster codec could beat.
func withFloor(w workload, hollow fixture, script string, peers ...string) workload {
	const floor = "halofs with nothing to decode"
	w.data = append(w.data, hollow)
	w.sides = append(w.sides, side{name: floor, run: mounted(hollow, script, "halofs"), otherJob: true})
	for _, peer := range peers {
		w.checks = append(w.checks, check{
			about: "speed with nothing to decode, against " + peer,
			value: median(peer, seconds).over(median(floor, seconds)),
		})
	}
	return w
}
