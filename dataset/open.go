package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/source/kerchunk"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
)

var zarrDocuments = []string{"zarr.json", ".zgroup", ".zarray", ".zmetadata"}

// Open opens a path or a URL: a Zarr store, an Icechunk repository, a NetCDF file or GeoTIFF, a glob or folder
// of such files, a VRT, or Kerchunk references.
func Open(ctx context.Context, source string, options Options) (*Dataset, error) {
	d := newDataset(remote.Redact(source), options)
	if err := d.open(ctx, source); err != nil {
		_ = d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Dataset) open(ctx context.Context, source string) error {
	src, err := d.openSource(ctx, source)
	if err != nil {
		return err
	}
	d.sources = []array.Source{src}
	if d.options.Ref != "" && d.Snapshot == "" {
		return option.Errorf("--ref is for Icechunk repositories, and %s is none", d.Name)
	}
	return d.build(ctx)
}

func newDataset(name string, options Options) *Dataset {
	d := &Dataset{Name: name, Traffic: new(store.Traffic), options: options}
	options.Remote.Traffic, options.Remote.Cache = d.Traffic, localPath(options.Remote.Cache)
	d.opener = anywhere.New(options.Remote)
	d.netcdf = netcdf.NewPool(series.DistantFiles, options.Appending)
	return d
}

// RemoteDigest differs once a file that the dataset reads from a server by ranges does. It is "" if there is none.
func (d *Dataset) RemoteDigest(ctx context.Context) (string, error) {
	return d.opener.Snapshot.DigestRemoteFiles(ctx)
}

// KeepTo takes what was written to a server after a moment for a change, although that was before Open.
// A sweep that resumes gives the moment when it began. The zero time undoes it.
func (d *Dataset) KeepTo(moment time.Time) { d.opener.Snapshot.KeepTo(moment) }

// openSource tells the kinds of source apart, and adds to Files and Remote.
func (d *Dataset) openSource(ctx context.Context, source string) (array.Source, error) {
	source = localPath(source)
	switch {
	case source == "":
		return nil, errors.New("the source's path is empty")
	case kerchunk.Is(source):
		references, err := kerchunk.Open(ctx, d.opener, source, d.options.RemoteProtocol)
		if err != nil {
			return nil, err
		}
		d.Remote, d.Files = d.Remote || references.Remote(), append(d.Files, references.Files()...)
		return openZarr(ctx, references, nil)
	case remote.IsURL(source):
		d.Remote = true
		return d.openURL(ctx, storeURL(source))
	}
	return d.openPath(ctx, source)
}

func (d *Dataset) openPath(ctx context.Context, path string) (array.Source, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && remote.IsPattern(path):
		return d.openPattern(ctx, path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	case !info.IsDir() && slices.Contains(zarrDocuments, filepath.Base(path)):
		return d.openPath(ctx, filepath.Dir(path))
	case info.Mode().IsRegular():
		return d.openFiles(ctx, []string{path})
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a file nor a folder", path)
	}
	if !slices.ContainsFunc(zarrDocuments, func(name string) bool { return exists(filepath.Join(path, name)) }) {
		if files := d.filesIn(ctx, path); files != nil {
			return d.openFiles(ctx, files)
		}
	}
	folder, err := store.OpenFolder(path, d.Traffic)
	src, err := d.openStore(ctx, path, folder, err)
	if errors.Is(err, zarr.ErrNotZarr) {
		return d.openOtherFolder(ctx, path, err)
	}
	d.Files = append(d.Files, path)
	return src, err
}

// openURL tries what the name suggests first, since no request tells a file from a folder on every server.
func (d *Dataset) openURL(ctx context.Context, location string) (array.Source, error) {
	asFolder := func() (array.Source, error) {
		folder, err := d.opener.Client.Open(ctx, location)
		src, err := d.openStore(ctx, location, folder, err)
		if !errors.Is(err, zarr.ErrNotZarr) {
			return src, err
		} else if files := d.filesIn(ctx, location); files != nil {
			return d.openFiles(ctx, files)
		}
		return d.openOtherFolder(ctx, location, err)
	}
	first, second := asFolder, func() (array.Source, error) { return d.openFiles(ctx, []string{location}) }
	if remote.IsPattern(location) {
		first, second = func() (array.Source, error) { return d.openPattern(ctx, location) }, asFolder
	} else if isFileName(remote.Redact(location)) {
		first, second = second, first
	}
	src, err := first()
	if err == nil || errors.Is(err, store.ErrGaveUp) || isUnread(err) {
		return src, err
	}
	if src, otherErr := second(); otherErr == nil || isUnread(otherErr) && !errors.Is(otherErr, errWebPage) {
		return src, otherErr
	}
	if strings.Contains(location, "/dodsC/") {
		err = fmt.Errorf("%w; OPeNDAP is not read: put fileServer for dodsC in the URL, or copy the data with nccopy", err)
	}
	return nil, err
}

func (d *Dataset) openPattern(ctx context.Context, pattern string) (array.Source, error) {
	name := remote.Redact(pattern)
	files, err := d.opener.Glob(ctx, pattern, func(string) bool { return true })
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(files) == 0:
		return nil, fmt.Errorf("no file matches %s", name)
	case len(files) == 1 && !remote.IsURL(pattern) && files[0] != pattern:
		return d.openPath(ctx, files[0])
	case isFolder(files[0]):
		return nil, fmt.Errorf("%s matches the folder %s, and only files are joined", name, files[0])
	}
	return d.openFiles(ctx, files)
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

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
