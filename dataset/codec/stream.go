package codec

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// inflater keeps a decompressor's tables and window from one chunk to the next.
type inflater struct {
	input bytes.Reader
	gzip  gzip.Reader
	zlib  io.ReadCloser
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

func (f *inflater) release() {
	f.input.Reset(nil)
	inflaters.Put(f)
}

// Zlib decodes an RFC 1950 stream, which HDF5 calls deflate.
func Zlib(dst, src []byte) (n int, err error) {
	f := inflaters.Get().(*inflater)
	defer f.release()
	f.input.Reset(src)
	if reusable, ok := f.zlib.(zlib.Resetter); ok {
		err = reusable.Reset(&f.input, nil)
	} else {
		f.zlib, err = zlib.NewReader(&f.input)
	}
	if err == nil {
		n, err = drain(dst, f.zlib)
	}
	return n, named("zlib", err)
}

// Gzip decodes one or more RFC 1952 members.
func Gzip(dst, src []byte) (n int, err error) {
	f := inflaters.Get().(*inflater)
	defer f.release()
	f.input.Reset(src)
	if err = f.gzip.Reset(&f.input); err == nil {
		n, err = drain(dst, &f.gzip)
	}
	return n, named("gzip", err)
}

// Bzip2 decodes one or more bzip2 streams.
func Bzip2(dst, src []byte) (int, error) {
	n, err := drain(dst, bzip2.NewReader(bytes.NewReader(src)))
	return n, named("bzip2", err)
}

// drain reads a stream to its end, which is where its checksum is verified.
func drain(dst []byte, stream io.Reader) (n int, err error) {
	for err == nil && n < len(dst) {
		var more int
		more, err = stream.Read(dst[n:])
		n += more
	}
	if err == nil {
		var extra [1]byte
		if _, err = io.ReadFull(stream, extra[:]); err == nil {
			return 0, ErrTooLong
		}
	}
	if errors.Is(err, io.EOF) {
		return n, nil
	}
	return 0, err
}
