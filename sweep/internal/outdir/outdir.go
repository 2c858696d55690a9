// Package outdir is the life of the folder that a sweep writes: it is claimed,
// filled with whole files by any number of processes, and finished. Processes
// agree through renames alone, which shared filesystems make atomic.
package outdir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/option"
)

// Replace says when a folder's content may be deleted.
type Replace int

const (
	// Never leaves other content untouched.
	Never Replace = iota
	// IfOther replaces anything but the same sweep, which other processes may be writing.
	IfOther
	// Always starts afresh.
	Always
)

// Options describes the sweep that claims a folder.
type Options struct {
	// Settings is all that decides the result, under names that suit messages.
	Settings map[string]string
	// RespelledSinceVersion1 names the settings in which a state of version 1 may differ.
	RespelledSinceVersion1 []string
	// Protected is files and folders that must be neither deleted nor written.
	Protected []string
	// Watched is the files and folders that hold the cells being read.
	Watched []string
	// RemoteDigest, if set, covers the files on servers that hold those cells.
	RemoteDigest func() (string, error)
	// Trusting joins an unfinished sweep without looking at either. Finish still does.
	Trusting bool
	Replace  Replace
}

// Folder is a claimed folder. Its methods are safe for concurrent use.
type Folder struct {
	path    string
	options Options
	state   state
	adding  errgroup.Group        // the files that wait for the disk
	failure atomic.Pointer[error] // the first of theirs
	// WasFinished means that the folder already held this sweep's whole result.
	WasFinished bool
}

// ErrOccupied is wrapped by the refusal of a folder that holds anything but the same sweep.
var ErrOccupied error = occupied{}

type occupied struct{}

func (occupied) Error() string { return option.Text("give --overwrite to replace it") }

// Claim creates the folder, or joins the same sweep in it.
func Claim(ctx context.Context, path string, o Options) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := checkApart(path, o.Protected); err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		if o.Replace == Never {
			return nil, fmt.Errorf("%s is a file: %w", path, ErrOccupied)
		}
		if err := checkDeletable(path, o.Protected); err != nil {
			return nil, err
		}
		if err := os.Remove(path); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, err
	}
	f := &Folder{path: path, options: o}
	f.adding.SetLimit(mostUnsynced)
	if o.Replace != Never {
		defer lock(path)()
	}
	if o.Replace != Always {
		if err := f.join(ctx); o.Replace == Never || !errors.Is(err, ErrOccupied) {
			return f, err
		}
	}
	if err := checkDeletable(path, o.Protected); err != nil {
		return nil, err
	}
	if err := f.clear(); err != nil {
		return nil, err
	}
	return f, f.join(ctx)
}

// lock keeps parts that start at once from clearing each other's work. Where
// the filesystem has no locks they may, and then fail rather than go wrong.
func lock(path string) (unlock func()) {
	folder, err := os.Open(path)
	if err != nil {
		return func() {}
	}
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX)
	return func() { _ = folder.Close() }
}

// join looks at the entries, the state and the result in the order that a sweep
// makes them, so that another process's progress never looks like foreign content.
func (f *Folder) join(ctx context.Context) error {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	found, err := f.readState()
	if errors.Is(err, fs.ErrNotExist) {
		if found, f.WasFinished = f.recorded(ctx); f.WasFinished {
			err = nil
		} else if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), stateFolder) }) {
			return fmt.Errorf("%s is not empty and holds no sweep: %w", f.path, ErrOccupied)
		} else {
			found, err = f.begin(ctx, f.options.Settings)
		}
	}
	if err != nil {
		return err
	}
	f.state = found
	settings := maps.Clone(f.options.Settings)
	for _, name := range f.options.RespelledSinceVersion1 {
		if f.IsVersion1() {
			settings[name] = found.Settings[name]
		}
	}
	if difference := found.differenceFrom(settings); difference != "" {
		return fmt.Errorf("%s holds a sweep with other settings (%s): %w", f.path, difference, ErrOccupied)
	}
	if f.WasFinished {
		f.removeState()
	} else if f.options.Trusting {
		return nil
	}
	return f.checkSource()
}

// Finish checks that the source is as it was, calls announce to write the
// metadata, with Record as the root's attribute Attribute, and removes the
// state. Several processes may finish at once.
func (f *Folder) Finish(announce func() error) error {
	if err := f.checkSource(); err != nil {
		return err
	}
	if err := announce(); err != nil {
		return err
	}
	f.removeState()
	return nil
}

// FinishedByOther reports whether another process has finished this sweep,
// which makes this one's writes fail and its work needless.
func (f *Folder) FinishedByOther(ctx context.Context) bool {
	found, ok := f.recorded(ctx)
	return ok && found.record() == f.Record()
}

// clear deletes the metadata first, so that an interruption leaves no array with holes.
func (f *Folder) clear() error {
	f.removeState()
	err := fs.WalkDir(os.DirFS(f.path), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains([]string{".zmetadata", ".zgroup", ".zarray", "zarr.json"}, entry.Name()) {
			return os.Remove(filepath.Join(f.path, path))
		}
		return err
	})
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		if err := os.RemoveAll(filepath.Join(f.path, entry.Name())); err != nil {
			return err
		}
	}
	return cmp.Or(err, syncFolder(f.path))
}
