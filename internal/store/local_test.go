package store

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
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

// zipped takes names and contents in turn.
func zipped(t *testing.T, method uint16, members ...string) string {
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

func openZip(t *testing.T, content string) (Store, string) {
	name := filepath.Join(t.TempDir(), "data.zip")
	write(t, name, content)
	s, err := OpenZip(name, nil)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s, name
}

func TestFoldersAndZipsReadAlike(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/secret", "outside")
	write(t, root+"/data/top", "x")
	write(t, root+"/data/a/b/c", "0123456789")
	folder, err := OpenFolder(root+"/data", nil)
	must(t, err)
	stored, _ := openZip(t, zipped(t, zip.Store, "top", "x", "a/", "", "a/b/c", "old", "./a/b/c", "0123456789", "../secret", "outside"))
	deflated, _ := openZip(t, zipped(t, zip.Deflate, "data/top", "x", `data\a\b\c`, "0123456789", "__MACOSX/data/._top", "", ".DS_Store", ""))
	for _, s := range []Store{folder, stored, deflated} {
		for span, want := range map[Span]string{
			All(10): "0123456789", Part(2, 3): "234", Tail(2): "89", All(9): "", Part(8, 3): "", Tail(11): "", Part(1, 1<<62): "",
		} {
			object, err := s.Get(t.Context(), "a/b/c", span)
			if string(object.Data) != want || (err != nil) != (want == "") || errors.Is(err, ErrNotFound) {
				t.Errorf("%s, %v: got %q, %v", s, span, object.Data, err)
			}
		}
		if _, err := s.Get(t.Context(), "a/x/y", All(10)); !errors.Is(err, ErrNotFound) {
			t.Errorf("%s: a missing key gives %v", s, err)
		}
		for _, key := range []string{"../secret", "a/../../secret", root + "/secret"} {
			if _, err := s.Get(t.Context(), key, All(10)); err == nil {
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
	content := zipped(t, zip.Store, "a", "first", "b", "second")
	damaged, _ := openZip(t, strings.Replace(content, "first", "fIrst", 1))
	if _, err := damaged.Get(t.Context(), "a", All(10)); !errors.Is(err, zip.ErrChecksum) {
		t.Errorf("a damaged member gives %v", err)
	}
	s, name := openZip(t, content)
	write(t, name, zipped(t, zip.Store, "a", "first", "b", "SECOND", "c", "third"))
	for _, span := range []Span{All(10), Part(0, 5), Tail(2)} {
		if _, err := s.Get(t.Context(), "a", span); err != nil {
			t.Errorf("%v of an unchanged member gives %v", span, err)
		}
		if _, err := s.Get(t.Context(), "b", span); !errors.Is(err, ErrChanged) {
			t.Errorf("%v of a rewritten member gives %v", span, err)
		}
	}
}

func TestAFIFOIsNoSource(t *testing.T) {
	name := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(name, 0o600))
	for _, open := range []func(string, *Traffic) (Store, error){OpenFolder, OpenZip} {
		if _, err := open(name, nil); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("got %v", err)
		}
	}
}

func holds(context.Context) (Object, error) { return Object{}, nil }

func watchFolder(t *testing.T, root string) (Store, *Watch) {
	s, err := OpenFolder(root, nil)
	must(t, err)
	snapshot := NewSnapshot(s)
	t.Cleanup(snapshot.Close)
	return s, snapshot.Watch("", holds)
}

func TestALargeFolderTellsDeletedFromAbsent(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/first", "x")
	for i := range promptCensusNames + 100 {
		must(t, os.Link(root+"/first", fmt.Sprint(root, "/", i)))
	}
	_, w := watchFolder(t, root)
	must(t, w.census.wait(t.Context()))
	must(t, os.Remove(root+"/77"))
	write(t, root+"/appended", "x")
	for key, want := range map[string]error{"77": ErrChanged, "never": nil, "never/nested": nil} {
		if err := w.AdmitAbsent(t.Context(), key); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
}

func TestNewAccessIsNoChangeAndAFileThatWasUnreadableMayArrive(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	keys := []string{"chmod", "linked", "rewritten", "backdated", "replaced"}
	for _, key := range keys {
		write(t, root+"/c/"+key, "x")
	}
	write(t, root+"/c/empty", "")
	must(t, os.Symlink(elsewhere+"/annexed", root+"/c/dangling"))
	s, w := watchFolder(t, root)
	<-w.census.stamped

	must(t, os.Link(root+"/c/linked", elsewhere+"/backup"))
	for _, key := range keys[2:] {
		was, err := os.Stat(root + "/c/" + key)
		must(t, err)
		if key == "replaced" {
			must(t, os.Rename(root+"/c/"+key, elsewhere+"/old"))
		}
		if write(t, root+"/c/"+key, "y"); key != "rewritten" {
			must(t, os.Chtimes(root+"/c/"+key, was.ModTime(), was.ModTime()))
		}
	}
	for _, key := range []string{"chmod", "rewritten", "replaced"} {
		must(t, os.Chmod(root+"/c/"+key, 0o440))
	}
	write(t, root+"/c/empty", "x")
	write(t, elsewhere+"/annexed", "x")
	for key, want := range map[string]error{
		"chmod": nil, "linked": nil, "empty": ErrChanged, "dangling": nil, "rewritten": ErrChanged, "backdated": ErrChanged, "replaced": ErrChanged,
	} {
		object, err := s.Get(t.Context(), "c/"+key, All(1))
		must(t, err)
		if err := w.Admit(t.Context(), "c/"+key, Whole, object); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
}

func TestAFingerprintAdmitsOnlyTheSameBytes(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/c/same", "x")
	write(t, root+"/c/other", "x")
	s, w := watchFolder(t, root)
	Fingerprint([]*Watch{w})
	<-w.prints.Load().done
	write(t, root+"/c/same", "x")
	write(t, root+"/c/other", "y")
	for key, want := range map[string]error{"c/same": nil, "c/other": ErrChanged} {
		object, err := s.Get(t.Context(), key, All(1))
		must(t, err)
		if err := w.Admit(t.Context(), key, Whole, object); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
}

func TestASkewedClockIsFollowed(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		now := time.Now().Add(skew)
		for _, read := range []time.Time{now, {}} {
			snapshot := NewSnapshot(nil)
			snapshot.Observe(Object{Modified: now.Add(-10 * time.Minute), Read: read})
			w := snapshot.Watch("", holds)
			must(t, w.Admit(t.Context(), "old", Whole, Object{Modified: now.Add(-time.Minute), Read: read}))
			later := now.Add(2 * time.Second)
			if err := w.Admit(t.Context(), "new", Whole, Object{Modified: later, Read: later}); !read.IsZero() && !errors.Is(err, ErrChanged) {
				t.Errorf("skew %v: a later object gives %v", skew, err)
			}
		}
	}
}

func TestAnOutageIsNoDamageThatARewriteCouldRepair(t *testing.T) {
	snapshot, opened := NewSnapshot(nil), time.Unix(1e9, 0)
	snapshot.Observe(Object{Read: opened})
	w, later := snapshot.Watch("", holds), opened.Add(time.Minute)
	for cause, want := range map[error]error{ErrGaveUp: ErrChanged, ErrTruncated: nil} {
		w.Damaged(cause.Error(), cause)
		if err := w.Admit(t.Context(), cause.Error(), Whole, Object{Modified: later, Read: later}); !errors.Is(err, want) {
			t.Errorf("after %q: got %v, want %v", cause, err, want)
		}
	}
}

func TestRecordsAreBoundedAndStillAllowOneVersion(t *testing.T) {
	snapshot := NewSnapshot(nil)
	opened := time.Unix(1e9, 0)
	snapshot.Observe(Object{Read: opened})
	w := snapshot.Watch("", holds)
	for i := range maxRecords + 1000 {
		must(t, w.Admit(t.Context(), fmt.Sprint(i), Whole, Object{Data: []byte("old"), Version: "1", Modified: opened}))
	}
	if len(snapshot.records) != maxRecords {
		t.Errorf("%d records", len(snapshot.records))
	}
	later := opened.Add(time.Minute)
	for _, key := range []string{"0", fmt.Sprint(maxRecords + 999)} {
		w.Damaged(key, errors.New("corrupt"))
		if err := w.Admit(t.Context(), key, Whole, Object{Data: []byte("new"), Version: "2", Modified: later, Read: later}); !errors.Is(err, ErrChanged) {
			t.Errorf("chunk %s, repaired into other bytes, gives %v", key, err)
		}
	}
}
