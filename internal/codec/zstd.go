package codec

import (
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/halofs/halofs/internal/codec/noisyzstd"
)

// Each holds one set of block buffers per processor. Their options are constant, so they cannot fail.
var (
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(1<<31))
		return decoder
	})
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithZeroFrames(true),
			zstd.WithWindowSize(1<<20))
		return encoder
	})
)

// Zstd decodes one or more Zstandard frames.
func Zstd(dst, src []byte) (int, error) {
	if n, ok := noisyzstd.Decode(dst, src); ok {
		return n, nil
	}
	out, err := zstdDecoder().DecodeAll(src, dst[:0:len(dst)])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > len(dst) {
		err = ErrTooLong
	}
	if err != nil {
		return 0, named("zstd", err)
	}
	if len(out) > 0 && &out[0] != &dst[0] {
		copy(dst, out) // The library moved to a larger buffer on its way.
	}
	return len(out), nil
}

// AppendZstd appends src to dst as one Zstandard frame with a checksum.
func AppendZstd(dst, src []byte) []byte { return zstdEncoder().EncodeAll(src, dst) }
