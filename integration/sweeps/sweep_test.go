package sweeps

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/nd"
)

func checkSweeps(t *testing.T, args ...string) {
	t.Helper()
	checkSweepsWith(t, "sweeps.py", args...)
}

func checkSweepsWith(t *testing.T, name string, args ...string) {
	t.Helper()
	python := testenv.Python(t, "xarray", "zarr", "scipy", "healpy", "rioxarray", "netCDF4")
	script := filepath.Join(testenv.Root(), "integration/sweeps/testdata", name)
	testenv.Run(t, "env", append([]string{"-C", t.TempDir(), python, "-B", script, mounttest.Binary(t)}, args...)...)
}

func TestSweepEqualsScipy(t *testing.T)  { checkSweeps(t, "rasters") }
func TestSweepEqualsHealpy(t *testing.T) { checkSweeps(t, "healpix") }

func TestKernelsEqualTheirOracles(t *testing.T) {
	testenv.Tool(t, "gdaldem")
	for _, check := range []string{"wide", "levels", "weights", "terrain", "sky"} {
		t.Run(check, func(t *testing.T) { checkSweepsWith(t, "sweep_kernels.py", check) })
	}
}

func TestSweepKeepsEveryGrid(t *testing.T) {
	folder, _ := filepath.Abs(testenv.Shared(t, "grids"))
	checkSweeps(t, "grids", folder)
}

func TestSweepWithGDAL(t *testing.T) {
	testenv.Tool(t, "gdaldem")
	checkSweeps(t, "gdal")
}

func TestSweepKeepsTheDirectionsOfRowsAndColumns(t *testing.T) {
	testenv.Tool(t, "gdalwarp")
	testenv.Tool(t, "ncpdq")
	checkSweeps(t, "directions")
}

func TestSweepWithCDOAndNCO(t *testing.T) {
	testenv.Tool(t, "cdo")
	testenv.Tool(t, "ncap2")
	checkSweeps(t, "netcdf")
}

func TestSweepFindsAProgramsReach(t *testing.T) {
	testenv.Tool(t, "cdo")
	checkSweepsWith(t, "sweep_programs.py", "reach")
}

func TestSweepRefusesAProgramThatHasChanged(t *testing.T) {
	checkSweepsWith(t, "sweep_programs.py", "edits")
}

func TestSweepIntoFiles(t *testing.T) {
	for _, tool := range []string{"gdaldem", "cdo", "ncap2", "ncdump"} {
		testenv.Tool(t, tool)
	}
	testenv.Python(t, "h5netcdf")
	for _, check := range []string{"geotiff", "netcdf", "life", "several"} {
		t.Run(check, func(t *testing.T) { checkSweepsWith(t, "sweep_files.py", check) })
	}
	t.Run("grids", func(t *testing.T) {
		checkSweepsWith(t, "sweep_files.py", "grids", testenv.Must(filepath.Abs(testenv.Shared(t, "grids"))))
	})
}

func TestSweepMergesSmallChunks(t *testing.T) {
	testenv.Tool(t, "gdaldem")
	testenv.Tool(t, "cdo")
	checkSweepsWith(t, "sweep_halos.py", "merging")
}

func TestSweepWithPaddingAndFurtherHalos(t *testing.T) {
	checkSweepsWith(t, "sweep_halos.py", "sweeps")
}

func TestTilesWithPaddingAndFurtherHalos(t *testing.T) {
	mounttest.NeedFUSE(t)
	checkSweepsWith(t, "sweep_halos.py", "mounts")
}

// writeNoise stores a float32 raster, z, of rows × 4 square chunks.
func writeNoise(t *testing.T, rows, side int) (path string, cells []byte) {
	t.Helper()
	r, values := rand.New(rand.NewPCG(1, 1)), make([]float32, rows*4*side*side)
	for i := range values {
		values[i] = r.Float32()
	}
	path, cells = filepath.Join(t.TempDir(), "noise.zarr"), array.BytesOf(values)
	chunks := nd.RegularGrid([]int{rows * side, 4 * side}, []int{side, side})
	if err := zarr.Write(t.Context(), path, zarr.Options{}, nil, array.FromCells("z", []string{"y", "x"}, array.Float32, chunks, nil, cells)); err != nil {
		t.Fatal(err)
	}
	return path, cells
}

func wantSwept(t *testing.T, out string, want []byte) {
	t.Helper()
	ds, err := dataset.Open(t.Context(), out, dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer ds.Close()
	if got, err := ds.Variables[0].ReadAll(t.Context()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s has other cells than expected (%v)", out, err)
	}
}

func TestKilledSweepStaysClosedAndResumes(t *testing.T) {
	source, cells := writeNoise(t, 3, 16)
	out, notes := filepath.Join(t.TempDir(), "out.zarr"), t.TempDir()
	mounttest.Binary(t) // Other tests share it, so it is built before TMPDIR moves.
	t.Setenv("TMPDIR", t.TempDir())
	const killOnce = `echo $HALOFS_TILE >> "$2/log"; [ $HALOFS_TILE = 1.2 ] && mkdir "$2/once" && kill -KILL $PPID; cp "$0" "$1"`
	args := []string{"sweep", "--workers=1", "--halo=1", "--chunks=x=16", source, out, "--", "sh", "-c", killOnce, "{in.npy}", "{out.npy}", notes}
	if _, err := testenv.Try(t, mounttest.Binary(t), args...); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("got %v, want the sweep killed", err)
	}
	checkSweeps(t, "closed", out, filepath.Join(out, "z"))
	for _, path := range []string{out, filepath.Join(out, "z")} {
		for _, reader := range [][]string{{testenv.Tool(t, "gdalinfo"), path}, {mounttest.Binary(t), "info", path}} {
			if _, err := testenv.Try(t, reader[0], reader[1:]...); err == nil {
				t.Errorf("%q opens an unfinished result", reader)
			}
		}
	}
	wantSweepRefused(t, "other settings", source, out, "--kernel=max")
	testenv.Run(t, mounttest.Binary(t), args...)
	wantSwept(t, out, cells)
	if log, _ := os.ReadFile(filepath.Join(notes, "log")); len(strings.Fields(string(log))) != 13 {
		t.Errorf("the program ran on %q, want each of 12 tiles once and the killed one again", log)
	}

	chunk := filepath.Join(source, "z/c/1/1")
	data, _ := os.ReadFile(filepath.Join(source, "z/c/0/0"))
	os.WriteFile(chunk, data, 0o666)
	wantSweepRefused(t, "source has changed", args[1:]...)
}

func TestSweepUnderNohupOutlivesAHangup(t *testing.T) {
	source, cells := writeNoise(t, 1, 8)
	out := filepath.Join(t.TempDir(), "out.zarr")
	testenv.Run(t, "nohup", mounttest.Binary(t), "sweep", source, out, "--", "sh", "-c", `kill -HUP $PPID; cp "$0" "$1"`, "{in.npy}", "{out.npy}")
	wantSwept(t, out, cells)
}

func TestSweepResumesAfterAFullDisk(t *testing.T) {
	source, cells := writeNoise(t, 3, 128)
	disk := t.TempDir()
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"); err != nil {
		t.Skipf("only root can mount a small tmpfs: %v", err)
	}
	t.Cleanup(func() { syscall.Unmount(disk, syscall.MNT_DETACH) })
	ballast, out := filepath.Join(disk, "ballast"), filepath.Join(disk, "out.zarr")
	args := []string{source, out, "--kernel=max", "--disc=0", "--codec=none"}
	// The disk fills at the state, at two places among the chunks, and at the metadata.
	for _, free := range []int{0, 100, 500, 12*64 + 16} {
		os.Remove(ballast)
		if err := os.WriteFile(ballast, make([]byte, (1024-free)<<10), 0o666); err != nil {
			t.Fatal(err)
		}
		wantSweepRefused(t, "no space left on device", args...)
		if _, err := testenv.Try(t, mounttest.Binary(t), "info", out); err == nil {
			t.Errorf("the result opens after a full disk with %d KiB free", free)
		}
	}
	first, _ := os.Stat(filepath.Join(out, "z/0.0"))
	os.Remove(ballast)
	testenv.Run(t, mounttest.Binary(t), append([]string{"sweep"}, args...)...)
	wantSwept(t, out, cells)
	if again, _ := os.Stat(filepath.Join(out, "z/0.0")); !os.SameFile(first, again) {
		t.Error("a finished chunk was written again")
	}
}

func TestPartsRunAtOnceOverAnotherStore(t *testing.T) {
	source, cells := writeNoise(t, 2, 16)
	for range 3 {
		out := t.TempDir()
		os.WriteFile(filepath.Join(out, ".zgroup"), nil, 0o666)
		var parts []*exec.Cmd
		for _, part := range []string{"9/10", "0/10", "1/10", "2/10", "3/10", "4/10", "5/10", "6/10", "7/10", "7/10"} {
			cmd := exec.CommandContext(t.Context(), mounttest.Binary(t), "sweep", source, out, "--kernel=min", "--disc=0", "--overwrite", "--part", part)
			cmd.Stderr = new(bytes.Buffer)
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			parts = append(parts, cmd)
		}
		for _, cmd := range parts {
			if err := cmd.Wait(); err != nil {
				t.Errorf("%v: %v: %s", cmd.Args, err, cmd.Stderr)
			}
		}
		wantSwept(t, out, cells)
	}
}

func TestSweepRefusesBadCommands(t *testing.T) {
	source, cells := writeNoise(t, 1, 8)
	out := filepath.Join(t.TempDir(), "out.zarr")
	for cause, args := range map[string][]string{
		"either --kernel":        {source, out},
		"put -- before":          {source, out, "cp", "{in.npy}", "{out.npy}"},
		"count from 0":           {source, out, "--kernel=mean", "--part=8/8"},
		"width 2, but":           {source, out, "--kernel=mean", "--disc=2", "--halo=1"},
		"either --resume":        {source, out, "--kernel=mean", "--resume", "--overwrite"},
		"neither a sweep nor":    {source, testenv.Must(filepath.Abs("testdata")), "--kernel=mean"},
		"holds the source":       {source, filepath.Dir(source), "--kernel=mean", "--overwrite"},
		"lies in the source":     {source, filepath.Join(source, "z"), "--kernel=mean", "--overwrite"},
		"local or shared":        {source, "s3://bucket/out.zarr", "--kernel=mean"},
		"--values stored":        {source, out, "--kernel=mean", "--values=stored"},
		"not \"gzip\"":           {source, out, "--kernel=mean", "--codec=gzip"},
		"is no option of sbatch": {source, out, "--kernel=mean", "--slurm=2", "--sbatch=30"},
	} {
		wantSweepRefused(t, cause, args...)
	}
	if _, err := os.Stat(out); err == nil {
		t.Error("a refused sweep made its output folder")
	}
	wantSwept(t, source, cells)
}

func TestSweepStaysWithinItsMemory(t *testing.T) {
	if testenv.Race() {
		t.Skip("the race detector multiplies memory")
	}
	// Absent chunks make an input of 1 GiB that takes no disk.
	source := t.TempDir()
	const sparse = `{"zarr_format": 3, "node_type": "array", "shape": [16384, 16384], "data_type": "float32", "fill_value": 1,
		"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [512, 512]}}, "chunk_key_encoding": "default",
		"codecs": [{"name": "bytes", "configuration": {"endian": "little"}}], "dimension_names": ["y", "x"]}`
	os.WriteFile(filepath.Join(source, "zarr.json"), []byte(sparse), 0o666)
	// time(1) forks, so the figure is the sweep's own and not inherited from this test's process.
	report := filepath.Join(t.TempDir(), "peak")
	testenv.Run(t, testenv.Tool(t, "time"), "-f", "%M", "-o", report, mounttest.Binary(t),
		"sweep", source, filepath.Join(t.TempDir(), "out.zarr"), "--kernel=mean", "--memory=128MiB", "--workers=64")
	text, _ := os.ReadFile(report)
	if peak, err := strconv.Atoi(strings.TrimSpace(string(text))); err != nil || peak > 128<<10 {
		t.Errorf("the peak was %s KiB, above the budget of 128 MiB", text)
	}
}

func wantSweepRefused(t *testing.T, cause string, args ...string) {
	t.Helper()
	testenv.WantRefusal(t, cause, mounttest.Binary(t), append([]string{"sweep", "-q"}, args...)...)
}
