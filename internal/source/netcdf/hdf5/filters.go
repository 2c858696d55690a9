package hdf5

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/nd"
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

// filterNames is the common filters that are not supported.
var filterNames = map[int]string{
	4: "szip", 5: "N-bit", 6: "scale-offset", 32000: "LZF",
	32004: "LZ4", 32008: "bitshuffle", 32013: "ZFP", 32017: "SZ", 32024: "SZ3", 32026: "Blosc2",
}

const mostFilters = 32

type filter struct {
	id          int
	elementSize int   // for the shuffle
	err         error // why it cannot be undone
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
		filters[i] = filter{id: id, elementSize: c.file.cursor(c.take(4 * values)).int(4)}
		switch {
		case id == filterShuffle && filters[i].elementSize == 0:
			filters[i].err = unsupported("shuffle without an element size")
		case decompressors[id] != nil || id == filterShuffle || id == filterFletcher32:
		case filterNames[id] != "":
			filters[i].err = unsupported("filter %d (%s)", id, filterNames[id])
		default:
			filters[i].err = unsupported("filter %d (%.40q)", id, name)
		}
	}
	return filters, nil
}

func firstUnsupported(filters []filter) error {
	for _, f := range filters {
		if f.err != nil {
			return f.err
		}
	}
	return nil
}

// mostChunksChecked bounds the search for a chunk that went through an unsupported filter.
const mostChunksChecked = 1 << 16

// checkFilters refuses an unsupported filter, unless every chunk skipped it. HDF5 skips those that fail, as the shuffle does on strings.
func (d *Dataset) checkFilters() error {
	refusal := firstUnsupported(d.filters)
	if refusal == nil || d.ChunkShape == nil {
		return nil
	}
	counts := nd.RegularGrid(d.Shape, d.ChunkShape).Counts()
	if nd.Cells(counts) > mostChunksChecked {
		return refusal
	}
	for index := range nd.Whole(counts).Indices() {
		if _, err := d.Chunk(index); err != nil {
			return refusal
		}
	}
	return nil
}

// Chunk is a chunk that was written.
type Chunk struct {
	span
	file    *File
	filters []filter
}

// Chunk finds the chunk with the given index. It is nil if that was never written.
func (d *Dataset) Chunk(index []int) (*Chunk, error) {
	if d.index == undefined { // The index has no address until a chunk is written.
		return nil, nil
	}
	stored, err := d.find(d, d.index, index)
	if err != nil || stored.at == undefined {
		return nil, err
	}
	if err := d.file.holds(stored.at, stored.size); err != nil {
		return nil, err
	}
	chunk := &Chunk{stored.span, d.file, d.filtersOf(index, stored.skipped)}
	if err := firstUnsupported(chunk.filters); err != nil {
		return nil, err
	}
	// No filter doubles its input.
	if want := d.chunkBytes(); len(chunk.filters) == 0 && chunk.size != want || chunk.size > 2*want+4096 {
		return nil, fmt.Errorf("damaged: %d bytes are stored for a chunk of %d", chunk.size, want)
	}
	return chunk, nil
}

// Decode fills dst, which has room for the whole of ChunkShape. Cells keep their stored byte order.
func (c *Chunk) Decode(dst []byte) error {
	if len(c.filters) == 0 {
		return c.file.readInto(dst, c.at)
	}
	stored := buffers.Borrow(int(c.size))
	defer buffers.Put(stored)
	if err := c.file.readInto(stored, c.at); err != nil {
		return err
	}
	return undo(c.filters, dst, stored)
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
			return fmt.Errorf("damaged: %w", err)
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

// Filters names the filters that the chunks go through, in order.
func (d *Dataset) Filters() (names []string) {
	supported := map[int]string{
		filterDeflate: "deflate", filterShuffle: "shuffle", filterFletcher32: "fletcher32", filterBzip2: "bzip2", filterBlosc: "blosc", filterZstd: "zstd",
	}
	for _, f := range d.filters {
		if f.err == nil {
			names = append(names, supported[f.id])
		}
	}
	return names
}

// Size is the bytes that the chunk takes in the file.
func (c *Chunk) Size() int64 { return int64(c.size) }
