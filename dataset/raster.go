package dataset

import (
	"context"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/mosaic"
	"github.com/halofs/halofs/internal/store/snapshot"
)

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
