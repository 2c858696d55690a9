package tiff

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/nd"
)

const (
	// A TIFF tile may overhang a small image, but only so far.
	maxOverhang      = 4096 // cells along a side
	maxOverhangBytes = 64 << 20

	maxTableBytes = 128 << 20 // of the blocks' offsets, and of their sizes

	// chunkBytes is the most that thin strips are joined into, and that huge blocks are cut into.
	chunkBytes = 4 << 20
	// A block past hugeBytes is cut by rows. If it is compressed, it goes through a temporary file.
	hugeBytes     = 32 << 20
	maxSpillBytes = 8 << 30
)

// blocks is an image's strips or tiles.
type blocks struct {
	file   ranged.File
	shared *Shared
	raster *raster.Raster
	grid   nd.Grid // cut off at the image's edges
	tiled  bool

	bands, rows, columns int // in one block, in which the bands are interleaved
	bits                 int // of a sample
	rowBytes             int // as stored
	order                byteOrder
	compression          compression
	codecs               []string // its name, for users
	predictor            int
	offsets, sizes       list
}

// pixels reads how an image's cells are stored.
func pixels(d *directory, shared *Shared) (*raster.Raster, error) {
	shape := []int{d.integer(tagSamples, 1), d.integer(tagHeight, 0), d.integer(tagWidth, 0)}
	b := &blocks{
		file: d.file, shared: shared, order: d.order, tiled: d.entries[tagTileWidth] != nil,
		bands: shape[0], bits: d.integer(tagBits, 1), predictor: d.integer(tagPredictor, 1),
	}
	if d.integer(tagPlanar, 1) == 2 {
		b.bands = 1
	}
	if b.tiled {
		b.rows, b.columns = d.integer(tagTileHeight, 0), d.integer(tagTileWidth, 0)
		b.offsets, b.sizes = d.list(tagTileOffsets, maxTableBytes), d.list(tagTileSizes, maxTableBytes)
	} else {
		b.rows, b.columns = min(shape[1], cmp.Or(d.integer(tagRowsPerStrip, 0), shape[1])), shape[2]
		b.offsets, b.sizes = d.list(tagStripOffsets, maxTableBytes), d.list(tagStripSizes, maxTableBytes)
	}
	dtype, badType := sampleType(d.integer(tagSampleFormat, 1), b.bits)
	badCoding := cmp.Or(b.chooseCoding(d, dtype), checkColours(d))
	if err := cmp.Or(d.err, badType, badCoding, array.CheckSize(shape, nil, dtype.Size)); err != nil {
		return nil, err
	}
	if err := b.checkShape(shape, dtype.Size); err != nil {
		return nil, err
	}
	b.rowBytes = (b.columns*b.bands*b.bits + 7) / 8
	b.grid = nd.RegularGrid(shape, []int{b.bands, b.rows, b.columns})
	if count := uint64(nd.Cells(b.grid.Counts())); b.offsets.count != count || b.sizes.count != count {
		return nil, fmt.Errorf("the TIFF lists %d blocks where its image has %d", min(b.offsets.count, b.sizes.count), count)
	}
	b.keepTables()
	b.raster = &raster.Raster{DType: dtype, Bands: raster.NewBands(shape[0]), Read: b.read, Measure: b.measure, Chunks: b.grid}
	if !b.isHuge() || b.canCut() {
		b.raster.Chunks = ChunksFor(shape, []int{b.bands, b.rows, b.columns}, dtype.Size)
	}
	return b.raster, array.CheckSize(nil, b.raster.Chunks.Largest(), dtype.Size)
}

// ChunksFor is the chunks of an image with blocks of a shape: as a rule the blocks themselves.
// Thin strips are joined, and huge blocks are cut, into a power of two of strips or rows.
func ChunksFor(image, block []int, cellSize int) nd.Grid {
	bands, rows, columns := block[0], min(block[1], image[1]), min(block[2], image[2])
	rowBytes := bands * columns * cellSize
	fit := func(bytes int) int { return 1 << (bits.Len(uint(max(chunkBytes/bytes, 1))) - 1) }
	switch {
	case rows > hugeBytes/rowBytes:
		rows = fit(rowBytes)
	case block[2] == image[2]:
		rows *= fit(rows * rowBytes)
	}
	return nd.RegularGrid(image, []int{bands, rows, columns})
}

func (b *blocks) isHuge() bool { return b.rows > hugeBytes/b.rowBytes }

func (b *blocks) isCompressed() bool { return b.compression.decode != nil }

// canCut reports whether some rows of a block can be read without holding all of it.
func (b *blocks) canCut() bool { return !b.isCompressed() || b.compression.stream != nil }

func (b *blocks) checkShape(image []int, cellSize int) error {
	block := []int{b.bands, b.rows, b.columns}
	if slices.Contains(block, 0) || slices.Contains(image, 0) {
		return errors.New("the TIFF's image or its blocks are empty")
	}
	if err := array.CheckSize(block, []int{b.bands, b.columns}, cellSize); err != nil {
		return err
	}
	switch bytes := nd.Cells(block) * cellSize; {
	case image[0] > raster.MaxBands:
		return fmt.Errorf("%d bands are past the limit of %d", image[0], raster.MaxBands)
	case b.rows > image[1]+maxOverhang || b.columns > image[2]+maxOverhang || bytes-4*nd.Cells(image)*cellSize > maxOverhangBytes:
		return fmt.Errorf("TIFF tiles of %d×%d are past the limit for so small an image", b.rows, b.columns)
	case b.isCompressed() && bytes > maxSpillBytes:
		return raster.Unsupported("a compressed TIFF block past the limit of %d GiB", maxSpillBytes>>30)
	}
	return nil
}

func (b *blocks) isBigEndian() bool { return b.order.ByteOrder == binary.BigEndian }

// checkColours refuses the images whose samples GDAL would convert or reorder.
func checkColours(d *directory) error {
	const lastPlain = 4 // grey either way round, RGB, a palette and a mask
	switch photometric := d.integer(tagPhotometric, 1); {
	case photometric > lastPlain:
		return raster.Unsupported("TIFF's PhotometricInterpretation %d (CMYK, YCbCr or Lab)", photometric)
	case d.integer(tagFillOrder, 1) != 1:
		return raster.Unsupported("TIFF's reversed FillOrder")
	case d.integer(tagOrientation, 1) > 1:
		return raster.Unsupported("a TIFF Orientation other than top left")
	}
	return nil
}
