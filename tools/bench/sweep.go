package main

import "path/filepath"

var (
	terrainTenfold = fixture{"terrain-tenfold.zarr", "make_taller.py", []string{terrainBlosc.name, "elevation", "10"}}
	healpix11      = fixture{"healpix-11.zarr", "make_healpix.py", []string{"11"}}
)

func init() {
	const tight, tenfold = "halofs in 128 MiB", "halofs in 128 MiB, ten times the cells"
	budget := float64(128<<20) / 1e6
	mean := []string{"--var", "elevation", "--kernel", "mean"}
	register(workload{
		name:  "sweep-mean",
		about: "a 3×3 mean over 8192² cells, from Zarr to Zarr with Blosc-LZ4",
		data:  []fixture{terrainBlosc, terrainTenfold},
		sides: []side{
			{name: ours, run: swept(terrainBlosc, "elevation", mean...)},
			{name: "dask map_overlap, scipy", run: sweptByPeer(terrainBlosc, "elevation", "dask"), must: 2},
			{name: tight, run: swept(terrainBlosc, "elevation", append(mean, "--memory", "128MiB")...), rounds: 1},
			{name: tenfold, run: swept(terrainTenfold, "", append(mean, "--memory", "128MiB")...), rounds: 1, otherJob: true},
		},
		checks: []check{
			{about: "peak memory in 128 MiB, MB", value: median(tight, serverPeak).megabytes(), atMost: budget},
			{about: "the same at ten times the cells", value: median(tenfold, serverPeak).megabytes(), atMost: budget},
			{about: "time at ten times the cells", value: median(tenfold, seconds).over(median(tight, seconds))},
		},
	}, workload{
		name:  "sweep-healpix",
		about: "a one-ring mean over HEALPix level 11, from Zarr to Zarr with Blosc-LZ4",
		data:  []fixture{healpix11},
		sides: []side{
			{name: ours, run: swept(healpix11, "value", "--kernel", "mean")},
			{name: "healpy, NumPy", run: sweptByPeer(healpix11, "value", "healpy"), must: 5},
		},
	})
}

// swept times `halofs sweep`, and takes the digest of the named variable if there is one.
func swept(f fixture, variable string, flags ...string) func(*trial) error {
	return func(t *trial) error {
		out := filepath.Join(t.folder, "out.zarr")
		if _, err := t.command(append([]string{"sweep", t.path(f), out}, flags...)...); err != nil || variable == "" {
			return err
		}
		return t.digestBy("sweep.py", "digest", t.path(f), variable, out)
	}
}

func sweptByPeer(f fixture, variable, peer string) func(*trial) error {
	return func(t *trial) error {
		return t.python("sweep.py", peer, t.path(f), variable, filepath.Join(t.folder, "out.zarr"))
	}
}
