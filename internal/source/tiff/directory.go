package tiff

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

// The tags that halofs reads.
const (
	tagSubfileType    = 254
	tagWidth          = 256
	tagHeight         = 257
	tagBits           = 258
	tagCompression    = 259
	tagStripOffsets   = 273
	tagSamples        = 277
	tagRowsPerStrip   = 278
	tagStripSizes     = 279
	tagPlanar         = 284
	tagPredictor      = 317
	tagTileWidth      = 322
	tagTileHeight     = 323
	tagTileOffsets    = 324
	tagTileSizes      = 325
	tagSampleFormat   = 339
	tagPixelScale     = 33550
	tagTransformation = 34264
	tagGDALMetadata   = 42112
	tagGDALNodata     = 42113
)

const (
	maxDirectories = 64 // the image and its overviews
	maxEntries     = 1024
	maxTagBytes    = 64 << 20
)

// valueSizes has the size of one value for each type that those tags can have.
var valueSizes = map[uint64]uint64{1: 1, 2: 1, 3: 2, 4: 4, 12: 8, 16: 8}

// directory is the tags of one image. Its getters keep their first failure in err.
type directory struct {
	read    func(offset, length uint64) ([]byte, error)
	order   binary.ByteOrder
	word    uint64 // bytes in an offset: 4, or 8 in BigTIFF
	entries map[uint64][]byte
	next    uint64
	err     error
}

func firstDirectory(read func(offset, length uint64) ([]byte, error)) (*directory, error) {
	start, err := read(0, 16)
	if err != nil {
		return nil, err
	}
	d := &directory{read: read, order: binary.LittleEndian, word: 4}
	if start[0] == 'M' {
		d.order = binary.BigEndian
	}
	switch string(start[:4]) {
	case "II*\x00", "MM\x00*":
	case "II+\x00", "MM\x00+":
		d.word = 8
	default:
		return nil, errors.New("not a TIFF file")
	}
	d.next = d.decode(start[d.word : 2*d.word])
	return d.following()
}

// following reads the directory that d links to.
func (d *directory) following() (*directory, error) {
	countSize, entrySize := uint64(2), 4+2*d.word
	if d.word == 8 {
		countSize = 8
	}
	field, err := d.read(d.next, countSize)
	if err != nil {
		return nil, err
	}
	count := d.decode(field)
	if count > maxEntries {
		return nil, fmt.Errorf("%d TIFF tags are past the limit of %d", count, maxEntries)
	}
	body, err := d.read(d.next+countSize, count*entrySize+d.word)
	if err != nil {
		return nil, err
	}
	next := &directory{read: d.read, order: d.order, word: d.word, entries: map[uint64][]byte{}}
	for range count {
		next.entries[d.decode(body[:2])] = body[2:entrySize]
		body = body[entrySize:]
	}
	next.next = d.decode(body)
	return next, nil
}

func (d *directory) decode(field []byte) uint64 {
	switch len(field) {
	case 1:
		return uint64(field[0])
	case 2:
		return uint64(d.order.Uint16(field))
	case 4:
		return uint64(d.order.Uint32(field))
	}
	return d.order.Uint64(field)
}

// values returns a tag's bytes and the size of one value, or nil if the tag is absent.
func (d *directory) values(tag uint64) ([]byte, int) {
	entry := d.entries[tag]
	if entry == nil || d.err != nil {
		return nil, 1
	}
	size, count, slot := valueSizes[d.decode(entry[:2])], d.decode(entry[2:2+d.word]), entry[2+d.word:]
	var data []byte
	switch {
	case size == 0:
		d.err = fmt.Errorf("TIFF tag %d has an unexpected type", tag)
		return nil, 1
	case count > maxTagBytes/size:
		d.err = fmt.Errorf("TIFF tag %d is past the limit of %d MiB", tag, maxTagBytes>>20)
	case count*size <= d.word:
		data = slot[:count*size]
	default:
		data, d.err = d.read(d.decode(slot), count*size)
	}
	return data, int(size)
}

func (d *directory) integers(tag uint64) []uint64 {
	data, size := d.values(tag)
	out := make([]uint64, len(data)/size)
	for i := range out {
		out[i] = d.decode(data[i*size : (i+1)*size])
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
		if value != values[0] {
			d.err = fmt.Errorf("TIFF tag %d differs between bands", tag)
		}
	}
	return int(min(values[0], math.MaxInt32))
}

// float returns one value of a tag of doubles, or 0.
func (d *directory) float(tag uint64, i int) float64 {
	if bits := d.integers(tag); i < len(bits) {
		return math.Float64frombits(bits[i])
	}
	return 0
}

func (d *directory) text(tag uint64) string {
	data, _ := d.values(tag)
	return strings.Trim(string(data), "\x00 ")
}
