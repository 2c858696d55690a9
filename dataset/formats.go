package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/internal/source/mosaic"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/series"
	"github.com/halofs/halofs/internal/source/tiff"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/snapshot"
	"github.com/halofs/halofs/internal/store/zipped"
)

// A format is one kind of file that is read by ranges, wherever it lies.
type format struct {
	extensions []string // by which its files are found in a folder, and a URL is first taken for a file
	// starts reports whether a file's first bytes are this format's.
	starts func(head []byte) bool
	// open opens one file, which messages call remote.Redact(location).
	open func(d *Dataset, ctx context.Context, location string, file *snapshot.File) (array.Source, error)
	// join shows several files as one source. It is nil if they cannot be joined.
	join func(d *Dataset, ctx context.Context, locations []string) (array.Source, error)
}

// The first of formats also takes what no other recognises.
var (
	formats                             []*format
	netCDFFormat, tiffFormat, vrtFormat *format
)

func init() { // The functions refer back to the list.
	netCDFFormat = &format{[]string{".nc", ".nc4", ".nc3", ".cdf", ".netcdf"}, startsWith("CDF", "\x89HDF"), (*Dataset).openNetCDF, (*Dataset).openSeries}
	tiffFormat = &format{[]string{".tif", ".tiff"}, tiff.Is, (*Dataset).openRaster, (*Dataset).openMosaic}
	vrtFormat = &format{[]string{".vrt"}, mosaic.IsVRT, (*Dataset).openRaster, (*Dataset).openMosaic}
	formats = []*format{netCDFFormat, tiffFormat, vrtFormat, {nil, startsWith("PK"), (*Dataset).openZip, nil}}
}

func startsWith(magics ...string) func(head []byte) bool {
	return func(head []byte) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) })
	}
}

func (f *format) hasName(name string) bool {
	return slices.Contains(f.extensions, strings.ToLower(path.Ext(name)))
}

func isFileName(name string) bool {
	return slices.ContainsFunc(formats, func(f *format) bool { return f.hasName(name) })
}

// recognise opens a file and finds its format.
func (d *Dataset) recognise(ctx context.Context, location string) (*snapshot.File, *format, error) {
	name := remote.Redact(location)
	file, err := d.opener.Open(ctx, location)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	head, err := ranged.Head(ctx, file)
	if errors.Is(err, store.ErrChanged) {
		return file, formats[0], nil // NetCDF may grow, and its reader meets any other change again.
	} else if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	if i := slices.IndexFunc(formats, func(f *format) bool { return f.starts(head) }); i >= 0 {
		return file, formats[i], nil
	}
	return file, formats[0], refuseUnread(name, head)
}

// openFiles opens one file, or joins several as the format of the first one does.
func (d *Dataset) openFiles(ctx context.Context, locations []string) (array.Source, error) {
	if !remote.IsURL(locations[0]) {
		d.Files = append(d.Files, locations...)
	}
	file, f, err := d.recognise(ctx, locations[0])
	switch {
	case err != nil:
		return nil, err
	case len(locations) == 1:
		return f.open(d, ctx, locations[0], file)
	case f.join == nil:
		return nil, fmt.Errorf("%s is one of %d files, and its kind is not joined: give one", remote.Redact(locations[0]), len(locations))
	}
	return f.join(d, ctx, locations)
}

func (d *Dataset) openNetCDF(ctx context.Context, location string, file *snapshot.File) (array.Source, error) {
	name := remote.Redact(location)
	src, err := d.netcdf.Open(ctx, file, name)
	if errors.Is(err, netcdf.ErrNotNetCDF) && file.Size() > 0 {
		return nil, fmt.Errorf("%s is no NetCDF file, GeoTIFF, VRT, Zarr zip or Kerchunk .json file; if GDAL reads it, %s", name, conversion(translate, name))
	} else if err != nil {
		return nil, err
	}
	return src, nil
}

func (d *Dataset) openSeries(_ context.Context, locations []string) (array.Source, error) {
	files := make([]series.File, len(locations))
	for i, location := range locations {
		files[i] = series.File{Name: remote.Redact(location), Open: func(ctx context.Context) (array.Source, error) {
			file, _, err := d.recognise(ctx, location)
			if err != nil {
				return nil, err
			}
			return d.netcdf.Open(ctx, file, files[i].Name)
		}}
	}
	options := d.options.series()
	options.Distant = remote.IsURL(locations[0])
	return series.New(files, options), nil
}

// openRaster opens a TIFF or a VRT. The opener keeps the file for it.
func (d *Dataset) openRaster(ctx context.Context, location string, _ *snapshot.File) (array.Source, error) {
	return d.openMosaic(ctx, []string{location})
}

func (d *Dataset) openMosaic(ctx context.Context, locations []string) (array.Source, error) {
	src, err := mosaic.Open(ctx, d.opener, locations, mosaic.Options{Stored: d.options.Values == Stored, Progress: d.options.Progress})
	if err != nil {
		return nil, err
	}
	d.Remote, d.Files = d.Remote || src.Remote, slices.Concat(d.Files, src.Files)
	return src, nil
}

func (d *Dataset) openZip(ctx context.Context, location string, file *snapshot.File) (array.Source, error) {
	if file.IsRemote() {
		return nil, unreadError{fmt.Errorf("%s is a zip, which is not read from a URL: download it", remote.Redact(location))}
	}
	archive, err := zipped.Open(ctx, location, d.Traffic)
	src, err := openZarr(ctx, archive, err)
	if errors.Is(err, zarr.ErrNotZarr) {
		err = fmt.Errorf("%w; for other files in it, run: unzip %s", err, quote.Shell(location))
	}
	return src, err
}
