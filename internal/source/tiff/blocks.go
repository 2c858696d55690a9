package tiff

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/nd"
)

// A TIFF tile may overhang a small image, but only so far.
const (
	maxOverhang      = 4096 // cells along a side
	maxOverhangBytes = 64 << 20
)

// blocks describes an image's strips or tiles.
type blocks struct {
	file           ranged.File
	grid           nd.Grid // cut off at the image's edges
	shape          []int   // bands, rows and columns in one; the bands are interleaved
	cellSize       int
	missing        []byte // a cell of a block that the file leaves out
	tiled          bool
	offsets, sizes []uint64
	decompress     func(dst, src []byte) error
	predictor      int
	bigEndian      bool
}

func describeBlocks(d *directory, file ranged.File, image []int, a *array.Array) (*blocks, error) {
	b := &blocks{
		file: file, shape: slices.Clone(image), cellSize: a.DType.Size,
		missing:   packing.Encoding{DType: a.DType, Attrs: a.Attrs}.Stored().Missing,
		predictor: d.integer(tagPredictor, 1), bigEndian: d.order == binary.BigEndian,
	}
	if d.integer(tagPlanar, 1) == 2 {
		b.shape[0] = 1
	}
	if b.tiled = d.entries[tagTileWidth] != nil; b.tiled {
		b.shape[1], b.shape[2] = d.integer(tagTileHeight, 0), d.integer(tagTileWidth, 0)
		b.offsets, b.sizes = d.integers(tagTileOffsets), d.integers(tagTileSizes)
	} else {
		b.shape[1] = min(image[1], d.integer(tagRowsPerStrip, image[1]))
		b.offsets, b.sizes = d.integers(tagStripOffsets), d.integers(tagStripSizes)
	}
	compression := d.integer(tagCompression, 1)
	if compression == 1 || compression == 32773 {
		b.predictor = 1 // These two ignore the tag.
	}
	b.decompress = decompressors[compression]
	if err := cmp.Or(d.err, array.CheckSize(image, b.shape, b.cellSize)); err != nil {
		return nil, err
	}
	switch {
	case b.decompress == nil:
		return nil, fmt.Errorf("TIFF compression %d %s is not supported: use none, DEFLATE, LZW, PACKBITS or ZSTD",
			compression, otherCompressions[compression])
	case b.predictor < 1 || b.predictor > 3:
		return nil, fmt.Errorf("TIFF predictor %d is not supported", b.predictor)
	case slices.Contains(b.shape, 0):
		return nil, errors.New("the TIFF blocks are empty")
	case b.shape[1] > image[1]+maxOverhang || b.shape[2] > image[2]+maxOverhang ||
		(nd.Cells(b.shape)-4*nd.Cells(image))*b.cellSize > maxOverhangBytes:
		return nil, fmt.Errorf("TIFF tiles of %d×%d are past the limit for so small an image", b.shape[1], b.shape[2])
	}
	b.grid = nd.RegularGrid(image, b.shape)
	if count := nd.Cells(b.grid.Counts()); len(b.offsets) != count || len(b.sizes) != count {
		return nil, fmt.Errorf("the TIFF lists %d blocks where its image has %d", min(len(b.offsets), len(b.sizes)), count)
	}
	return b, nil
}

// read is the array's ReadChunk.
func (b *blocks) read(ctx context.Context, index []int, dst []byte) error {
	i := nd.Ravel(index, b.grid.Counts())
	if b.sizes[i] == 0 {
		nd.Fill(dst, b.missing)
		return nil
	}
	// A tile is stored whole, but the last strip has only the rows that remain.
	kept, bands, rows, columns := b.grid.Chunk(index).Shape(), b.shape[0], b.shape[1], b.shape[2]
	if !b.tiled {
		rows = kept[1]
	}
	rowBytes := columns * bands * b.cellSize
	block, inPlace := dst, bands == 1 && rows*rowBytes == len(dst)
	if !inPlace {
		block = buffers.Get(rows * rowBytes)
		defer buffers.Put(block)
	}
	// No supported compression doubles a block's size.
	stored, err := ranged.Read(ctx, b.file, b.offsets[i], min(b.sizes[i], uint64(2*len(block)+1024)))
	defer buffers.Put(stored)
	if err == nil {
		err = b.decompress(block, stored)
	}
	if err != nil {
		return fmt.Errorf("TIFF block %d: %w", i, err)
	}
	for row := range slices.Chunk(block[:kept[1]*rowBytes], rowBytes) {
		b.restore(row)
	}
	if !inPlace {
		nd.Gather(dst, kept, block, []int{1, columns * bands, bands}, b.cellSize)
	}
	return nil
}
