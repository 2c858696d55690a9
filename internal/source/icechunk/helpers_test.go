package icechunk

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/testing/remotetest"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// uploaded is the date of every object on a server.
var uploaded = time.Unix(1_700_000_000, 0)

// A server gives a folder's files as an object store does, and notes the requests.
type server struct {
	url string

	mu       sync.Mutex
	requests []*http.Request
}

func startServer(t *testing.T, folder string) *server {
	remotetest.Isolate(t)
	s := &server{}
	running := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r)
		s.mu.Unlock()
		w.Header().Set("X-Amz-Request-Id", "1")
		if content, err := os.ReadFile(filepath.Join(folder, r.URL.Path)); strings.Contains(r.URL.Path, "secret") {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		} else if err != nil {
			http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
		} else {
			w.Header().Set("ETag", fmt.Sprintf(`"%x"`, md5.Sum(content)))
			http.ServeContent(w, r, "", uploaded, bytes.NewReader(content))
		}
	}))
	t.Cleanup(running.Close)
	s.url = running.URL
	return s
}

// take gives the requests since the last call whose paths hold some text.
func (s *server) take(text string) (found []*http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if strings.Contains(r.URL.Path, text) {
			found = append(found, r)
		}
	}
	s.requests = nil
	return found
}

func tryOpen(t *testing.T, location, ref string, options remote.Options) (*Repository, error) {
	opener := anywhere.New(options)
	t.Cleanup(func() { opener.Close() })
	var folder store.Store
	if remote.IsURL(location) {
		folder = testenv.Must(opener.Client.Open(t.Context(), location))
	} else {
		folder = testenv.Must(store.OpenFolder(location, nil))
	}
	if !Is(t.Context(), folder) {
		return nil, fmt.Errorf("%s is no repository", location)
	}
	r, err := Open(t.Context(), opener, folder, location, ref)
	if err == nil {
		t.Cleanup(func() { r.Close() })
	}
	return r, err
}

func open(t *testing.T, location, ref string, options remote.Options) *Repository {
	t.Helper()
	r, err := tryOpen(t, location, ref, options)
	testenv.Check(t, err)
	return r
}

// arraysOf gives all the arrays by their paths.
func arraysOf(t *testing.T, r *Repository) map[string]*array.Array {
	t.Helper()
	arrays := map[string]*array.Array{}
	for groups := []string{""}; len(groups) > 0; groups = groups[1:] {
		group, err := r.Group(t.Context(), groups[0])
		if err != nil || len(group.Refused) > 0 {
			t.Fatal(err, group)
		}
		for _, a := range group.Arrays {
			arrays[path.Join(groups[0], a.Name)] = a
		}
		for _, name := range group.Groups {
			groups = append(groups, path.Join(groups[0], name))
		}
	}
	return arrays
}

func cellAt(t *testing.T, a *array.Array, i int) (byte, error) {
	var cell [1]byte
	err := a.ReadChunk(t.Context(), []int{i}, cell[:])
	return cell[0], err
}

func wantCell(t *testing.T, a *array.Array, i int, want byte) {
	t.Helper()
	if got, err := cellAt(t, a, i); err != nil || got != want {
		t.Fatalf("%s[%d]: got %d and %v, want %d", a.Name, i, got, err, want)
	}
}

func wantFailure(t *testing.T, a *array.Array, i int, parts ...string) error {
	t.Helper()
	_, err := cellAt(t, a, i)
	testenv.WantError(t, err, parts...)
	return err
}
