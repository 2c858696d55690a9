// Package tiff reads classic and Big TIFF files, with GeoTIFF's tags and GDAL's, as GDAL reads them.
// It knows one file, by ranges. Package mosaic adds the files beside it.
//
// https://docs.ogc.org/is/19-008r4/19-008r4.html
package tiff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"slices"
	"strconv"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/raster"
)

// File is an open TIFF.
type File struct {
	// Raster is the first image. Its blocks that the file leaves out hold the nodata that its Bands have when they are read.
	*raster.Raster
	// Others is that image's overviews, which follow later changes to its description, and any further images.
	Others []raster.Image
}

// The bits of tagSubfileType.
const (
	isOverview = 1
	isMask     = 4
)

// Open reads the file's tags, and none of its cells. The file stays the caller's to close.
func Open(ctx context.Context, file ranged.File, shared *Shared) (*File, error) {
	d, err := firstDirectory(ctx, file)
	if err != nil {
		return nil, err
	}
	first, err := describe(d, shared)
	if err != nil {
		return nil, err
	}
	f := &File{Raster: first}
	return f, f.addOthers(d, shared)
}

// addOthers goes through the directories after the first. One that cannot be read fails
// only when it is asked for, unless it is the first image's mask.
func (f *File) addOthers(d *directory, shared *Shared) (err error) {
	var overviews, images int
	maskable := []*raster.Raster{f.Raster} // the last image and its overviews
	for count := 1; d.next != 0; count++ {
		if count == maxDirectories {
			return fmt.Errorf("the TIFF is past the limit of %d images, overviews and masks, or they form a loop", maxDirectories)
		}
		if d, err = d.directory(d.next); err != nil {
			return err
		}
		kind := d.integer(tagSubfileType, 0)
		if kind&isMask != 0 {
			if err := addMask(maskable, d, shared); err != nil {
				return fmt.Errorf("its mask: %w", err)
			}
			continue
		}
		read := describe
		if kind&isOverview != 0 {
			read = pixels
		} else {
			maskable = nil
		}
		r, err := read(d, shared)
		if err == nil {
			maskable = append(maskable, r)
		}
		if kind&isOverview == 0 {
			images++
			f.Others = append(f.Others, raster.Image{Name: fmt.Sprint("image_", images+1), Open: func() (*raster.Raster, error) { return r, err }})
		} else if images == 0 {
			overviews++
			f.Others = append(f.Others, raster.Image{Name: fmt.Sprint("overview_", overviews), Open: func() (*raster.Raster, error) { return f.overview(r, err) }})
		}
	}
	return nil
}

func addMask(images []*raster.Raster, d *directory, shared *Shared) error {
	size := []int{d.integer(tagHeight, 0), d.integer(tagWidth, 0)}
	i := slices.IndexFunc(images, func(r *raster.Raster) bool { return r.Mask == nil && slices.Equal(r.Shape()[1:], size) })
	if i < 0 {
		return d.err
	}
	mask, err := pixels(d, shared)
	if err != nil {
		return err
	}
	return images[i].SetMask(mask)
}

// overview gives a smaller image the description of the first, whose extent it covers.
func (f *File) overview(r *raster.Raster, err error) (*raster.Raster, error) {
	switch {
	case err != nil:
		return nil, err
	case r.DType != f.DType || len(r.Bands) != len(f.Bands) || f.Mask != nil && r.Mask == nil:
		return nil, errors.New("the overview lacks the image's type, bands or mask")
	}
	r.Bands, r.CRS, r.ControlPoints, r.Metadata = f.Bands, f.CRS, f.ControlPoints, f.Metadata
	if f.Transform != nil {
		t, across, down := *f.Transform, float64(f.Shape()[2])/float64(r.Shape()[2]), float64(f.Shape()[1])/float64(r.Shape()[1])
		r.Transform = &[6]float64{t[0], t[1] * across, t[2] * down, t[3], t[4] * across, t[5] * down}
	}
	return r, nil
}

// describe reads an image with its place and what GDAL says of it.
func describe(d *directory, shared *Shared) (*raster.Raster, error) {
	r, err := pixels(d, shared)
	if err != nil {
		return nil, err
	}
	noData, err := raster.ParseNoData(d.text(tagGDALNodata), r.DType)
	for i := range r.Bands {
		r.Bands[i].NoData = noData
	}
	if extra := d.integers(tagExtraSamples); len(extra) > 0 {
		r.Bands[len(r.Bands)-1].Alpha = extra[len(extra)-1] != 0
	}
	return r, cmp.Or(err, georeference(r, d), addMetadata(r, d.text(tagGDALMetadata)), d.err)
}

func addMetadata(r *raster.Raster, text string) error {
	if text == "" {
		return nil
	}
	document, err := raster.ParseXML([]byte(text))
	if err != nil {
		return fmt.Errorf("GDAL's metadata: %w", err)
	}
	for _, item := range document.All("Item") {
		value, role := html.UnescapeString(item.Content), item.Attr("role") // GDAL escapes it twice.
		switch band, notOfBand := strconv.Atoi(item.Attr("sample")); {
		case item.Attr("domain") != "":
		case notOfBand == nil && role != "" && 0 <= band && band < len(r.Bands):
			err = r.Bands[band].Set(role, value)
		case notOfBand != nil || len(r.Bands) == 1:
			err = r.AddMetadata(item.Attr("name"), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sampleType is the type that holds samples of so many bits.
func sampleType(format, bits int) (array.DType, error) {
	const unsigned, signed, float, untyped = 1, 2, 3, 4
	dtype := array.DType{Kind: map[int]array.Kind{unsigned: array.Uint, signed: array.Int, float: array.Float, untyped: array.Uint}[format], Size: (bits + 7) / 8}
	switch {
	case dtype.Kind == 0:
		return dtype, fmt.Errorf("complex TIFF samples (SampleFormat %d) are not supported: take one part with `gdal_translate DERIVED_SUBDATASET:REAL:IN OUT.tif`", format)
	case !slices.Contains(array.Numbers, dtype) || bits%8 != 0 && (dtype.Kind != array.Uint || bits > 16):
		return dtype, raster.Unsupported("TIFF's BitsPerSample of %d in SampleFormat %d", bits, format)
	}
	return dtype, nil
}
