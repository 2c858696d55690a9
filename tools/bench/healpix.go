package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/halofs/halofs/nd"
)

// HEALPix levels in chunks of 4^9 cells. Level 12 has 201 million cells and 768 chunks.
var (
	healpix6       = fixture{"healpix-6.zarr", "make_healpix.py", []string{"6"}}
	healpix12      = fixture{"healpix-12.zarr", "make_healpix.py", []string{"12"}}
	healpix12IDs   = fixture{"healpix-12-ids.zarr", "make_healpix.py", []string{"12", "--ids"}}
	healpixTenfold = fixture{"healpix-tenfold.zarr", "make_healpix.py", []string{"14", "--chunks", "7680"}}
)

func init() {
	const level6, withIDs, tenfold = "halofs on level 6", "halofs with stored ids", "halofs on ten times the cells"
	register(workload{
		name:  "healpix-first-tile",
		about: "mount HEALPix level 12 and read one tile with its neighbours",
		data:  []fixture{healpix12, healpix6, healpix12IDs},
		sides: []side{
			{name: ours, run: mounted(healpix12, "healpix_tile.py")},
			{name: level6, run: mounted(healpix6, "healpix_tile.py"), otherJob: true},
			{name: withIDs, run: mounted(healpix12IDs, "healpix_tile.py"), rounds: 2, otherJob: true},
		},
		checks: []check{
			{about: "time to mount level 12 over level 6", value: median(ours, mountSeconds).over(median(level6, mountSeconds)), atMost: 1.5},
			{about: "the same with stored ids", value: median(withIDs, mountSeconds).over(median(level6, mountSeconds))},
			{about: "server's peak memory, MB", value: median(ours, serverPeak).megabytes(), atMost: 200},
			{about: "server's peak memory with stored ids, MB", value: median(withIDs, serverPeak).megabytes(), atMost: 200},
		},
	}, workload{
		name:  "healpix-plan",
		about: "every one-ring halo of HEALPix level 12, in chunks of 4^9",
		data:  []fixture{healpix12, healpixTenfold},
		sides: []side{
			{name: ours, run: wholePlan(healpix12)},
			{name: "healpy", run: direct(healpix12, "healpix_plan.py"), must: 20, rounds: 2},
			{name: tenfold, run: wholePlan(healpixTenfold), rounds: 2, otherJob: true},
		},
		checks: []check{
			{about: "time at ten times the cells", value: median(tenfold, seconds).over(median(ours, seconds)), atMost: 11},
		},
	})
}

func init() {
	register(meanOverRings(1, "rows", "float32"), meanOverRings(1, "128", "int16"), meanOverRings(3, "256", "float32"), meanOverRings(3, "rows", "int16"))
}

// meanOverRings has the peer read whole levels, its best chunks, whichever halofs reads.
func meanOverRings(rings int, chunks, dtype string) workload {
	sky := func(chunks string) fixture {
		return fixture{fmt.Sprintf("sky-%s-%s.zarr", chunks, dtype), "make_sky.py", []string{chunks, dtype}}
	}
	swept := func(t *trial) error {
		out := filepath.Join(t.folder, "out.zarr")
		if _, err := t.command("sweep", t.path(sky(chunks)), out, "--float32", "--kernel", "mean", "--disc", fmt.Sprint(rings)); err != nil {
			return err
		}
		return t.digestOfMean(out, skyCorner)
	}
	multiplied := func(t *trial) error {
		out := filepath.Join(t.folder, "out.zarr")
		if err := t.python("sparse_mean.py", t.path(sky("rows")), out, fmt.Sprint(rings)); err != nil {
			return err
		}
		return t.digestOfMean(out, skyCorner) // The matrix adds in float32.
	}
	return workload{
		name:  fmt.Sprintf("kernel-rings-%d-%s", rings, chunks),
		about: fmt.Sprintf("mean to ring %d over 48 levels of HEALPix level 8, of %s in chunks of %s, from Zarr to Zarr", rings, dtype, chunks),
		data:  []fixture{sky(chunks), sky("rows")},
		sides: []side{
			{name: ours, run: swept, rounds: kernelRounds},
			{name: "healpy, a sparse matrix", run: multiplied, must: 3, aim: 5, rounds: kernelRounds},
		},
	}
}

// skyCorner is a few cells of the last level, where chunks meet.
var skyCorner = nd.Box{{Start: 47, Stop: 48}, {Start: 1<<16 - 2, Stop: 1<<16 + 2}}

// wholePlan times `halofs plan --json`. Its digest has a part for each 64 chunks, as that of healpix_plan.py does.
func wholePlan(f fixture) func(*trial) error {
	return func(t *trial) error {
		out, err := t.command("plan", "--json", "--var", "value", t.path(f))
		if err != nil {
			return err
		}
		type chunk struct {
			Local        [1][2]int
			HaloCells    int `json:"halo_cells"`
			SourceChunks int `json:"source_chunks"`
		}
		var plan struct{ Chunks []chunk }
		if err := json.Unmarshal(out, &plan); err != nil {
			return err
		}
		for face := range slices.Chunk(plan.Chunks, 64) {
			var text []byte
			for _, c := range face {
				text = fmt.Appendln(text, c.Local[0][0], c.HaloCells, c.SourceChunks)
			}
			t.Digest += fmt.Sprintf("%.4x", sha256.Sum256(text))
		}
		return nil
	}
}
