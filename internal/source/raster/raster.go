// Package raster is GDAL's model of an image, which TIFF files, their sidecars and mosaics are read into:
// bands of one type, each with its nodata and scale, a mask, and a place. It shows one as rioxarray does.
package raster

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// MaxBands is the most that a TIFF can have.
const MaxBands = 1<<16 - 1

// Raster is one image. Its dimensions are band, row and column.
type Raster struct {
	DType array.DType
	// Chunks is the boxes that Read fills with the least waste.
	Chunks nd.Grid
	// Read writes all the stored cells of a box that is not empty. It is safe for concurrent use.
	Read    func(ctx context.Context, box nd.Box, dst []byte) error
	Measure array.Measure
	Bands   []Band
	// Mask is one band of bytes, which are 0 where a pixel is missing. It may be nil.
	Mask *Raster

	// Transform is GDAL's geotransform, or nil.
	Transform *[6]float64
	// ControlPoints says that the image is placed by points, and so on no grid.
	ControlPoints bool
	CRS           CRS
	Metadata      array.Attrs // text
}

// Band is what one band's cells stand for.
type Band struct {
	NoData        []byte // a cell, or nil
	Scale, Offset float64
	Units, Name   string
	Alpha         bool
}

// NewBands returns bands whose cells stand for themselves.
func NewBands(count int) []Band { return slices.Repeat([]Band{{Scale: 1}}, count) }

// SameEncoding reports whether equal cells of two bands mean the same.
func (b Band) SameEncoding(other Band) bool {
	return slices.Equal(b.NoData, other.NoData) && b.Scale == other.Scale && b.Offset == other.Offset
}

// Shape is the numbers of bands, rows and columns.
func (r *Raster) Shape() []int { return r.Chunks.Shape() }

// SetMask checks that a mask fits.
func (r *Raster) SetMask(mask *Raster) error {
	if mask.DType != array.Uint8 || !slices.Equal(mask.Shape(), append([]int{1}, r.Shape()[1:]...)) {
		return Unsupported("a mask other than one band of bytes or bits, of the image's size,")
	}
	r.Mask = mask
	return nil
}

// Named returns a raster whose failures to read start with a file's name.
func (r *Raster) Named(name string) *Raster {
	named := *r
	named.Read = func(ctx context.Context, box nd.Box, dst []byte) error {
		if err := r.Read(ctx, box, dst); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	if r.Mask != nil {
		named.Mask = r.Mask.Named(name)
	}
	return &named
}

// Fill writes each band's nodata, or else 0, over the cells of a box.
func Fill(dst []byte, box nd.Box, bands []Band) {
	plane := len(dst) / box[0].Len()
	for i, band := range bands[box[0].Start:box[0].Stop] {
		nd.Fill(dst[i*plane:][:plane], band.NoData)
	}
}

// Unsupported is the refusal of a feature that rewriting the file with GDAL does away with.
func Unsupported(format string, args ...any) error {
	return fmt.Errorf("%s is not supported: convert the file with `gdal_translate -of COG -co COMPRESS=DEFLATE IN OUT.tif`", fmt.Sprintf(format, args...))
}

// CentresToCorners turns a transform that gives the centres of cells into GDAL's.
func CentresToCorners(t *[6]float64) {
	t[0] -= float64(t[1]*0.5) + float64(t[2]*0.5)
	t[3] -= float64(t[4]*0.5) + float64(t[5]*0.5)
}
