package codec

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/flate"
)

// ZlibLevel is the level that AppendZlib compresses at, for formats that record it.
const ZlibLevel = 1

var deflaters = sync.Pool{New: func() any {
	deflater, _ := flate.NewWriter(nil, ZlibLevel) // The level is valid.
	return deflater
}}

// AppendZlib appends src to dst as an RFC 1950 stream. It frames the stream itself, for the sake of the faster adler32.
func AppendZlib(dst, src []byte) []byte {
	out, deflater := bytes.NewBuffer(append(dst, 0x78, 0x01)), deflaters.Get().(*flate.Writer)
	deflater.Reset(out)
	_, _ = deflater.Write(src) // A Buffer never fails.
	_ = deflater.Close()
	deflater.Reset(nil)
	deflaters.Put(deflater)
	return binary.BigEndian.AppendUint32(out.Bytes(), adler32(src))
}
