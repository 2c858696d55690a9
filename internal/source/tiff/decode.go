package tiff

import (
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/tiff/lzw"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/internal/codec/lerc"
	"github.com/halofs/halofs/internal/source/raster"
)

// The codes of compressions, and of predictors.
const (
	uncompressed = 1
	packBits     = 32773
	lercCode     = 34887

	noPredictor, integerPredictor, floatPredictor = 1, 2, 3
)

// compression is the ways to undo one. The zero compression is none.
type compression struct {
	decode codec.Decompressor
	stream func(io.Reader) (io.ReadCloser, error) // for huge blocks; may be nil
}

var (
	deflate      = compression{codec.Zlib, zlib.NewReader}
	compressions = map[int]compression{
		uncompressed: {}, 8: deflate, 32946: deflate, packBits: {decode: codec.PackBits},
		5: {codec.LZW, func(r io.Reader) (io.ReadCloser, error) { return lzw.NewReader(r, lzw.MSB, 8), nil }},
		50000: {codec.Zstd, func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(1<<27))
			return decoder.IOReadCloser(), err
		}},
	}
	compressionNames  = map[int]string{5: "LZW", 8: "deflate", 32946: "deflate", packBits: "PackBits", lercCode: "LERC", 50000: "zstd"}
	otherCompressions = map[int]string{
		2: "CCITT", 3: "CCITT", 4: "CCITT", 6: "JPEG", 7: "JPEG", 34712: "JPEG 2000", 34925: "LZMA", 50001: "WEBP", 50002: "JPEG XL", 52546: "JPEG XL",
	}
)

func (b *blocks) chooseCoding(d *directory, dtype array.DType) error {
	code := d.integer(tagCompression, uncompressed)
	found, ok := compressions[code]
	if code == lercCode {
		found, ok = b.lerc(d.integers(tagLERC), dtype)
	}
	if code == uncompressed || code == packBits || code == lercCode {
		b.predictor = noPredictor // These ignore the tag.
	}
	b.compression = found
	if b.predictor != noPredictor {
		b.codecs = []string{fmt.Sprint("predictor ", b.predictor)}
	}
	if code != uncompressed {
		b.codecs = append(b.codecs, compressionNames[code])
	}
	switch {
	case code == lercCode && b.isBigEndian(): // libtiff swaps the bytes first, which LERC then takes for other numbers, and rounds or drops.
		return raster.Unsupported("LERC in a big-endian TIFF")
	case code == lercCode && b.bits%8 != 0:
		return raster.Unsupported("LERC on samples of %d bits", b.bits)
	case code == lercCode && !ok:
		return raster.Unsupported("LERC within another compression than DEFLATE or ZSTD")
	case !ok && otherCompressions[code] != "":
		return raster.Unsupported("%s compression", otherCompressions[code])
	case !ok:
		return raster.Unsupported("TIFF compression %d", code)
	case b.predictor < noPredictor || b.predictor > floatPredictor || b.predictor != noPredictor && b.bits%8 != 0:
		return raster.Unsupported("TIFF predictor %d on %d bits", b.predictor, b.bits)
	}
	return nil
}

// lerc takes the values of tagLERC, whose second names a compression around LERC's.
func (b *blocks) lerc(parameters []uint64, dtype array.DType) (compression, bool) {
	outer, ok := map[uint64]codec.Decompressor{0: nil, 1: codec.Zlib, 2: codec.Zstd}[append(parameters, 0, 0)[1]]
	return compression{decode: func(dst, src []byte) (int, error) {
		if outer != nil {
			inner := buffers.Get(storedLimit(len(dst)))
			defer buffers.Put(inner)
			n, err := outer(inner, src)
			if err != nil {
				return 0, err
			}
			src = inner[:n]
		}
		return len(dst), lerc.Decode(dst, src, dtype.String()[1:], b.columns, b.bands)
	}}, ok
}

// storedLimit is more than any supported compression makes of so many bytes.
func storedLimit(decoded int) int { return 2*decoded + 1024 }

// restore undoes the predictor and the byte order of rows, in place.
func (b *blocks) restore(rows []byte) {
	size := b.bits / 8
	if b.predictor == floatPredictor {
		// The differences are between bytes, which lie in planes from the most significant down.
		planes := buffers.Get(b.rowBytes)
		defer buffers.Put(planes)
		for ; len(rows) > 0; rows = rows[b.rowBytes:] {
			codec.Accumulate(planes, rows[:b.rowBytes], 1, b.bands)
			codec.UnshuffleBigEndian(rows[:b.rowBytes], planes, size)
		}
		return
	}
	if b.isBigEndian() && b.bits%8 == 0 {
		codec.SwapBytes(rows, size)
	}
	for ; b.predictor == integerPredictor && len(rows) > 0; rows = rows[b.rowBytes:] {
		codec.Accumulate(rows[:b.rowBytes], rows[:b.rowBytes], size, b.bands)
	}
}

// widen gives each sample of some rows whole bytes. Samples of other sizes are packed from the top bit, and each row is padded to a byte.
func (b *blocks) widen(dst, rows []byte) {
	size := (b.bits + 7) / 8
	for ; len(rows) > 0; rows = rows[b.rowBytes:] {
		var pending uint32
		count, next := 0, 0
		for range b.columns * b.bands {
			for ; count < b.bits; count, next = count+8, next+1 {
				pending = pending<<8 | uint32(rows[next])
			}
			count -= b.bits
			sample := pending >> count & (1<<b.bits - 1)
			dst[size-1] = byte(sample >> 8)
			dst[0], dst = byte(sample), dst[size:]
		}
	}
}
