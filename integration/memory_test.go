package integration

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/testing/model"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// scaled is quick, or full where HALOFS_LONG is set.
func scaled(quick, full int) int {
	if os.Getenv("HALOFS_LONG") != "" {
		return full
	}
	return quick
}

// mountWithin mounts with a budget, and holds the server's peak to its bound when the test ends.
func mountWithin(t *testing.T, budget int64, source string, flags ...string) *mounttest.Mounted {
	m := mounttest.Mount(t, source, append(flags, fmt.Sprint("--memory=", budget))...)
	t.Cleanup(func() { wantWithinBound(t, m, budget) })
	return m
}

func wantWithinBound(t *testing.T, m *mounttest.Mounted, budget int64) {
	shared := testenv.Must(memory.Shared(m.PID))
	peak, bound := m.PeakMemory()-shared, memory.Bound(budget)
	t.Logf("peak %.0f MB, bound %.0f MB, and %.0f MB of clients' arrays", float64(peak)/1e6, float64(bound)/1e6, float64(shared)/1e6)
	if peak > bound && !testenv.Race() {
		t.Error("the server is over its bound")
	}
}

func together(t *testing.T, readers int, read func(reader int) error) {
	// A page fault holds on to its processor.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(readers))
	var all sync.WaitGroup
	for reader := range readers {
		all.Go(func() {
			if err := read(reader); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

// writeDocuments writes a store of metadata alone, from names and contents in turn.
func writeDocuments(t *testing.T, documents ...string) string {
	folder := filepath.Join(t.TempDir(), "sparse.zarr")
	documents = append(documents, ".zgroup", `{"zarr_format": 2}`)
	for i := 0; i < len(documents); i += 2 {
		path := filepath.Join(folder, documents[i])
		testenv.Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testenv.Check(t, os.WriteFile(path, []byte(documents[i+1]), 0o600))
	}
	return folder
}

func sparseArray(shape, chunks string) string {
	return `{"zarr_format": 2, "dtype": "|u1", "fill_value": 7, "order": "C", "compressor": null, "filters": null, "shape": [` +
		shape + `], "chunks": [` + chunks + `]}`
}

// writeSparse writes a variable U along time, y and x whose chunks are all absent, so that every cell is 7.
func writeSparse(t *testing.T, shape, chunks string) string {
	return writeDocuments(t, "U/.zarray", sparseArray(shape, chunks), "U/.zattrs", `{"_ARRAY_DIMENSIONS": ["time", "y", "x"]}`)
}

// readSevens reads from the end of a file, past the page cache so that the server sees the whole request.
func readSevens(path string, fromEnd int64, length int) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECT, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd)
	got := make([]byte, length)
	if _, err := file.ReadAt(got, size-fromEnd); err != nil || strings.Trim(string(got), "\x07") != "" {
		return fmt.Errorf("%s reads wrong, %d bytes from its end: %v", path, fromEnd, err)
	}
	return nil
}

func TestMemoryIsBoundedUnder64MixedReaders(t *testing.T) {
	for _, c := range []struct {
		name         string
		budget       int64
		shape, chunk []int
	}{
		{"a series larger than the budget", 16 << 20, []int{24, 520, 520}, []int{1, 260, 260}},
		{"a level larger than the budget", 2 << 20, []int{3, 1024, 1024}, []int{1, 64, 1024}},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := writeModel(t, c.shape, c.chunk)
			m := mounttest.Mount(t, store.Folder, fmt.Sprint("--memory=", c.budget))
			defer wantWithinBound(t, m, c.budget) // while the clients live
			clients := make([]*model.Python, scaled(4, 16))
			for i := range clients {
				clients[i] = startPython(t, m)
			}
			together(t, 64, func(reader int) error {
				if reader < len(clients) {
					return modelReader(store, m, reader).ActInPython(clients[reader], 40)
				}
				return modelReader(store, m, reader).Act(scaled(4, 40))
			})
		})
	}
}

func TestMemoryIsBoundedWithHugeChunks(t *testing.T) {
	const chunk = 64 << 20
	m := mountWithin(t, 200<<20, writeSparse(t, "16, 8192, 8192", "1, 8192, 8192"), "--values=stored")
	together(t, 16, func(reader int) error { return readSevens(m.Path("time/U.npy"), int64(reader+1)*chunk, 1<<20) })
}

func TestMemoryIsBoundedWithTinyChunks(t *testing.T) {
	// A request lies over a chunk for every 4 bytes. In full, up to a million are read.
	for readers, length := range map[int]int{64: scaled(1<<14, 1<<16), 640: 1 << 12} {
		t.Run(fmt.Sprint(readers), func(t *testing.T) {
			m := mountWithin(t, 16<<20, writeSparse(t, "64, 256, 256", "1, 1, 4"), "--values=stored")
			together(t, readers, func(reader int) error {
				return readSevens(m.Path("time/U.npy"), int64((reader%scaled(1, readers)+1)*length), length)
			})
		})
	}
}

func TestMemoryIsBoundedWithAChunkOfManyLevels(t *testing.T) {
	m := mountWithin(t, 8<<20, writeSparse(t, "1000000, 1, 1", "1000000, 1, 1"), "--values=stored")
	testenv.Check(t, readSevens(m.Path("time/U.npy"), 4096, 4096))
	m.Stats()
	testenv.Run(t, "ls", m.Path("time/window/999999.nc"))
}

func TestMemoryIsBoundedAfterFindOverAMillionTiles(t *testing.T) {
	m := mountWithin(t, 8<<20, writeSparse(t, "100, 1000, 1000", "1, 10, 10"))
	// Unless find asks for a size, it looks nothing up. It asks for some levels at a time, to end within its timeout.
	levels := []string{"0", "1?", "2?", "3?", "4?", "5?", "6?", "7?", "8?", "9?", "[1-9]"}[:scaled(1, 11)]
	sizes := 0
	for _, level := range levels {
		found := testenv.Run(t, "find", m.Path("halo/1/U"), "-name", "*.npy", "-printf", "t", "-name", level+".*", "-size", "+0", "-printf", "s")
		if sizes += strings.Count(found, "s"); strings.Count(found, "t") != 1e6 {
			t.Errorf("found %d tiles", strings.Count(found, "t"))
		}
	}
	if sizes != scaled(1e4, 1e6) {
		t.Errorf("found the sizes of %d tiles", sizes)
	}
}

func TestLimitsAreRefusedByNameInLittleMemory(t *testing.T) {
	const many = "1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1"
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	source := writeDocuments(t,
		"sound/.zarray", sparseArray("1000000, 1000000", "1000, 1000"),
		"sound/.zattrs", `{"_ARRAY_DIMENSIONS": ["y", "x"]}`,
		"chunk/.zarray", sparseArray("1000000, 1000000", "1000000, 1000000"),
		"array/.zarray", sparseArray("4000000000, 4000000000", "1, 1"),
		"rank/.zarray", sparseArray(many+","+many+","+many, many+","+many+","+many),
		"nesting/.zarray", sparseArray("1", "1"), "nesting/.zattrs", `{"a": `+deep+`}`,
		"document/.zarray", "")
	testenv.Check(t, os.Truncate(filepath.Join(source, "document/.zarray"), 1<<40))
	m := mountWithin(t, 8<<20, source)
	for _, name := range []string{"chunk", "array", "rank", "nesting", "document"} {
		_, line, _ := strings.Cut(m.Log(), `"`+name+`" is left out`)
		if line, _, _ = strings.Cut(line, "\n"); !strings.Contains(line, "limit") {
			t.Errorf("%s is refused with %q", name, line)
		}
	}

	wantRead(t, m, "halo/16385/sound/0.0.npy", syscall.ENOENT)
	m.AwaitLog("limit of 16384")
	wantRead(t, m, "halo/99999999999999999999/sound/0.0.npy", syscall.ENOENT)
	// The widest tile that is allowed has a gigabyte.
	testenv.Check(t, readSevens(m.Path("halo/16384/sound/500.500.nc"), 1<<20, 1<<20))

	if _, err := mounttest.Try(t, source, "--memory=500KB"); err == nil || !strings.Contains(err.Error(), "at least 978KiB") {
		t.Errorf("a budget below one chunk gives %v", err)
	}
}
