package integration

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/nd"
)

// The counted series has levels of 1.2 MB in 3 × 2 chunks.
const (
	seriesLevels, seriesRows, seriesColumns = 48, 600, 500

	levelCells     = seriesRows * seriesColumns
	chunksPerLevel = 6
)

// positions is a variable whose cells hold their own position in C order.
func positions(name, timeDim string, levels, levelsPerChunk int) *array.Array {
	chunks := nd.RegularGrid([]int{levels, seriesRows, seriesColumns}, []int{levelsPerChunk, 200, 250})
	return &array.Array{
		Name: name, Dims: []string{timeDim, "y", "x"}, DType: array.Int32, Chunks: chunks,
		ReadChunk: func(_ context.Context, index []int, dst []byte) error {
			box, cells := chunks.Chunk(index), array.As[int32](dst)[:0]
			for row := range box[:2].Indices() {
				for column := box[2].Start; column < box[2].Stop; column++ {
					cells = append(cells, int32(row[0]*levelCells+row[1]*seriesColumns+column))
				}
			}
			return nil
		},
	}
}

func hourly(name string, levels, step int) *array.Array {
	hours := make([]int64, levels)
	for i := range hours {
		hours[i] = int64(i * step)
	}
	attrs := array.Attrs{{Name: "units", Value: "hours since 2021-03-01"}}
	return array.FromCells(name, []string{name}, array.Int64, nd.RegularGrid([]int{levels}, []int{levels}), attrs, array.BytesOf(hours))
}

// countedSeries writes U; W, whose chunks span 8 levels; and S, on a time axis of its own.
func countedSeries(t *testing.T) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "series.zarr")
	err := zarr.Write(t.Context(), folder, zarr.Options{}, nil,
		hourly("time", seriesLevels, 1), hourly("slow", seriesLevels/4, 4),
		positions("U", "time", seriesLevels, 1), positions("W", "time", seriesLevels, 8), positions("S", "slow", seriesLevels/4, 1))
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

// mapped is a variable's .npy file, mapped as NumPy would.
type mapped struct {
	*testing.T
	cells  []int32
	points []int
}

func mapSeries(t *testing.T, m *mounttest.Mounted, name string, rows nd.Range, points int) *mapped {
	t.Helper()
	file, err := os.Open(m.Path("time", name+".npy"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	prefix := make([]byte, 10)
	info, _ := file.Stat()
	if _, err := file.Read(prefix); err != nil {
		t.Fatal(err)
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Munmap(data) })
	series := &mapped{T: t, cells: array.As[int32](data[10+binary.LittleEndian.Uint16(prefix[8:]):])}
	random := rand.New(rand.NewPCG(5, 5))
	for range points {
		series.points = append(series.points, rows.Start*seriesColumns+random.IntN(rows.Len()*seriesColumns))
	}
	return series
}

func (s *mapped) sample(levels ...int) {
	for _, level := range levels {
		for _, point := range s.points {
			if want := level*levelCells + point; int(s.cells[want]) != want {
				s.Errorf("cell %d holds %d", want, s.cells[want])
				return
			}
		}
	}
}

// cachedLevels is how many levels' worth of the mapping is in the kernel's page cache.
func (s *mapped) cachedLevels() float64 {
	resident := make([]byte, (4*len(s.cells)+4095)/4096)
	if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&s.cells[0])), uintptr(4*len(s.cells)), uintptr(unsafe.Pointer(&resident[0]))); errno != 0 {
		s.Fatal(errno)
	}
	return float64(bytes.Count(resident, []byte{1})) * 4096 / (4 * levelCells)
}

// No reader waits for the kernel's read-ahead, so on a busy machine some can arrive
// after its level was retired. That decodes part of it again, and holds it until the next move.
// The tests of views/internal/timeview, whose kernel is never late, have the exact counts.
const lateLevels = 2

func TestClocksDecodeEachChunkOncePerPass(t *testing.T) {
	source, everywhere := countedSeries(t), nd.Range{Stop: seriesRows}
	for name, test := range map[string]struct {
		flags []string
		read  func(t *testing.T, m *mounttest.Mounted)
		// The bounds on levels' worth of chunks decoded, and the most held at once.
		least, most, held float64
	}{
		"forward": {least: 48, most: 48, held: 3, read: func(t *testing.T, m *mounttest.Mounted) {
			u := mapSeries(t, m, "U", everywhere, 200)
			for step := range 6 * 47 {
				u.sample(step/6, step/6+1)
			}
			if got := m.Stats().ResidentLevels["U"]; len(got) > 2+lateLevels || !slices.Contains(got, 47) {
				t.Errorf("levels %v are resident at the end", got)
			}
			for deadline := time.Now().Add(20 * time.Second); u.cachedLevels() > 2.5+lateLevels; time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("the page cache still holds %.1f levels", u.cachedLevels())
				}
			}
		}},
		"backward": {least: 48, most: 48, held: 3.5, read: func(t *testing.T, m *mounttest.Mounted) {
			u := mapSeries(t, m, "U", everywhere, 200)
			for level := 46; level >= 0; level-- {
				u.sample(level, level+1)
			}
		}},
		"looping": {least: 96, most: 97, held: 3.5, read: func(t *testing.T, m *mounttest.Mounted) {
			u := mapSeries(t, m, "U", everywhere, 200)
			for level := range 95 {
				u.sample(level%48, (level+1)%48)
			}
		}},
		// Each stop's read-ahead reaches into a row of chunks on either side.
		"strided": {least: 8, most: 8 * 5.0 / 3, held: 11, read: func(t *testing.T, m *mounttest.Mounted) {
			mapSeries(t, m, "U", everywhere, 200).sample(0, 6, 12, 18, 24, 30, 36, 42)
		}},
		"two at different times": {least: 42, most: 44.5, held: 7.5, read: func(t *testing.T, m *mounttest.Mounted) {
			u := mapSeries(t, m, "U", everywhere, 200)
			for level := range 20 {
				u.sample(level, level+1, level+25, level+26)
			}
		}},
		"two time axes": {least: 56, most: 58, held: 6.5, read: func(t *testing.T, m *mounttest.Mounted) {
			u, s := mapSeries(t, m, "U", everywhere, 200), mapSeries(t, m, "S", everywhere, 200)
			for level := range 44 {
				u.sample(level, level+1)
				s.sample(level/4, level/4+1)
			}
		}},
		"chunks of many levels": {least: 6, most: 6, held: 24, read: func(t *testing.T, m *mounttest.Mounted) {
			w := mapSeries(t, m, "W", everywhere, 200)
			for level := range 47 {
				w.sample(level, level+1)
			}
		}},
		"one region": {least: 16, most: 16, held: 1, read: func(t *testing.T, m *mounttest.Mounted) {
			u := mapSeries(t, m, "U", nd.Range{Start: 270, Stop: 300}, 50)
			for level := range 47 {
				u.sample(level, level+1)
			}
		}},
		"one point": {least: 16, most: 16, held: 1, read: func(t *testing.T, m *mounttest.Mounted) {
			u := mapSeries(t, m, "U", nd.Range{Start: 300, Stop: 301}, 1)
			for level := range 48 {
				u.sample(level)
			}
		}},
		"a budget of two levels": {flags: []string{"--memory", "2500KB"}, least: 48, most: 52, held: 2.1, read: func(t *testing.T, m *mounttest.Mounted) {
			u := mapSeries(t, m, "U", everywhere, 200)
			for level := range 47 {
				u.sample(level, level+1)
			}
		}},
		// Large reads make the kernel read 2.5 MiB ahead, which is two of these levels.
		"reopening for each pread": {least: 48, most: 48, held: 7, read: func(t *testing.T, m *mounttest.Mounted) {
			for level := range 2 * 47 {
				preadLevel(t, m.Path("time", "U.npy"), level/2+level%2, seriesLevels)
			}
		}},
		"threads in step": {least: 48, most: 48, held: 7, read: func(t *testing.T, m *mounttest.Mounted) {
			for level := range 48 {
				var threads sync.WaitGroup
				for range 4 {
					threads.Go(func() { preadLevel(t, m.Path("time", "U.npy"), level, seriesLevels) })
				}
				threads.Wait()
			}
		}},
		"one sequential read": {least: 48, most: 48, held: 7, read: func(t *testing.T, m *mounttest.Mounted) {
			testenv.Run(t, "sh", "-c", `cat "$0" >/dev/null`, m.Path("time", "U.npy"))
		}},
		"a process for each level": {flags: []string{"--vars", "U"}, least: 48, most: 48, held: 3, read: func(t *testing.T, m *mounttest.Mounted) {
			testenv.Run(t, "sh", "-c", `for f in "$0"/*.nc; do cat "$f" >/dev/null; done`, m.Path("time", "levels"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			m := mounttest.Mount(t, source, test.flags...)
			test.read(t, m)
			stats := m.Stats()
			if got := float64(stats.ChunksDecoded) / chunksPerLevel; got < test.least || got > test.most+lateLevels {
				t.Errorf("decoded %d chunks, or %.2f levels: want %.2f to %.2f", stats.ChunksDecoded, got, test.least, test.most)
			}
			// Beside its levels, a clock keeps the edge of the last one that it left.
			if got := float64(stats.PeakResidentBytes-256<<10) / (4 * levelCells); got > test.held+lateLevels {
				t.Errorf("held %.2f levels, want at most %.2f", got, test.held)
			}
		})
	}
}

// preadLevel checks one level of a file that ends with the given number of them.
func preadLevel(t *testing.T, path string, level, levels int) {
	file, err := os.Open(path)
	if err != nil {
		t.Error(err)
		return
	}
	defer file.Close()
	info, _ := file.Stat()
	cells := make([]int32, levelCells)
	if _, err := file.ReadAt(array.BytesOf(cells), info.Size()-int64(levels-level)*4*levelCells); err != nil {
		t.Error(err)
	}
	for i, got := range cells {
		if int(got) != level*levelCells+i {
			t.Errorf("cell %d of level %d holds %d", i, level, got)
			return
		}
	}
}

func TestListingAndOpeningDecodeNothing(t *testing.T) {
	python := testenv.Python(t, "netCDF4", "h5netcdf", "xarray")
	m := mounttest.Mount(t, countedSeries(t))
	if out := testenv.Run(t, "ls", "-lR", m.Path()); !strings.Contains(out, "000047.nc") || !strings.Contains(out, "47.2.1.npy") {
		t.Errorf("ls -lR lacks the last level or tile:\n%.2000s", out)
	}
	testenv.Run(t, testenv.Tool(t, "ncdump"), "-h", m.Path("time", "series.nc"))
	testenv.Run(t, python, "testdata/time_values.py", "open", m.Path("time"))
	if got := m.Stats().ChunksDecoded; got != 0 {
		t.Errorf("decoded %d chunks", got)
	}
}

// A store with no chunks reads as its fill value, so it can be as large as we like.
func TestSeriesFarLargerThanMemory(t *testing.T) {
	const levels = 2_000_000 // 2.4 TB
	source := t.TempDir()
	for name, text := range map[string]string{
		".zgroup":   `{"zarr_format": 2}`,
		"U/.zattrs": `{"_ARRAY_DIMENSIONS": ["time", "y", "x"]}`,
		"U/.zarray": fmt.Sprintf(`{"zarr_format": 2, "shape": [%d, 600, 500], "chunks": [1, 200, 250], "dtype": "<i4",
			"compressor": null, "filters": null, "order": "C", "fill_value": 7}`, levels),
	} {
		os.MkdirAll(filepath.Dir(filepath.Join(source, name)), 0o755)
		if err := os.WriteFile(filepath.Join(source, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	m := mounttest.Mount(t, source, "--values", "stored")
	cells := mapSeries(t, m, "U", nd.Range{Stop: 1}, 0).cells
	for level := levels - 300; level < levels; level++ {
		for cell := 0; cell < levelCells; cell += 1000 {
			if got := cells[level*levelCells+cell]; got != 7 {
				t.Fatalf("level %d holds %d", level, got)
			}
		}
	}
	if got := m.Stats().PeakResidentBytes; got > 4*4*levelCells {
		t.Errorf("held %d bytes", got)
	}
	if _, err := os.Stat(m.Path("time", "levels", strconv.Itoa(levels-1)+".nc")); err != nil {
		t.Error(err)
	}
}
