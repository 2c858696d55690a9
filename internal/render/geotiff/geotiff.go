// Package geotiff shows a raster as a GeoTIFF: a computed header, then the cells as they
// are, band after band, or else tiles that were compressed beforehand. Building a file reads no cell.
package geotiff

import (
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// maxBands is TIFF's own limit.
const maxBands = math.MaxUint16

// stripBytes is small because GDAL reads a whole strip to get one cell.
const stripBytes = 64 << 10

// Spec is what a file holds.
type Spec struct {
	// Raster's last two dimensions are rows and columns, and the others together
	// are bands. Its attributes units, scale_factor and add_offset describe each band.
	Raster    render.Variable
	Transform Transform
	CRS       CRS
	// Missing is the cell of Raster that marks missing data, or nil.
	Missing []byte
	// Metadata is the file's GDAL metadata items.
	Metadata []Item
	// BandName describes a band, counted from 0. It may be nil.
	BandName func(band int) string
}

// Transform is GDAL's geotransform: the outer corner of the cell at a row and a
// column lies at x = t[0] + column*t[1] + row*t[2], y = t[3] + column*t[4] + row*t[5].
type Transform [6]float64

// Check says why no file can hold a raster of that shape and type in that CRS.
func Check(shape []int, dtype array.DType, crs CRS) error {
	rank := len(shape)
	switch {
	case rank < 2 || nd.Cells(shape) == 0:
		return fmt.Errorf("shape %v has no rows and columns", shape)
	case !dtype.IsNumber() && dtype.Kind != array.Bool:
		return fmt.Errorf("a GeoTIFF cannot hold cells of type %s", dtype)
	case nd.Cells(shape[:rank-2]) > maxBands:
		return fmt.Errorf("%d bands are past the limit of %d for a GeoTIFF", nd.Cells(shape[:rank-2]), maxBands)
	case shape[rank-2] > math.MaxInt32 || shape[rank-1] > math.MaxUint32/dtype.Size/2:
		return fmt.Errorf("shape %v is past the limit of a GeoTIFF's 32-bit lengths", shape)
	}
	_, err := crs.tags()
	return err
}

// New computes a file's header. It fails where Check does.
func New(spec Spec) (tree.Content, error) { return newFile(spec, image.stripHeader) }

// newFile takes a function that adds the tags of a layout, and returns everything before the cells.
func newFile(spec Spec, encode func(image, flavor, []tag) []byte) (tree.Content, error) {
	if err := Check(spec.Raster.Shape, spec.Raster.DType, spec.CRS); err != nil {
		return nil, err
	}
	raster := spec.Raster.Converted(Storable(spec.Raster.DType))
	rank := len(raster.Shape)
	img := image{
		bands: nd.Cells(raster.Shape[:rank-2]), height: raster.Shape[rank-2], width: raster.Shape[rank-1],
		dtype: raster.DType,
	}
	geoTags, _ := spec.CRS.tags()
	tags := slices.Concat(img.tags(), spec.Transform.tags(), geoTags, gdalTags(spec, img.bands))

	header := encode(img, classic, tags)
	if int64(len(header))+raster.Cells.Size() > math.MaxUint32 {
		header = encode(img, big, tags)
	}
	return tree.Parts{{Content: tree.Bytes(header)}, {Offset: int64(len(header)), Content: raster.Cells}}, nil
}

// Storable returns the type in which every GDAL reads cells of another, and the conversion
// to it, or nil. Before 3.7 it takes int8 for uint8.
func Storable(dtype array.DType) (array.DType, func(dst, src []byte)) {
	if dtype == array.Int8 {
		return array.Int16, packing.Values{DType: dtype}.Widen(dtype, array.Int16, nil)
	}
	return render.WithoutFloat16(dtype)
}

// image is how the cells are laid out.
type image struct {
	bands, height, width int
	dtype                array.DType
}

func (img image) rowBytes() int { return img.width * img.dtype.Size }

func (img image) stripRows() int { return min(max(stripBytes/img.rowBytes(), 1), img.height) }

func (img image) tags() []tag {
	const grey, interleaved, planar = 1, 1, 2
	sampleFormat := map[array.Kind]uint16{array.Bool: 1, array.Uint: 1, array.Int: 2, array.Float: 3}[img.dtype.Kind]
	tags := []tag{
		longs(widthTag, uint32(img.width)),
		longs(heightTag, uint32(img.height)),
		shorts(bitsTag, slices.Repeat([]uint16{uint16(8 * img.dtype.Size)}, img.bands)...),
		shorts(photometricTag, grey),
		shorts(bandsTag, uint16(img.bands)),
		shorts(sampleFormatTag, slices.Repeat([]uint16{sampleFormat}, img.bands)...),
	}
	if img.bands == 1 {
		return append(tags, shorts(planarTag, interleaved))
	}
	return append(tags, shorts(planarTag, planar), shorts(extraBandsTag, make([]uint16, img.bands-1)...))
}

func (img image) stripHeader(f flavor, tags []tag) []byte {
	strips := nd.Regular(img.height, img.stripRows())
	count := img.bands * strips.Count()
	offsets, sizes := f.offsetTag(stripOffsetsTag, count), f.offsetTag(stripSizesTag, count)
	tags = append(slices.Clip(tags), offsets, sizes, shorts(compressionTag, uint16(Uncompressed)), longs(stripRowsTag, uint32(img.stripRows())))

	offset := f.headerSize(tags)
	for i := range count {
		size := strips.Chunk(i%strips.Count()).Len() * img.rowBytes()
		f.put(offsets.values[i*f.word:], offset)
		f.put(sizes.values[i*f.word:], size)
		offset += size
	}
	return f.encode(tags)
}
