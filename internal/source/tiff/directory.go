package tiff

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/halofs/halofs/internal/source/ranged"
)

// The tags that halofs reads.
const (
	tagSubfileType    = 254
	tagWidth          = 256
	tagHeight         = 257
	tagBits           = 258
	tagCompression    = 259
	tagPhotometric    = 262
	tagFillOrder      = 266
	tagStripOffsets   = 273
	tagOrientation    = 274
	tagSamples        = 277
	tagRowsPerStrip   = 278
	tagStripSizes     = 279
	tagPlanar         = 284
	tagPredictor      = 317
	tagTileWidth      = 322
	tagTileHeight     = 323
	tagTileOffsets    = 324
	tagTileSizes      = 325
	tagExtraSamples   = 338
	tagSampleFormat   = 339
	tagPixelScale     = 33550
	tagTiePoints      = 33922
	tagTransformation = 34264
	tagGeoKeys        = 34735
	tagGeoDoubles     = 34736
	tagGeoText        = 34737
	tagGDALMetadata   = 42112
	tagGDALNodata     = 42113
	tagLERC           = 50674
	tagRPC            = 50844
)

const (
	maxDirectories = 256 // images, overviews and masks
	maxEntries     = 1024
	maxTagBytes    = 16 << 20
	// windowBytes is read at once. As a rule it holds all the tags of a COG, and those of a small one's blocks.
	windowBytes = 32 << 10
)

// valueSizes has the size of one value for each type that those tags can have.
var valueSizes = map[uint64]uint64{1: 1, 2: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}

// ErrNotTIFF means that a file does not start as a TIFF does.
var ErrNotTIFF = errors.New("not a TIFF file")

// Is reports whether a file that starts with these bytes is a TIFF.
func Is(start []byte) bool {
	switch string(start[:min(4, len(start))]) {
	case "II*\x00", "MM\x00*", "II+\x00", "MM\x00+":
		return true
	}
	return false
}

// header reads a file's tags, through a window that saves requests.
type header struct {
	ctx    context.Context
	file   ranged.File
	order  byteOrder
	word   uint64 // bytes in an offset: 4, or 8 in BigTIFF
	window []byte
	start  uint64 // of the window
}

type byteOrder struct{ binary.ByteOrder }

func (o byteOrder) decode(field []byte) uint64 {
	switch len(field) {
	case 1:
		return uint64(field[0])
	case 2:
		return uint64(o.Uint16(field))
	case 4:
		return uint64(o.Uint32(field))
	}
	return o.Uint64(field)
}

// held returns a range that is in the window, or nil.
func (h *header) held(offset, length uint64) []byte {
	if at, size := offset-h.start, uint64(len(h.window)); offset >= h.start && at <= size && length <= size-at {
		return h.window[at : at+length]
	}
	return nil
}

func (h *header) read(offset, length uint64) ([]byte, error) {
	if data := h.held(offset, length); data != nil {
		return data, nil
	}
	size := uint64(h.file.Size())
	data, err := ranged.Read(h.ctx, h.file, offset, max(length, min(windowBytes, size-min(offset, size))))
	if err != nil {
		return nil, err
	}
	h.window, h.start = data, offset
	return data[:length], nil
}

// directory is the tags of one image. Its getters keep their first failure in err.
type directory struct {
	*header
	entries map[uint64][]byte
	next    uint64
	err     error
}

func firstDirectory(ctx context.Context, file ranged.File) (*directory, error) {
	h := &header{ctx: ctx, file: file, order: byteOrder{binary.LittleEndian}, word: 4}
	start, err := h.read(0, min(4, uint64(file.Size())))
	if err != nil {
		return nil, err
	} else if !Is(start) {
		return nil, ErrNotTIFF
	}
	if start[0] == 'M' {
		h.order.ByteOrder = binary.BigEndian
	}
	if h.order.decode(start[2:]) == '+' {
		h.word = 8
	}
	first, err := h.read(h.word, h.word)
	if err != nil {
		return nil, err
	}
	return h.directory(h.order.decode(first))
}

func (h *header) directory(offset uint64) (*directory, error) {
	countSize, entrySize := uint64(2), 4+2*h.word
	if h.word == 8 {
		countSize = 8
	}
	if offset == 0 {
		return nil, errors.New("the TIFF has no image: its writer may not have finished")
	}
	field, err := h.read(offset, countSize)
	if err != nil {
		return nil, err
	}
	count := h.order.decode(field)
	if count > maxEntries {
		return nil, fmt.Errorf("%d TIFF tags are past the limit of %d", count, maxEntries)
	}
	body, err := h.read(offset+countSize, count*entrySize+h.word)
	if err != nil {
		return nil, err
	}
	d := &directory{header: h, entries: map[uint64][]byte{}}
	for range count {
		d.entries[h.order.decode(body[:2])] = body[2:entrySize]
		body = body[entrySize:]
	}
	d.next = h.order.decode(body)
	return d, nil
}

// list is where the values of a tag are.
type list struct {
	count, size uint64 // of values, and of one
	offset      uint64
	data        []byte // if they are at hand
}

// list checks that a tag's values lie in the file, without reading them. An absent tag has none.
func (d *directory) list(tag, maxBytes uint64) list {
	entry := d.entries[tag]
	if entry == nil || d.err != nil {
		return list{size: 1}
	}
	slot := entry[2+d.word:]
	l := list{count: d.order.decode(entry[2 : 2+d.word]), size: valueSizes[d.order.decode(entry[:2])], offset: d.order.decode(slot)}
	switch end := uint64(d.file.Size()); {
	case l.size == 0:
		d.err = fmt.Errorf("TIFF tag %d has an unexpected type", tag)
	case l.count > maxBytes/l.size:
		d.err = fmt.Errorf("TIFF tag %d is past the limit of %d MiB", tag, maxBytes>>20)
	case l.count*l.size <= d.word:
		l.data = slot[:l.count*l.size]
	case l.offset > end || l.count*l.size > end-l.offset:
		d.err = ranged.ErrTruncated
	default:
		l.data = d.held(l.offset, l.count*l.size)
	}
	if d.err != nil {
		return list{size: 1}
	}
	return l
}

// values returns a tag's bytes and the size of one value, or nil if the tag is absent.
func (d *directory) values(tag uint64) ([]byte, int) {
	l := d.list(tag, maxTagBytes)
	if l.data == nil && l.count > 0 {
		l.data, d.err = d.read(l.offset, l.count*l.size)
	}
	return l.data, int(l.size)
}

func (d *directory) integers(tag uint64) []uint64 {
	data, size := d.values(tag)
	out := make([]uint64, len(data)/size)
	for i := range out {
		out[i] = d.order.decode(data[i*size : (i+1)*size])
	}
	return out
}

// integer returns a tag that has one value, or the same value for every band.
func (d *directory) integer(tag uint64, absent int) int {
	values := d.integers(tag)
	if len(values) == 0 {
		return absent
	}
	for _, value := range values {
		if value != values[0] && d.err == nil {
			d.err = fmt.Errorf("TIFF tag %d differs between bands", tag)
		}
	}
	return int(min(values[0], math.MaxInt32))
}

func (d *directory) floats(tag uint64) []float64 {
	const double = 12
	if entry := d.entries[tag]; entry != nil && d.order.decode(entry[:2]) != double {
		d.err = fmt.Errorf("TIFF tag %d has an unexpected type", tag)
	}
	var out []float64
	for _, bits := range d.integers(tag) {
		out = append(out, math.Float64frombits(bits))
	}
	return out
}

func (d *directory) text(tag uint64) string {
	data, _ := d.values(tag)
	return strings.TrimRight(string(data), "\x00")
}
