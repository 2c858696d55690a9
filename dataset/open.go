package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/kerchunk"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/zipped"
)

var (
	zarrDocuments    = []string{"zarr.json", ".zgroup", ".zarray", ".zmetadata"}
	netcdfExtensions = []string{".nc", ".nc4", ".nc3", ".cdf", ".netcdf"}
)

// Open opens a Zarr folder or zip, a NetCDF file, a glob or folder of NetCDF
// files, a Kerchunk JSON file, or a URL.
func Open(ctx context.Context, source string, options Options) (*Dataset, error) {
	d := newDataset(remote.Redact(source), options)
	src, err := d.openSource(ctx, source)
	if err != nil {
		_ = d.Close()
		return nil, err
	}
	d.sources = []array.Source{src}
	if err := d.build(ctx); err != nil {
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

func newDataset(name string, options Options) *Dataset {
	d := &Dataset{Name: name, Traffic: new(store.Traffic), options: options}
	options.Remote.Traffic = d.Traffic
	d.opener = anywhere.New(options.Remote)
	d.netcdf = netcdf.NewPool(series.ActiveFiles, d.opener.Snapshot, options.Appending)
	return d
}

func (d *Dataset) openNetCDF(ctx context.Context, path string) (array.Source, error) {
	return d.netcdf.Open(ctx, d.opener.Holder(path), path, path)
}

// RemoteDigest differs once a file that the dataset reads from a server by ranges does. It is "" if there is none.
func (d *Dataset) RemoteDigest(ctx context.Context) (string, error) {
	return d.opener.Snapshot.DigestRemoteFiles(ctx)
}

// openSource tells the kinds of source apart, and adds to Files and Remote.
func (d *Dataset) openSource(ctx context.Context, source string) (array.Source, error) {
	source = localPath(source)
	switch {
	case source == "":
		return nil, errors.New("the source's path is empty")
	case kerchunk.Is(source):
		references, err := kerchunk.Open(ctx, d.opener, source)
		if err != nil {
			return nil, err
		}
		d.Remote, d.Files = d.Remote || references.Remote(), append(d.Files, references.Files()...)
		return openZarr(ctx, references, nil)
	case remote.IsURL(source):
		if shown := remote.Redact(source); isNetCDFName(shown) || strings.HasSuffix(shown, ".zip") {
			return nil, fmt.Errorf("%s: only Zarr and Kerchunk references are read from a URL; download the file, or make references to it", shown)
		}
		d.Remote = true
		bucket, err := d.opener.Client.Open(ctx, storeURL(source))
		return openZarr(ctx, bucket, err)
	}
	paths, err := expand(source)
	if err != nil {
		return nil, err
	}
	d.Files = append(d.Files, paths...)
	if len(paths) > 1 {
		return d.openSeries(paths), nil
	}
	return d.openPath(ctx, paths[0])
}

func (d *Dataset) openSeries(paths []string) array.Source {
	files := make([]series.File, len(paths))
	for i, path := range paths {
		files[i] = series.File{Name: path, Open: func(ctx context.Context) (array.Source, error) { return d.openNetCDF(ctx, path) }}
	}
	return series.New(files, series.Options{Progress: d.options.Progress, TimeDim: d.options.TimeDim, IgnoreValidRange: d.options.IgnoreValidRange})
}

func (d *Dataset) openPath(ctx context.Context, path string) (array.Source, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, pathError(path, err)
	case info.IsDir():
		folder, err := store.OpenFolder(path, d.Traffic)
		src, err := openZarr(ctx, folder, err)
		if errors.Is(err, zarr.ErrNotZarr) {
			err = fmt.Errorf("%w, and no .nc file; for NetCDF files with other names, give a quoted glob", err)
		}
		return src, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is neither a file nor a folder", path)
	case isZip(path):
		archive, err := zipped.Open(ctx, path, d.Traffic)
		return openZarr(ctx, archive, err)
	}
	src, err := d.openNetCDF(ctx, path)
	if errors.Is(err, netcdf.ErrNotNetCDF) {
		err = fmt.Errorf("%s is no NetCDF file, Zarr zip or Kerchunk .json file", path)
	}
	return src, err
}

func openZarr(ctx context.Context, s store.Store, err error) (array.Source, error) {
	if err != nil {
		return nil, err
	}
	src, err := zarr.Open(ctx, s)
	if err != nil {
		_ = s.Close()
	}
	return src, err
}

// storeURL turns the URL of a Zarr document into that of its store, and keeps the query.
func storeURL(location string) string {
	address, _, _ := strings.Cut(location, "?")
	for _, name := range zarrDocuments {
		if folder, ok := strings.CutSuffix(address, "/"+name); ok {
			return folder + location[len(address):]
		}
	}
	return location
}

// localPath undoes two spellings that a shell leaves alone: file:// and a quoted ~.
func localPath(source string) string {
	source = strings.TrimPrefix(source, "file://")
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(source, "~/") {
		return home + source[1:]
	}
	return source
}

// expand gives the files of a glob or of a folder of NetCDF files, or else the one path.
func expand(source string) ([]string, error) {
	info, err := os.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(source, "*?["):
		return glob(source)
	case err != nil:
		return nil, pathError(source, err)
	case !info.IsDir() && slices.Contains(zarrDocuments, filepath.Base(source)):
		return []string{filepath.Dir(source)}, nil
	case !info.IsDir() || slices.ContainsFunc(zarrDocuments, func(name string) bool { return exists(filepath.Join(source, name)) }):
		return []string{source}, nil
	}
	entries, err := os.ReadDir(source)
	if err != nil {
		return nil, pathError(source, err)
	}
	var paths []string
	for _, entry := range entries {
		if !entry.IsDir() && isNetCDFName(entry.Name()) && !isHidden(entry.Name()) {
			paths = append(paths, filepath.Join(source, entry.Name()))
		}
	}
	if paths == nil { // The Zarr reader says what else the folder might be.
		return []string{source}, nil
	}
	return paths, nil
}

func glob(pattern string) ([]string, error) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	// A shell leaves out hidden files, such as the ._ ones that macOS adds.
	paths = slices.DeleteFunc(paths, func(path string) bool { return isHidden(path) && !isHidden(pattern) })
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file matches %s", pattern)
	}
	if info, err := os.Stat(paths[0]); err == nil && info.IsDir() && len(paths) > 1 {
		return nil, fmt.Errorf("%s matches the folder %s, and only NetCDF files are joined into a series", pattern, paths[0])
	}
	return paths, nil
}

func isHidden(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") }

func isNetCDFName(name string) bool {
	return slices.Contains(netcdfExtensions, strings.ToLower(filepath.Ext(name)))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isZip(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic := make([]byte, 2)
	_, err = io.ReadFull(file, magic)
	return err == nil && string(magic) == "PK"
}

// pathError leaves out the name of the system call.
func pathError(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
