package hdf5

import (
	"sort"

	"github.com/halofs/halofs/dataset/array"
)

// Record types of version 2 B-trees.
const (
	hugeRecords          = 1
	linkRecords          = 5
	attributeRecords     = 8
	chunkRecords         = 10
	filteredChunkRecords = 11
)

// btree is a version 2 B-tree. Depth falls at each step down, so no path has a cycle.
type btree struct {
	file       *File
	fetch      fetcher
	kind       byte
	recordSize int
	countSize  int   // of a child's number of records
	totalSizes []int // by a child's depth, of its number of records at any depth
	root       btreeChild
}

type btreeChild struct {
	at           Address
	count, depth int
}

const btreeNodeOverhead = 10 // magic, version, type and checksum

func (f *File) btree(fetch fetcher, at Address, kind byte) (*btree, error) {
	c, err := fetch(structure{"B-tree", "BTHD\x00" + string(kind), true}, at, uint64(22+f.offsetSize+f.lengthSize))
	if err != nil {
		return nil, err
	}
	room := c.int(4) - btreeNodeOverhead
	t := &btree{file: f, fetch: fetch, kind: kind, recordSize: c.int(2), totalSizes: []int{0}}
	t.root.depth = c.int(2)
	c.skip(2)
	t.root.at, t.root.count = c.address(), c.int(2)
	if t.recordSize == 0 || room < t.recordSize || t.root.depth > array.MaxNesting {
		return nil, damaged("B-tree", at)
	}
	// Counts are stored in as few bytes as full nodes would need.
	total := uint64(room / t.recordSize)
	t.countSize = widthFor(total)
	for depth := 1; depth < t.root.depth; depth++ {
		pointer := t.pointerSize(depth)
		most := uint64((room - pointer) / (t.recordSize + pointer))
		total = (most+1)*total + most
		t.totalSizes = append(t.totalSizes, widthFor(total))
	}
	return t, nil
}

// pointerSize is the size of a pointer to a child, in a node at the given depth.
func (t *btree) pointerSize(depth int) int {
	if depth == 0 {
		return 0
	}
	return t.file.offsetSize + t.countSize + t.totalSizes[depth-1]
}

type btreeNode struct {
	btreeChild
	tree              *btree
	records, pointers []byte
}

func (t *btree) node(child btreeChild) (btreeNode, error) {
	node := btreeNode{btreeChild: child, tree: t}
	if child.at == undefined && child == t.root && child.count == 0 && child.depth == 0 {
		return node, nil
	}
	magic := "BTLF\x00"
	if child.depth > 0 {
		magic = "BTIN\x00"
	}
	size := btreeNodeOverhead + child.count*t.recordSize + (child.count+1)*t.pointerSize(child.depth)
	c, err := t.fetch(structure{"B-tree node", magic + string(t.kind), true}, child.at, uint64(size))
	if err != nil {
		return node, err
	}
	node.records = c.take(child.count * t.recordSize)
	node.pointers = c.rest
	return node, nil
}

func (n btreeNode) record(i int) *cursor {
	return n.tree.file.cursor(n.records[i*n.tree.recordSize:][:n.tree.recordSize])
}

func (n btreeNode) child(i int) btreeChild {
	c := n.tree.file.cursor(n.pointers[i*n.tree.pointerSize(n.depth):])
	return btreeChild{c.address(), c.int(n.tree.countSize), n.depth - 1}
}

// each visits the records at and below a node.
func (t *btree) each(from btreeChild, visit func(record *cursor) error) error {
	node, err := t.node(from)
	for i := 0; err == nil && i < node.count; i++ {
		err = visit(node.record(i))
	}
	for i := 0; err == nil && node.depth > 0 && i <= node.count; i++ {
		err = t.each(node.child(i), visit)
	}
	return err
}

// find returns the record for which compare gives 0, or nil.
func (t *btree) find(compare func(record *cursor) int) (*cursor, error) {
	for next := t.root; ; {
		node, err := t.node(next)
		if err != nil {
			return nil, err
		}
		i, found := sort.Find(node.count, func(i int) int { return compare(node.record(i)) })
		switch {
		case found:
			return node.record(i), nil
		case node.depth == 0:
			return nil, nil
		}
		next = node.child(i)
	}
}

// Node types of version 1 B-trees.
const (
	groupNode = 0
	chunkNode = 1
)

// anyLevel stands for the level of a root, which only the root itself gives.
const anyLevel = -1

// oldNode is a node of a version 1 B-tree: children between count+1 keys. It has no checksum.
type oldNode struct {
	file                  *File
	level, count, keySize int
	entries               []byte
}

// oldNode reads a node that must be at the given level, so that no path has a cycle.
func (f *File) oldNode(fetch fetcher, at Address, kind byte, keySize, level int) (oldNode, error) {
	const name = "B-tree node"
	prefix := 8 + 2*f.offsetSize
	c, err := fetch(structure{name: name, magic: "TREE" + string(kind)}, at, uint64(prefix))
	if err != nil {
		return oldNode{}, err
	}
	node := oldNode{file: f, level: c.int(1), count: c.int(2), keySize: keySize}
	if node.level > array.MaxNesting || level != anyLevel && (node.level != level || node.count == 0) {
		return oldNode{}, damaged(name, at)
	}
	if c, err = fetch(structure{name: name}, at+Address(prefix), uint64(node.count*(keySize+f.offsetSize)+keySize)); err != nil {
		return oldNode{}, err
	}
	node.entries = c.rest
	return node, nil
}

func (n oldNode) key(i int) []byte { return n.entries[i*(n.keySize+n.file.offsetSize):][:n.keySize] }

func (n oldNode) child(i int) Address {
	return n.file.cursor(n.entries[i*(n.keySize+n.file.offsetSize)+n.keySize:]).address()
}
