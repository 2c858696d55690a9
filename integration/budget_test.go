package integration

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
	"github.com/halofs/halofs/nd"
)

// positionsIn writes the counted series' U, with a number of levels to a chunk.
func positionsIn(t *testing.T, levelsPerChunk int) string {
	folder := filepath.Join(t.TempDir(), "series.zarr")
	testenv.Check(t, zarr.Write(t.Context(), folder, zarr.Options{}, nil, hourly("time", seriesLevels, 1), positions("U", "time", seriesLevels, levelsPerChunk)))
	return folder
}

// readWithPython runs a pattern of windows.py, which reads the given cells of each level, or all for none.
func readWithPython(t *testing.T, m *mounttest.Mounted, pattern string, cells ...int) {
	t.Helper()
	const all = seriesLevels * levelCells
	want := 0
	if len(cells) == 0 {
		want = all * (all - 1) / 2
	}
	for _, cell := range cells {
		want += seriesLevels*cell + levelCells*seriesLevels*(seriesLevels-1)/2
	}
	if got := testenv.Run(t, testenv.Python(t, "netCDF4", "zarr"), "testdata/windows.py", m.Path(), pattern); strings.TrimSpace(got) != fmt.Sprint(want) {
		t.Errorf("%s: the sum is %s, want %d", pattern, got, want)
	}
}

func TestAShortBudgetCostsPassesAndSaysSo(t *testing.T) {
	source := positionsIn(t, seriesLevels) // 55 MiB in six chunks
	for _, pattern := range []string{"levels", "backward"} {
		m := mounttest.Mount(t, source, "--memory=32MiB")
		readWithPython(t, m, pattern)
		if stats := m.Stats(); stats.ChunksDecoded > 2*chunksPerLevel || stats.PeakResidentBytes > 32<<20 {
			t.Errorf("%s: decoded %d chunks, and held %d bytes", pattern, stats.ChunksDecoded, stats.PeakResidentBytes)
		}
		m.AwaitLog("would avoid that")
		advice := regexp.MustCompile(`--memory (\d+MiB) would avoid that`).FindAllStringSubmatch(m.Log(), -1)
		if len(advice) != 1 || !strings.Contains(testenv.Run(t, mounttest.Binary(t), "status", m.Path()), advice[0][0]) {
			t.Fatalf("the log has %q, and status must agree", advice)
		}

		m = mounttest.Mount(t, source, "--memory="+advice[0][1])
		readWithPython(t, m, pattern)
		if stats := m.Stats(); stats.ChunksDecoded != chunksPerLevel || stats.NeededBytes != 0 || stats.BudgetBytes > 64<<20 {
			t.Errorf("%s with %s: %+v", pattern, advice[0][1], stats)
		}
	}
}

func TestStationsDecodeExactlyTheChunksUnderThem(t *testing.T) {
	for _, levelsPerChunk := range []int{1, 16, seriesLevels} {
		m := mounttest.Mount(t, positionsIn(t, levelsPerChunk))
		readWithPython(t, m, "stations", 10*500+10, 300*500+400, 20*500+30, 310*500+410, 590*500+10)
		readWithPython(t, m, "zarr", 300*500+100)
		if got, want := int(m.Stats().ChunksDecoded), 4*seriesLevels/levelsPerChunk; got != want {
			t.Errorf("with %d levels to a chunk: decoded %d, want %d", levelsPerChunk, got, want)
		}
	}
}

func TestThePageCacheStaysWithinTheBudget(t *testing.T) {
	const budget = 12 << 20
	timeLast := positions("U", "y", seriesLevels, 4)
	timeLast.Dims = []string{"y", "x", "time"}
	for name, u := range map[string]*array.Array{
		"shuffled levels": positions("U", "time", seriesLevels, 1), "long chunks": positions("U", "time", seriesLevels, 16), "time last": timeLast,
	} {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), "series.zarr")
			testenv.Check(t, zarr.Write(t.Context(), folder, zarr.Options{}, nil, u))
			mapped := mapSeries(t, mounttest.Mount(t, folder, fmt.Sprint("--memory=", budget)), "U", nd.Range{Stop: seriesRows}, 200)
			order := nd.Runs{{Stop: seriesLevels}}.Indices()
			if name == "shuffled levels" {
				order = rand.New(rand.NewPCG(1, 1)).Perm(seriesLevels)
			}
			mapped.sample(order...)
			testenv.Eventually(t, "the pages fit the budget", func() bool { return mapped.cachedLevels()*4*levelCells <= budget })
		})
	}
}

func TestAnIdleProcessWidensNoWindow(t *testing.T) {
	m := mounttest.Mount(t, positionsIn(t, 1))
	idle := exec.CommandContext(t.Context(), testenv.Python(t, "netCDF4", "zarr"), "testdata/windows.py", m.Path(), "idle")
	defer testenv.Must(idle.StdinPipe()).Close()
	output := bufio.NewReader(testenv.Must(idle.StdoutPipe()))
	testenv.Check(t, idle.Start())
	t.Cleanup(func() { idle.Wait() })
	testenv.Must(output.ReadString('\n'))

	readWithPython(t, m, "levels")
	u := mapSeries(t, m, "U", nd.Range{Stop: seriesRows}, 200)
	u.sample(nd.Runs{{Stop: seriesLevels}}.Indices()...)
	// On many cores, a reader that waits is prefetched for further.
	if got := float64(m.Stats().PeakResidentBytes) / (4 * levelCells); got > float64(3+lateLevels+runtime.NumCPU()/chunksPerLevel)+0.5 {
		t.Errorf("held %.1f levels", got)
	}
}

func TestARemoteSeriesIsFetchedManyChunksAtOnceAndOnlyOnce(t *testing.T) {
	var mu sync.Mutex
	var waiting, most int
	files := http.FileServer(http.Dir(positionsIn(t, 1)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		count := func(change int) {
			mu.Lock()
			defer mu.Unlock()
			waiting += change
			most = max(most, waiting)
		}
		if strings.HasPrefix(r.URL.Path, "/U/") && !strings.Contains(r.URL.Path, "z") {
			count(1)
			time.Sleep(100 * time.Millisecond)
			count(-1)
		}
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	m := mounttest.Mount(t, server.URL)
	readWithPython(t, m, "point", 300*500+100)
	mu.Lock()
	if got := m.Stats().ChunksDecoded; got != seriesLevels || most < 8 {
		t.Errorf("a point's series decoded %d chunks, with %d requests at once", got, most)
	}
	mu.Unlock()
	readWithPython(t, m, "levels")
	readWithPython(t, m, "backward")
	if got := m.Stats().ChunksDecoded; got != seriesLevels*chunksPerLevel {
		t.Errorf("two more passes brought that to %d", got)
	}
}
