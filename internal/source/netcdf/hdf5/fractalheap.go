package hdf5

import (
	"encoding/binary"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
)

// fractalHeap holds the links or attributes of an object that has many. Its blocks
// form a table of a fixed width, whose rows double in size from the third on.
type fractalHeap struct {
	parser                   *Parser
	at, root, hugeIndex      Address
	rootRows                 int // 0 if the root is a direct block
	width                    uint64
	firstSize, largestDirect uint64
	offsetSize, lengthSize   int // of the fields of an object's id
	summed                   bool
	blocks                   map[heapBlock][]byte
	huge                     map[uint64]span
}

type span struct {
	at   Address
	size uint64
}

type heapBlock struct {
	span
	direct bool
}

func (p *Parser) fractalHeap(at Address) (*fractalHeap, error) {
	f := p.file
	c, err := p.fetch(structure{"fractal heap", "FRHP\x00", true}, at, uint64(26+12*f.lengthSize+3*f.offsetSize))
	if err != nil {
		return nil, err
	}
	c.skip(4) // the sizes of an id and of the filters, which heaps of links and attributes do not vary
	h := &fractalHeap{parser: p, at: at, summed: c.int(1)&2 != 0, blocks: map[heapBlock][]byte{}}
	largestManaged := c.uint(4)
	c.length()
	h.hugeIndex = c.address()
	c.skip(9*f.lengthSize + f.offsetSize) // free space and statistics
	h.width, h.firstSize, h.largestDirect = c.uint(2), c.length(), c.length()
	offsetBits := c.int(2)
	c.skip(2)
	h.root, h.rootRows = c.address(), c.int(2)
	h.offsetSize = (offsetBits + 7) / 8
	h.lengthSize = min((log2(h.largestDirect)+7)/8, widthFor(largestManaged))
	if !isPowerOfTwo(h.width) || !isPowerOfTwo(h.firstSize) || h.firstSize > h.largestDirect || offsetBits > 64 ||
		log2(h.width)+log2(h.firstSize)+h.rootRows > 62 {
		return nil, damaged("fractal heap", at)
	}
	return h, nil
}

// object returns the bytes that an id stands for.
func (h *fractalHeap) object(id []byte) ([]byte, error) {
	const managed, huge, tiny = 0, 1, 2
	c := h.parser.file.cursor(id)
	switch first := c.int(1); first >> 4 {
	case managed:
		offset, size := c.uint(h.offsetSize), c.uint(h.lengthSize)
		block, offset, err := h.directBlock(offset)
		if err != nil {
			return nil, err
		}
		if offset <= uint64(len(block)) && size <= uint64(len(block))-offset {
			return block[offset : offset+size], h.parser.spend(size)
		}
	case huge:
		return h.hugeObject(c)
	case tiny:
		return c.take(first&0xf + 1), nil
	}
	return nil, damaged("fractal heap", h.at)
}

// directBlock finds the block that holds an offset of the heap, and the offset within it.
func (h *fractalHeap) directBlock(offset uint64) ([]byte, uint64, error) {
	f := h.parser.file
	prefix := 5 + f.offsetSize + h.offsetSize
	at, size := h.root, h.firstSize
	for rows := h.rootRows; rows > 0; {
		table, err := h.block(heapBlock{span: span{at, uint64(prefix+rows*int(h.width)*f.offsetSize) + checksumSize}})
		if err != nil {
			return nil, 0, err
		}
		row := 0
		size = h.firstSize
		if firstRow := h.width * h.firstSize; offset >= firstRow {
			row = log2(offset/firstRow) + 1
			size <<= row - 1
			offset -= h.width * size
		}
		if row >= rows {
			return nil, 0, damaged("fractal heap", h.at)
		}
		c := f.cursor(table)
		c.skip(prefix - 5 + (row*int(h.width)+int(offset/size))*f.offsetSize)
		at, offset, rows = c.address(), offset%size, 0
		if size > h.largestDirect {
			rows = log2(size) - log2(h.width*h.firstSize) + 1
		}
	}
	block, err := h.block(heapBlock{span{at, size}, true})
	return block, offset, err
}

// block returns the whole of a direct block, or an indirect one past its magic.
func (h *fractalHeap) block(b heapBlock) ([]byte, error) {
	if block, ok := h.blocks[b]; ok {
		return block, nil
	}
	s := structure{"fractal heap block", "FHIB\x00", true}
	if b.direct {
		s = structure{name: s.name}
	}
	c, err := h.parser.fetch(s, b.at, b.size)
	if err != nil {
		return nil, err
	}
	block := c.rest
	if b.direct {
		sound := string(c.take(5)) == "FHDB\x00"
		c.skip(h.parser.file.offsetSize + h.offsetSize)
		// This checksum is in the block's prefix, and is taken with its own field zeroed.
		if field := c.take(checksumSize); h.summed && field != nil {
			want := binary.LittleEndian.Uint32(field)
			clear(field)
			sound = sound && sumsTo(block, want)
		}
		if !sound {
			return nil, damaged(s.name, b.at)
		}
	}
	h.blocks[b] = block
	return block, nil
}

// hugeObject reads an object that is stored outside the heap's blocks.
func (h *fractalHeap) hugeObject(id *cursor) ([]byte, error) {
	f := h.parser.file
	var object span
	if len(id.rest) >= f.offsetSize+f.lengthSize {
		object = span{id.address(), id.length()}
	} else {
		if err := h.loadHugeIndex(); err != nil {
			return nil, err
		}
		object = h.huge[id.uint(min(len(id.rest), 8))]
	}
	const attributeFields = 1 << 18
	if object.size > array.MaxAttrBytes+attributeFields {
		return nil, fmt.Errorf("an attribute of %d bytes is past the limit of %d MiB", object.size, array.MaxAttrBytes>>20)
	}
	c, err := h.parser.fetch(structure{name: "attribute"}, object.at, object.size)
	if err != nil {
		return nil, err
	}
	return c.rest, nil
}

func (h *fractalHeap) loadHugeIndex() error {
	if h.huge != nil {
		return nil
	}
	index, err := h.parser.file.btree(h.parser.fetch, h.hugeIndex, hugeRecords)
	if err != nil {
		return err
	}
	h.huge = map[uint64]span{}
	return index.each(index.root, func(record *cursor) error {
		object := span{record.address(), record.length()}
		h.huge[record.length()] = object
		return nil
	})
}
