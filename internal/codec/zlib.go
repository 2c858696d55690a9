package codec

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"
)

// Zlib decodes an RFC 1950 stream, which HDF5 calls deflate.
func Zlib(dst, src []byte) (int, error) {
	const deflate, presetDictionary = 8, 0x20
	if len(src) < 2 {
		return 0, named("zlib", io.ErrUnexpectedEOF)
	}
	if src[0]&0x8f != deflate || src[1]&presetDictionary != 0 || binary.BigEndian.Uint16(src)%31 != 0 {
		return 0, named("zlib", zlib.ErrHeader)
	}
	n, rest, err := inflate(dst, src[2:])
	switch {
	case err != nil:
	case len(rest) < ChecksumBytes:
		err = io.ErrUnexpectedEOF
	case binary.BigEndian.Uint32(rest) != adler32(dst[:n]):
		err = errChecksum
	default:
		return n, nil
	}
	return 0, named("zlib", err)
}

// Gzip decodes one or more RFC 1952 members.
func Gzip(dst, src []byte) (total int, err error) {
	for first := true; first || len(src) > 0; first = false {
		var n int
		if n, src, err = gzipMember(dst[total:], src); err != nil {
			return 0, named("gzip", err)
		}
		total += n
	}
	return total, nil
}

// gzipHeaders reads headers only. Each holds a window, which is costly to allocate.
var gzipHeaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func gzipMember(dst, src []byte) (n int, rest []byte, err error) {
	input, header := bytes.NewReader(src), gzipHeaders.Get().(*gzip.Reader)
	err = header.Reset(input)
	src = src[len(src)-input.Len():]
	input.Reset(nil)
	gzipHeaders.Put(header)
	if err == nil {
		n, rest, err = inflate(dst, src)
	}
	const trailer = 8
	switch {
	case errors.Is(err, io.EOF) || err == nil && len(rest) < trailer:
		return 0, nil, io.ErrUnexpectedEOF
	case err != nil:
		return 0, nil, err
	case binary.LittleEndian.Uint64(rest) != uint64(n)<<32|uint64(crc32.ChecksumIEEE(dst[:n])):
		return 0, nil, errChecksum
	}
	return n, rest[trailer:], nil
}

// adlerSpan is the most bytes whose weighted sum fits in 32 bits, in whole vectors.
const adlerSpan = 5536

// adler32 is hash/adler32's checksum, which alone would take as long as inflating does.
func adler32(data []byte) uint32 {
	const modulus = 65521
	a, b := uint64(1), uint64(0)
	for span := range slices.Chunk(data, adlerSpan) {
		done := adlerVector(&a, &b, span)
		sum, weighted := a, b
		for _, x := range span[done:] {
			sum += uint64(x)
			weighted += sum
		}
		a, b = sum%modulus, weighted%modulus
	}
	return uint32(b<<16 | a)
}
