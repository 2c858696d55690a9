package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// Output is a result on disk, with the variable's coordinates and grid: a GeoTIFF if Path ends in .tif or .tiff, NetCDF-4
// if in .nc or .nc4, and else a Zarr folder. It opens only once every chunk is there, and the same sweep resumes it.
type Output struct {
	Path string
	// Name and Units replace the variable's name and the kernel's units.
	Name, Units string
	Format      int // of Zarr: 2, the default, or 3
	// Compression is blosc, zstd or none for Zarr; deflate, zstd or none for a
	// GeoTIFF; and deflate or none for NetCDF. The first of each is the default.
	Compression zarr.Compression
	// Overwrite deletes a sweep or a Zarr store at Path, and never anything else.
	// A piece of a plan spares the same sweep, which other pieces may be writing.
	Overwrite bool
	// Resume keeps the finished chunks although the program or the function has changed.
	Resume bool
	// Prepare only checks the sweep and claims the folder, for pieces that follow.
	Prepare bool
	// Report, if set, is told how a call that succeeds has left the result.
	Report func(Status)
}

// Zarr is an Output that is a Zarr folder whatever its name.
type Zarr Output

// Status is the state of a result after one call.
type Status int

const (
	// Unfinished means that other pieces have chunks to add.
	Unfinished Status = iota
	// Finished means that the result opens.
	Finished
	// FinishedBefore means that there was nothing to do.
	FinishedBefore
)

// StateFolder is a folder that exists from the start of the sweep until it is finished or replaced.
func (o *Output) StateFolder() string {
	if o.fileKind() != "" {
		return outdir.StateFolder(outdir.FolderOfFile(o.Path))
	}
	return outdir.StateFolder(o.Path)
}

// fileKind is "" for Zarr. The first release wrote that under any name, and such a sweep goes on as it began.
func (o *Output) fileKind() tile.Format {
	if outdir.HoldsSweep(o.Path) {
		return ""
	}
	kinds := map[string]tile.Format{".tif": tile.GeoTIFF, ".tiff": tile.GeoTIFF, ".nc": tile.NetCDF, ".nc4": tile.NetCDF}
	return kinds[strings.ToLower(filepath.Ext(o.Path))]
}

// fileExtensions are those by which a user may expect a file that sweeps do not write.
var fileExtensions = []string{".zip", ".npy", ".h5", ".hdf5", ".png", ".grib", ".grib2", ".csv"}

// A format is how results are stored.
type format interface {
	fmt.Stringer // for the sweep's settings
	// fit returns the shape of chunks that the format can hold, which is at least the given one.
	fit(chunks []int, isGiven bool) []int
	// encoders refuses results that the format cannot hold.
	encoders(arrays []*array.Array) ([]encoder, error)
	// announce makes the result open, once the folder has all its chunks.
	announce(ctx context.Context, w *writer) error
}

// An encoder turns the chunks of one array into the files of a sweep's folder.
type encoder interface {
	Key(index []int) string
	// Encode's result is for buffers.Put when done.
	Encode(index []int, cells []byte) []byte
}

func (z *Zarr) open(ctx context.Context, s *Sweep, j *job) (store, error) {
	return (*Output)(z).openAs(ctx, s, j, false)
}

func (o *Output) open(ctx context.Context, s *Sweep, j *job) (store, error) {
	return o.openAs(ctx, s, j, true)
}

func (o *Output) openAs(ctx context.Context, s *Sweep, j *job, byName bool) (_ store, err error) {
	if o == nil || o.Path == "" || strings.Contains(o.Path, "://") {
		return nil, errors.New("the output must be on a local or shared filesystem")
	}
	w := &writer{Sweep: s, job: j, out: *o}
	switch kind := o.fileKind(); {
	case kind == "" || !byName:
		if slices.Contains(fileExtensions, strings.ToLower(filepath.Ext(o.Path))) {
			s.note("%s will be a Zarr folder in spite of its name: only .tif and .nc results are files", o.Path)
		}
		w.format = zarrFormat{s, zarr.Options{Format: cmp.Or(o.Format, 2), Compression: cmp.Or(o.Compression, zarr.Blosc)}}
	case o.Format != 0:
		err = fmt.Errorf("%s is no Zarr store, so it has no Zarr format", o.Path)
	case kind == tile.GeoTIFF:
		w.format, err = s.newGeoTIFF(cmp.Or(string(o.Compression), "deflate"))
	default:
		w.format, err = s.newNetCDF(cmp.Or(string(o.Compression), "deflate"))
	}
	if err != nil {
		return nil, err
	}
	if err := w.claim(ctx); err != nil {
		return nil, err
	}
	if w.folder.WasFinished {
		return w, nil
	}
	err = w.join(ctx)
	if err != nil && w.folder.FinishedByOther(ctx) {
		w.folder.WasFinished, err = true, nil
	}
	return w, err
}
