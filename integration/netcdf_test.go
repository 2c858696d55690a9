package integration

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func checkNetCDF(t *testing.T, args ...string) {
	t.Helper()
	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4", "h5netcdf"), append([]string{"testdata/netcdf_check.py"}, args...)...)
}

// cutWinds has an NCO program write some months of the real winds.
func cutWinds(t *testing.T, path string, first, last int, program string, options ...string) string {
	months := fmt.Sprintf("TIME,%d,%d", first, last)
	testenv.Run(t, testenv.Tool(t, program), append(options, "-O", "-d", months, testenv.Ferret(t, "monthly_navy_winds.cdf"), path)...)
	return path
}

func TestNetCDFFileMountsAsItIs(t *testing.T) {
	winds := testenv.Ferret(t, "monthly_navy_winds.cdf")
	checkNetCDF(t, "series", mounttest.Mount(t, winds).Path(), winds)

	relief := testenv.Ferret(t, "etopo5.cdf")
	m := mounttest.Mount(t, relief)
	checkNetCDF(t, "tiles", m.Path("halo", "1", "ROSE"), relief, "ROSE")
	const bands = 9
	if got := m.Stats().ChunksDecoded; got != bands {
		t.Errorf("%d chunks were decoded, want %d", got, bands)
	}
}

func TestNetCDFFolderIsOneSeries(t *testing.T) {
	folder := t.TempDir()
	files := []string{
		cutWinds(t, folder+"/c.nc", 0, 4, "ncks"),
		cutWinds(t, folder+"/a.nc", 5, 5, "ncks", "-4", "-L", "4"),
		folder + "/b.nc",
		folder + "/d.nc",
	}
	// CDO gives each of these its own packing and its own time origin.
	for i, file := range files[2:] {
		plain := cutWinds(t, filepath.Join(t.TempDir(), "plain.nc"), 6+3*i, 8+3*i, "ncks")
		testenv.Run(t, testenv.Tool(t, "cdo"), "-s", "-f", "nc4", "-z", "zip", "pack", fmt.Sprintf("-setreftime,198%d-01-01,00:00:00,minutes", i), plain, file)
	}
	m := mounttest.Mount(t, folder)
	if got := m.Stats().ChunksDecoded; got != 0 {
		t.Errorf("mounting decoded %d chunks", got)
	}
	checkNetCDF(t, append([]string{"series", m.Path()}, files...)...)

	// A month that two files repeat is shown once, unless they disagree.
	again := cutWinds(t, folder+"/again.nc", 4, 4, "ncks")
	checkNetCDF(t, append([]string{"series", mounttest.Mount(t, folder+"/*.nc").Path()}, files...)...)
	testenv.Run(t, testenv.Tool(t, "ncap2"), "-O", "-s", "VWND(0,36,72)=99", again, again)
	if _, err := mounttest.Try(t, folder+"/*.nc"); err == nil || !strings.Contains(err.Error(), "again.nc: its times overlap those of "+files[0]) {
		t.Errorf("a repeated month with another value gives %v", err)
	}
}

func TestIntegersOfASeriesTakeTheNearerLevelHoweverEachFileStoresThem(t *testing.T) {
	folder := t.TempDir()
	checkNetCDF(t, "write", folder)
	checkNetCDF(t, "flags", mounttest.Mount(t, folder).Path(), folder)
}

func TestSeriesZarrKeepsAFloat32Packing(t *testing.T) {
	testenv.Python(t, "zarr")
	folder := t.TempDir()
	checkNetCDF(t, "write", folder)
	file := folder + "/0.nc"
	checkNetCDF(t, "packed", mounttest.Mount(t, file).Path(), mounttest.Mount(t, file, "--values", "physical").Path(), file)
}

func TestNetCDFThatHalofsServesMountsInTurn(t *testing.T) {
	winds := cutWinds(t, filepath.Join(t.TempDir(), "winds.nc"), 0, 5, "ncks")
	first := mounttest.Mount(t, winds, "--periodic", "none")
	for _, source := range []string{first.Path("time", "series.nc"), first.Path("time", "levels")} {
		checkNetCDF(t, "series", mounttest.Mount(t, source).Path(), winds)
	}
	tile := mounttest.Mount(t, first.Path("halo", "1", "UWND,VWND", "2.0.0.nc"))
	checkNetCDF(t, "series", tile.Path(), cutWinds(t, winds+".month", 2, 2, "ncks"))
}

func TestNetCDFThatGrowsKeepsItsEarlierState(t *testing.T) {
	for _, options := range [][]string{{"-3"}, {"-4"}, {"-4", "-L", "1"}} {
		file := cutWinds(t, filepath.Join(t.TempDir(), "winds.nc"), 0, 11, "ncks", options...)
		m, wary := mounttest.Mount(t, file, "--appending"), mounttest.Mount(t, file)
		checkNetCDF(t, "grow", m.Path(), file)
		wantRead(t, wary, "time/levels/000005.nc", syscall.ESTALE)
		wary.AwaitLog("--appending")
		if levels, err := os.ReadDir(m.Path("time", "levels")); len(levels) != 12 {
			t.Errorf("%v: %d levels, error %v", options, len(levels), err)
		}
	}
}

func TestNetCDFDamageAndRewrites(t *testing.T) {
	folder := t.TempDir()
	var files []string
	for i := range 3 {
		files = append(files, fmt.Sprintf("%s/%d.nc", folder, i))
		plain := cutWinds(t, filepath.Join(t.TempDir(), "plain.nc"), 4*i, 4*i+3, "ncks")
		testenv.Run(t, testenv.Tool(t, "nccopy"), "-k", "nc4", "-d", "1", "-c", "TIME/1", plain, files[i])
	}
	sound, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	damaged := bytes.Clone(sound)
	clear(damaged[len(damaged)-2000:][:100]) // within the chunk that was written last
	os.WriteFile(files[0], damaged, 0o644)
	m := mounttest.Mount(t, folder)
	read := func(level int) error {
		_, err := testenv.Try(t, "env", "LC_ALL=C", "cat", m.Path("time", "levels", fmt.Sprintf("%06d.nc", level)))
		for _, errno := range []syscall.Errno{syscall.EIO, syscall.ESTALE} {
			if err != nil && strings.Contains(strings.ToLower(err.Error()), errno.Error()) {
				return errno
			}
		}
		return err
	}
	if first, last := read(0), read(3); first != nil || !errors.Is(last, syscall.EIO) {
		t.Fatalf("the sound level gives %v, and the damaged one %v", first, last)
	}
	m.AwaitLog("0.nc: VWND: chunk 3.0.0: damaged")
	os.WriteFile(files[0], sound, 0o644)
	if err := read(3); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("the repaired level gives %v", err)
	}
	cutWinds(t, files[2], 20, 23, "ncks", "-4", "-L", "1")
	if err := read(10); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("a level of the rewritten file gives %v", err)
	}
}
