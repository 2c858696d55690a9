package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// runQuietly is testenv.Run for a program that must not print a warning either.
func runQuietly(t *testing.T, name string, args ...string) string {
	t.Helper()
	warnings := filepath.Join(t.TempDir(), "stderr")
	out, err := testenv.Try(t, "sh", slices.Concat([]string{"-c", `exec "$@" 2>"$0"`, warnings, testenv.Tool(t, name)}, args)...)
	if text, _ := os.ReadFile(warnings); err != nil || len(text) > 0 {
		t.Fatalf("%s %.200s: %v\n%s", name, strings.Join(args, " "), err, text)
	}
	return out
}

// written runs a program whose last argument is a NetCDF file to write, and returns that file's cells.
func written(t *testing.T, name string, args ...string) []byte {
	t.Helper()
	output := filepath.Join(t.TempDir(), "out.nc")
	runQuietly(t, name, append(args, output)...)
	runQuietly(t, "ncks", "-b", output+".raw", output, output+".copy")
	return rawCells(t, output+".raw")
}

func rawCells(t *testing.T, path string) []byte {
	t.Helper()
	cells, err := os.ReadFile(path)
	if err != nil || len(cells) == 0 {
		t.Fatalf("no cells in %s: %v", path, err)
	}
	return cells
}

// A windSource holds the same values as a file that programs can read by themselves.
type windSource struct{ name, source, original string }

// windSources returns four years of real winds, as users keep them.
func windSources(t *testing.T) []windSource {
	t.Helper()
	python, folder := testenv.Python(t, "xarray", "zarr", "netCDF4"), t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	classic, packed := in("classic.nc"), in("packed.nc")
	runQuietly(t, "ncks", "-d", "TIME,0,47", testenv.Ferret(t, "monthly_navy_winds.cdf"), classic)
	testenv.Run(t, python, "testdata/wind_copies.py", classic, folder)
	return []windSource{
		{"classic", classic, classic},
		{"Zarr", in("winds.zarr"), classic},
		{"a file for each year", in("years"), classic},
		{"packed NetCDF-4", packed, packed},
		{"packed Zarr", in("packed.zarr"), packed},
	}
}

func TestCDOAndNCOGiveWhatTheyDoOnTheOriginal(t *testing.T) {
	// Each job gets the series as one file, and as a list of files.
	jobs := map[string]func(t *testing.T, series string, levels []string) []byte{
		"cdo showtimestamp": func(t *testing.T, series string, _ []string) []byte {
			return []byte(runQuietly(t, "cdo", "-s", "showtimestamp", series))
		},
		"cdo timmean": func(t *testing.T, series string, _ []string) []byte {
			return written(t, "cdo", "-s", "-b", "F64", "timmean", series)
		},
		"cdo mergetime": func(t *testing.T, _ string, levels []string) []byte {
			return written(t, "cdo", append([]string{"-s", "-b", "F64", "mergetime"}, levels...)...)
		},
		"ncrcat": func(t *testing.T, _ string, levels []string) []byte {
			return written(t, "ncrcat", levels...)
		},
		"ncks": func(t *testing.T, series string, _ []string) []byte {
			return written(t, "ncks", "-d", "TIME,5,40,7", "-d", "FNOCY,-30.0,45.0", "-d", "FNOCX,3,,2", series)
		},
	}
	want := map[[2]string][]byte{}
	for _, s := range windSources(t) {
		m := mounttest.Mount(t, s.source)
		levels, _ := filepath.Glob(m.Path("time/levels/*.nc"))
		for name, job := range jobs {
			t.Run(s.name+"/"+name, func(t *testing.T) {
				key := [2]string{s.original, name}
				if want[key] == nil {
					want[key] = job(t, s.original, []string{s.original})
				}
				if got := job(t, m.Path("time/series.nc"), levels); !bytes.Equal(got, want[key]) {
					t.Errorf("%d bytes of other values than the original's %d", len(got), len(want[key]))
				}
			})
		}
	}
}

// CDO weights a mean by cell_measures, and finds the pressure of a level from formula_terms.
func TestSubsetsAndTilesKeepWhatCDOComputesWith(t *testing.T) {
	original := filepath.Join(t.TempDir(), "model.nc")
	runQuietly(t, "ncgen", "-o", original, "testdata/model_levels.cdl")
	subset, whole := mounttest.Mount(t, original, "--vars", "ta"), mounttest.Mount(t, original)
	for _, operator := range []string{"-fldmean", "-ml2pl,60000"} {
		compute := func(file string) string {
			return runQuietly(t, "cdo", "-s", "outputf,%.9g", "-sortname", operator, "-selname,ta,ps", file)
		}
		want := compute(original)
		for _, file := range []string{subset.Path("time/series.nc"), whole.Path("halo/1/ta/0.0.0.0.nc")} {
			if got := compute(file); got != want || want == "" {
				t.Errorf("cdo %s %s gives\n%sand on the original\n%s", operator, file, got, want)
			}
		}
	}
	if header := runQuietly(t, "ncdump", "-h", whole.Path("halo/0/ua/0.0.0.0.nc")); strings.Contains(header, "float ps(") {
		t.Errorf("a tile of a staggered variable holds all of the surface pressure:\n%s", header)
	}
}

// GDAL's Zarr has the CRS in an attribute of its own, and nothing that marks x and y.
func TestGDALPlacesANetCDFTileOfItsOwnZarr(t *testing.T) {
	store := testenv.Shared(t, "zarr", "generated", "v2_gdal_bands.zarr")
	describe := func(source string, window ...string) string {
		cells := runQuietly(t, "gdal_translate", slices.Concat([]string{"-q", "-of", "XYZ"}, window, []string{source, "/vsistdout/"})...)
		return cells + runQuietly(t, "gdalsrsinfo", "-o", "epsg", source)
	}
	want := describe(fmt.Sprintf("ZARR:%q:/Band3", store), "-srcwin", "15", "15", "13", "5")
	if got := describe(mounttest.Mount(t, store).Path("halo/1/Band3/1.1.nc")); got != want || !strings.Contains(want, "EPSG:32631") {
		t.Errorf("the tile has\n%s\nand the store\n%s", got, want)
	}
}

// confineMPI lets Open MPI run any number of ranks, as any user, on this machine alone.
func confineMPI(t *testing.T) {
	t.Helper()
	testenv.Tool(t, "mpirun")
	for name, value := range map[string]string{
		"OMPI_MCA_plm":                       "isolated",
		"OMPI_MCA_pml":                       "ob1",
		"OMPI_MCA_btl":                       "self,vader",
		"OMPI_MCA_oob_tcp_if_include":        "lo",
		"OMPI_MCA_rmaps_base_oversubscribe":  "1",
		"OMPI_MCA_hwloc_base_binding_policy": "none",
		"OMPI_ALLOW_RUN_AS_ROOT":             "1",
		"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM":     "1",
		"HWLOC_COMPONENTS":                   "-gl", // It would probe for X servers.
	} {
		t.Setenv(name, value)
	}
}

func TestFortranRanksReadTheOriginalsValuesAndShareOneDecode(t *testing.T) {
	confineMPI(t)
	reader := filepath.Join(t.TempDir(), "read_levels")
	netCDF := strings.Fields(testenv.Run(t, testenv.Tool(t, "nf-config"), "--fflags", "--flibs"))
	testenv.Run(t, testenv.Tool(t, "mpifort"), append([]string{"-o", reader, "testdata/read_levels.f90"}, netCDF...)...)
	read := func(ranks int, file, variable string) (cells [][]byte) {
		output := filepath.Join(t.TempDir(), "cells")
		testenv.Run(t, "mpirun", "-n", strconv.Itoa(ranks), reader, file, variable, output)
		for rank := range ranks {
			cells = append(cells, rawCells(t, fmt.Sprintf("%s.%d", output, rank)))
		}
		return cells
	}

	for _, s := range windSources(t) {
		if !strings.HasSuffix(s.source, ".zarr") {
			continue
		}
		const chunks = 48 * 6
		want := read(1, s.original, "VWND")[0]
		for _, ranks := range []int{1, 4} {
			m := mounttest.Mount(t, s.source)
			for rank, got := range read(ranks, m.Path("time/series.nc"), "VWND") {
				if !bytes.Equal(got, want) {
					t.Errorf("%s: rank %d of %d read other values than the original's", s.name, rank, ranks)
				}
			}
			if decoded := m.Stats().ChunksDecoded; decoded != chunks {
				t.Errorf("%s: %d ranks decoded %d chunks of %d", s.name, ranks, decoded, chunks)
			}
		}
	}

	// The winds' levels are so small that few leave the window. These are held to a budget of 10 levels in 48.
	m := mounttest.Mount(t, countedSeries(t), "--memory", "12MB")
	ranks := read(4, m.Path("time/series.nc"), "U")
	if decoded := m.Stats().ChunksDecoded; decoded > (seriesLevels+lateLevels)*chunksPerLevel {
		t.Errorf("4 ranks decoded %d chunks of %d", decoded, seriesLevels*chunksPerLevel)
	}
	for rank, cells := range ranks {
		for position, got := range array.As[float32](cells) {
			if got != float32(position) {
				t.Fatalf("rank %d read %v at %d", rank, got, position)
			}
		}
	}
}
