package readback

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/image/tiff/lzw"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/nd"
)

// A TIFF tile may overhang a small image, but only so far.
const (
	maxOverhang      = 4096 // cells along a side
	maxOverhangBytes = 64 << 20
)

var decompressors = map[int]func(dst, src []byte) error{
	1: uncompressed, 5: unLZW, 8: inflate, 32946: inflate, 32773: unpackBits, 50000: unZstd,
}

var otherCompressions = map[int]string{7: "JPEG", 34887: "LERC", 34925: "LZMA", 50001: "WebP", 50002: "JPEG XL", 52546: "JPEG XL"}

// blocks describes an image's strips or tiles.
type blocks struct {
	shape          []int // bands, rows and columns in one; the bands are interleaved
	tiled          bool
	offsets, sizes []uint64
	decompress     func(dst, src []byte) error
	predictor      int
	bigEndian      bool
}

func describeBlocks(d *directory, a *Array) (*blocks, error) {
	b := &blocks{shape: slices.Clone(a.Shape), predictor: d.integer(tagPredictor, 1), bigEndian: d.order == binary.BigEndian}
	if d.integer(tagPlanar, 1) == 2 {
		b.shape[0] = 1
	}
	if b.tiled = d.entries[tagTileWidth] != nil; b.tiled {
		b.shape[1], b.shape[2] = d.integer(tagTileHeight, 0), d.integer(tagTileWidth, 0)
		b.offsets, b.sizes = d.integers(tagTileOffsets), d.integers(tagTileSizes)
	} else {
		b.shape[1] = min(a.Shape[1], d.integer(tagRowsPerStrip, a.Shape[1]))
		b.offsets, b.sizes = d.integers(tagStripOffsets), d.integers(tagStripSizes)
	}
	compression := d.integer(tagCompression, 1)
	if compression == 1 || compression == 32773 {
		b.predictor = 1 // These two ignore the tag.
	}
	b.decompress = decompressors[compression]
	switch {
	case d.err != nil:
		return nil, d.err
	case b.decompress == nil:
		return nil, fmt.Errorf("TIFF compression %d %s is not supported: use none, DEFLATE, LZW, PACKBITS or ZSTD",
			compression, otherCompressions[compression])
	case b.predictor < 1 || b.predictor > 3:
		return nil, fmt.Errorf("TIFF predictor %d is not supported", b.predictor)
	case slices.Contains(b.shape, 0):
		return nil, errors.New("the TIFF blocks are empty")
	case b.shape[1] > a.Shape[1]+maxOverhang || b.shape[2] > a.Shape[2]+maxOverhang ||
		nd.Cells(b.shape)*a.DType.Size > 4*len(a.Cells)+maxOverhangBytes:
		return nil, fmt.Errorf("TIFF tiles of %d×%d are past the limit for so small an image", b.shape[1], b.shape[2])
	}
	return b, nil
}

// readBlocks decodes the image into a.Cells, and leaves the cells of sparse blocks as they are.
func readBlocks(d *directory, a *Array) error {
	b, err := describeBlocks(d, a)
	if err != nil {
		return err
	}
	grid := nd.RegularGrid(a.Shape, b.shape)
	counts := grid.Counts()
	if count := nd.Cells(counts); len(b.offsets) != count || len(b.sizes) != count {
		return fmt.Errorf("the TIFF lists %d blocks where its image has %d", min(len(b.offsets), len(b.sizes)), count)
	}
	size := a.DType.Size
	rowBytes := b.shape[0] * b.shape[2] * size
	scratch := buffers.Get(b.shape[1] * rowBytes)
	defer buffers.Put(scratch)
	for i, offset := range b.offsets {
		if b.sizes[i] == 0 {
			continue
		}
		box, block := grid.Chunk(nd.Unravel(i, counts)), scratch
		if !b.tiled {
			block = block[:box[1].Len()*rowBytes]
		}
		// No supported compression doubles a block's size.
		stored, err := readBytes(d.file, offset, min(b.sizes[i], uint64(2*len(block)+1024)))
		if err == nil {
			err = b.decompress(block, stored)
		}
		if err != nil {
			return fmt.Errorf("TIFF block %d: %w", i, err)
		}
		for y := range box[1].Len() {
			row := block[y*rowBytes : (y+1)*rowBytes]
			b.restore(row, size)
			a.placeRow(box, y, row)
		}
	}
	return nil
}

// placeRow copies row y of a block, in which the block's bands are interleaved.
func (a *Array) placeRow(box nd.Box, y int, row []byte) {
	size, bands := a.DType.Size, box[0].Len()
	for band := range bands {
		first := nd.Ravel([]int{box[0].Start + band, box[1].Start + y, box[2].Start}, a.Shape)
		dst := a.Cells[first*size : (first+box[2].Len())*size]
		if bands == 1 {
			copy(dst, row)
			continue
		}
		for x := range box[2].Len() {
			copy(dst[x*size:(x+1)*size], row[(x*bands+band)*size:])
		}
	}
}

// restore undoes the predictor and the byte order of one row.
func (b *blocks) restore(row []byte, size int) {
	bands := b.shape[0]
	if b.predictor == 3 {
		// The differences are between bytes, which lie in planes from the most significant down.
		accumulate(row, bands)
		planes, n := slices.Clone(row), len(row)/size
		for i := range n {
			for j := range size {
				row[i*size+j] = planes[(size-1-j)*n+i]
			}
		}
		return
	}
	if b.bigEndian {
		codec.SwapBytes(row, size)
	}
	if b.predictor == 2 {
		switch size {
		case 1:
			accumulate(row, bands)
		case 2:
			accumulate(array.As[uint16](row), bands)
		case 4:
			accumulate(array.As[uint32](row), bands)
		case 8:
			accumulate(array.As[uint64](row), bands)
		}
	}
}

func accumulate[T array.Number](row []T, stride int) {
	for i := stride; i < len(row); i++ {
		row[i] += row[i-stride]
	}
}

func uncompressed(dst, src []byte) error {
	if copy(dst, src) < len(dst) {
		return errTruncated
	}
	return nil
}

func inflate(dst, src []byte) error { return codec.Exactly(codec.Zlib, dst, src) }
func unZstd(dst, src []byte) error  { return codec.Exactly(codec.Zstd, dst, src) }

func unLZW(dst, src []byte) error {
	_, err := io.ReadFull(lzw.NewReader(bytes.NewReader(src), lzw.MSB, 8), dst)
	return err
}

func unpackBits(dst, src []byte) error {
	for len(dst) > 0 {
		if len(src) < 2 {
			return errTruncated
		}
		control := int(int8(src[0]))
		switch {
		case control == -128:
			src = src[1:]
		case control < 0:
			n := min(1-control, len(dst))
			nd.Fill(dst[:n], src[1:2])
			dst, src = dst[n:], src[2:]
		case len(src) < control+2:
			return errTruncated
		default:
			dst, src = dst[copy(dst, src[1:control+2]):], src[control+2:]
		}
	}
	return nil
}
