package integration

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

// remoteOcean is what testdata/remote_stores.py writes, and the servers that hold it.
type remoteOcean struct {
	folder string
	cells  []byte
	s3     *remotetest.S3
}

const remoteLevels = 6

func TestRemote(t *testing.T) {
	o := writeOcean(t)
	o.s3 = remotetest.StartS3(t)
	o.s3.Upload(t, o.folder, remotetest.Private)
	o.s3.Upload(t, o.folder, remotetest.Public)
	o.s3.Upload(t, o.folder, remotetest.Unlisted)

	o.s3.Use(t)
	t.Setenv("STORAGE_EMULATOR_HOST", o.s3.Endpoint)

	t.Run("every kind of source", o.everySource)
	t.Run("shards are read in part", o.shardsInPart)
	t.Run("a level of a large NetCDF file", o.levelOfALargeFile)
	t.Run("globs", o.globs)
	t.Run("a second mount with a cache", o.secondMount)
	t.Run("a cache of a source that changes", o.cacheOfAChangedSource)
	t.Run("a cache that is shared, damaged and full", o.troubledCache)
	t.Run("absent chunks that are denied", o.deniedChunks)
	t.Run("through faults", o.throughFaults)
	t.Run("an outage", o.outage)
	t.Run("a store that changes", o.changes)
	t.Run("an upload in progress at the mount", o.uploadInProgress)
	t.Run("a sweep of a store that changes", o.sweepOfAChangedSource)
	t.Run("refusals", o.refusals)
	t.Run("secrets", o.secrets)
}

func (o *remoteOcean) file(t *testing.T, name string) []byte {
	content, err := os.ReadFile(filepath.Join(o.folder, name))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// references returns ocean.json, pointed at the NetCDF file's URL.
func (o *remoteOcean) references(t *testing.T, target string) []byte {
	quoted, _ := json.Marshal(target)
	return bytes.ReplaceAll(o.file(t, "ocean.json"), []byte(`"TARGET"`), quoted)
}

// level compares the middle of one level of time/U.npy, away from the pages that it shares with its neighbours.
func (o *remoteOcean) level(t *testing.T, m *mounttest.Mounted, level int) error {
	t.Helper()
	const edge = 4096
	size := len(o.cells) / remoteLevels
	start := level*size + edge
	file, err := os.Open(m.Path("time/U.npy"))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	got := make([]byte, size-2*edge)
	if _, err := file.ReadAt(got, info.Size()-int64(len(o.cells)-start)); err != nil {
		return err
	}
	if !bytes.Equal(got, o.cells[start:][:len(got)]) {
		t.Errorf("level %d has wrong values", level)
	}
	return nil
}

func (o *remoteOcean) wantSeries(t *testing.T, m *mounttest.Mounted) {
	t.Helper()
	if got := testenv.Run(t, "cat", m.Path("time/U.npy")); !strings.HasSuffix(got, string(o.cells)) {
		t.Error("time/U.npy has wrong values")
	}
}

func (o *remoteOcean) everySource(t *testing.T) {
	o.s3.Put(t, "private/refs.json", o.references(t, "s3://private/ocean.nc"))
	for _, args := range [][]string{
		{"s3://private/bare.zarr"},
		{"s3://private/sharded.zarr"},
		{"s3://private/refs.json"},
		{"s3://private/ocean.nc"},
		{"s3://private/oc?an.n[c]"},
		{"gs://public/*.nc"},
		{"s3://unlisted/ocean.nc", "--anonymous"},
		{o.s3.Presign(t, "private/ocean.nc")},
		{"s3://unlisted/plain.zarr", "--anonymous"},
		{"gs://public/bare.zarr"},
		{o.s3.Endpoint + "/public/plain.zarr"},
		{o.s3.Endpoint + "/public/sharded.zarr/"},
	} {
		o.wantSeries(t, mounttest.Mount(t, args[0], args[1:]...))
	}
}

func (o *remoteOcean) shardsInPart(t *testing.T) {
	m := mounttest.Mount(t, "s3://private/sharded.zarr", "--prefetch", "0", "--isel", "time=4:5", "--isel", "lat=0:48", "--isel", "lon=0:64")
	before := m.Stats()
	testenv.Run(t, "cat", m.Path("time/U.npy"))
	after := m.Stats()
	shard := int64(len(o.file(t, "sharded.zarr/U/c/1/0/0")))
	if reads, size := after.SourceReads-before.SourceReads, after.SourceBytes-before.SourceBytes; reads != 2 || size > shard/10 {
		t.Errorf("%d requests for %d bytes of %d; want the index and one of 12 chunks", reads, size, shard)
	}
}

func (o *remoteOcean) throughFaults(t *testing.T) {
	proxy := remotetest.StartProxy(t, o.s3.Endpoint)
	proxy.InjectAtRandom(2)
	for _, source := range []string{"s3://private/bare.zarr", "s3://private/sharded.zarr", "s3://private/*.nc"} {
		o.wantSeries(t, mounttest.Mount(t, source, "--endpoint", proxy.URL, "--timeout", "9s"))
	}
	if !proxy.DealtEveryFault() {
		t.Error("some kind of fault was never met")
	}
}

func (o *remoteOcean) outage(t *testing.T) {
	proxy := remotetest.StartProxy(t, o.s3.Endpoint)
	for _, fault := range []remotetest.Fault{remotetest.Unavailable, remotetest.Stall} {
		m := mounttest.Mount(t, "s3://private/plain.zarr", "--endpoint", proxy.URL, "--timeout", "1s")
		proxy.Inject(func(*http.Request) remotetest.Fault { return fault })
		if err := o.level(t, m, 2); !errors.Is(err, syscall.EIO) {
			t.Errorf("an absent chunk that cannot be asked for: got %v, want EIO", err)
		}
		m.AwaitLog("gave up")
		proxy.Inject(nil)
		o.wantSeries(t, m)
	}
}

func (o *remoteOcean) changes(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(prefix string)
		level  int
		want   error
	}{
		{"rewritten", func(prefix string) { o.s3.Put(t, prefix+"/U/4.0.0", o.file(t, "plain.zarr/U/5.0.0")) }, 4, syscall.ESTALE},
		{"deleted", func(prefix string) { o.s3.Delete(t, prefix+"/U/4.0.0") }, 4, syscall.ESTALE},
		{"removed", func(prefix string) {
			o.s3.Delete(t, prefix+"/U/.zarray")
			o.s3.Delete(t, prefix+"/U/4.0.0")
		}, 4, syscall.EIO},
		{"being-written-anew", func(prefix string) {
			o.s3.Put(t, prefix+"/U/.zarray", o.file(t, "plain.zarr/U/.zarray"))
			o.s3.Delete(t, prefix+"/U/4.0.0")
		}, 4, syscall.ESTALE},
	} {
		prefix := "private/" + c.name
		o.s3.Upload(t, filepath.Join(o.folder, "plain.zarr"), prefix)
		m := mounttest.Mount(t, "s3://"+prefix)
		time.Sleep(1100 * time.Millisecond) // Servers tell the time in whole seconds.
		c.change(prefix)
		if err := o.level(t, m, c.level); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, err, c.want)
		}
	}
}

// S3 dates a multipart upload from its start, which is before the mount.
func (o *remoteOcean) uploadInProgress(t *testing.T) {
	const prefix = "private/uploaded"
	o.s3.Upload(t, filepath.Join(o.folder, "plain.zarr"), prefix)
	o.s3.BeginUpload(t, prefix+"/U/1.0.0", o.file(t, "plain.zarr/U/1.0.0"))()
	o.s3.Put(t, prefix+".nc", o.file(t, "ocean.nc"))
	o.s3.Put(t, prefix+".json", o.references(t, "s3://"+prefix+".nc"))
	uploads := []func(){
		o.s3.BeginUpload(t, prefix+"/U/4.0.0", o.file(t, "plain.zarr/U/5.0.0")),
		o.s3.BeginUpload(t, prefix+"/U/2.0.0", o.file(t, "plain.zarr/U/5.0.0")), // in place of an absent chunk
		o.s3.BeginUpload(t, prefix+".nc", append([]byte{0}, o.file(t, "ocean.nc")...)),
	}
	zarr, references := mounttest.Mount(t, "s3://"+prefix), mounttest.Mount(t, "s3://"+prefix+".json")
	for _, complete := range uploads {
		complete()
	}
	for level, want := range map[int]error{1: nil, 2: syscall.ESTALE, 4: syscall.ESTALE} {
		if err := o.level(t, zarr, level); !errors.Is(err, want) {
			t.Errorf("level %d: got %v, want %v", level, err, want)
		}
	}
	if err := o.level(t, references, 4); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("through references: got %v, want ESTALE", err)
	}
}

func (o *remoteOcean) sweepOfAChangedSource(t *testing.T) {
	const prefix = "private/swept"
	o.s3.Upload(t, filepath.Join(o.folder, "plain.zarr"), prefix)
	args := []string{"s3://" + prefix, filepath.Join(t.TempDir(), "out.zarr"), "--var=U", "--kernel=mean", "--isel=time=:-1"}
	for _, part := range []string{"--part=0/3", "--part=1/3"} {
		testenv.Run(t, mounttest.Binary(t), append([]string{"sweep", part}, args...)...)
	}
	o.s3.Put(t, prefix+"/U/1.0.0", o.file(t, "plain.zarr/U/5.0.0"))
	wantSweepRefused(t, "the source's digest", args...)
}

func (o *remoteOcean) refusals(t *testing.T) {
	for want, args := range map[string][]string{
		"bucket does not exist":         {"s3://nowhere/plain.zarr"},
		"set AWS_ACCESS_KEY_ID":         {"s3://private/plain.zarr", "--anonymous"},
		"is not a Zarr store":           {"s3://private/nothing.zarr"},
		"zarr.consolidate_metadata":     {"s3://unlisted/bare.zarr", "--anonymous"},
		"cannot be listed":              {o.s3.Endpoint + "/public/bare.zarr"},
		"no file matches":               {"s3://private/*.cdf"},
		"does not exist":                {"s3://private/absent.nc"},
		"s3:ListBucket":                 {"s3://unlisted/*.nc", "--anonymous"},
		"needs the s3:// or gs:// form": {o.s3.Endpoint + "/public/*.nc"},
		"--cache-size needs":            {"s3://private/ocean.nc", "--cache-size", "1G"},
		"--cache: mkdir":                {"s3://private/ocean.nc", "--cache", "/dev/null/cache"},
		"local file":                    {"s3://private/ocean.json"},
	} {
		_, err := mounttest.Try(t, args[0], args[1:]...)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", args, err, want)
		}
	}
}

// secrets mounts with each kind of secret, makes a read fail, and searches all that halofs shows.
func (o *remoteOcean) secrets(t *testing.T) {
	const password, signature = "pass-w0rd", "signed-qu3ry"
	files := http.FileServer(http.Dir(o.folder))
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password || r.URL.Query().Get("sig") != signature {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		files.ServeHTTP(w, r)
	}))
	defer web.Close()
	webProxy, s3Proxy := remotetest.StartProxy(t, web.URL), remotetest.StartProxy(t, o.s3.Endpoint)
	signedURL := strings.Replace(webProxy.URL, "://", "://me:"+password+"@", 1) + "/plain.zarr?sig=" + signature

	behindProxy := &remotetest.S3{Endpoint: s3Proxy.URL}
	target := behindProxy.Presign(t, "private/ocean.nc")
	o.s3.Put(t, "private/signed.json", o.references(t, target))
	references := behindProxy.Presign(t, "private/signed.json")
	secrets := []string{password, signature, remotetest.KeyID, remotetest.Secret}
	for _, signed := range []string{target, references} {
		u, _ := url.Parse(signed)
		secrets = append(secrets, u.Query().Get("X-Amz-Signature"))
	}

	for _, source := range []string{signedURL, "s3://private/plain.zarr", references, target} {
		address := unusedAddress(t)
		m := mounttest.Mount(t, source, "--endpoint", s3Proxy.URL, "--timeout", "1s", "--metrics", address)
		for _, proxy := range []*remotetest.Proxy{webProxy, s3Proxy} {
			proxy.Inject(func(*http.Request) remotetest.Fault { return remotetest.Reset })
		}
		if err := o.level(t, m, 4); !errors.Is(err, syscall.EIO) {
			t.Errorf("got %v, want EIO", err)
		}
		m.AwaitLog("gave up")
		webProxy.Inject(nil)
		s3Proxy.Inject(nil)
		o.wantSeries(t, m)

		shown := everythingShown(t, m, address)
		sweep := filepath.Join(t.TempDir(), "out.zarr")
		for _, args := range [][]string{
			{"info", source}, {"plan", source, "--json"}, {"status", m.Path()}, {"sweep", source, sweep, "--var", "U", "--kernel", "mean"},
			{"info", source, "--vars", "none"}, {"info", source, source}, {source}, {"mount", m.Path(), source},
		} {
			out, _ := exec.CommandContext(t.Context(), mounttest.Binary(t), args...).CombinedOutput()
			shown["halofs "+strings.Join(args, " ")] = string(out)
		}
		readFilesInto(t, shown, sweep)
		for place, text := range shown {
			for _, secret := range secrets {
				if strings.Contains(text, secret) {
					t.Errorf("%.100s shows %s", place, secret)
				}
			}
		}
	}
}

func unusedAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func everythingShown(t *testing.T, m *mounttest.Mounted, metricsAddress string) map[string]string {
	shown := map[string]string{"the mount table": testenv.Run(t, "cat", "/proc/self/mountinfo")}
	readFilesInto(t, shown, m.Path())
	response, err := http.Get("http://" + metricsAddress + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	metrics, _ := io.ReadAll(response.Body)
	if !bytes.Contains(metrics, []byte("halofs")) || shown[m.Path("README.txt")] == "" {
		t.Error("there are no metrics, or no README.txt, to search")
	}
	shown["the metrics"], shown["the log"] = string(metrics), m.Log()
	return shown
}

func readFilesInto(t *testing.T, texts map[string]string, root string) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		texts[path] = string(content)
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func wantSweepRefused(t *testing.T, cause string, args ...string) {
	t.Helper()
	testenv.WantRefusal(t, cause, mounttest.Binary(t), append([]string{"sweep", "-q"}, args...)...)
}
