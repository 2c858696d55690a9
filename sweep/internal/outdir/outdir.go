package outdir

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/option"
)

// Replace says when a sweep or a Zarr store may be deleted. Nothing else ever is.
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
	// Code, if set, returns a digest of each thing that the result is computed by, as it is now, under a name for messages.
	Code func() map[string]string
	// Resume keeps the finished chunks although Code has changed.
	Resume bool
	// Layout, if set, decides what all processes of a new sweep must share. It is
	// called before anything is made or deleted, and not for a sweep that has begun.
	Layout func() (json.RawMessage, error)
	// Upgrade, if set, respells the settings of a state of version 1, and returns what they say of its Code.
	Upgrade func(settings map[string]string) (code map[string]string)
	// Protected is files and folders that must be neither deleted nor written.
	Protected []string
	// Watched is the files and folders that hold the cells being read.
	Watched []string
	// RemoteDigest, if set, covers the files on servers that hold those cells.
	RemoteDigest func() (string, error)
	// Trusting joins an unfinished sweep without looking at either. Finish still does.
	Trusting bool
	Replace  Replace
	// RecordInFile, if set, says that the result is one file, and returns the Record that a file holds, or "".
	RecordInFile func(ctx context.Context, path string) string
}

// Folder is a claimed folder. Its methods are safe for concurrent use.
type Folder struct {
	path    string
	result  string // path itself, or the file that is made of it
	options Options
	state   state
	layout  func() (json.RawMessage, error)
	code    codeWatch
	adding  errgroup.Group        // the files that wait for the disk
	failure atomic.Pointer[error] // the first of theirs
	// WasFinished means that the folder already held this sweep's whole result.
	WasFinished bool
}

// ErrOccupied is wrapped by the refusal of a folder that holds another sweep or a Zarr store.
var ErrOccupied error = occupied{}

type occupied struct{}

func (occupied) Error() string { return option.Text("give --overwrite to replace it") }

// Claim creates the folder, or joins the same sweep in it.
func Claim(ctx context.Context, path string, o Options) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := newFolder(path, o)
	if err := cmp.Or(checkApart(f.result, o.Protected), checkApart(f.path, o.Protected)); err != nil {
		return nil, err
	}
	if o.Replace != Never {
		defer lock(f.result)()
		if f.isForFile() {
			defer lock(f.path)()
		}
	}
	if o.Replace != Always {
		if err := f.join(ctx); o.Replace == Never || !errors.Is(err, ErrOccupied) {
			return f, err
		}
	}
	if err := f.replace(ctx); err != nil {
		return nil, err
	}
	return f, f.join(ctx)
}

func newFolder(path string, o Options) *Folder {
	f := &Folder{path: path, result: path, options: o, layout: func() (json.RawMessage, error) { return nil, nil }}
	if f.isForFile() {
		f.path = FolderOfFile(path)
	}
	if o.Layout != nil {
		f.layout = sync.OnceValues(o.Layout)
	}
	f.code.atStart = f.currentCode()
	f.adding.SetLimit(mostUnsynced)
	return f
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
	occupant := cmp.Or(f.checkNoFile(), checkVacant(f.path))
	found, err := f.readState()
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		if found, f.WasFinished = f.recorded(ctx); f.WasFinished {
			err = nil
		} else if occupant != nil {
			return occupant
		} else {
			found, err = f.begin(ctx)
		}
	}
	if err != nil {
		return err
	}
	f.state = found
	if difference := found.differenceFrom(f.options.Settings); difference != "" {
		return fmt.Errorf("%s holds a sweep with other settings (%s): %w", f.result, difference, ErrOccupied)
	}
	if err := f.checkStoredCode(); err != nil {
		return err
	}
	if f.WasFinished {
		f.removeState()
	} else if f.options.Trusting {
		return nil
	}
	return f.checkSource()
}

// Finish checks that the source and the code are as they were, calls announce to write the
// metadata, with Record as the root's attribute Attribute, and removes the
// state. Several processes may finish at once.
func (f *Folder) Finish(announce func() error) error {
	if err := f.checkSource(); err != nil {
		return err
	}
	if err := f.CheckCode(); err != nil {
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
	return ok && found.record(nil) == f.state.record(nil) && f.changedCode(found.Code) == ""
}
