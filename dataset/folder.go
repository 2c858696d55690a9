package dataset

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store/anywhere"
)

// subfolderPatience bounds the search for tiles one folder down, which in a bucket takes a listing for each folder.
const subfolderPatience = 10 * time.Second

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

// openOtherFolder is the last resort for a folder that is no store and has no files of its own to join. Elevation often
// comes with a folder for each tile. VRTs come after those, since several may be different views of the same tiles.
func (d *Dataset) openOtherFolder(ctx context.Context, folder string, notZarr error) (array.Source, error) {
	search, stop := context.WithTimeout(ctx, subfolderPatience)
	defer stop()
	files, err := d.filesOf(search, tiffFormat, anywhere.Inside(folder)+"/*")
	if err == nil && len(files) == 0 {
		files, err = d.filesOf(ctx, vrtFormat, anywhere.Inside(folder))
	}
	if err == nil && len(files) > 0 {
		return d.openFiles(ctx, files)
	}
	const sampled = 4
	files, _ = d.opener.Glob(ctx, anywhere.Inside(folder), func(file string) bool { return !isFolder(file) })
	for _, file := range files[:min(len(files), sampled)] {
		if _, _, err := d.recognise(ctx, file); isUnread(err) && !errors.Is(err, errWebPage) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w, and no .nc or .tif file; for files with other names or in other folders, give a quoted glob", notZarr)
}

func isNotZarr(err error) bool { return errors.Is(err, zarr.ErrNotZarr) }
