package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func TestSourceFlagsMatchXarray(t *testing.T) {
	const script = "testdata/source_flags.py"
	python, folder := testenv.Python(t, "xarray", "zarr", "netCDF4", "cftime"), t.TempDir()
	testenv.Run(t, python, script, "write", folder)
	source := filepath.Join(folder, "ocean.zarr")

	check := []string{script, "check", folder}
	for name, flags := range map[string][]string{
		"seam":   {"--sel", "lon=335..15,lat=-20..40"},
		"times":  {"--sel", "time=2021-02-29..2021-02-30", "--isel", "depth=1:"},
		"filled": {"--float32", "--fill-missing", "0"},
		"added":  {"--vars", "sea level, m", "--add-dim", "z", "--values", "physical"},
	} {
		check = append(check, name+"="+mounttest.Mount(t, source, flags...).Path())
	}
	testenv.Run(t, python, check...)

	t.Run("chunks outside the subset are not read", func(t *testing.T) {
		m := mounttest.Mount(t, source, "--vars", "température", "--sel", "lon=-10..10,lat=60..80", "--isel", "time=2:5,depth=2")
		if _, err := os.ReadFile(m.Path("time", "température.npy")); err != nil {
			t.Fatal(err)
		}
		if got := m.Stats().ChunksDecoded; got != 3*2 {
			t.Errorf("decoded %d chunks, want one on each side of the seam for each of 3 levels", got)
		}
	})

	t.Run("info", func(t *testing.T) {
		out := testenv.Run(t, mounttest.Binary(t), "info", source, "--memory", "1MiB")
		for _, fact := range []string{
			"température int16 (time 8, depth 3, lat 9, lon 36)",
			"unpacks to float64",
			"température 192 chunks of 1×2×4×10 15 KiB",
			"8 levels from 2021-02-28T00:00:00 to 2021-03-01T12:00:00, every 12 h, 360_day calendar",
			"raster of 9 × 36 along lat and lon lon wraps round cells of 10 by -20 from the corner (0, 90)",
			"température 5.7 KiB 1.9 KiB a level",
			"within the budget of 1.0 MiB",
		} {
			if !strings.Contains(strings.Join(strings.Fields(out), " "), fact) {
				t.Errorf("info lacks %q:\n%s", fact, out)
			}
		}
	})
}
