package outdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/halofs/halofs/internal/store/snapshot"
)

// digestSource returns a state that holds only the digests of the source as it is now.
func (f *Folder) digestSource() (s state, err error) {
	if s.Files, err = snapshot.DigestFiles(f.options.Watched); err == nil && f.options.RemoteDigest != nil {
		s.RemoteFiles, err = f.options.RemoteDigest()
	}
	return s, err
}

func (f *Folder) checkSource() error {
	now, err := f.digestSource()
	// The first release stored no digest of remote files.
	if was := f.state; err == nil && (now.Files != was.Files || was.RemoteFiles != "" && now.RemoteFiles != was.RemoteFiles) {
		return fmt.Errorf("the source has changed since the sweep in %s began: %w", f.result, ErrOccupied)
	}
	return err
}

// checkApart refuses an output that is, holds or lies in a protected path.
func checkApart(out string, protected []string) error {
	for _, path := range protected {
		if within(path, out) {
			return fmt.Errorf("%s holds the source %s, which a sweep never writes: choose another output", out, path)
		}
		if within(out, path) {
			return fmt.Errorf("%s lies in the source %s, which a sweep never writes: choose another output", out, path)
		}
	}
	return nil
}

// checkDeletable also looks for links from the source into the output.
func checkDeletable(out string, protected []string) error {
	if entries, err := os.ReadDir(out); errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if within(".", out) {
		return fmt.Errorf("%s holds the working directory, which a sweep never clears: choose another output", out)
	}
	return snapshot.WalkFiles(protected, func(path string, _ fs.FileInfo, isLink bool) error {
		if isLink {
			return checkApart(out, []string{path})
		}
		return nil
	})
}

// within reports whether path is folder or lies below it, as it is spelled or once links are followed.
func within(path, folder string) bool {
	target, err := os.Stat(folder)
	if err != nil {
		return false
	}
	path, _ = filepath.Abs(path)
	for spelled := path; ; spelled = filepath.Dir(spelled) {
		if actual, err := filepath.EvalSymlinks(spelled); err == nil && hasAncestor(actual, target) {
			return true
		}
		if spelled == filepath.Dir(spelled) {
			return false
		}
	}
}

// hasAncestor compares inodes, which sees through bind mounts and case folding.
func hasAncestor(path string, ancestor fs.FileInfo) bool {
	if info, err := os.Stat(path); err == nil && os.SameFile(info, ancestor) {
		return true
	}
	return path != filepath.Dir(path) && hasAncestor(filepath.Dir(path), ancestor)
}
