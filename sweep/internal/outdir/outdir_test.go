package outdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/testing/testenv"
)

func put(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func listing(root string) (names string) {
	filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		names += path + "\n"
		return nil
	})
	return names
}

func kernel(name string, replace Replace) Options {
	return Options{Settings: map[string]string{"kernel": name, "not UTF-8": "\xff"}, Replace: replace}
}

func finish(f *Folder) error {
	return f.Finish(func() error {
		attrs := fmt.Sprintf(`{%q: %q}`, Attribute, f.Record())
		return errors.Join(f.Write(".zattrs", []byte(attrs)), f.Write(".zgroup", []byte(`{"zarr_format": 2}`)))
	})
}

func wantRefusal(t *testing.T, path string, o Options, cause string) {
	t.Helper()
	before := listing(filepath.Dir(path))
	if _, err := Claim(t.Context(), path, o); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s: got %v, want an error that says %q", path, err, cause)
	}
	if after := listing(filepath.Dir(path)); after != before {
		t.Errorf("a refusal changed\n%sinto\n%s", before, after)
	}
}

func TestSameSweepResumesAndOthersAreRefused(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	first := testenv.Must(Claim(t.Context(), out, kernel("mean", Never)))
	first.Write("z/0", []byte("cells"))
	put(t, filepath.Join(out, "z/1"), "")
	wantRefusal(t, out, kernel("max", Never), `kernel was "mean" and is now "max"`)

	second := testenv.Must(Claim(t.Context(), out, kernel("mean", IfOther)))
	if second.WasFinished || !testenv.Must(second.Has("z/0")) || testenv.Must(second.Has("z/1")) || first.FinishedByOther(t.Context()) {
		t.Error("the resumed sweep does not have exactly the written chunk")
	}
	if err := finish(second); err != nil || strings.Contains(listing(out), stateFolder) {
		t.Errorf("finishing gave %v and left\n%s", err, listing(out))
	}
	if !first.FinishedByOther(t.Context()) || !testenv.Must(Claim(t.Context(), out, kernel("mean", Never))).WasFinished {
		t.Error("the finished sweep is not recognised")
	}
	wantRefusal(t, out, kernel("max", Never), "other settings")
}

// A part may find the folder empty, and be so slow to begin that the others finish first.
func TestBeginningAfterOthersHaveFinished(t *testing.T) {
	out, options := filepath.Join(t.TempDir(), "out"), kernel("mean", Never)
	testenv.Check(t, finish(testenv.Must(Claim(t.Context(), out, options))))
	late := newFolder(out, options)
	if _, err := late.begin(t.Context()); err != nil || !late.WasFinished {
		t.Errorf("got %v, and the sweep counts as finished: %t", err, late.WasFinished)
	}
}

func replaceSync(t *testing.T, sync func(*os.File) error) {
	was := fsync
	t.Cleanup(func() { fsync = was })
	fsync = sync
}

func TestAFileIsNamedOnlyOnceItIsOnTheDisk(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	f := testenv.Must(Claim(t.Context(), out, kernel("mean", Never)))
	started, outcome := make(chan int64), make(chan error)
	replaceSync(t, func(file *os.File) error {
		started <- testenv.Must(file.Stat()).Size()
		return <-outcome
	})
	for i, c := range []struct{ sync, want error }{{nil, nil}, {syscall.EINVAL, nil}, {syscall.EIO, syscall.EIO}} {
		key := fmt.Sprint("z/", i)
		if err := f.Add(key, []byte("cells")); err != nil {
			t.Fatal(err)
		}
		if size := <-started; size != 5 || testenv.Must(f.Has(key)) {
			t.Errorf("%s is synced with %d bytes, or has its name before", key, size)
		}
		outcome <- c.sync
		if err := f.Wait(); !errors.Is(err, c.want) || testenv.Must(f.Has(key)) != (c.want == nil) {
			t.Errorf("a sync that gave %v led to %v and left\n%s", c.sync, err, listing(out))
		}
	}
	if left := testenv.Must(os.ReadDir(f.work())); len(left) > 0 {
		t.Errorf("temporary files are left: %v", left)
	}
}

func TestSyncCoversTheFoldersOfOtherProcesses(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	f := testenv.Must(Claim(t.Context(), out, kernel("mean", Never)))
	put(t, filepath.Join(out, "z/c/0/0"), "cells")
	var synced []string
	replaceSync(t, func(file *os.File) error {
		synced = append(synced, testenv.Must(filepath.Rel(out, file.Name())))
		return nil
	})
	if err := f.Sync(); err != nil || strings.Join(synced, " ") != ". z z/c z/c/0" {
		t.Errorf("synced %v, with the error %v", synced, err)
	}
}

func TestOverwriteCutsOffTheEarlierSweep(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	old := testenv.Must(Claim(t.Context(), out, kernel("mean", Never)))
	old.Write("z/0", []byte("old"))
	fresh := testenv.Must(Claim(t.Context(), out, kernel("mean", Always)))
	if err := old.Write("z/1", []byte("old")); err == nil || testenv.Must(fresh.Has("z/0")) || testenv.Must(fresh.Has("z/1")) {
		t.Errorf("old chunks reached the new sweep (the write gave %v)", err)
	}
}

func TestPartsClaimAndAgreeAtOnce(t *testing.T) {
	for round := range 20 {
		out, replace := filepath.Join(t.TempDir(), "out"), Replace(round%2)
		if replace == IfOther {
			put(t, filepath.Join(out, ".zgroup"), "{}")
		}
		var wg sync.WaitGroup
		agreed := make([]string, 8)
		for part := range agreed {
			wg.Go(func() {
				f := testenv.Must(Claim(t.Context(), out, kernel("mean", replace)))
				agreed[part] = string(testenv.Must(f.Agree("type", fmt.Append(nil, part))))
				f.Write(fmt.Sprint("z/", part), []byte("cells"))
			})
		}
		wg.Wait()
		for part := range agreed {
			if _, err := os.Stat(filepath.Join(out, fmt.Sprint("z/", part))); err != nil || agreed[part] != agreed[0] {
				t.Fatalf("part %d: %v; the parts agreed on %v", part, err, agreed)
			}
		}
	}
}

func TestChangedSourceIsNoticed(t *testing.T) {
	root := t.TempDir()
	chunk, out := put(t, filepath.Join(root, "source/z/0"), "a"), filepath.Join(root, "out")
	o := Options{Watched: []string{filepath.Join(root, "source")}}
	testenv.Must(Claim(t.Context(), out, o))
	os.Chtimes(chunk, time.Time{}, time.Now().Add(-time.Hour))
	wantRefusal(t, out, o, "source has changed")
	o.Trusting = true
	if err := finish(testenv.Must(Claim(t.Context(), out, o))); !errors.Is(err, ErrOccupied) {
		t.Errorf("finishing over a changed source gave %v", err)
	}
}

func TestStateOfVersionOneStaysReadable(t *testing.T) {
	out := t.TempDir()
	const state = `{"version": %d, "settings": {"kernel": "mean"}, "source_files": "e3b0c44298fc1c149afbf4c8996fb924", "work": "W"}`
	o := Options{Settings: map[string]string{"kernel": "mean"}}
	put(t, filepath.Join(out, ".halofs-sweep/state.json"), fmt.Sprintf(state, 1))
	put(t, filepath.Join(out, ".halofs-sweep/W/type/type.json"), "{}")
	if got := testenv.Must(testenv.Must(Claim(t.Context(), out, o)).Agreed("type")); string(got) != "{}" {
		t.Errorf("got %q", got)
	}
	put(t, filepath.Join(out, ".halofs-sweep/state.json"), fmt.Sprintf(state, 3))
	wantRefusal(t, out, o, "state version 3")
	put(t, filepath.Join(out, ".halofs-sweep/state.json"), "{")
	wantRefusal(t, out, o, "damaged")
}

func TestSourceAndForeignContentSurvive(t *testing.T) {
	root := t.TempDir()
	at := func(path string) string { return filepath.Join(root, path) }
	put(t, at("data/source/z/0"), "cells")
	put(t, at("blobs/1"), "cells")
	put(t, at("links/notes"), "text")
	os.Symlink(at("blobs/1"), at("data/source/z/1"))
	os.Symlink(at("data"), at("alias"))
	os.Symlink(at("data/source"), at("links/source"))

	o := Options{Protected: []string{at("links/source")}, Replace: Always}
	put(t, at("blobs/.zarray"), "{}")
	for _, out := range []string{"data/source", "data", "alias", "alias/source", "links", "blobs"} {
		wantRefusal(t, at(out), o, "holds the source")
	}
	wantRefusal(t, at("alias/source/new"), o, "lies in the source")
	put(t, at("data/.zgroup"), "{}")
	t.Chdir(at("data/source"))
	wantRefusal(t, at("data"), Options{Replace: Always}, "working directory")
}

func TestOnlyASweepOrAZarrStoreIsReplaced(t *testing.T) {
	for files, refusal := range map[string]string{
		".zgroup .zmetadata z/.zarray z/.zattrs z/0.1 z/2/3 pam.aux.xml .DS_Store": "",
		"zarr.json z/zarr.json z/c/0/1 s/c s/c.0.1":                                "",
		".zarray 0.0":                              "",
		".halofs-sweep/state.json z/0.0":           "",
		".halofs-sweep.AN0THER/state.json z/0.0":   "", // An overwrite was interrupted.
		"thesis.tex":                               "neither a sweep nor a Zarr store",
		"2021/1 2021/2":                            "neither a sweep nor a Zarr store",
		"a.zarr/.zgroup b.zarr/.zgroup":            "neither a sweep nor a Zarr store",
		".zgroup z/.zarray z/0 notes.txt":          "also holds notes.txt",
		".halofs-sweep/state.json z/0 z/plot.png":  "also holds z/plot.png",
		"zarr.json figures/2021/1 figures/map.pdf": "also holds figures/map.pdf",
		".": "is a file",
	} {
		for _, replace := range []Replace{IfOther, Always} {
			out := filepath.Join(t.TempDir(), "out")
			for file := range strings.FieldsSeq(files) {
				put(t, filepath.Join(out, file), "{}")
			}
			_, err := Claim(t.Context(), out, kernel("mean", Never))
			if foreign := refusal != "" && !strings.HasPrefix(refusal, "also"); err == nil || errors.Is(err, ErrOccupied) == foreign {
				t.Errorf("%s: got %v, which must suggest --overwrite only for a sweep or a store", files, err)
			}
			if refusal != "" {
				wantRefusal(t, out, kernel("mean", replace), refusal)
				continue
			}
			testenv.Must(Claim(t.Context(), out, kernel("mean", replace)))
			if left := testenv.Must(os.ReadDir(out)); len(left) != 1 || left[0].Name() != stateFolder {
				t.Errorf("%s: replacing left %v", files, left)
			}
		}
	}
}

func TestASweepThatCannotBeginMakesAndDeletesNothing(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	o := Options{Replace: Always, Layout: func() (json.RawMessage, error) { return nil, errors.New("no reach") }}
	wantRefusal(t, out, o, "no reach")
	put(t, filepath.Join(out, ".zgroup"), "{}")
	wantRefusal(t, out, o, "no reach")
}
