package icechunk

import (
	"bytes"
	"crypto/md5"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func wantStale(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, store.ErrChanged) {
		t.Errorf("%v is no change", err)
	}
}

func TestLocalTargets(t *testing.T) {
	d := newDraft(t)
	d.write("day 1.nc", []byte{4, 5})
	file, location := d.folder+"/day 1.nc", "file://"+d.folder+"/away/../day%201.nc"
	testenv.Check(t, os.Chtimes(file, uploaded, uploaded.Add(time.Millisecond)))
	etag := fmt.Sprintf("%x-60a24181e43e8-2", testenv.Must(os.Stat(file)).Sys().(*syscall.Stat_t).Ino)
	d.array("u", 9, virtual(location, 1, nil), virtual(location, 0, uploaded.Unix()), virtual(location, 0, etag),
		virtual(location, 0, uploaded.Unix()-1), virtual(location, 0, "other"), virtual(location+"x", 0, nil), virtual(location, 2, nil),
		virtual("day 1.nc", 0, nil), virtual("file://host"+file, 0, nil))
	d.commit("branch.main")

	u := arraysOf(t, open(t, d.folder, "", remote.Options{}))["u"]
	wantCell(t, u, 0, 5)
	testenv.Check(t, os.Chmod(file, 0o400))
	wantCell(t, u, 0, 5)
	wantCell(t, u, 1, 4)
	wantCell(t, u, 2, 4)
	wantStale(t, wantFailure(t, u, 3, file, "modified at 2023-11-14T22:13:20Z, after 2023-11-14T22:13:19Z"))
	wantStale(t, wantFailure(t, u, 4, file, `not "other"`))
	wantFailure(t, u, 5, file+"x", "does not exist")
	wantFailure(t, u, 6, file, "truncated")
	wantFailure(t, u, 7, "no URL")
	wantFailure(t, u, 8, "no URL")

	unread := arraysOf(t, open(t, d.folder, "", remote.Options{}))["u"]
	time.Sleep(20 * time.Millisecond) // Files are dated by a clock that lags.
	testenv.Check(t, os.Remove(file))
	d.write("day 1.nc", []byte{6, 7})
	for i := range 3 {
		wantStale(t, wantFailure(t, u, i, file))
		wantStale(t, wantFailure(t, unread, i, file))
	}
}

func TestARepositoryOnAServerNamesNoLocalFile(t *testing.T) {
	d := newDraft(t)
	d.write("own", []byte{1})
	d.write("config.yaml", []byte("virtual_chunk_containers:\n  a: {name: here, url_prefix: 'file://"+d.folder+"', store: !local_file_system ''}\n"+
		"  b: {url_prefix: 's3://b/', store: !s3 {endpoint_url: 'file:///'}}\n"))
	locations := []string{"file://" + d.folder + "/own", "FILE://" + d.folder + "/%6fwn", "vcc://here/own"}
	d.array("u", 9, virtual(locations[0], 0, nil), virtual(locations[1], 0, nil), virtual(locations[2], 0, nil), virtual("s3://b/own", 0, nil), virtual("vcc://there/own", 0, nil))
	d.commit("branch.main")
	served := arraysOf(t, open(t, startServer(t, d.folder).url, "", remote.Options{}))["u"]
	local := arraysOf(t, open(t, d.folder, "", remote.Options{}))["u"]
	for i := range locations {
		wantCell(t, local, i, 1)
		wantFailure(t, served, i, "may not point at a local file")
	}
	wantFailure(t, served, 3, "must be an http:// or https:// URL")
	wantFailure(t, served, 4, `no virtual chunk container named "there"`)
}

func TestARepositoryDoesNotChooseWhereCredentialsGo(t *testing.T) {
	d := newDraft(t)
	mine, theirs := startServer(t, d.folder), startServer(t, d.folder)
	t.Setenv("AWS_ACCESS_KEY_ID", "KEY")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "SECRET")
	d.write("bucket/a b%", []byte{3})
	d.write("config.yaml", []byte("virtual_chunk_containers:\n  a: {url_prefix: 's3://bucket', store: !s3_compatible {endpoint_url: '"+theirs.url+"', anonymous: false}}\n"))
	d.array("u", 9, virtual("s3://bucket/a%20b%25", 0, nil), virtual(theirs.url+"/bucket/a%20b%25", 0, nil), virtual("s3://bucket/secret", 0, nil), virtual("az://bucket/a", 0, nil))
	d.commit("branch.main")
	wantSigned := func(s *server, requests int, signed bool) {
		t.Helper()
		seen := s.take("bucket")
		for _, r := range seen {
			if got := r.Header.Get("Authorization"); (got != "") != signed || r.URL.RawQuery != "" {
				t.Errorf("%s got the credentials %q", r.URL, got)
			}
		}
		if len(seen) != requests {
			t.Errorf("%d requests, want %d", len(seen), requests)
		}
	}
	location := strings.Replace(mine.url, "://", "://user:password@", 1) + "?sig=1"

	u := arraysOf(t, open(t, location, "", remote.Options{}))["u"]
	wantCell(t, u, 0, 3)
	wantCell(t, u, 1, 3)
	wantFailure(t, u, 2, "got no credentials", "--endpoint "+theirs.url)
	wantFailure(t, u, 3, "az:// is not supported")
	wantSigned(theirs, 3, false)

	u = arraysOf(t, open(t, location, "", remote.Options{Endpoint: mine.url}))["u"]
	wantCell(t, u, 0, 3)
	wantSigned(mine, 1, true)
	wantSigned(theirs, 0, false)
}

func TestATargetOnAServerThatChanges(t *testing.T) {
	d := newDraft(t)
	web, options := startServer(t, d.folder), remote.Options{Cache: t.TempDir()}
	d.write("target", []byte{1, 2})
	location, etag := web.url+"/target", fmt.Sprintf("%x", md5.Sum([]byte{1, 2}))
	d.array("checked", 2, virtual(location, 0, etag), virtual(location, 1, etag))
	d.array("unchecked", 2, virtual(location, 0, nil), virtual(location, 1, nil))
	d.commit("branch.main")
	versions := func(name string) string {
		var out bytes.Buffer
		testenv.Check(t, arraysOf(t, open(t, web.url, "", options))[name].WriteVersions(t.Context(), &out))
		return out.String()
	}
	if !open(t, d.folder, "", options).Remote {
		t.Error("a repository on disk whose chunks are on a server is not taken for remote")
	}
	arrays, before := arraysOf(t, open(t, web.url, "", options)), versions("unchecked")
	wantCell(t, arrays["checked"], 0, 1)
	wantCell(t, arrays["unchecked"], 0, 1)
	if web.take(""); versions("checked") == before || versions("unchecked") != before || len(web.take("target")) != 1 {
		t.Error("only the target with no checksum is to be asked for its version")
	}

	d.write("target", []byte{3, 4})
	wantStale(t, wantFailure(t, arrays["checked"], 1, location))
	wantStale(t, wantFailure(t, arrays["unchecked"], 1, location))
	arrays = arraysOf(t, open(t, web.url, "", options))
	wantStale(t, wantFailure(t, arrays["checked"], 0, location, etag)) // though the cache has that chunk
	wantCell(t, arrays["unchecked"], 0, 3)
	if versions("unchecked") == before {
		t.Error("a sweep would resume on the changed target")
	}
}
