// Package codec undoes the compressors, shuffles and checksums of Zarr and
// HDF5, and applies the few that halofs writes.
//
// A decompressor has the form func(dst, src []byte) (n int, err error). It fills
// dst[:n], may use the rest of dst as scratch, and gives ErrTooLong rather than
// produce more than len(dst) bytes, so a small input never costs much memory.
// Everything is safe for concurrent use.
//
// Inflate, noisyzstd and the LZ4 encoder stand in for libraries, for the gains
// that docs/performance.md gives. On amd64 the hot loops are assembly; the
// build tag purego selects the portable ones.
package codec

import (
	"errors"
	"fmt"
)

// ErrTooLong means that the decoded data does not fit in the buffer given.
var ErrTooLong = errors.New("decodes to more bytes than expected")

var errCorrupt = errors.New("corrupt data")

// Decompressor is the form that Blosc, Bzip2, Gzip, LZ4, Zlib and Zstd share.
type Decompressor func(dst, src []byte) (int, error)

// Exactly decompresses src, which must fill dst.
func Exactly(decompress Decompressor, dst, src []byte) error {
	n, err := decompress(dst, src)
	if err == nil && n != len(dst) {
		return fmt.Errorf("decodes to %d bytes, not %d", n, len(dst))
	}
	return err
}

// named prefixes an error, if there is one, with the codec that found it.
func named(codec string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", codec, err)
}
