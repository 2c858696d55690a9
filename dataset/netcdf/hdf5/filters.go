package hdf5

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/codec"
	"github.com/halofs/halofs/internal/buffers"
)

// Registered filters.
const (
	filterDeflate    = 1
	filterShuffle    = 2
	filterFletcher32 = 3
	filterBzip2      = 307
	filterBlosc      = 32001
	filterZstd       = 32015
)

var decompressors = map[int]codec.Decompressor{
	filterDeflate: codec.Zlib, filterBzip2: codec.Bzip2, filterBlosc: codec.Blosc, filterZstd: codec.Zstd,
}

var filterNames = map[int]string{
	filterDeflate: "deflate", filterShuffle: "shuffle", filterFletcher32: "Fletcher-32", filterBzip2: "bzip2",
	filterBlosc: "Blosc", filterZstd: "Zstandard", 4: "szip", 5: "N-bit", 6: "scale-offset", 32000: "LZF",
	32004: "LZ4", 32008: "bitshuffle", 32013: "ZFP", 32017: "SZ", 32024: "SZ3", 32026: "Blosc2",
}

const mostFilters = 32

type filter struct {
	id          int
	elementSize int // for the shuffle
}

func parseFilters(c *cursor) ([]filter, error) {
	version, count := c.int(1), c.int(1)
	if version == 1 {
		c.skip(6)
	}
	if version < 1 || version > 2 || count > mostFilters {
		return nil, unsupported("pipeline of %d filters in version %d", count, version)
	}
	filters := make([]filter, count)
	for i := range filters {
		id, nameSize := c.int(2), 0
		if version == 1 || id >= 256 {
			nameSize = c.int(2)
		}
		c.skip(2) // flags
		values := c.int(2)
		name := cString(c.take(nameSize))
		if version == 1 {
			values += values % 2
		}
		filters[i] = filter{id, c.file.cursor(c.take(4 * values)).int(4)}
		switch {
		case id == filterShuffle && filters[i].elementSize == 0:
			return nil, unsupported("shuffle without an element size")
		case decompressors[id] != nil || id == filterShuffle || id == filterFletcher32:
		case filterNames[id] != "":
			return nil, unsupported("filter %d (%s)", id, filterNames[id])
		default:
			return nil, unsupported("filter %d (%.40q)", id, name)
		}
	}
	return filters, nil
}

// ReadChunk decodes the chunk with the given index into dst, which has room for the whole of
// ChunkShape. Cells keep their stored byte order. A chunk that was never written leaves dst alone.
func (d *Dataset) ReadChunk(index []int, dst []byte) (written bool, err error) {
	chunk, err := d.locate(index)
	if err != nil || chunk.at == undefined {
		return false, err
	}
	if err := d.file.holds(chunk.at, chunk.size); err != nil {
		return false, err
	}
	filters := d.filtersOf(index, chunk.skipped)
	if len(filters) == 0 && chunk.size == uint64(len(dst)) {
		return true, d.file.readInto(dst, chunk.at)
	}
	// No filter inflates its input by this much.
	if len(filters) == 0 || chunk.size > uint64(2*len(dst)+4096) {
		return false, fmt.Errorf("damaged: %d bytes are stored for a chunk of %d", chunk.size, len(dst))
	}
	stored := buffers.Get(int(chunk.size))
	defer buffers.Put(stored)
	if err := d.file.readInto(stored, chunk.at); err != nil {
		return false, err
	}
	return true, undo(filters, dst, stored)
}

// filtersOf returns the filters that were applied to one chunk.
func (d *Dataset) filtersOf(index []int, skipped uint64) []filter {
	for dim, i := range index {
		if d.rawEdges && (i+1)*d.ChunkShape[dim] > d.Shape[dim] {
			return nil
		}
	}
	var applied []filter
	for i, f := range d.filters {
		if skipped&(1<<i) == 0 {
			applied = append(applied, f)
		}
	}
	return applied
}

// undo reverses filters, the last of them straight into dst.
func undo(filters []filter, dst, data []byte) error {
	var scratch []byte // holds data, once a filter has moved it
	defer func() { buffers.Put(scratch) }()
	for i, f := range slices.Backward(filters) {
		var err error
		if f.id == filterFletcher32 {
			data, err = codec.Fletcher32(data)
		} else {
			out, previous := dst, scratch
			if scratch = nil; i > 0 {
				// The filters that remain may have added checksums, or grown data that does not compress.
				scratch = buffers.Get(len(dst) + len(dst)/64 + 1024)
				out = scratch
			}
			data, err = f.undo(out, data)
			buffers.Put(previous)
		}
		if err != nil {
			return fmt.Errorf("damaged: %s: %w", filterNames[f.id], err)
		}
	}
	if len(data) != len(dst) {
		return fmt.Errorf("damaged: it decodes to %d bytes instead of %d", len(data), len(dst))
	}
	if filters[0].id == filterFletcher32 {
		copy(dst, data)
	}
	return nil
}

func (f filter) undo(out, data []byte) ([]byte, error) {
	if f.id != filterShuffle {
		n, err := decompressors[f.id](out, data)
		if err != nil {
			return nil, err
		}
		return out[:n], nil
	}
	if len(data) > len(out) {
		return nil, codec.ErrTooLong
	}
	codec.Unshuffle(out[:len(data)], data, min(f.elementSize, len(data)+1))
	return out[:len(data)], nil
}
