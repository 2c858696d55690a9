package icechunk

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// The slots of the tables Manifest, ArrayManifest and ChunkRef.
const (
	manifestArrays, manifestDictionary                           = 1, 2
	arrayNode, arrayRefs                                         = 0, 1
	chunkIndex, chunkInline, chunkOffset, chunkLength, chunkID   = 0, 1, 2, 3, 4
	chunkLocation, chunkETag, chunkModified, chunkPackedLocation = 5, 6, 7, 8
)

// A reference says where one chunk's bytes are: in inline, in a target if that has a location, or else in file.
type reference struct {
	index          []uint32
	offset, length int64
	inline         []byte
	file           id
	target         target
}

// A page is a run of one array's references, copied out of their manifest, in the order of their indices.
type page struct {
	references []reference
	bytes      int
}

const (
	pageLength     = 1024
	referenceBytes = 136 // of a reference, without what it points to
)

// referencesOf gives none if the manifest has no entry for the array, as after all its chunks there were deleted.
func referencesOf(root table, n *node) tables {
	arrays := root.tables(manifestArrays)
	for i := range arrays.count {
		if a := arrays.get(i); bytes.Equal(a.fixed(arrayNode, len(n.id)), n.id[:]) {
			return a.tables(arrayRefs)
		}
	}
	return tables{buffer: root.buffer}
}

func appendIndex(to []uint32, stored []byte) []uint32 {
	for ; len(stored) >= 4; stored = stored[4:] {
		to = append(to, binary.LittleEndian.Uint32(stored))
	}
	return to
}

// parseOutline gives the first index of each page. It checks the order of all the
// references, since a search would take one that is out of place for an absent chunk.
func parseOutline(body []byte, n *node, rank int) (firsts [][]uint32, err error) {
	refs := referencesOf((&buffer{data: body}).root(), n)
	var index, previous []uint32
	for i := range refs.count {
		stored := refs.get(i).vector(chunkIndex, 4)
		if len(stored) != 4*rank {
			return nil, cmp.Or(refs.err, fmt.Errorf("a chunk's index has %d dimensions, but the array has %d", len(stored)/4, rank))
		}
		if index = appendIndex(index[:0], stored); i > 0 && slices.Compare(previous, index) >= 0 {
			return nil, fmt.Errorf("the file is damaged: chunk %v follows chunk %v", index, previous)
		}
		if i%pageLength == 0 {
			firsts = append(firsts, slices.Clone(index))
		}
		index, previous = previous, index
	}
	return firsts, refs.err
}

// parsePage needs a manifest that parseOutline has accepted.
func parsePage(body []byte, n *node, number int) (*page, error) {
	root := (&buffer{data: body}).root()
	refs := referencesOf(root, n)
	first := min(number*pageLength, refs.count)
	p := &pageParser{dictionary: root.vector(manifestDictionary, 1), room: len(body)}
	defer p.close()
	p.references = make([]reference, min(pageLength, refs.count-first))
	for i := range p.references {
		if err := p.parse(&p.references[i], refs.get(first+i)); err != nil {
			return nil, cmp.Or(root.err, fmt.Errorf("chunk %v: %w", p.references[i].index, err))
		}
	}
	return &page{p.references, p.bytes}, root.err
}

type pageParser struct {
	references []reference
	bytes      int
	room       int // for inline chunks, which a damaged file may hold once and name many times
	dictionary []byte
	decoder    *zstd.Decoder
	last       target // whose strings the next reference shares, if it has the same
	lastPacked []byte // what last.location was decompressed from, or nil
}

func (p *pageParser) parse(r *reference, t table) (err error) {
	r.index = appendIndex(nil, t.vector(chunkIndex, 4))
	r.offset, r.length = int64(t.scalar(chunkOffset, 8)), int64(t.scalar(chunkLength, 8))
	p.bytes += referenceBytes + 4*cap(r.index)
	switch {
	case t.has(chunkID):
		r.file = t.id(chunkID)
	case t.has(chunkPackedLocation) || t.has(chunkLocation):
		r.target, err = p.target(t)
	case t.has(chunkInline):
		inline := t.vector(chunkInline, 1)
		if p.room -= len(inline); p.room < 0 {
			return errDamaged
		}
		r.inline, r.offset, r.length = append([]byte{}, inline...), 0, int64(len(inline))
		p.bytes += len(inline)
	default:
		err = errors.New("its reference is neither native, virtual nor inline")
	}
	return err
}

func (p *pageParser) target(t table) (_ target, err error) {
	location, packed, etag := t.vector(chunkLocation, 1), t.vector(chunkPackedLocation, 1), t.vector(chunkETag, 1)
	if max(len(location), len(packed), len(etag)) > maxTextBytes {
		return target{}, fmt.Errorf("its location or ETag is past the limit of %d KiB", maxTextBytes>>10)
	}
	if len(packed) == 0 || !bytes.Equal(packed, p.lastPacked) {
		if len(packed) > 0 {
			if location, err = p.unpack(packed); err != nil {
				return target{}, fmt.Errorf("its compressed location: %w", err)
			}
		}
		p.keep(&p.last.location, location)
	}
	p.keep(&p.last.etag, etag)
	p.last.modified, p.lastPacked = int64(t.scalar(chunkModified, 4)), packed
	if p.last.location == "" {
		return target{}, errors.New("its location is empty")
	}
	return p.last, nil
}

func (p *pageParser) keep(kept *string, text []byte) {
	if *kept != string(text) {
		*kept = string(text)
		p.bytes += len(text)
	}
}

func (p *pageParser) unpack(packed []byte) (_ []byte, err error) {
	if p.decoder == nil {
		dictionary := zstd.WithDecoderDictRaw(0, p.dictionary)
		if bytes.HasPrefix(p.dictionary, []byte("\x37\xa4\x30\xec")) {
			dictionary = zstd.WithDecoderDicts(p.dictionary)
		}
		if p.decoder, err = zstd.NewReader(nil, dictionary, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxTextBytes)); err != nil {
			return nil, err
		}
	}
	return p.decoder.DecodeAll(packed, nil)
}

func (p *pageParser) close() {
	if p.decoder != nil {
		p.decoder.Close()
	}
}
