package outdir

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var (
	// nodeDocuments make a folder a Zarr array or group.
	nodeDocuments = []string{".zmetadata", ".zgroup", ".zarray", "zarr.json"}
	// storeFile matches the other files of a store: attributes, chunks, writes that
	// were interrupted, and what GDAL, netCDF-C and macOS leave beside them.
	storeFile = regexp.MustCompile(`^(\.zattrs|(c|\d+)(\.\d+)*|.*\.partial|.*\.aux\.xml|\.ncz\w+|\.DS_Store|\._.*)$`)
)

// IsReserved reports whether a name in the folder would be taken for a state, and deleted with it.
func IsReserved(name string) bool { return strings.HasPrefix(name, stateFolder) }

func isState(entry fs.DirEntry) bool { return IsReserved(entry.Name()) }

func isNodeDocument(entry fs.DirEntry) bool { return slices.Contains(nodeDocuments, entry.Name()) }

// checkVacant accepts a folder that is absent, or holds nothing but what is left of a state.
func checkVacant(path string) error {
	entries, err := os.ReadDir(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case errors.Is(err, syscall.ENOTDIR):
		return fmt.Errorf("%s is a file, and no result of a sweep: choose another output", path)
	case err != nil || !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !isState(entry) }):
		return err
	case slices.ContainsFunc(entries, isNodeDocument):
		return fmt.Errorf("%s holds a Zarr store: %w", path, ErrOccupied)
	case slices.ContainsFunc(entries, isState):
		return fmt.Errorf("%s holds what is left of a sweep: %w", path, ErrOccupied)
	}
	return fmt.Errorf("%s is not empty, and holds neither a sweep nor a Zarr store: choose another output", path)
}

// checkNothingForeign refuses a folder with any file in it that is no part of a sweep or a Zarr store.
func checkNothingForeign(folder string) error {
	if err := checkVacant(folder); !errors.Is(err, ErrOccupied) {
		return err
	}
	return fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // A sweep that is still running has renamed it.
			return nil
		case err != nil:
			return err
		case entry.IsDir() && isState(entry):
			return fs.SkipDir
		case entry.IsDir() || isNodeDocument(entry) || storeFile.MatchString(entry.Name()):
			return nil
		}
		return fmt.Errorf("%s also holds %s, which is no part of a Zarr store, so nothing is deleted: move that away, or choose another output", folder, path)
	})
}

// replace deletes what is there, once it is clear that the new sweep can begin.
func (f *Folder) replace(ctx context.Context) error {
	isOwnFile := f.isForFile() && (isEmptyFile(f.result) || f.readRecord(ctx) != "")
	for _, path := range slices.Compact([]string{f.path, f.result}) {
		if path == f.path || !isOwnFile {
			if err := checkNothingForeign(path); err != nil {
				return err
			}
		}
		if err := checkDeletable(path, f.options.Protected); err != nil {
			return err
		}
	}
	if _, err := f.layout(); err != nil {
		return err
	}
	if err := clearFolder(f.path); err != nil || !f.isForFile() {
		return err
	}
	return f.removeFile(isOwnFile)
}

// clearFolder deletes the metadata first, so that an interruption leaves no array
// with holes, and a marker last, so that what it leaves is known for a sweep's.
func clearFolder(folder string) error {
	if err := os.Mkdir(filepath.Join(folder, stateFolder+"."+rand.Text()), 0o777); errors.Is(err, fs.ErrNotExist) {
		return nil
	} // A full disk may have no room for the marker, and deleting is what makes some.
	retireState(folder)
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.IsDir() && isState(entry):
			return fs.SkipDir
		case err == nil && isNodeDocument(entry):
			return os.Remove(filepath.Join(folder, path))
		}
		return err
	})
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range slices.DeleteFunc(entries, isState) {
		if err := os.RemoveAll(filepath.Join(folder, entry.Name())); err != nil {
			return err
		}
	}
	removeStates(folder)
	return cmp.Or(err, syncFolder(folder))
}
