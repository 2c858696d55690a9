package netcdf4

import (
	"context"
	"encoding/binary"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// fanout is the children of a full node. It is fixed for a file whose superblock has no extension.
const fanout = 64

// A btree is the index of a dataset's chunks, which follow each other in C order.
// It is of version 1, the only kind that every HDF5 reader knows. All nodes but the
// last of each row are full, so each is computed when it is read.
type btree struct {
	dataset    *variable
	counts     []int // chunks along each dimension
	strides    []int // of counts
	chunks     int
	chunkBytes int
	rows       []row // the root's first
	nodes      int
}

// A row is the nodes at one height.
type row struct {
	first, nodes int // among all nodes
	perChild     int // the chunks below one child of a node
}

func newBtree(v *variable) *btree {
	b := &btree{dataset: v, chunkBytes: nd.Cells(v.Chunk) * v.DType.Size}
	for d, dim := range v.axes {
		b.counts = append(b.counts, (dim.length+v.Chunk[d]-1)/v.Chunk[d])
	}
	b.strides, b.chunks = nd.Strides(b.counts), nd.Cells(b.counts)
	perChild := 1
	for (b.chunks-1)/fanout >= perChild {
		perChild *= fanout
	}
	for ; perChild > 0; perChild /= fanout {
		nodes := (b.chunks-1)/perChild/fanout + 1
		b.rows = append(b.rows, row{b.nodes, nodes, perChild})
		b.nodes += nodes
	}
	return b
}

// nodeSize is that of a full node, which is what HDF5 reads of any.
func (b *btree) nodeSize() int {
	keySize := 8 + 8*(len(b.counts)+1)
	return 24 + (fanout+1)*keySize + fanout*8
}

func (b *btree) content() tree.Content {
	size := b.nodeSize()
	return tree.Cells(b.nodes, size, func(_ context.Context, dst []byte, first int) error {
		for ; len(dst) > 0; dst, first = dst[size:], first+1 {
			used := len(b.appendNode(dst[:0], first))
			clear(dst[used:size])
		}
		return nil
	})
}

func (b *btree) appendNode(out []byte, node int) []byte {
	depth := 0
	for node >= b.rows[depth].first+b.rows[depth].nodes {
		depth++
	}
	r, height := b.rows[depth], len(b.rows)-1-depth
	place := node - r.first
	firstChild := place * fanout
	children := min(fanout, (b.chunks-1)/r.perChild+1-firstChild)

	out = append(out, 'T', 'R', 'E', 'E', 1, byte(height))
	out = binary.LittleEndian.AppendUint16(out, uint16(children))
	out = appendAddress(out, b.addressOf(r, place-1))
	out = appendAddress(out, b.addressOf(r, place+1))
	for child := firstChild; child < firstChild+children; child++ {
		out = b.appendKey(out, child*r.perChild)
		if height == 0 {
			out = appendAddress(out, b.dataset.data+address(b.offsetOf(child)))
		} else {
			out = appendAddress(out, b.addressOf(b.rows[depth+1], child))
		}
	}
	return b.appendKey(out, (firstChild+children)*r.perChild)
}

func (b *btree) addressOf(r row, place int) address {
	if place < 0 || place >= r.nodes {
		return undefined
	}
	return b.dataset.index + address((r.first+place)*b.nodeSize())
}

// offsetOf is where a chunk starts among the dataset's cells.
func (b *btree) offsetOf(chunk int) int64 {
	if offsets := b.dataset.Deflated; offsets != nil {
		return offsets[chunk]
	}
	return int64(chunk * b.chunkBytes)
}

// appendKey writes a chunk's size and first cell. The key after the last chunk is that chunk's far corner.
func (b *btree) appendKey(out []byte, chunk int) []byte {
	size, past := int64(0), 0
	if chunk < b.chunks {
		size = b.offsetOf(chunk+1) - b.offsetOf(chunk)
	} else {
		chunk, past = b.chunks-1, 1
	}
	out = binary.LittleEndian.AppendUint64(out, uint64(size)) // The high half says that no filter was skipped.
	for d, stride := range b.strides {
		out = binary.LittleEndian.AppendUint64(out, uint64((chunk/stride+past)*b.dataset.Chunk[d]))
		chunk %= stride
	}
	return binary.LittleEndian.AppendUint64(out, uint64(past*b.dataset.DType.Size))
}

func appendAddress(out []byte, a address) []byte {
	return binary.LittleEndian.AppendUint64(out, uint64(a))
}
