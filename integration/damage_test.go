package integration

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/model"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/nd"
)

// writeModel writes U as float32 and V packed, along time, y and x.
func writeModel(t *testing.T, shape, chunk []int) *model.Store {
	t.Helper()
	spec := model.Spec{Dims: []string{"time", "y", "x"}, Shape: shape, Variables: []model.VariableSpec{
		{Name: "U", DType: array.Float32, Chunks: nd.RegularGrid(shape, chunk)},
		{Name: "V", DType: array.Int16, Chunks: nd.RegularGrid(shape, chunk)},
	}}
	store, err := model.Write(t.Context(), filepath.Join(t.TempDir(), "data.zarr"), spec, rand.New(rand.NewPCG(1, 2)))
	testenv.Check(t, err)
	return store
}

// writeWideModel has rows so long that some pages of a damaged chunk's rows are sound.
func writeWideModel(t *testing.T) *model.Store {
	return writeModel(t, []int{8, 4, 4600}, []int{1, 2, 2300})
}

func modelReader(store *model.Store, m *mounttest.Mounted, seed int) *model.Reader {
	return store.NewReader(model.Mounted(m.Path()), rand.New(rand.NewPCG(3, uint64(seed))), new(model.Counts))
}

func wantRead(t *testing.T, m *mounttest.Mounted, path string, want error) {
	t.Helper()
	if _, err := os.ReadFile(m.Path(path)); !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", path, err, want)
	}
}

func TestDamageFailsExactlyThePagesOverIt(t *testing.T) {
	store := writeWideModel(t)
	var chunks []model.Chunk
	for i, fault := range []model.Fault{model.Empty, model.Truncated, model.Garbage, model.DanglingLink, model.FIFO} {
		chunks = append(chunks, store.Chunk(i%2, i+1, i/2%2, i%2))
		testenv.Check(t, chunks[i].Break(fault))
	}
	m := mounttest.Mount(t, store.Folder)
	reader := modelReader(store, m, 0)
	for _, chunk := range chunks {
		testenv.Check(t, reader.Survey(chunk, syscall.EIO))
		m.AwaitLog(chunk.Key())
	}
	for _, chunk := range chunks {
		if lines := strings.Count(m.Log(), "chunk "+chunk.Key()); lines != 1 {
			t.Errorf("the log names %s %d times", chunk.Key(), lines)
		}
	}
	// Nothing tells a repair from other values.
	for _, chunk := range chunks {
		testenv.Check(t, chunk.Break(model.Rewritten))
	}
	for _, chunk := range chunks {
		testenv.Check(t, reader.Survey(chunk, syscall.ESTALE))
	}
}

func TestAChangeIsStaleInExactlyThePagesOverIt(t *testing.T) {
	store := writeWideModel(t)
	m := mounttest.Mount(t, store.Folder)
	for i, fault := range []model.Fault{model.Rewritten, model.Deleted} {
		testenv.Check(t, store.Chunk(i, 3, 1, i).Break(fault))
	}
	for i := range 2 {
		testenv.Check(t, modelReader(store, m, 0).Survey(store.Chunk(i, 3, 1, i), syscall.ESTALE))
	}
}

func TestAChunkThatWasServedAndEvictedKeepsItsVersion(t *testing.T) {
	store := writeWideModel(t)
	m := mounttest.Mount(t, store.Folder, "--memory=40KiB")
	chunk, tile := store.Chunk(0, 0, 0, 0), "halo/0/U/0.0.0.npy"
	wantRead(t, m, tile, nil)
	wantRead(t, m, "time/series.zarr/U/7.0.0", nil)
	// Not even a repair may bring other bytes.
	for _, fault := range []model.Fault{model.Rewritten, model.Empty, model.Rewritten} {
		testenv.Check(t, chunk.Break(fault))
		wantRead(t, m, tile, fault.Errno())
	}
	testenv.Check(t, chunk.Repair())
	wantRead(t, m, tile, nil)
}

func TestAFailedPrefetchHarmsNoReader(t *testing.T) {
	store := writeModel(t, []int{8, 128, 128}, []int{1, 128, 64}) // Smaller levels would share a chunk of series.zarr.
	chunk, disk := store.Chunk(0, 3, 0, 0), t.TempDir()
	// The chunk lies on a disk that is away for a while.
	name := filepath.Join(store.Folder, chunk.Key())
	testenv.Check(t, errors.Join(os.Rename(name, disk+"/chunk"), os.Symlink(disk+"/chunk", name), os.Rename(disk, disk+".away")))
	m := mounttest.Mount(t, store.Folder)
	before := m.Stats().SourceReads
	for _, level := range []string{"0", "1", "2"} {
		wantRead(t, m, "time/series.zarr/U/"+level+".0.0", nil)
	}
	// Three levels of two chunks, and the prefetched one.
	testenv.Eventually(t, "the prefetch fails", func() bool { return m.Stats().SourceReads >= before+8 })
	wantRead(t, m, "time/series.zarr/U/4.0.0", nil)
	testenv.Check(t, os.Rename(disk+".away", disk))
	testenv.Check(t, modelReader(store, m, 0).Survey(chunk, syscall.EIO))
	if failed := m.Stats().ReadErrors; failed != 0 {
		t.Errorf("%d reads failed", failed)
	}
}

func TestAVanishedSourceIsAnErrorUntilItReturns(t *testing.T) {
	store := writeWideModel(t)
	testenv.Check(t, store.Chunk(0, 1, 0, 0).Break(model.Deleted))
	m := mounttest.Mount(t, store.Folder)
	expect := func(want error) {
		t.Helper()
		for _, path := range []string{"halo/0/U/1.0.0.npy", "halo/0/U/2.0.0.npy", "time/levels/000005.nc", "time/V.npy"} {
			wantRead(t, m, path, want)
		}
	}
	testenv.Check(t, os.Rename(store.Folder, store.Folder+".away"))
	expect(syscall.EIO)
	testenv.Check(t, os.Mkdir(store.Folder, 0o700))
	expect(syscall.EIO)
	m.AwaitLog("vanished")
	testenv.Check(t, syscall.Rename(store.Folder+".away", store.Folder))
	expect(nil)
}

// mountOverAMount gives a mount whose source lies on another file system, which a test can stop or unmount.
func mountOverAMount(t *testing.T, flags ...string) (store *model.Store, disk, m *mounttest.Mounted) {
	store = writeWideModel(t)
	disk = mounttest.Mount(t, store.Folder)
	return store, disk, mounttest.Mount(t, disk.Path("time/series.zarr"), flags...)
}

func TestAnUnmountedSourceHasNoAbsentChunks(t *testing.T) {
	_, disk, m := mountOverAMount(t)
	wantRead(t, m, "halo/0/U/0.0.0.npy", nil)
	testenv.Check(t, mount.Unmount(disk.Path(), true))
	testenv.Check(t, os.Remove(disk.Path("time"))) // Other file systems leave no such link for their readers.
	for _, path := range []string{"halo/0/U/3.0.0.npy", "time/levels/000005.nc", "time/V.npy"} {
		wantRead(t, m, path, syscall.EIO)
	}
	m.AwaitLog("unmounted")
}

func TestAStalledDiskTimesOutAndMayComeBack(t *testing.T) {
	store, disk, m := mountOverAMount(t, "--timeout=1s")
	disk.Signal(syscall.SIGSTOP)
	defer disk.Signal(syscall.SIGCONT)
	wantRead(t, m, "time/series.zarr/U/3.0.0", syscall.EIO)
	m.AwaitLog("stopped answering")
	if m.Stats().ReadErrors == 0 {
		t.Error("the failed read is not counted")
	}
	disk.Signal(syscall.SIGCONT)
	testenv.Eventually(t, "the level reads again", func() bool {
		got, err := os.ReadFile(m.Path("time/series.zarr/U/3.0.0"))
		return err == nil && store.ZarrChunk(0, 3).Check(int64(len(got)), got, 0) == nil
	})
}

func TestKilledReadersLeaveNothingBehind(t *testing.T) {
	store := writeModel(t, []int{40, 256, 256}, []int{1, 256, 256})
	m := mounttest.Mount(t, store.Folder)
	for _, level := range []string{"05", "15", "25", "35"} {
		cat := exec.CommandContext(t.Context(), "dd", "bs=1M", "skip=6", "if="+m.Path("time/levels/0000"+level+".nc"))
		out, err := cat.StdoutPipe()
		testenv.Check(t, errors.Join(err, cat.Start()))
		out.Read(make([]byte, 1)) // It now waits, with the file open, for the rest to be taken.
		cat.Process.Kill()
		cat.Wait()
	}
	testenv.Run(t, "cat", m.Path("time/levels/000010.nc"), m.Path("time/levels/000011.nc"))
	for name, levels := range m.Stats().ResidentLevels {
		if len(levels) == 0 || levels[0] != 10 || levels[len(levels)-1] > 12 {
			t.Errorf("%s holds the levels %v", name, levels)
		}
	}
	testenv.Check(t, mount.Unmount(m.Path(), false))
	testenv.Check(t, m.Wait())
}

func TestAnAppendByXarrayLeavesAMountUndisturbed(t *testing.T) {
	python, folder := testenv.Python(t, "xarray", "zarr", "netCDF4"), t.TempDir()
	mounttest.NeedFUSE(t)
	testenv.Run(t, python, "testdata/append.py", mounttest.Binary(t), folder)
}
