package integration

import (
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func TestParcelsEndsWhereItDoesOnPlainNetCDF(t *testing.T) {
	const (
		script     = "testdata/parcels_drift.py"
		chunks     = 2 * 12 * 4        // U and V
		levelBytes = 2 * 480 * 600 * 4 // U and V
	)
	python, folder := testenv.ParcelsPython(t), t.TempDir()
	testenv.Tool(t, "gcc") // Parcels compiles its kernels.
	plain, store := filepath.Join(folder, "plain.nc"), filepath.Join(folder, "ocean.zarr")
	testenv.Run(t, python, script, "write", plain, store)

	mounts, args := map[string]*mounttest.Mounted{}, []string{script, "compare", plain}
	for _, direction := range []string{"forward", "backward"} {
		for _, files := range []string{"series.nc", "levels/*.nc"} {
			m := mounttest.Mount(t, store)
			mounts[direction+" on "+files], args = m, append(args, direction, m.Path("time", files))
		}
	}
	testenv.Run(t, python, args...)

	for run, m := range mounts {
		stats := m.Stats()
		if stats.ChunksDecoded < chunks || stats.ChunksDecoded > chunks+lateLevels*4 {
			t.Errorf("%s: decoded %d chunks of %d", run, stats.ChunksDecoded, chunks)
		}
		// In series.nc the kernel's read-ahead adds up to three of these small levels on either side.
		if levels := float64(stats.PeakResidentBytes) / levelBytes; levels > 3+2*3 {
			t.Errorf("%s: held %.1f levels of 12", run, levels)
		}
	}
}
