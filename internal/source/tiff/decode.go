package tiff

import (
	"bytes"
	"io"

	"golang.org/x/image/tiff/lzw"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/nd"
)

var decompressors = map[int]func(dst, src []byte) error{
	1: uncompressed, 5: unLZW, 8: inflate, 32946: inflate, 32773: unpackBits, 50000: unZstd,
}

var otherCompressions = map[int]string{7: "JPEG", 34887: "LERC", 34925: "LZMA", 50001: "WebP", 50002: "JPEG XL", 52546: "JPEG XL"}

func uncompressed(dst, src []byte) error {
	if copy(dst, src) < len(dst) {
		return ranged.ErrTruncated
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
			return ranged.ErrTruncated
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
			return ranged.ErrTruncated
		default:
			dst, src = dst[copy(dst, src[1:control+2]):], src[control+2:]
		}
	}
	return nil
}

// restore undoes the predictor and the byte order of one row.
func (b *blocks) restore(row []byte) {
	bands, size := b.shape[0], b.cellSize
	if b.predictor == 3 {
		// The differences are between bytes, which lie in planes from the most significant down.
		accumulate(row, bands)
		planes := append(buffers.Get(len(row))[:0], row...)
		defer buffers.Put(planes)
		codec.Unshuffle(row, planes, size)
		codec.SwapBytes(row, size)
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
