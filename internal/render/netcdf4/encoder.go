package netcdf4

import (
	"encoding/binary"
	"math"

	"github.com/halofs/halofs/internal/lookup3"
)

// address is an offset in the file.
type address uint64

const undefined address = math.MaxUint64

// encoder writes HDF5 structures front to back. No size depends on an address, so
// addresses and the checksums that cover them are filled in at the end.
type encoder struct {
	bytes    []byte
	pointers []pointer
	summed   []span
	heaps    []*heap
	fileSize address
}

// pointer is a place in the header that holds an address.
type pointer struct {
	at     int
	target *address
}

// span is a structure that is followed by its checksum.
type span struct{ start, stop int }

func (e *encoder) here() address { return address(len(e.bytes)) }

func (e *encoder) raw(s string) { e.bytes = append(e.bytes, s...) }
func (e *encoder) zeros(n int)  { e.bytes = append(e.bytes, make([]byte, n)...) }
func (e *encoder) u8(n int)     { e.bytes = append(e.bytes, byte(n)) }
func (e *encoder) u16(n int)    { e.bytes = binary.LittleEndian.AppendUint16(e.bytes, uint16(n)) }
func (e *encoder) u32(n int)    { e.bytes = binary.LittleEndian.AppendUint32(e.bytes, uint32(n)) }
func (e *encoder) u64(n int)    { e.bytes = binary.LittleEndian.AppendUint64(e.bytes, uint64(n)) }
func (e *encoder) undefined()   { e.u64(-1) }

func (e *encoder) setU16(at, n int) { binary.LittleEndian.PutUint16(e.bytes[at:], uint16(n)) }

// pointTo writes the address that target will have by the end.
func (e *encoder) pointTo(target *address) {
	e.pointers = append(e.pointers, pointer{len(e.bytes), target})
	e.u64(0)
}

// checksum ends the structure that began at start.
func (e *encoder) checksum(start int) {
	e.summed = append(e.summed, span{start, len(e.bytes)})
	e.u32(0)
}

func (e *encoder) superblock(root *address) {
	e.raw("\x89HDF\r\n\x1a\n\x02\x08\x08\x00")
	e.u64(0)
	e.undefined()
	e.pointTo(&e.fileSize)
	e.pointTo(root)
	e.checksum(0)
}

// object writes an object header of version 2 that keeps its attributes in order.
func (e *encoder) object(messages func()) address {
	start := len(e.bytes)
	e.raw("OHDR\x02\x06")
	e.u32(0)
	first := len(e.bytes)
	messages()
	binary.LittleEndian.PutUint32(e.bytes[first-4:], uint32(len(e.bytes)-first))
	e.checksum(start)
	return address(start)
}

// message writes one message of an object header. order counts the object's attributes.
func (e *encoder) message(kind, order int, body func()) {
	e.u8(kind)
	sizeAt := len(e.bytes)
	e.zeros(3)
	e.u16(order)
	start := len(e.bytes)
	body()
	e.setU16(sizeAt, len(e.bytes)-start)
}

func (e *encoder) finish(fileSize address) {
	e.fileSize = fileSize
	for _, p := range e.pointers {
		binary.LittleEndian.PutUint64(e.bytes[p.at:], uint64(*p.target))
	}
	for _, s := range e.summed {
		binary.LittleEndian.PutUint32(e.bytes[s.stop:], lookup3.Sum(e.bytes[s.start:s.stop]))
	}
}

// heap is a global heap collection, which holds the values of variable length.
type heap struct {
	address address
	objects []heapObject
}

// heapObject is a reference to a dataset, or else a string.
type heapObject struct {
	reference *address
	text      string
}

func (o heapObject) size() int {
	if o.reference != nil {
		return 8
	}
	return len(o.text)
}

const (
	vlenSize       = 16
	heapPrefixSize = 16 // of a collection, and of each object
	minHeapSize    = 4096
	// maxHeapObjects stays well below 65535, so that an editor of a copy can add some.
	maxHeapObjects = 1 << 15
)

// vlen writes a cell of count items, whose value goes to a heap.
func (e *encoder) vlen(count int, object heapObject) {
	if len(e.heaps) == 0 || len(e.heaps[len(e.heaps)-1].objects) == maxHeapObjects {
		e.heaps = append(e.heaps, &heap{})
	}
	h := e.heaps[len(e.heaps)-1]
	h.objects = append(h.objects, object)
	e.u32(count)
	e.pointTo(&h.address)
	e.u32(len(h.objects))
}

func (e *encoder) heap(h *heap) {
	size := 2 * heapPrefixSize
	for _, object := range h.objects {
		size += heapPrefixSize + (object.size()+7)&^7
	}
	size = max(size, minHeapSize)
	end := len(e.bytes) + size

	h.address = e.here()
	e.raw("GCOL\x01\x00\x00\x00")
	e.u64(size)
	for i, object := range h.objects {
		e.u64(i + 1)
		e.u64(object.size())
		if object.reference != nil {
			e.pointTo(object.reference)
		}
		e.raw(object.text)
		e.zeros(-object.size() & 7)
	}
	free := end - len(e.bytes)
	e.u64(0)
	e.u64(free)
	e.zeros(free - heapPrefixSize)
}
