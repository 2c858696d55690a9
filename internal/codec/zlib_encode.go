package codec

import "encoding/binary"

// ZlibLevel is the level that AppendZlib's results are nearest to in size, for formats that record one.
const ZlibLevel = 1

// AppendZlib appends src, of less than 2 GiB, to dst as an RFC 1950 stream.
func AppendZlib(dst, src []byte) []byte {
	return binary.BigEndian.AppendUint32(appendDeflate(append(dst, 0x78, 0x01), src), adler32(src))
}
