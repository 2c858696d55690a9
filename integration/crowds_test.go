package integration

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// stalledSource serves U and V, of 100 levels of 1 MiB, and answers no request for a chunk of U before the test ends.
func stalledSource(t *testing.T) (url string, stalled *atomic.Int64) {
	array, dims := sparseArray("100, 1024, 1024", "1, 512, 1024"), `{"_ARRAY_DIMENSIONS": ["time", "y", "x"]}`
	metadata := fmt.Sprintf(`{"zarr_consolidated_format": 1, "metadata": {".zgroup": {"zarr_format": 2},
		"U/.zarray": %s, "U/.zattrs": %s, "V/.zarray": %[1]s, "V/.zattrs": %[2]s}}`, array, dims)
	files := http.FileServer(http.Dir(writeDocuments(t, ".zmetadata", metadata, "U/.zarray", array, "V/.zarray", array, "U/.zattrs", dims, "V/.zattrs", dims)))
	stalled = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, ok := strings.CutPrefix(r.URL.Path, "/U/"); ok && name != "" && name[0] != '.' && r.Method == http.MethodGet {
			stalled.Add(1)
			<-t.Context().Done()
		}
		files.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, stalled
}

// startReader starts a process that reads a MiB of a file, and ends with the test.
func startReader(t *testing.T, path string, skip int) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "dd", "bs=1M", "count=1", fmt.Sprint("skip=", skip), "if="+path, "of=/dev/null")
	testenv.Check(t, cmd.Start())
	t.Cleanup(func() { cmd.Process.Wait() })
	return cmd
}

// inARead matches the kernel's functions that wait for a direct read or for a page.
var inARead = regexp.MustCompile(`request_wait_answer|folio_wait|wait_on_page`)

// awaitBlocked waits until a process waits for the mount.
func awaitBlocked(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	testenv.Eventually(t, "the reader waits", func() bool {
		where, _ := os.ReadFile(fmt.Sprintf("/proc/%d/wchan", cmd.Process.Pid))
		return inARead.Match(where)
	})
}

// within fails the test unless work ends long before the mount's timeout of two minutes.
func within(t *testing.T, what string, work func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	select {
	case <-done:
	case <-time.After(30 * time.Second):
		t.Fatalf("%s waits for the stalled source", what)
	}
}

func TestStalledReadersHoldUpNoOtherVariable(t *testing.T) {
	for _, budget := range []string{"16MiB", "1GiB"} {
		t.Run(budget, func(t *testing.T) {
			url, _ := stalledSource(t)
			m := mounttest.Mount(t, url, "--values=stored", "--timeout=2m", "--memory="+budget)
			var readers []*exec.Cmd
			for level := range 80 {
				readers = append(readers, startReader(t, m.Path("time/U.npy"), level+1), startReader(t, m.Path(fmt.Sprintf("halo/1/U/%d.0.0.npy", level)), 0))
			}
			for _, reader := range readers {
				awaitBlocked(t, reader)
			}
			within(t, "a reader of another variable", func() {
				for _, path := range []string{"time/V.npy", "halo/1/V/5.1.0.npy", "time/series.zarr/V/7.0.0"} {
					if data, err := os.ReadFile(m.Path(path)); err != nil || bytes.Count(data, []byte{7}) < 512<<10 {
						t.Errorf("%s reads wrong: %v", path, err)
					}
				}
			})
			if got := m.Stats().ReadErrors; got > 0 {
				t.Errorf("%d reads have failed", got)
			}
		})
	}
}

func TestAStalledReaderDiesWhenItIsKilled(t *testing.T) {
	url, stalled := stalledSource(t)
	m := mounttest.Mount(t, url, "--values=stored", "--timeout=2m")
	for _, path := range []string{"halo/1/U/3.0.0.npy", "time/series.zarr/U/9.0.0"} {
		for _, signal := range []os.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			reader := startReader(t, m.Path(path), 0)
			awaitBlocked(t, reader)
			testenv.Eventually(t, "the source is asked", func() bool { return stalled.Load() > 0 })
			// dd handles this signal, which uses up the one interrupt that the kernel sends.
			testenv.Check(t, reader.Process.Signal(syscall.SIGUSR1))
			time.Sleep(20 * time.Millisecond)
			awaitBlocked(t, reader)
			testenv.Check(t, reader.Process.Signal(signal))
			within(t, fmt.Sprint("a reader of ", path, " that is ", signal), func() { reader.Process.Wait() })
		}
	}
	if got := m.Stats().ReadErrors; got > 0 {
		t.Errorf("%d reads count as failed", got)
	}
}

func TestMemoryAndWorkAreBoundedUnder640TileReaders(t *testing.T) {
	const side, tiles = 26, 26 * 26
	source := writeSparse(t, "1, 13312, 13312", "1, 512, 512")
	for _, readers := range []int{64, 128, 640} {
		t.Run(fmt.Sprint(readers), func(t *testing.T) {
			m := mountWithin(t, 16<<20, source, "--values=stored", "--metrics=127.0.0.1:0")
			var next atomic.Int64
			var all sync.WaitGroup
			for range readers {
				all.Go(func() {
					for tile := next.Add(1) - 1; tile < tiles; tile = next.Add(1) - 1 {
						data, err := os.ReadFile(m.Path(fmt.Sprintf("halo/1/U/0.%d.%d.npy", tile/side, tile%side)))
						if err != nil || bytes.Count(data, []byte{7}) < 513*513 {
							t.Errorf("tile %d reads wrong: %v", tile, err)
						}
					}
				})
			}
			all.Wait()
			// A tile lies over nine chunks, and takes two requests. A server that is short of memory collects without end.
			decoded, collections := m.Stats().ChunksDecoded, metric(t, m, "go_gc_duration_seconds_count")
			t.Logf("%d decodes, %g collections", decoded, collections)
			if decoded > 15*tiles || collections > 100 && !testenv.Race() {
				t.Error("that is too much work")
			}
		})
	}
}

func metric(t *testing.T, m *mounttest.Mounted, name string) (value float64) {
	t.Helper()
	_, rest, _ := strings.Cut(m.Log(), "metrics are at ")
	response, err := http.Get(strings.Fields(rest)[0])
	testenv.Check(t, err)
	defer response.Body.Close()
	var text bytes.Buffer
	text.ReadFrom(response.Body)
	_, rest, _ = strings.Cut(text.String(), "\n"+name+" ")
	_, err = fmt.Sscan(rest, &value)
	testenv.Check(t, err)
	return value
}
