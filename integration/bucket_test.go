package integration

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// These are parts of TestRemote, whose S3 server they share.

func (o *remoteOcean) levelOfALargeFile(t *testing.T) {
	folder := t.TempDir()
	var chunks int64 // the stored bytes of level 70, as h5py finds them
	fmt.Sscan(testenv.Run(t, testenv.Python(t, "xarray", "netCDF4", "h5py"), "testdata/remote_files.py", "large", folder), &chunks)
	o.s3.Put(t, "private/large/large.nc", testenv.Must(os.ReadFile(folder+"/large.nc")))
	level, cache := string(testenv.Must(os.ReadFile(folder+"/level.bin"))), t.TempDir()
	for _, most := range []int64{chunks + chunks/5, 1} {
		m := mounttest.Mount(t, "s3://private/large/large.nc", "--isel", "time=70:71", "--cache", cache)
		if !strings.HasSuffix(testenv.Run(t, "cat", m.Path("time/U.npy")), level) {
			t.Error("wrong values")
		}
		stats := m.Stats()
		t.Logf("%d requests for %d bytes, with the mount; the chunks have %d", stats.SourceReads, stats.SourceBytes, chunks)
		if stats.SourceBytes > most {
			t.Errorf("want at most %d bytes", most)
		}
	}
}

func (o *remoteOcean) globs(t *testing.T) {
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4"), "testdata/remote_files.py", "split", folder, o.folder+"/ocean.nc")
	o.s3.Upload(t, folder, "private/split")
	o.s3.Put(t, "private/split/flat/._0.nc", []byte("what macOS adds"))
	o.s3.Put(t, "private/split/flat/notes.txt", []byte("no data"))
	for _, source := range []string{"flat", "flat/", "flat/*.nc", "flat/[0-5].nc", "day=?/a b/ocean.nc", "*/*/*"} {
		m := mounttest.Mount(t, "s3://private/split/"+source)
		if o.wantSeries(t, m); strings.HasSuffix(source, "*.nc") && m.Stats().SourceReads > 1+2*remoteLevels {
			t.Errorf("%d requests for the listing and six small files", m.Stats().SourceReads)
		}
	}
	m := mounttest.Mount(t, "s3://private/split/flat/*.nc", "--prefetch", "0")
	o.s3.Put(t, "private/split/flat/4.nc", testenv.Must(os.ReadFile(folder+"/flat/5.nc")))
	if err := o.level(t, m, 4); err != nil && !errors.Is(err, syscall.ESTALE) {
		t.Errorf("a file that was replaced gives %v", err)
	}
}

// As Amazon and Ceph do, this server denies what it does not have.
func (o *remoteOcean) deniedChunks(t *testing.T) {
	var expired atomic.Bool
	files := http.FileServer(http.Dir(o.folder))
	server := remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer := httptest.NewRecorder()
		files.ServeHTTP(answer, r)
		if answer.Code == http.StatusNotFound || expired.Load() || r.URL.Query().Has("list-type") || r.URL.Path == "/plain.zarr/.zattrs" {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		w.Write(answer.Body.Bytes())
	})
	for _, source := range []string{server + "/plain.zarr", "s3://plain.zarr"} {
		m := mounttest.Mount(t, source, "--endpoint", server)
		if err := o.level(t, m, 2); !errors.Is(err, syscall.EIO) {
			t.Errorf("got %v, want EIO", err)
		}
		m.AwaitLog("--denied-is-absent")
		o.wantSeries(t, mounttest.Mount(t, source, "--endpoint", server, "--denied-is-absent"))

		m = mounttest.Mount(t, source, "--endpoint", server, "--denied-is-absent")
		expired.Store(true)
		if err := o.level(t, m, 4); !errors.Is(err, syscall.EIO) {
			t.Errorf("once all is denied: got %v, want EIO", err)
		}
		expired.Store(false)
	}
}
