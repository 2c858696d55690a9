// Package hdf5 reads the part of the HDF5 file format that NetCDF-4 files use:
// groups, attributes, and datasets of numbers and strings. It knows nothing of
// NetCDF's conventions. Names follow the HDF5 File Format Specification, version 3.
package hdf5

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/lookup3"
)

// ErrNotHDF5 means that the file has no HDF5 signature.
var ErrNotHDF5 = errors.New("not an HDF5 file")

const signature = "\x89HDF\r\n\x1a\n"

// Address is the position of a structure, counted from the superblock.
type Address uint64

const undefined = Address(math.MaxUint64)

// File is an open HDF5 file. It is safe for concurrent use.
type File struct {
	Root Address

	reader                 io.ReaderAt
	base, size             int64 // where the superblock starts, and the bytes from there on
	offsetSize, lengthSize int
	nodes                  *nodeCache
}

// Open reads the superblock of a file of the given size.
func Open(reader io.ReaderAt, size int64) (*File, error) {
	const longestSuperblock = 128
	// A user block of any power of two from 512 bytes may come first.
	for base := int64(0); base < size; base = max(512, 2*base) {
		block := make([]byte, min(longestSuperblock, size-base))
		if _, err := reader.ReadAt(block, base); err != nil {
			return nil, err
		}
		if bytes.HasPrefix(block, []byte(signature)) {
			f := &File{reader: reader, base: base, size: size - base, nodes: newNodeCache()}
			return f, f.parseSuperblock(block)
		}
	}
	return nil, ErrNotHDF5
}

func (f *File) parseSuperblock(block []byte) error {
	c := f.cursor(block)
	c.skip(len(signature))
	version := c.int(1)
	if version > 3 {
		return unsupported("superblock version %d", version)
	}
	if version < 2 {
		c.skip(4)
	}
	f.offsetSize, f.lengthSize = c.int(1), c.int(1)
	for _, n := range []int{f.offsetSize, f.lengthSize} {
		if !c.short && n != 2 && n != 4 && n != 8 {
			return unsupported("field width of %d bytes", n)
		}
	}
	c.skip([]int{9, 13, 1, 1}[version])
	base := c.address()
	c.address() // free space, or the superblock's extension
	end := c.address()
	if version < 2 {
		c.address() // driver information
		c.length()  // the root's name
	}
	f.Root = c.address()
	if version >= 2 {
		c.skip(checksumSize)
	}
	switch {
	case c.short:
		return errors.New("truncated: it ends within the HDF5 superblock")
	case version >= 2 && !checksumHolds(block[:len(block)-len(c.rest)]):
		return damaged("superblock", 0)
	case uint64(end-base) > uint64(f.size):
		return fmt.Errorf("truncated: it has %d bytes of %d", f.base+f.size, uint64(f.base)+uint64(end-base))
	}
	return nil
}

// holds refuses a span that leaves the file.
func (f *File) holds(at Address, size uint64) error {
	if uint64(at) > uint64(f.size) || size > uint64(f.size)-uint64(at) {
		return fmt.Errorf("damaged or truncated: %d bytes at %d lie past the end of the file", size, at)
	}
	return nil
}

func (f *File) readInto(dst []byte, at Address) error {
	_, err := f.reader.ReadAt(dst, f.base+int64(at))
	return err
}

// read returns a span of metadata.
func (f *File) read(at Address, size uint64) ([]byte, error) {
	if err := f.holds(at, size); err != nil {
		return nil, err
	}
	if size > array.MaxMetadataBytes {
		return nil, errMetadataLimit
	}
	block := make([]byte, size)
	return block, f.readInto(block, at)
}

var errMetadataLimit = fmt.Errorf("metadata is past the limit of %d MiB", array.MaxMetadataBytes>>20)

// A structure says how to read and check one block of metadata.
type structure struct {
	name   string
	magic  string // its first bytes
	summed bool   // whether it ends with a checksum
}

// A fetcher returns a checked structure, with the cursor past its magic.
type fetcher func(s structure, at Address, size uint64) (*cursor, error)

func (f *File) fetch(s structure, at Address, size uint64) (*cursor, error) {
	block, err := f.read(at, size)
	if err != nil {
		return nil, fmt.Errorf("HDF5 %s: %w", s.name, err)
	}
	if s.summed {
		if !checksumHolds(block) {
			return nil, damaged(s.name, at)
		}
		block = block[:len(block)-checksumSize]
	}
	body, ok := bytes.CutPrefix(block, []byte(s.magic))
	if !ok {
		return nil, damaged(s.name, at)
	}
	return f.cursor(body), nil
}

const checksumSize = 4

// checksumHolds reports whether a block ends with the checksum of its other bytes.
func checksumHolds(block []byte) bool {
	end := len(block) - checksumSize
	return end >= 0 && sumsTo(block[:end], binary.LittleEndian.Uint32(block[end:]))
}

// sumsTo is a variable so that fuzzing can reach the parsers behind the checksums.
var sumsTo = func(data []byte, sum uint32) bool { return lookup3.Sum(data) == sum }

func damaged(what string, at Address) error {
	return fmt.Errorf("damaged HDF5 %s at byte %d", what, at)
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("unsupported HDF5 "+format, args...)
}
