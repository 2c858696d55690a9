package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
)

// Bounds on each search of openOtherFolder, which in a bucket takes a request for each folder or file.
const (
	searchPatience   = 10 * time.Second
	maxSearchedFiles = 20_000
)

// filesOf gives the files of a format that a pattern matches, outside hidden folders.
func (d *Dataset) filesOf(ctx context.Context, f *format, pattern string) ([]string, error) {
	return d.opener.Glob(ctx, pattern, func(file string) bool {
		hidden := strings.HasSuffix(pattern, "/*/*") && strings.HasPrefix(path.Base(path.Dir(file)), ".")
		return f.hasName(file) && !hidden && !isFolder(file)
	})
}

// filesIn gives a folder's NetCDF files, or else its TIFFs. It gives nil if it cannot be listed.
func (d *Dataset) filesIn(ctx context.Context, folder string) []string {
	for _, f := range []*format{netCDFFormat, tiffFormat} {
		if files, err := d.filesOf(ctx, f, anywhere.Inside(folder)); err != nil || len(files) > 0 {
			return files
		}
	}
	return nil
}

// openOtherFolder is the last resort for a folder that is no store and has no .nc or .tif file. Elevation often
// comes with a folder for each tile. VRTs come after those, since several may be different views of the same tiles.
// Last come NetCDF files under other names, such as WRF's, which have no extension.
func (d *Dataset) openOtherFolder(ctx context.Context, folder string, notZarr error) (array.Source, error) {
	search, stop := context.WithTimeout(ctx, searchPatience)
	defer stop()
	files, err := d.filesOf(search, tiffFormat, anywhere.Inside(folder)+"/*")
	if errors.Is(err, store.ErrUnlistable) {
		return nil, fmt.Errorf("%w; if it is a folder of files, %v", notZarr, err)
	}
	if err == nil && len(files) == 0 {
		files, err = d.filesOf(ctx, vrtFormat, anywhere.Inside(folder))
	}
	if err != nil || len(files) == 0 {
		files, err = d.netCDFByContent(ctx, folder)
	}
	if len(files) > 0 {
		return d.openFiles(ctx, files)
	}
	return nil, cmp.Or(err, fmt.Errorf("%w, and no NetCDF or .tif file; for other files, or those in other folders, give a quoted glob", notZarr))
}

// netCDFByContent gives the files in a folder that start as NetCDF does, provided that it can look at them all.
// If there are none, the error refuses the first file of a kind that halofs knows and does not read.
func (d *Dataset) netCDFByContent(ctx context.Context, folder string) (found []string, refusal error) {
	ctx, stop := context.WithTimeout(ctx, searchPatience)
	defer stop()
	files, _ := d.opener.Glob(ctx, anywhere.Inside(folder), func(file string) bool { return !isFolder(file) })
	heads := make([][]byte, min(len(files), maxSearchedFiles))
	var reads errgroup.Group
	reads.SetLimit(series.DistantFiles)
	for i := range heads {
		reads.Go(func() error {
			file, err := d.opener.Open(ctx, files[i])
			if err == nil {
				heads[i], err = ranged.Head(ctx, file)
			}
			if err != nil {
				return fmt.Errorf("%s: %w; a quoted glob can leave it out", remote.Redact(files[i]), err)
			}
			return nil
		})
	}
	failure := reads.Wait()
	for i, head := range heads {
		if netCDFFormat.starts(head) {
			found = append(found, files[i])
		} else if !ranged.IsWebPage(head) {
			refusal = cmp.Or(refusal, refuseUnread(remote.Redact(files[i]), head))
		}
	}
	switch {
	case found == nil:
		return nil, refusal
	case failure != nil || len(heads) < len(files):
		return nil, failure
	case len(found) < len(files):
		d.note(fmt.Sprintf("%d of the %d files in %s are NetCDF, and the others are left out", len(found), len(files), remote.Redact(folder)))
	}
	return found, nil
}
