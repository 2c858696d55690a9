package outdir

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/sweep/internal/piecewise"
)

// A file gets its name only once its bytes are on the disk, so that not even a
// power cut leaves a name with less than the whole content.

// mostUnsynced is how many files may wait for the disk. Those that wait together share a commit of its journal.
const mostUnsynced = 32

// fsync is replaced in tests.
var fsync = (*os.File).Sync

// Has reports whether a file was written. No empty one ever is.
func (f *Folder) Has(key string) (bool, error) {
	info, err := os.Stat(filepath.Join(f.path, key))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.Size() > 0, err
}

// Read returns a file that was written.
func (f *Folder) Read(key string) ([]byte, error) { return os.ReadFile(filepath.Join(f.path, key)) }

// Open opens a file that was written.
func (f *Folder) Open(key string) (*os.File, error) { return os.Open(filepath.Join(f.path, key)) }

// Write makes a file appear whole or not at all, and returns once it would survive a power cut.
func (f *Folder) Write(key string, data []byte) error {
	file, err := f.stage(key, data)
	if err != nil {
		return err
	}
	if err := f.commit(key, file); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(filepath.Join(f.path, key)))
}

// Add is Write without waiting for the disk: the file appears later, and a
// failure may be reported by another Add or by Wait. It does not keep data.
func (f *Folder) Add(key string, data []byte) error {
	file, err := f.stage(key, data)
	if err != nil {
		return err
	}
	f.adding.Go(func() error {
		err := f.commit(key, file)
		if err != nil {
			f.failure.CompareAndSwap(nil, &err)
		}
		return err
	})
	if err := f.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Wait returns once all added files have appeared or failed. No Add may run meanwhile.
func (f *Folder) Wait() error { return f.adding.Wait() }

// Sync makes the names of all files that have appeared, from any process, survive a power cut.
func (f *Folder) Sync() error {
	return fs.WalkDir(os.DirFS(f.path), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case IsReserved(path):
			return fs.SkipDir
		}
		return syncFolder(filepath.Join(f.path, path))
	})
}

// stage writes a temporary file, and leaves it open.
func (f *Folder) stage(key string, data []byte) (*os.File, error) {
	file, err := create(filepath.Join(f.work(), rand.Text()), data)
	return file, f.explain(key, err)
}

func (f *Folder) commit(key string, file *os.File) error {
	path := filepath.Join(f.path, key)
	err := flush(file)
	if !f.isForFile() {
		// A sweep never reads such a result. Dropping it spares the source's cached pages, and lets the next write reuse warm ones.
		_ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED)
	}
	if err = cmp.Or(err, file.Close()); err == nil {
		// A process that outlives an overwrite must make no folder in the next sweep.
		_, err = os.Stat(file.Name())
	}
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o777)
	}
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return f.explain(key, err)
}

func (f *Folder) explain(key string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s was replaced or removed during the sweep", f.result)
	}
	return fmt.Errorf("writing %s: %w", filepath.Join(f.path, key), cmp.Or(errors.Unwrap(err), err))
}

// create returns an open file that holds data, or leaves none.
func create(path string, data []byte) (*os.File, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if _, err := (piecewise.Writer{File: file}).Write(data); err != nil {
		_, _ = file.Close(), os.Remove(path)
		return nil, err
	}
	return file, nil
}

// flush accepts a filesystem that cannot sync, as some cannot for folders.
func flush(file *os.File) error {
	err := fsync(file)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func syncAndClose(file *os.File) error { return cmp.Or(flush(file), file.Close()) }

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return syncAndClose(folder)
}
