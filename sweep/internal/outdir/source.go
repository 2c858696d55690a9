package outdir

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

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
	if entries, err := os.ReadDir(out); err == nil && len(entries) == 0 {
		return nil
	}
	if within(".", out) {
		return fmt.Errorf("%s holds the working directory, which a sweep never clears: choose another output", out)
	}
	return walk(protected, func(path string, _ fs.FileInfo, isLink bool) error {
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

// stamp is a digest of the names, sizes and times of change of the files at and below roots.
func stamp(roots []string) (string, error) {
	digest := sha256.New()
	err := walk(roots, func(path string, info fs.FileInfo, _ bool) error {
		if !info.IsDir() {
			_, _ = fmt.Fprintf(digest, "%q %d %d\n", filepath.Base(path), info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return fmt.Sprintf("%.16x", digest.Sum(nil)), err
}

// walk visits everything at and below roots in a fixed order. It follows a link
// to a folder once, and gives a dangling link as itself.
func walk(roots []string, visit func(path string, info fs.FileInfo, isLink bool) error) error {
	followed := map[string]bool{}
	var descend func(path string) error
	descend = func(path string) error {
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		isLink := info.Mode()&fs.ModeSymlink != 0
		if isLink {
			if target, err := os.Stat(path); err == nil {
				info = target
			}
		}
		if err := visit(path, info, isLink); err != nil || !info.IsDir() {
			return err
		}
		if isLink {
			target, err := filepath.EvalSymlinks(path)
			if err != nil || followed[target] {
				return err
			}
			followed[target] = true
		}
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if err := descend(filepath.Join(path, entry.Name())); err != nil {
				return err
			}
		}
		return err
	}
	for _, root := range roots {
		if err := descend(root); err != nil {
			return err
		}
	}
	return nil
}
