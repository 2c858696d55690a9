package geotiff

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/halofs/halofs/dataset/array"
)

// Tags of TIFF, GeoTIFF and GDAL.
const (
	widthTag        = 256
	heightTag       = 257
	bitsTag         = 258
	compressionTag  = 259
	photometricTag  = 262
	stripOffsetsTag = 273
	bandsTag        = 277
	stripRowsTag    = 278
	stripSizesTag   = 279
	planarTag       = 284
	predictorTag    = 317
	tileWidthTag    = 322
	tileHeightTag   = 323
	tileOffsetsTag  = 324
	tileSizesTag    = 325
	extraBandsTag   = 338
	sampleFormatTag = 339
	pixelScaleTag   = 33550
	tiePointTag     = 33922
	matrixTag       = 34264
	geoKeysTag      = 34735
	geoTextTag      = 34737
	metadataTag     = 42112
	noDataTag       = 42113
)

// Types of a tag's values.
const (
	textType   = 2
	shortType  = 3
	longType   = 4
	doubleType = 12
	long8Type  = 16
)

type tag struct {
	id, kind uint16
	count    int
	values   []byte
}

func shorts(id uint16, values ...uint16) tag {
	return tag{id, shortType, len(values), array.BytesOf(values)}
}

func longs(id uint16, values ...uint32) tag {
	return tag{id, longType, len(values), array.BytesOf(values)}
}

func doubles(id uint16, values ...float64) tag {
	return tag{id, doubleType, len(values), array.BytesOf(values)}
}

func text(id uint16, value string) tag {
	return tag{id, textType, len(value) + 1, []byte(value + "\x00")}
}

// flavor is classic TIFF or BigTIFF, which differ in the width of offsets and counts.
type flavor struct {
	start      string // up to the directory, which follows at once
	countSize  int    // of the number of tags
	word       int    // bytes in an offset
	offsetType uint16
}

var (
	classic = flavor{"II\x2a\x00\x08\x00\x00\x00", 2, 4, longType}
	big     = flavor{"II\x2b\x00\x08\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00\x00", 8, 8, long8Type}
)

// offsetTag returns a tag of count zeros, for put to fill.
func (f flavor) offsetTag(id uint16, count int) tag {
	return tag{id, f.offsetType, count, make([]byte, count*f.word)}
}

func (f flavor) put(dst []byte, n int) {
	var wide [8]byte
	binary.LittleEndian.PutUint64(wide[:], uint64(n))
	copy(dst, wide[:f.word])
}

func padded(size int) int { return (size + 7) &^ 7 }

func (f flavor) entrySize() int { return 4 + 2*f.word }

func (f flavor) directoryEnd(tags []tag) int {
	return padded(len(f.start) + f.countSize + len(tags)*f.entrySize() + f.word)
}

func (f flavor) headerSize(tags []tag) int {
	size := f.directoryEnd(tags)
	for _, t := range tags {
		if len(t.values) > f.word {
			size += padded(len(t.values))
		}
	}
	return size
}

// encode writes one directory, then the values that do not fit in its entries.
func (f flavor) encode(tags []tag) []byte {
	slices.SortFunc(tags, func(a, b tag) int { return cmp.Compare(a.id, b.id) })
	header := make([]byte, f.headerSize(tags))
	directory := header[copy(header, f.start):]
	binary.LittleEndian.PutUint16(directory, uint16(len(tags)))
	next := f.directoryEnd(tags)
	for i, t := range tags {
		entry := directory[f.countSize+i*f.entrySize():]
		binary.LittleEndian.PutUint16(entry, t.id)
		binary.LittleEndian.PutUint16(entry[2:], t.kind)
		f.put(entry[4:], t.count)
		if slot := entry[4+f.word:]; len(t.values) <= f.word {
			copy(slot, t.values)
		} else {
			f.put(slot, next)
			next += padded(copy(header[next:], t.values))
		}
	}
	return header
}
