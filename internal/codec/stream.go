package codec

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
)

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
