package outdir

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/sweep/internal/piecewise"
)

// A result that is one file has a folder beside it while it is unfinished, from whose chunks it is then made.

// FolderOfFile is where a file's chunks wait.
func FolderOfFile(path string) string { return path + ".unfinished" }

// HoldsSweep reports whether a folder holds an unfinished sweep.
func HoldsSweep(path string) bool {
	_, err := os.Stat(filepath.Join(path, stateFolder, stateFile))
	return err == nil
}

func (f *Folder) isForFile() bool { return f.options.RecordInFile != nil }

// isEmptyFile is true of what mktemp leaves.
func isEmptyFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// checkNoFile refuses whatever is in the file's way.
func (f *Folder) checkNoFile() error {
	if !f.isForFile() || isEmptyFile(f.result) {
		return nil
	}
	return checkVacant(f.result)
}

// removeFile also removes the statistics and overviews that GDAL has left beside a result, which it would show for the next.
func (f *Folder) removeFile(isFile bool) (err error) {
	paths := []string{f.result + ".aux.xml", f.result + ".ovr", f.result}
	if !isFile {
		paths, err = paths[2:], clearFolder(f.result)
	}
	for _, path := range paths {
		if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
			err = cmp.Or(err, failure)
		}
	}
	return err
}

// Publish makes the result's file appear whole or not at all, and returns once it would survive a power cut.
func (f *Folder) Publish(ctx context.Context, write func(io.Writer) error) error {
	file, err := os.Create(filepath.Join(f.work(), rand.Text()))
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if err := cmp.Or(write(&eagerWriter{file: file}), syncAndClose(file)); err != nil {
		return fmt.Errorf("writing %s: %w", f.result, err)
	}
	if err := f.checkNoFile(); err != nil && !f.FinishedByOther(ctx) {
		return err
	}
	_ = unix.Rmdir(f.result) // An empty folder may have held its place.
	if err := os.Rename(file.Name(), f.result); err != nil {
		return err
	}
	return syncFolder(filepath.Dir(f.result))
}

// eagerWriter has the disk start on each write at once, so that the last sync has little left to wait for.
type eagerWriter struct {
	file   *os.File
	offset int64
}

func (w *eagerWriter) Write(data []byte) (int, error) {
	n, err := piecewise.Writer{File: w.file}.Write(data)
	_ = unix.SyncFileRange(int(w.file.Fd()), w.offset, int64(n), unix.SYNC_FILE_RANGE_WRITE) // It is only a hint.
	w.offset += int64(n)
	return n, err
}
