package hdf5

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/halofs/halofs/nd"
)

// storedChunk is where a chunk is, and which filters it skipped: bit i for the i-th.
type storedChunk struct {
	span
	skipped uint64
}

var absent = storedChunk{span: span{at: undefined}}

// Chunk indexes of layout version 4.
const (
	indexSingle     = 1
	indexImplicit   = 2
	indexFixed      = 3
	indexExtensible = 4
	indexBTree      = 5
)

func (d *Dataset) chunkBytes() uint64 { return uint64(nd.Cells(d.ChunkShape) * d.Type.StoredSize) }

func (d *Dataset) parseIndex(c *cursor, singleIsFiltered bool) error {
	switch kind := c.int(1); kind {
	case indexSingle:
		size, skipped := d.chunkBytes(), uint64(0)
		if singleIsFiltered {
			size, skipped = c.length(), c.uint(4)
		}
		d.find = func(_ *Dataset, root Address, _ []int) (storedChunk, error) {
			return storedChunk{span{root, size}, skipped}, nil
		}
	case indexImplicit:
		d.find = func(d *Dataset, root Address, index []int) (storedChunk, error) {
			position, err := d.position(index)
			return storedChunk{span: span{root + Address(position*d.chunkBytes()), d.chunkBytes()}}, err
		}
	case indexFixed:
		c.skip(1) // each index repeats its parameters in its own header
		d.find = (*Dataset).findInFixedArray
	case indexExtensible:
		c.skip(5)
		d.find = (*Dataset).findInExtensibleArray
	case indexBTree:
		c.skip(6)
		d.find = (*Dataset).findInTree
	default:
		return unsupported("chunk index of type %d", kind)
	}
	d.index = c.address()
	return nil
}

// position numbers a chunk in C order over the largest shape, with the unlimited dimension first.
func (d *Dataset) position(index []int) (uint64, error) {
	var position uint64
	for dim, i := range index {
		if d.IsUnlimited(dim) {
			position = uint64(i)
		}
	}
	for dim, i := range index {
		if d.IsUnlimited(dim) {
			continue
		}
		overflow, product := bits.Mul64(position, (d.maximum[dim]-1)/uint64(d.ChunkShape[dim])+1)
		if position = product + uint64(i); overflow != 0 || product >= 1<<62 {
			return 0, damaged("dataspace of the dataset", d.at)
		}
	}
	return position, nil
}

// entry parses what the newer indexes hold for one chunk.
func (d *Dataset) entry(fields []byte) (storedChunk, error) {
	c := d.file.cursor(fields)
	chunk := storedChunk{span: span{c.address(), d.chunkBytes()}}
	if len(d.filters) > 0 {
		chunk.size, chunk.skipped = c.uint(len(c.rest)-4), c.uint(4)
	}
	if c.short || len(c.rest) > 0 {
		return absent, damaged("chunk index of the dataset", d.at)
	}
	return chunk, nil
}

func (d *Dataset) findInTree(root Address, index []int) (storedChunk, error) {
	kind := byte(chunkRecords)
	if len(d.filters) > 0 {
		kind = filteredChunkRecords
	}
	tree, err := d.file.btree(d.file.node, root, kind)
	if err != nil {
		return absent, err
	}
	entrySize := tree.recordSize - 8*len(index)
	if entrySize < 0 {
		return absent, damaged("B-tree", root)
	}
	record, err := tree.find(func(record *cursor) int {
		record.skip(entrySize)
		for _, i := range index {
			if order := cmp.Compare(uint64(i), record.uint(8)); order != 0 {
				return order
			}
		}
		return 0
	})
	if record == nil {
		return absent, err
	}
	return d.entry(record.take(entrySize))
}

// chunkKey is a key of a version 1 B-tree: a stored size, the filters skipped, and then
// the chunk's first cell, with one more dimension that is 0 for every real chunk.
type chunkKey []byte

const chunkKeyPrefix = 8

// size is 0 in the key that ends a tree, so a root that has lost entries ends with one that has a size.
func (k chunkKey) size() uint64 { return uint64(binary.LittleEndian.Uint32(k)) }

func (k chunkKey) skipped() uint64 { return uint64(binary.LittleEndian.Uint32(k[4:])) }

func (k chunkKey) offset(dim int) uint64 { return binary.LittleEndian.Uint64(k[chunkKeyPrefix+8*dim:]) }

func (k chunkKey) compare(other chunkKey) int {
	for dim := range (len(k) - chunkKeyPrefix) / 8 {
		if order := cmp.Compare(k.offset(dim), other.offset(dim)); order != 0 {
			return order
		}
	}
	return 0
}

func (d *Dataset) findInOldTree(at Address, index []int) (storedChunk, error) {
	target := make(chunkKey, chunkKeyPrefix+8*(len(index)+1))
	for dim, i := range index {
		binary.LittleEndian.PutUint64(target[chunkKeyPrefix+8*dim:], uint64(i*d.ChunkShape[dim]))
	}
	var first chunkKey // what the parent says of the node
	for level := anyLevel; ; {
		node, err := d.file.oldNode(d.file.node, at, chunkNode, len(target), level)
		if err != nil {
			return absent, err
		}
		i := sort.Search(node.count+1, func(i int) bool { return target.compare(node.key(i)) < 0 }) - 1
		inside := i >= 0 && i < node.count
		// These nodes have no checksum, and damage must not pass for a chunk that was never written.
		if !d.keysAreSound(node) || first != nil && (!inside || first.compare(node.key(0)) != 0) ||
			inside && node.child(i) == undefined || i == node.count && chunkKey(node.key(i)).size() != 0 {
			return absent, damaged("B-tree node", at)
		}
		if !inside {
			return absent, nil
		}
		if node.level > 0 {
			at, level, first = node.child(i), node.level-1, node.key(i)
			continue
		}
		if target.compare(node.key(i)) != 0 {
			return absent, nil
		}
		key := chunkKey(node.key(i))
		return storedChunk{span{node.child(i), key.size()}, key.skipped()}, nil
	}
}

// keysAreSound reports whether a node's keys ascend and name chunks of this dataset.
func (d *Dataset) keysAreSound(node oldNode) bool {
	if node.count == 0 {
		return node.level == 0
	}
	for i := range node.count {
		key := chunkKey(node.key(i))
		if key.compare(node.key(i+1)) >= 0 || key.offset(len(d.Shape)) != 0 {
			return false
		}
		for dim, step := range d.ChunkShape {
			if key.offset(dim)%uint64(step) != 0 || key.offset(dim) >= d.maximum[dim] {
				return false
			}
		}
	}
	return true
}
