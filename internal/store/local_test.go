package store_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/zipped"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(content), 0o600))
}

// zipOf takes names and contents in turn.
func zipOf(t *testing.T, method uint16, members ...string) string {
	var out bytes.Buffer
	writer := zip.NewWriter(&out)
	for member := range slices.Chunk(members, 2) {
		file, err := writer.CreateHeader(&zip.FileHeader{Name: member[0], Method: method})
		must(t, err)
		_, err = file.Write([]byte(member[1]))
		must(t, err)
	}
	must(t, writer.Close())
	return out.String()
}

func openZip(t *testing.T, content string) (store.Store, string) {
	name := filepath.Join(t.TempDir(), "data.zip")
	write(t, name, content)
	s, err := zipped.Open(t.Context(), name, nil)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s, name
}

func TestFoldersAndZipsReadAlike(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/secret", "outside")
	write(t, root+"/data/top", "x")
	write(t, root+"/data/a/b/c", "0123456789")
	folder, err := store.OpenFolder(root+"/data", nil)
	must(t, err)
	stored, _ := openZip(t, zipOf(t, zip.Store, "top", "x", "a/", "", "a/b/c", "old", "./a/b/c", "0123456789", "../secret", "outside"))
	deflated, _ := openZip(t, zipOf(t, zip.Deflate, "data/top", "x", `data\a\b\c`, "0123456789", "__MACOSX/data/._top", "", ".DS_Store", ""))
	for _, s := range []store.Store{folder, stored, deflated} {
		for _, c := range []struct {
			span store.Request
			want string
		}{{store.All(10), "0123456789"}, {store.Part(2, 3), "234"}, {store.Tail(2), "89"}, {store.All(9), ""}, {store.Part(8, 3), ""}, {store.Tail(11), ""}, {store.Part(1, 1<<62), ""}} {
			span, want := c.span, c.want
			object, err := s.Get(t.Context(), "a/b/c", span)
			if string(object.Data) != want || (err != nil) != (want == "") || errors.Is(err, store.ErrNotFound) {
				t.Errorf("%s, %v: got %q, %v", s, span, object.Data, err)
			}
		}
		if _, err := s.Get(t.Context(), "a/x/y", store.All(10)); !errors.Is(err, store.ErrNotFound) {
			t.Errorf("%s: a missing key gives %v", s, err)
		}
		for _, key := range []string{"../secret", "a/../../secret", root + "/secret"} {
			if _, err := s.Get(t.Context(), key, store.All(10)); err == nil {
				t.Errorf("%s: %s can be read", s, key)
			}
		}
		for prefix, want := range map[string][]string{"": {"a"}, "a": {"b"}, "a/b": nil, "..": nil} {
			if got, _ := s.List(t.Context(), prefix); !slices.Equal(got, want) {
				t.Errorf("%s lists %q below %q", s, got, prefix)
			}
		}
	}
}

func TestAZipKeepsToWhatWasOpened(t *testing.T) {
	content := zipOf(t, zip.Store, "a", "first", "b", "second")
	damaged, _ := openZip(t, strings.Replace(content, "first", "fIrst", 1))
	if _, err := damaged.Get(t.Context(), "a", store.All(10)); !errors.Is(err, zip.ErrChecksum) {
		t.Errorf("a damaged member gives %v", err)
	}
	s, name := openZip(t, content)
	write(t, name, zipOf(t, zip.Store, "a", "first", "b", "SECOND", "c", "third"))
	for _, span := range []store.Request{store.All(10), store.Part(0, 5), store.Tail(2)} {
		if _, err := s.Get(t.Context(), "a", span); err != nil {
			t.Errorf("%v of an unchanged member gives %v", span, err)
		}
		if _, err := s.Get(t.Context(), "b", span); !errors.Is(err, store.ErrChanged) {
			t.Errorf("%v of a rewritten member gives %v", span, err)
		}
	}
}

func TestAFIFOIsNoSource(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(name, 0o600))
	_, asFolder := store.OpenFolder(name, nil)
	_, asZip := zipped.Open(t.Context(), name, nil)
	for _, err := range []error{asFolder, asZip} {
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAZipOutlivesItsNameAndSeesThroughAnOldTime(t *testing.T) {
	content := zipOf(t, zip.Store, "a", "first")
	s, name := openZip(t, content)
	write(t, name+".new", zipOf(t, zip.Store, "a", "other"))
	must(t, os.Rename(name+".new", name))
	if object, err := s.Get(t.Context(), "a", store.Part(0, 2)); string(object.Data) != "fi" {
		t.Errorf("a replaced zip gives %q, %v", object.Data, err)
	}

	s, name = openZip(t, content)
	was, err := os.Stat(name)
	must(t, err)
	write(t, name, strings.Replace(content, "first", "FIRST", 1))
	must(t, os.Chtimes(name, was.ModTime(), was.ModTime()))
	if object, err := s.Get(t.Context(), "a", store.Part(0, 2)); !errors.Is(err, store.ErrChanged) {
		t.Errorf("a zip that was rewritten in place gives %q, %v", object.Data, err)
	}
}
