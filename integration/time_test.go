package integration

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

const timeValues = "testdata/time_values.py"

func TestMonthlyWindsReadAsTheOriginal(t *testing.T) {
	python := testenv.Python(t, "xarray", "zarr", "netCDF4", "h5netcdf")
	original, folder := testenv.Ferret(t, "monthly_navy_winds.cdf"), t.TempDir()
	testenv.Run(t, python, timeValues, "convert", original, folder)
	cellsOf := func(file string) string {
		_, cells, _ := strings.Cut(testenv.Run(t, testenv.Tool(t, "ncdump"), "-v", "VWND", file), "\ndata:")
		return cells
	}
	want := cellsOf(original)
	for _, format := range []string{"2.zarr", "3.zarr"} {
		m := mounttest.Mount(t, filepath.Join(folder, format))
		testenv.Run(t, python, timeValues, "winds", original, m.Path("time"))
		if got := cellsOf(m.Path("time", "series.nc")); got != want || len(want) < 1e6 {
			t.Errorf("%s: ncdump prints %d bytes of other values than the original's %d", format, len(got), len(want))
		}
	}
}

// Every file under time/ is held to xarray's reading of the store itself.
func TestTimeFilesMatchXarray(t *testing.T) {
	python := testenv.Python(t, "xarray", "zarr", "netCDF4", "h5netcdf", "cftime")
	stores, _ := filepath.Glob(filepath.Join(testenv.Shared(t, "zarr", "generated"), "v?_xr_*.zarr"))
	args := []string{timeValues, "compare"}
	for _, store := range stores {
		if m, err := mounttest.Try(t, store); err == nil {
			if _, err := os.Stat(m.Path("time")); err == nil {
				args = append(args, store, m.Path("time"))
			}
		}
	}
	if mounts := len(args)/2 - 1; mounts < 9 {
		t.Fatalf("only %d of the stores have time/: %v", mounts, args)
	}
	testenv.Run(t, python, args...)
}

func TestBracketsInEveryCalendar(t *testing.T) {
	python, folder := testenv.Python(t, "xarray", "zarr", "netCDF4", "cftime"), t.TempDir()
	args := []string{timeValues, "brackets"}
	for _, store := range strings.Fields(testenv.Run(t, python, timeValues, "calendars", folder)) {
		store = filepath.Join(folder, store)
		args = append(args, store, mounttest.Mount(t, store).Path("time"))
	}
	if len(args) < 2+2*6 {
		t.Fatalf("too few calendars: %v", args)
	}
	testenv.Run(t, python, args...)
}

func TestTheMountsReadmeOffersHalosOnlyWhereThereAreSome(t *testing.T) {
	winds := testenv.Ferret(t, "monthly_navy_winds.cdf")
	for _, flags := range [][]string{nil, {"--space-dims", "FNOCX"}} {
		m := mounttest.Mount(t, winds, flags...)
		text, err := os.ReadFile(m.Path("README.txt"))
		if err != nil {
			t.Fatal(err)
		}
		_, err = os.Stat(m.Path("halo", "2", "UWND", "plan.json"))
		if want, offered := flags == nil, strings.Contains(string(text), "Any width works"); offered != want || (err == nil) != want {
			t.Errorf("with %v, halo/2 gives the error %v, and README.txt says:\n%s", flags, err, text)
		}
	}
}

func TestCommandsInTheMountsReadmeWork(t *testing.T) {
	python, m := testenv.Python(t, "numpy"), mounttest.Demo(t)
	testenv.Tool(t, "ncdump")
	text, err := os.ReadFile(m.Path("README.txt"))
	if err != nil {
		t.Fatal(err)
	}
	_, commands, _ := strings.Cut(string(text), "Try, from this folder:\n")
	if strings.Count(commands, "\n") < 6 {
		t.Fatalf("too few commands in:\n%s", text)
	}
	out := testenv.Run(t, "sh", "-ec", `cd "$0"; python=$1; python3() { "$python" "$@"; }`+"\n"+commands, m.Path(), python)
	if !strings.Contains(out, "(49, 360, 720)") {
		t.Errorf("NumPy did not print the series' shape:\n%s", out)
	}
}
