// Package tiff reads the first image of a classic or Big TIFF file, as GDAL
// writes it, as the array band_data(band, y, x). Each strip or tile is a chunk,
// and takes one read of the file.
package tiff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/ranged"
)

// Variable is the name of the image's array, as in rioxarray.
const Variable = "band_data"

// Image is a source with one array.
type Image struct {
	array.Source
	// XStep and YStep are the change of coordinate from one column and one row to the next, or 0 if the file does not say.
	XStep, YStep float64
}

var sampleKinds = map[int]array.Kind{1: array.Uint, 2: array.Int, 3: array.Float}

// Open reads the file's tags, and none of its cells. The file stays the caller's to close.
func Open(ctx context.Context, file ranged.File) (*Image, error) {
	d, err := firstDirectory(func(offset, length uint64) ([]byte, error) { return ranged.Read(ctx, file, offset, length) })
	if err != nil {
		return nil, err
	}
	if err := refuseMasks(d); err != nil {
		return nil, err
	}
	image := &Image{
		XStep: cmp.Or(d.float(tagPixelScale, 0), d.float(tagTransformation, 0)),
		YStep: cmp.Or(-d.float(tagPixelScale, 1), d.float(tagTransformation, 5)),
	}
	shape := []int{d.integer(tagSamples, 1), d.integer(tagHeight, 0), d.integer(tagWidth, 0)}
	format, bits := d.integer(tagSampleFormat, 1), d.integer(tagBits, 1)
	nodata, metadata := d.text(tagGDALNodata), d.text(tagGDALMetadata)
	if d.err != nil {
		return nil, d.err
	}
	a := &array.Array{Name: Variable, Dims: []string{"band", "y", "x"}, DType: array.DType{Kind: sampleKinds[format], Size: bits / 8}}
	if bits%8 != 0 || !slices.Contains(array.Numbers, a.DType) {
		return nil, fmt.Errorf("TIFF samples of format %d and %d bits are not supported: write whole integers or floats", format, bits)
	}
	if a.Attrs, err = gdalAttrs(metadata, nodata, shape[0], a.DType); err != nil {
		return nil, err
	}
	b, err := describeBlocks(d, file, shape, a)
	if err != nil {
		return nil, err
	}
	a.Chunks, a.ReadChunk = b.grid, b.read
	image.Source = array.OneGroup(nil, a)
	return image, nil
}

// refuseMasks fails on a mask image, since ignoring it would pass missing cells for valid ones.
func refuseMasks(d *directory) (err error) {
	const mask = 4
	for range maxDirectories {
		if d.next == 0 {
			return nil
		}
		if d, err = d.following(); err != nil {
			return err
		}
		if d.integer(tagSubfileType, 0)&mask != 0 {
			return errors.New("a TIFF mask band is not supported: mark missing cells with a nodata value")
		}
	}
	return fmt.Errorf("the file is past the limit of %d images", maxDirectories)
}
