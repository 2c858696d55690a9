package kerchunk

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
)

var whole = store.All(1 << 20)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func open(t *testing.T, location string, options remote.Options) *Store {
	t.Helper()
	opener := anywhere.New(options)
	t.Cleanup(func() { _ = opener.Close() })
	s, err := Open(t.Context(), opener, location, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func wantText(t *testing.T, s *Store, key string, span store.Request, want string) {
	t.Helper()
	if object, err := s.Get(t.Context(), key, span); err != nil || string(object.Data) != want {
		t.Errorf("%s %+v: got %q, %v; want %q", key, span, object.Data, err, want)
	}
}

func wantFailure(t *testing.T, s *Store, key string, span store.Request, want string) {
	t.Helper()
	_, err := s.Get(t.Context(), key, span)
	if err == nil || errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
		t.Errorf("%s %+v: got %v, want a failure with %q", key, span, err, want)
	}
}

// wantArrays compares every array with the file of its name in expected.
func wantArrays(t *testing.T, s *Store, expected string) {
	t.Helper()
	source, err := zarr.Open(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	group, err := source.Group(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	if files, _ := os.ReadDir(expected); len(files) == 0 || len(group.Arrays) != len(files) {
		t.Fatalf("%d arrays, want %d; refused %v", len(group.Arrays), len(files), group.Refused)
	}
	for _, a := range group.Arrays {
		if cells, err := a.ReadAll(t.Context()); err != nil || !bytes.Equal(cells, read(t, filepath.Join(expected, a.Name))) {
			t.Errorf("%s differs from netCDF4's (%v)", a.Name, err)
		}
	}
}

func TestKerchunksOwnReferences(t *testing.T) {
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "kerchunk", "netCDF4", "h5py", "scipy"), "testdata/make_references.py", folder)
	proxy := remotetest.StartProxy(t, serve(t, http.FileServer(http.Dir(folder)).ServeHTTP))
	proxy.InjectAtRandom(1)
	for _, name := range []string{"single", "version0", "classic", "combined", "templated"} {
		t.Run(name, func(t *testing.T) {
			path, expected := filepath.Join(folder, name+".json"), filepath.Join(folder, name+".expected")
			local := open(t, path, remote.Options{})
			wantArrays(t, local, expected)
			if local.Remote() || len(local.Files()) < 2 {
				t.Errorf("remote is %v, with the files %q", local.Remote(), local.Files())
			}
			if name != "single" {
				return
			}
			write(t, filepath.Join(folder, "web.json"), strings.ReplaceAll(string(read(t, path)), folder, proxy.URL))
			web := open(t, proxy.URL+"/web.json", remote.Options{Timeout: 6 * time.Second})
			wantArrays(t, web, expected)
			if !web.Remote() || len(web.Files()) > 0 {
				t.Errorf("remote is %v, with the files %q", web.Remote(), web.Files())
			}
		})
	}
}

func TestIs(t *testing.T) {
	for source, want := range map[string]bool{
		"refs.json": true, "A.JSON": true, "https://example.org/refs.json?sig=1": true, "s3://bucket/refs.json": true,
		"a.zarr": false, "a.zarr/zarr.json": false, "https://example.org/a.zarr?from=b.json": false,
	} {
		if Is(source) != want {
			t.Errorf("Is(%q) is not %v", source, want)
		}
	}
}

func TestLocalFiles(t *testing.T) {
	folder := t.TempDir()
	data := write(t, filepath.Join(folder, "data"), "0123456789")
	if err := syscall.Mkfifo(filepath.Join(folder, "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := open(t, write(t, filepath.Join(folder, "refs.json"), `{
		"a/part": ["data", 2, 5], "a/b/whole": ["file://`+data+`"], "c/inline": "hello", "../up/x": "", "/root/x": "",
		"past": ["data", 8, 3], "gone": ["nothing", 0, 1], "pipe": ["pipe"], "huge": ["data", 0, 1000000000000]}`), remote.Options{})
	wantText(t, s, "a/part", whole, "23456")
	wantText(t, s, "a/part", store.Part(1, 2), "34")
	wantText(t, s, "a/part", store.Tail(2), "56")
	wantText(t, s, "a/b/whole", store.Tail(2), "89")
	wantText(t, s, "c/inline", store.Part(1, 3), "ell")
	wantFailure(t, s, "a/part", store.Part(4, 2), "truncated") // though the file goes on
	wantFailure(t, s, "past", whole, "truncated")
	wantFailure(t, s, "gone", whole, "nothing, which the references name, does not exist")
	wantFailure(t, s, "pipe", whole, "not a regular file")
	wantFailure(t, s, "huge", whole, "limit")
	if _, err := s.Get(t.Context(), "a/other", whole); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("an unlisted key: %v", err)
	}
	for prefix, want := range map[string][]string{"": {"a", "c"}, "a": {"b"}, "c": nil} {
		if got, err := s.List(t.Context(), prefix); err != nil || !slices.Equal(got, want) {
			t.Errorf("below %q: got %q, %v; want %q", prefix, got, err, want)
		}
	}
}

func TestRelativePaths(t *testing.T) {
	folder, current := t.TempDir(), t.TempDir()
	t.Chdir(current)
	refs := write(t, filepath.Join(folder, "refs.json"), `{"k": ["data"]}`)
	write(t, "data", "current")
	wantText(t, open(t, refs, remote.Options{}), "k", whole, "current")
	write(t, filepath.Join(folder, "data"), "beside")
	if _, err := Open(t.Context(), anywhere.New(remote.Options{}), refs, ""); err == nil || !strings.Contains(err.Error(), "could be") {
		t.Errorf("with a file in both places: %v", err)
	}
	t.Chdir(folder)
	s := open(t, "refs.json", remote.Options{})
	t.Chdir(current)
	wantText(t, s, "k", whole, "beside")
}

func TestARewrittenLocalFileVoidsItsOffsets(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"read", "unread", "chmod", "old/data", "new/data"} {
		testenv.Check(t, os.MkdirAll(filepath.Dir(name), 0o700))
		write(t, name, "old")
	}
	testenv.Check(t, os.Symlink("old", "latest"))
	s := open(t, write(t, "refs.json", `{"a": ["read", 0, 1], "b": ["read", 1, 1], "c": ["unread", 0, 1],
		"d": ["latest/data", 0, 1], "e": ["chmod", 0, 1]}`), remote.Options{})
	wantText(t, s, "a", whole, "o")
	write(t, "read", "new")
	write(t, "unread", "")
	testenv.Check(t, errors.Join(os.Remove("latest"), os.Symlink("new", "latest")))
	for _, key := range []string{"b", "c", "d"} {
		wantFailure(t, s, key, whole, store.ErrChanged.Error())
	}
	for _, mode := range []os.FileMode{0o444, 0o600} {
		testenv.Check(t, os.Chmod("chmod", mode))
		wantText(t, s, "e", whole, "o")
	}
}

func TestAnUnreadFileThatIsReplacedByAnOlderOneVoidsItsOffsets(t *testing.T) {
	var replaced atomic.Bool
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/late" && !replaced.Load() {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", fmt.Sprintf(`"%t"`, replaced.Load() && r.URL.Path != "/same"))
		http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader("data"))
	})
	refs := fmt.Sprintf(`{"same": ["%[1]s/same", 0, 2], "replaced": ["%[1]s/replaced", 0, 2], "late": ["%[1]s/late", 0, 2]}`, server)
	s := open(t, write(t, filepath.Join(t.TempDir(), "refs.json"), refs), remote.Options{})
	replaced.Store(true)
	wantText(t, s, "same", whole, "da")
	wantFailure(t, s, "replaced", whole, store.ErrChanged.Error())
	wantFailure(t, s, "late", whole, store.ErrChanged.Error())
}

func TestReferencesFromAURLCannotNameLocalFiles(t *testing.T) {
	file := write(t, filepath.Join(t.TempDir(), "private"), "private")
	for refs, want := range map[string]string{
		`{"k": ["` + file + `"]}`:        "may not point at a local file",
		`{"k": ["file://` + file + `"]}`: "may not point at a local file",
		`{"k": ["private?sig=s3cr3t"]}`:  "may not point at a local file",
		`{"version": 1, "templates": {"u": "` + file + `"}, "refs": {"k": ["{{u}}"]}}`: "may not point at a local file",
		gen(`{"key": "k", "url": "{{p}}", "dimensions": {"p": ["` + file + `"]}}`):     "may not point at a local file",
		`{"k": ["FILE://` + file + `"]}`:                                               "not supported",
		`{"k": ["simplecache::file://` + file + `"]}`:                                  "not supported",
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, refs) })
		_, err := Open(t.Context(), anywhere.New(remote.Options{}), server+"/refs.json?sig=s3cr3t", "")
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v, want %q", refs, err, want)
		}
	}
}

func TestCredentialsGoOnlyWhereTheyWereGivenFor(t *testing.T) {
	remotetest.Isolate(t)
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "s3cr3t")
	echo := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/gone" {
			http.NotFound(w, r)
			return
		}
		_, _ = fmt.Fprintf(w, "%.4s|%s", r.Header.Get("Authorization"), r.URL.RawQuery)
	}
	endpoint, other := serve(t, echo), serve(t, echo)
	home := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"s3": ["s3://bucket/a"], "other": ["%[1]s/a"], "own": ["%[1]s/a?own=1"], "gone": ["%[1]s/gone?sig=s3cr3t"]}`, other)
	})
	s := open(t, strings.Replace(home, "://", "://me:s3cr3t@", 1)+"/refs.json?sig=s3cr3t", remote.Options{Endpoint: endpoint})
	wantText(t, s, "s3", whole, "AWS4|")
	wantText(t, s, "other", whole, "|")
	wantText(t, s, "own", whole, "|own=1")
	wantFailure(t, s, "gone", whole, "does not exist")
	if want := home + "/refs.json"; s.String() != want {
		t.Errorf("named %s, want %s", s, want)
	}
}

func BenchmarkParse(b *testing.B) {
	text := []byte(`{"version": 1, "refs": {".zgroup": "{}"`)
	for i := range 1_000_000 {
		text = fmt.Appendf(text, `, "U/%d.%d.0": ["s3://bucket/run/ocean_%05d.nc", %d, 412345]`, i/10, i%10, i/240, i%240*412345)
	}
	text = append(text, "}}"...)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := parse(text, defaultLimits); err != nil {
			b.Fatal(err)
		}
	}
}

func TestCompressedReferences(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "refs.json", `{"k": "hello"}`)
	// fsspec chooses the compression by the name, as it does for Kerchunk's users.
	testenv.Run(t, testenv.Python(t, "fsspec"), "-c", `import fsspec
for suffix in ("gz", "bz2", "zst"):
    with fsspec.open("refs.json." + suffix, "wb", compression="infer") as out:
        out.write(open("refs.json", "rb").read())`)
	for _, name := range []string{"refs.json.gz", "refs.json.bz2", "refs.json.zst"} {
		stored := read(t, name)
		if !Is(name) || stored[0] == '{' {
			t.Errorf("%s is not taken for references, or was not compressed", name)
		}
		wantText(t, open(t, name, remote.Options{}), "k", whole, "hello")
		if _, err := Open(t.Context(), anywhere.New(remote.Options{}), write(t, name, string(stored[:len(stored)-3])), ""); err == nil {
			t.Errorf("%s opens although it is cut short", name)
		}
	}
}

func TestNamesWithoutAScheme(t *testing.T) {
	remotetest.Isolate(t)
	t.Chdir(t.TempDir())
	const refs = `{"k": ["era5/2020/a.nc"]}`
	options := remote.Options{Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".json") {
			fmt.Fprint(w, refs)
		} else {
			fmt.Fprint(w, r.URL.Path)
		}
	})}
	wantText(t, open(t, "s3://bucket/refs.json", options), "k", whole, "/era5/2020/a.nc")
	for _, location := range []string{write(t, "refs.json", refs), options.Endpoint + "/refs.json"} {
		opener := anywhere.New(options)
		defer opener.Close()
		_, err := Open(t.Context(), opener, location, "")
		testenv.WantError(t, err, `"era5/2020/a.nc"`, "--remote-protocol")
		wantText(t, testenv.Must(Open(t.Context(), opener, location, "s3")), "k", whole, "/era5/2020/a.nc")
	}
	testenv.Check(t, os.MkdirAll("era5/2020", 0o700))
	write(t, "era5/2020/a.nc", "local")
	wantText(t, open(t, "refs.json", options), "k", whole, "local")
}
