package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/testing/testenv"
)

var check, changed = testenv.Check, store.ErrChanged

func write(t *testing.T, name, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o700))
	check(t, os.WriteFile(name, []byte(content), 0o600))
}

func relink(t *testing.T, target, name string) {
	os.Remove(name)
	check(t, os.Symlink(target, name))
}

// watch watches all of a store, whose metadata is the object "meta". With pastLimits, the listing notes nothing.
func watch(t *testing.T, from store.Store, pastLimits bool) *Watch {
	s := New()
	t.Cleanup(s.Close)
	if pastLimits {
		s.listed.Store(maxListedNames)
	}
	meta := testenv.Must(from.Get(t.Context(), "meta", store.Request{}))
	w := s.Watch(from, "", Metadata{"meta", meta.Info, func(context.Context) (bool, error) { return false, nil }})
	<-w.listed
	return w
}

func watchFolder(t *testing.T, root string, pastLimits bool) *Watch {
	write(t, root+"/meta", "{}")
	return watch(t, testenv.Must(store.OpenFolder(root, nil)), pastLimits)
}

func wantOutcomes(t *testing.T, w *Watch, outcomes map[string]error) {
	t.Helper()
	for key, want := range outcomes {
		object, err := w.Get(t.Context(), key, store.All(100))
		if err == nil {
			err = w.Admit(t.Context(), key, Whole, object.Info, object.Data)
		}
		if !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", key, err, want)
		}
	}
}

func TestALargeFolderTellsDeletedFromAbsent(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/first", "x")
	for i := range notedWhileOpening + 100 {
		check(t, os.Link(root+"/first", fmt.Sprint(root, "/", i)))
	}
	w := watchFolder(t, root, false)
	check(t, os.Remove(root+"/77"))
	write(t, root+"/appended", "x")
	wantOutcomes(t, w, map[string]error{"77": changed, "appended": changed, "never": store.ErrNotFound, "never/nested": store.ErrNotFound})
}

func TestNewAccessIsNoChange(t *testing.T) {
	root, elsewhere := t.TempDir(), t.TempDir()
	keys := []string{"chmod", "linked", "rewritten", "backdated", "replaced"}
	for _, key := range keys {
		write(t, root+"/c/"+key, "x")
	}
	write(t, root+"/c/empty", "")
	relink(t, elsewhere+"/annexed", root+"/c/dangling")
	w := watchFolder(t, root, false)

	check(t, os.Link(root+"/c/linked", elsewhere+"/backup"))
	for _, key := range keys[2:] {
		was := testenv.Must(os.Stat(root + "/c/" + key))
		if key == "replaced" {
			check(t, os.Rename(root+"/c/"+key, elsewhere+"/old"))
		}
		if write(t, root+"/c/"+key, "y"); key != "rewritten" {
			check(t, os.Chtimes(root+"/c/"+key, was.ModTime(), was.ModTime()))
		}
	}
	for _, key := range []string{"chmod", "rewritten", "replaced"} {
		check(t, os.Chmod(root+"/c/"+key, 0o440))
	}
	write(t, root+"/c/empty", "x")
	write(t, elsewhere+"/annexed", "x")
	wantOutcomes(t, w, map[string]error{
		"c/chmod": nil, "c/linked": nil, "c/empty": changed, "c/dangling": changed, "c/rewritten": changed, "c/backdated": changed, "c/replaced": changed,
	})
}

func TestNoLinkOrFolderOnTheWayIsReplacedUnseen(t *testing.T) {
	for _, pastLimits := range []bool{false, true} {
		root, far := t.TempDir(), t.TempDir()
		for _, name := range []string{far + "/old/x", far + "/new/x", far + "/moved/y/x", root + "/nested/y/x", root + "/kept/x", root + "/kept/y"} {
			write(t, name, "x")
		}
		relink(t, "old/x", far+"/file")
		relink(t, "old", far+"/folder")
		for key, target := range map[string]string{"chain": "file", "inside": "folder/x", "folder": "folder", "steady": "old/x"} {
			relink(t, far+"/"+target, root+"/"+key)
		}
		w := watchFolder(t, root, pastLimits)
		relink(t, "new/x", far+"/file")
		relink(t, "new", far+"/folder")
		check(t, errors.Join(os.RemoveAll(root+"/nested"), os.Rename(far+"/moved", root+"/nested")))
		wantOutcomes(t, w, map[string]error{
			"chain": changed, "inside": changed, "folder/x": changed, "nested/y/x": changed,
			"steady": nil, "kept/x": nil, "kept/never": store.ErrNotFound,
		})
		check(t, os.Remove(root+"/kept/y"))
		wantOutcomes(t, w, map[string]error{"kept/y": changed})
	}
}

// held is a store whose listing waits.
type held struct {
	store.Store
	start chan struct{}
}

func (h held) Walk(ctx context.Context, prefix string, visit func(store.Entry) error) error {
	<-h.start
	return h.Store.Walk(ctx, prefix, visit)
}

func TestAListingThatComesLateTakesNoChangeForTheOpenedState(t *testing.T) {
	root, far := t.TempDir(), t.TempDir()
	for _, name := range []string{root + "/meta", root + "/a/inner/x", root + "/b/same", root + "/b/rewritten", root + "/b/deleted", far + "/a/inner/x"} {
		write(t, name, "x")
	}
	s, from := New(), held{testenv.Must(store.OpenFolder(root, nil)), make(chan struct{})}
	defer s.Close()
	s.seen.Store(notedWhileOpening - 1)
	s.countSeen()
	meta := Metadata{Key: "meta", Info: testenv.Must(from.Get(t.Context(), "meta", store.Request{})).Info}
	all, b, inner := s.Watch(from, "", meta), s.Watch(from, "b", meta), s.Watch(from, "a/inner", meta)
	write(t, root+"/b/rewritten", "y")
	check(t, errors.Join(os.Remove(root+"/b/deleted"), os.RemoveAll(root+"/a"), os.Rename(far+"/a", root+"/a")))
	close(from.start)
	<-all.listed
	<-b.listed
	<-inner.listed
	wantOutcomes(t, all, map[string]error{"a/inner/x": changed})
	wantOutcomes(t, inner, map[string]error{"a/inner/x": changed})
	wantOutcomes(t, b, map[string]error{"b/same": nil, "b/rewritten": changed, "b/deleted": changed})
}

// skewed is a file server whose clock is not ours.
type skewed struct {
	store.Store
	by time.Duration
}

func (s skewed) Get(ctx context.Context, key string, r store.Request) (store.Object, error) {
	object, err := s.Store.Get(ctx, key, r)
	object.Written = object.Written.Add(s.by)
	return object, err
}

func (s skewed) Walk(ctx context.Context, prefix string, visit func(store.Entry) error) error {
	return s.Store.Walk(ctx, prefix, func(entry store.Entry) error {
		entry.Info = func() (store.Info, error) {
			object, err := s.Get(ctx, entry.Key, store.Request{})
			return object.Info, err
		}
		return visit(entry)
	})
}

func TestAFileServersClockHidesNoChange(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, time.Hour} {
		root := t.TempDir()
		for _, key := range []string{"meta", "same", "rewritten", "deleted"} {
			write(t, root+"/"+key, "x")
		}
		from := skewed{testenv.Must(store.OpenFolder(root, nil)), skew}
		wantOutcomes(t, watch(t, from, true), map[string]error{"same": nil, "never": store.ErrNotFound})
		w := watch(t, from, false)
		write(t, root+"/rewritten", "y")
		write(t, root+"/created", "y")
		check(t, os.Remove(root+"/deleted"))
		wantOutcomes(t, w, map[string]error{"same": nil, "never": store.ErrNotFound, "rewritten": changed, "created": changed, "deleted": changed})
	}
}

func openURL(t *testing.T, handler http.HandlerFunc) store.Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return testenv.Must(remote.NewClient(remote.Options{}).Open(t.Context(), server.URL))
}

// aged serves, by a clock that is five hours ahead, objects that are as old as their keys say.
func aged(clock *atomic.Int64) http.HandlerFunc {
	start := time.Now().Add(5 * time.Hour)
	return func(w http.ResponseWriter, r *http.Request) {
		age, _ := time.ParseDuration(r.URL.Path[1:])
		w.Header().Set("Date", start.Add(time.Duration(clock.Load())).UTC().Format(http.TimeFormat))
		w.Header().Set("Age", "86400")
		http.ServeContent(w, r, "", start.Add(-age), strings.NewReader("data"))
	}
}

func TestWhatHasNoNoteIsJudgedByTheServersClock(t *testing.T) {
	var clock atomic.Int64
	from := openURL(t, aged(&clock))
	w := watch(t, from, false)
	clock.Store(int64(time.Hour))
	w.snapshot.start = w.snapshot.start.Add(-time.Hour)
	outcomes := map[string]error{"1m": nil, "-1m": changed, "-2h": nil}
	wantOutcomes(t, w, outcomes)
	for key, want := range outcomes {
		if _, err := w.snapshot.File(from, key).Get(t.Context(), store.Part(1, 2)); !errors.Is(err, want) {
			t.Errorf("the file %s: got %v, want %v", key, err, want)
		}
	}
}

func TestAFutureDateThatIsGivenAsThePresentIsNoChange(t *testing.T) {
	for _, tag := range []string{`"steady"`, ""} {
		t.Run(tag, func(t *testing.T) {
			t.Parallel()
			var rewritten, replaced atomic.Int64
			from := openURL(t, func(w http.ResponseWriter, r *http.Request) {
				now := time.Now()
				w.Header().Set("Date", now.UTC().Format(http.TimeFormat))
				if replaced.Load() != 0 {
					now = time.Unix(replaced.Load(), 0)
				} else if w.Header().Set("ETag", tag); r.URL.Path == "/rewritten" {
					rewritten.CompareAndSwap(0, now.Unix())
					now = time.Unix(rewritten.Load(), 0)
				}
				http.ServeContent(w, r, "", now, strings.NewReader("data"))
			})
			w := watch(t, from, false)
			w.horizon = w.horizon.Add(-time.Minute)
			file := testenv.Must(w.snapshot.OpenFile(t.Context(), from, "future"))
			digest := testenv.Must(w.snapshot.DigestRemoteFiles(t.Context()))
			wantOutcomes(t, w, map[string]error{"future": nil, "rewritten": changed})
			if _, err := file.Get(t.Context(), store.Part(1, 2)); err != nil || digest != testenv.Must(w.snapshot.DigestRemoteFiles(t.Context())) {
				t.Errorf("a second later, the file or its digest has changed: %v", err)
			}
			replaced.Store(time.Now().Unix() - 1)
			if _, err := file.Get(t.Context(), store.Part(1, 2)); !errors.Is(err, changed) {
				t.Errorf("a replacement of the same size gives %v", err)
			}
		})
	}
}

func TestARewriteWithinTheSecondIsNotTakenForTheNotedVersion(t *testing.T) {
	root := t.TempDir()
	write(t, root+"/file", "old")
	file := testenv.Must(New().OpenFile(t.Context(), openURL(t, http.FileServer(http.Dir(root)).ServeHTTP), "file"))
	write(t, root+"/file", "new")
	if object, err := file.Get(t.Context(), store.Part(0, 3)); !errors.Is(err, changed) {
		t.Errorf("got %q, %v", object.Data, err)
	}
}

func TestTimeSpentOnRetriesDoesNotMoveTheOpening(t *testing.T) {
	var asked atomic.Bool
	opened := time.Now()
	from := openURL(t, func(w http.ResponseWriter, r *http.Request) {
		if !asked.Swap(true) {
			time.Sleep(3 * time.Second)
		}
		http.ServeContent(w, r, "", opened.Add(2*time.Second), strings.NewReader("data"))
	})
	if _, err := New().File(from, "file").Get(t.Context(), store.Part(0, 1)); !errors.Is(err, changed) {
		t.Errorf("a file that was written while the server kept us waiting gives %v", err)
	}
}

func TestChunksShareALookAtTheMetadataOnlyIfItIsSentAfterThem(t *testing.T) {
	var looks, date atomic.Int64
	var hold atomic.Pointer[chan struct{}]
	date.Store(1e9)
	w := watch(t, openURL(t, func(w http.ResponseWriter, r *http.Request) {
		written := time.Unix(date.Load(), 0)
		if looks.Add(1); hold.Load() != nil {
			<-*hold.Load()
		}
		http.ServeContent(w, r, "", written, strings.NewReader("{}"))
	}), false)
	admit := func(key string) error { return w.Admit(t.Context(), key, Whole, store.Info{Backdatable: true}, nil) }
	var chunks errgroup.Group
	for i := range 100 {
		chunks.Go(func() error { return admit(fmt.Sprint(i)) })
	}
	if check(t, chunks.Wait()); looks.Load() > 50 {
		t.Errorf("%d requests for 100 chunks", looks.Load())
	}

	release, before := make(chan struct{}), looks.Load()
	hold.Store(&release)
	chunks.Go(func() error { return admit("early") })
	testenv.Eventually(t, "the server has read the metadata", func() bool { return looks.Load() > before })
	date.Store(2e8)
	time.AfterFunc(50*time.Millisecond, func() { close(release) })
	if err := admit("late"); !errors.Is(err, changed) {
		t.Errorf("a chunk that came after the metadata was replaced gives %v", err)
	}
	check(t, chunks.Wait())
}

func TestNotesAreBoundedAndStillAllowOneVersion(t *testing.T) {
	var clock atomic.Int64
	w := watch(t, openURL(t, aged(&clock)), false)
	old, later := store.Info{Version: store.Version{Content: 1}}, store.Info{Version: store.Version{Content: 3}, Written: w.horizon.Add(time.Minute)}
	for i := range maxServed + 1000 {
		check(t, w.Admit(t.Context(), fmt.Sprint(i), Whole, old, []byte("old")))
	}
	if len(w.snapshot.served) != maxServed {
		t.Errorf("%d notes", len(w.snapshot.served))
	}
	for _, key := range []string{"0", fmt.Sprint(maxServed + 999)} {
		if err := w.Admit(t.Context(), key, Whole, later, []byte("new")); !errors.Is(err, changed) {
			t.Errorf("chunk %s with other bytes gives %v", key, err)
		}
	}
	// A bit that flips moves no version.
	if err := w.Admit(t.Context(), "1", Whole, old, []byte("olf")); !errors.Is(err, changed) {
		t.Errorf("other bytes under the same version give %v", err)
	}
}

// The same code reads a file by ranges wherever it lies.
func TestAFileIsOneVersionOnDiskAndOnAServer(t *testing.T) {
	root, head := t.TempDir(), strings.Repeat(" ", headBytes) // Past that, no block is kept that could answer.
	for _, from := range []store.Store{testenv.Must(store.OpenFolder(root, nil)), openURL(t, http.FileServer(http.Dir(root)).ServeHTTP)} {
		for mayGrow, want := range map[bool]error{false: changed, true: nil} {
			write(t, root+"/file", head+"0123")
			f := testenv.Must(New().OpenFile(t.Context(), from, "file"))
			f.MayGrow = mayGrow
			got := make([]byte, 2)
			read := func(meanwhile func()) error {
				return f.Read(t.Context(), func(r *Reader) error {
					r.Scattered().ReadAt(got[:1], headBytes+1)
					meanwhile()
					r.Scattered().ReadAt(got[1:], headBytes+2) // A parser may keep an error to itself.
					return nil
				})
			}
			if err := read(func() {}); err != nil || string(got) != "12" {
				t.Errorf("%s: got %q, %v", from, got, err)
			}
			grown := false
			err := read(func() {
				if !grown {
					write(t, root+"/file", head+"012345")
				}
				grown = true
			})
			if !errors.Is(err, want) {
				t.Errorf("%s, which grew during the read: got %v, want %v", from, err, want)
			}
			write(t, root+"/file", "ab")
			if err := read(func() {}); !errors.Is(err, changed) {
				t.Errorf("%s, which shrank: got %v", from, err)
			}
			check(t, os.Remove(root+"/file"))
			if _, err := f.Get(t.Context(), store.Part(0, 1)); !errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrNotFound) {
				t.Errorf("%s, which is gone: got %v", from, err)
			}
		}
		from.Close()
	}
}
