package integration

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// These are parts of TestRemote, whose S3 server they share.

// fetching returns a proxy, and the number of requests for more than a byte of an object since the last call.
func (o *remoteOcean) fetching(t *testing.T) (url string, fetches func() int64) {
	proxy, count := remotetest.StartProxy(t, o.s3.Endpoint), new(atomic.Int64)
	proxy.Inject(func(r *http.Request) remotetest.Fault {
		absent := strings.Contains(r.URL.Path, "/U/2.") || strings.HasSuffix(r.URL.Path, "plain.zarr/zarr.json") || strings.HasSuffix(r.URL.Path, ".zarr/.zarray")
		if r.Header.Get("Range") != "bytes=0-0" && !r.URL.Query().Has("list-type") && !absent {
			count.Add(1)
		}
		return remotetest.None
	})
	return proxy.URL, func() int64 { return count.Swap(0) }
}

func (o *remoteOcean) secondMount(t *testing.T) {
	url, fetches := o.fetching(t)
	o.s3.Put(t, "private/cached.json", o.references(t, "private/ocean.nc"))
	for _, source := range []string{"s3://private/plain.zarr", "s3://private/sharded.zarr", "s3://private/cached.json", "s3://private/ocean.n?", url + "/public/plain.zarr", url + "/public/ocean.nc"} {
		flags := []string{"--endpoint", url, "--cache", t.TempDir()}
		o.wantSeries(t, mounttest.Mount(t, source, flags...))
		first := fetches()
		o.wantSeries(t, mounttest.Mount(t, source, flags...))
		testenv.Run(t, mounttest.Binary(t), append([]string{"info", source}, flags...)...)
		testenv.Run(t, mounttest.Binary(t), append([]string{"sweep", "-q", source, t.TempDir() + "/out.zarr", "--var=U", "--kernel=mean"}, flags...)...)
		if later := fetches(); first == 0 || later > 0 {
			t.Errorf("%s: %d fetches, and then %d", source, first, later)
		}
	}
}

func (o *remoteOcean) cacheOfAChangedSource(t *testing.T) {
	served := o.copyTo(t, "cached", "2020-01-01")
	web, cache := remotetest.Serve(t, http.FileServer(http.Dir(served)).ServeHTTP), t.TempDir()
	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4"), "testdata/remote_files.py", "revise", served, served+"/ocean.nc")
	testenv.Run(t, "touch", "-d", "2020-01-01", served+"/old.nc")
	const prefix = "private/cached"
	o.s3.Upload(t, served, prefix)
	sources := []string{"s3://" + prefix + "/plain.zarr", "s3://" + prefix + "/old.nc", "s3://" + prefix + "/o[l]d.nc", web + "/plain.zarr", web + "/old.nc"}
	var before []*mounttest.Mounted
	for _, source := range sources {
		o.wantSeries(t, mounttest.Mount(t, source, "--cache", cache))
		before = append(before, mounttest.Mount(t, source, "--cache", cache))
	}
	time.Sleep(1100 * time.Millisecond) // Servers tell the time in whole seconds.
	// Level 4 gets the values of level 5, in files of the same size.
	for to, from := range map[string]string{"/old.nc": "/new.nc", "/plain.zarr/U/4.0.0": "/plain.zarr/U/5.0.0", "/plain.zarr/U/4.0.1": "/plain.zarr/U/5.0.1", "/plain.zarr/U/4.1.0": "/plain.zarr/U/5.1.0", "/plain.zarr/U/4.1.1": "/plain.zarr/U/5.1.1"} {
		testenv.Run(t, "cp", served+from, served+to)
		o.s3.Put(t, prefix+to, testenv.Must(os.ReadFile(served+from)))
	}
	size := len(o.cells) / remoteLevels
	revised := &remoteOcean{cells: []byte(string(o.cells[:4*size]) + strings.Repeat(string(o.cells[5*size:]), 2))}
	for i, source := range sources {
		revised.wantSeries(t, mounttest.Mount(t, source, "--cache", cache))
		if err := o.level(t, before[i], 4); err != nil && !errors.Is(err, syscall.ESTALE) {
			t.Errorf("%s: the earlier mount gives %v", source, err)
		}
	}
}

func (o *remoteOcean) troubledCache(t *testing.T) {
	cache := t.TempDir()
	if err := syscall.Mount("tmpfs", cache, "tmpfs", 0, "size=400k"); err != nil {
		t.Skipf("only root can mount a small tmpfs: %v", err)
	}
	defer syscall.Unmount(cache, syscall.MNT_DETACH)
	together := func() {
		var readers sync.WaitGroup
		defer readers.Wait()
		for _, name := range []string{"plain.zarr", "plain.zarr", "sharded.zarr", "ocean.nc"} {
			m := mounttest.Mount(t, "s3://private/"+name, "--cache", cache)
			defer readers.Go(func() { o.wantSeries(t, m) })
		}
	}
	together()
	entries := testenv.Must(filepath.Glob(cache + "/*/??/*"))
	if len(entries) == 0 {
		t.Fatal("nothing was kept")
	}
	for _, entry := range entries {
		if content, err := os.ReadFile(entry); err == nil && len(content) > 0 {
			content[len(content)/2]++
			os.WriteFile(entry, content, 0o600)
		}
	}
	together()
	if err := os.WriteFile(cache+"/filler", make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	together()
}
