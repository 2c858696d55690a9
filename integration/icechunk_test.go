package integration

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/mount/mounttest"
)

func TestIcechunk(t *testing.T) {
	halofs, shared := mounttest.Binary(t), testenv.Shared(t, "icechunk", "generated")
	type snapshot struct {
		Arrays map[string]struct{ SHA256 string }
	}
	var manifest struct {
		Datasets map[string]struct {
			snapshot
			Refs   map[string]string
			Others map[string]snapshot `json:"other_snapshots"`
		}
	}
	testenv.Check(t, json.Unmarshal(testenv.Must(os.ReadFile(shared+"/manifest.json")), &manifest))
	want := func(t *testing.T, m *mounttest.Mounted, name string, listed snapshot) {
		t.Helper()
		_, cells, _ := bytes.Cut(rawCells(t, m.Path("time", name+".npy")), []byte("\n"))
		if got := fmt.Sprintf("%x", sha256.Sum256(cells)); got != listed.Arrays[name].SHA256 {
			t.Errorf("%s has the digest %s, want %s", name, got, listed.Arrays[name].SHA256)
		}
	}

	s3 := remotetest.StartS3(t)
	s3.Use(t)
	// These names do not say what they are.
	s3.Upload(t, shared+"/v1_history.icechunk", "private/v1")
	s3.Upload(t, shared+"/v2_history.icechunk", "private/v2")
	s3.Upload(t, shared+"/v1_history.icechunk", "unlisted/v1")
	web := remotetest.Serve(t, http.FileServer(http.Dir(shared)).ServeHTTP)

	t.Run("a mount shows a ref", func(t *testing.T) {
		for version, sources := range map[string][][]string{
			"v1": {{shared + "/v1_history.icechunk"}, {"s3://private/v1"}, {"s3://unlisted/v1", "--anonymous"}},
			"v2": {{web + "/v2_history.icechunk/"}, {"s3://private/v2"}},
		} {
			listed := manifest.Datasets[version+"_history.icechunk"]
			for _, source := range sources {
				want(t, mounttest.Mount(t, source[0], source[1:]...), "u", listed.snapshot)
				want(t, mounttest.Mount(t, source[0], append(source[1:], "--ref=try it")...), "u", listed.Others[listed.Refs["branch:try it"]])
			}
		}
		wantSweepRefused(t, `no branch or tag "gone"`, "s3://private/v2", t.TempDir()+"/out.zarr", "--kernel=max", "--ref=gone")
		source := writeModel(t, []int{1, 4, 4}, []int{1, 4, 4}).Folder
		wantSweepRefused(t, "--ref is for Icechunk", source, t.TempDir()+"/out.zarr", "--kernel=max", "--ref=main")
	})

	t.Run("virtual chunks are checked", func(t *testing.T) {
		s3.Upload(t, shared+"/buckets/fixtures", "private")
		// The server has no bucket of the name that the repository gives.
		endpoint := remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, s3.Presign(t, strings.Replace(r.URL.Path, "/fixtures/", "private/", 1)), http.StatusTemporaryRedirect)
		})
		m := mounttest.Mount(t, shared+"/v2_virtual.icechunk", "--endpoint", endpoint)
		for _, name := range []string{"plain", "etag", "etag_quoted"} {
			want(t, m, name, manifest.Datasets["v2_virtual.icechunk"].snapshot)
		}
		if _, err := os.ReadFile(m.Path("halo/0/stale_etag/0.0.0.npy")); !errors.Is(err, syscall.ESTALE) {
			t.Errorf("got %v, want ESTALE", err)
		}
		m.AwaitLog("has changed since the repository's references to it were made")
	})

	t.Run("a second mount with a cache fetches no chunk", func(t *testing.T) {
		proxy, fetches := remotetest.StartProxy(t, s3.Endpoint), new(atomic.Int64)
		proxy.Inject(func(r *http.Request) remotetest.Fault {
			if strings.Contains(r.URL.Path, "/chunks/") && !strings.HasSuffix(r.URL.Path, ".json") ||
				strings.Contains(r.URL.Path, "/manifests/") && r.Header.Get("Range") == "" && !strings.HasSuffix(r.URL.Path, ".json") {
				fetches.Add(1)
			}
			return remotetest.None
		})
		flags := []string{"--endpoint", proxy.URL, "--cache", t.TempDir()}
		for _, cold := range []bool{true, false} {
			want(t, mounttest.Mount(t, "s3://private/v2", flags...), "u", manifest.Datasets["v2_history.icechunk"].snapshot)
			if got := fetches.Swap(0); (got > 0) != cold {
				t.Errorf("%d fetches with a cache that is cold: %t", got, cold)
			}
		}
	})

	t.Run("a sweep resumes on its snapshot", func(t *testing.T) {
		listed, local := manifest.Datasets["v1_history.icechunk"], filepath.Join(t.TempDir(), "ocean")
		testenv.Check(t, os.CopyFS(local, os.DirFS(shared+"/v1_history.icechunk")))
		const main = "/refs/branch.main/ref.json"
		moved := testenv.Must(os.ReadFile(local + "/refs/branch.try it/ref.json"))
		for source, commit := range map[string]func(){
			local:             func() { testenv.Check(t, os.WriteFile(local+main, moved, 0o600)) },
			"s3://private/v1": func() { s3.Put(t, "private/v1"+main, moved) },
		} {
			out := filepath.Join(t.TempDir(), "copy.zarr")
			args := func(flags ...string) []string {
				return append(append([]string{source, out, "--var=u", "--halo=1", "--chunks=time=1,lat=8"}, flags...), "--", "cp", "{in.npy}", "{out.npy}")
			}
			testenv.Run(t, halofs, append([]string{"sweep"}, args("--part=0/2")...)...)
			commit()
			wantSweepRefused(t, listed.Refs["branch:main"], args()...)
			testenv.Run(t, halofs, append([]string{"sweep"}, args("--ref", listed.Refs["branch:main"])...)...)
			want(t, mounttest.Mount(t, out), "u", listed.snapshot)
		}
		wantSweepRefused(t, "source", local, local+"/chunks/out.zarr", "--var=u", "--kernel=max")
	})
}
