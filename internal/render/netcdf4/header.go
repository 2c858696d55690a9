package netcdf4

import (
	"fmt"

	"github.com/halofs/halofs/dataset/array"
)

// Types of header message.
const (
	dataspaceMessage = 0x01
	linkInfoMessage  = 0x02
	datatypeMessage  = 0x03
	fillMessage      = 0x05
	linkMessage      = 0x06
	layoutMessage    = 0x08
	groupInfoMessage = 0x0a
	attrMessage      = 0x0c
	attrInfoMessage  = 0x15
)

// placeholderName is how netCDF-C marks a dimension without a coordinate variable.
const placeholderName = "This is a netCDF dimension but not a netCDF variable.%10d"

// encode writes the whole header, less the addresses and checksums that finish fills in.
func encode(g *group) *encoder {
	var datasets []*variable
	for _, dim := range g.dimensions {
		if dim.dataset.isPlaceholder() {
			datasets = append(datasets, dim.dataset)
		}
	}
	datasets = append(datasets, g.variables...)

	e := &encoder{bytes: make([]byte, 0, 2*minHeapSize+640*len(datasets)), pointers: make([]pointer, 0, 16*len(datasets))}
	root := new(address)
	e.superblock(root)
	for _, v := range datasets {
		e.dataset(v)
	}
	*root = e.object(func() {
		attrs := e.beginAttrs()
		e.message(linkInfoMessage, 0, func() {
			e.raw("\x00\x01")
			e.u64(len(datasets))
			e.undefined()
			e.undefined()
		})
		e.message(groupInfoMessage, 0, func() { e.zeros(2) })
		for order, v := range datasets {
			e.link(order, g.linkName(v), &v.header)
		}
		attrs.addAll(g.attrs)
	})
	for _, h := range e.heaps {
		e.heap(h)
	}
	return e
}

func (e *encoder) link(order int, name string, target *address) {
	e.message(linkMessage, 0, func() {
		e.raw("\x01\x15")
		e.u64(order)
		e.u8(1) // UTF-8
		e.u16(len(name))
		e.raw(name)
		e.pointTo(target)
	})
}

// dataset writes a variable. Only the record dimension's own dataset can grow,
// which is all that readers look at. The others stay contiguous, so they have no
// limit of 4 GiB, and a reader of one cell does not fetch a whole chunk.
func (e *encoder) dataset(v *variable) {
	isRecord := v.scale != nil && v.scale.unlimited
	chunkIndex := undefined
	if isRecord && !v.isPlaceholder() && v.scale.length > 0 {
		chunkIndex = e.chunkIndex(v)
	}
	fill, userAttrs := fillValue(v)
	v.header = e.object(func() {
		attrs := e.beginAttrs()
		e.message(dataspaceMessage, 0, func() { e.dataspace(v.axes, isRecord) })
		e.message(datatypeMessage, 0, func() { e.raw(cellType(v.DType)) })
		e.message(fillMessage, 0, func() { e.fill(fill, isRecord) })
		e.message(layoutMessage, 0, func() {
			if isRecord {
				e.chunkedLayout(v, chunkIndex)
			} else {
				e.contiguousLayout(v)
			}
		})
		if v.scale != nil {
			attrs.addScale(v)
		} else if len(v.axes) > 0 {
			attrs.add("DIMENSION_LIST", referencesType, len(v.axes), func() {
				for _, dim := range v.axes {
					e.vlen(1, heapObject{reference: &dim.dataset.header})
				}
			})
		}
		if fill != nil {
			attrs.addCells("_FillValue", v.DType, fill)
		}
		attrs.addAll(userAttrs)
	})
}

func (e *encoder) dataspace(axes []*dimension, isRecord bool) {
	switch {
	case len(axes) == 0:
		e.raw(scalarSpace)
	case isRecord:
		e.raw("\x02\x01\x01\x01")
		e.u64(axes[0].length)
		e.undefined()
	default:
		e.u8(2)
		e.u8(len(axes))
		e.raw("\x00\x01")
		for _, dim := range axes {
			e.u64(dim.length)
		}
	}
}

func (e *encoder) fill(cell []byte, isRecord bool) {
	const allocateLate, allocateByChunk, writeIfSet, hasValue = 0x02, 0x03, 0x08, 0x20
	flags := allocateLate | writeIfSet
	if isRecord {
		flags = allocateByChunk | writeIfSet
	}
	e.u8(3)
	if cell == nil {
		e.u8(flags)
		return
	}
	e.u8(flags | hasValue)
	e.u32(len(cell))
	e.bytes = append(e.bytes, cell...)
}

func (e *encoder) contiguousLayout(v *variable) {
	size := v.DType.Size
	for _, dim := range v.axes {
		size *= dim.length
	}
	e.raw("\x03\x01")
	e.pointTo(&v.data)
	e.u64(size)
}

func (e *encoder) chunkedLayout(v *variable, index address) {
	e.raw("\x03\x02\x02")
	e.u64(int(index))
	e.u32(max(v.scale.length, 1))
	e.u32(v.DType.Size)
}

// chunkIndex writes the B-tree of a coordinate that is one chunk.
func (e *encoder) chunkIndex(v *variable) address {
	const nodeSize = 536 + 65*24 // HDF5 reads a node at its full capacity
	start := len(e.bytes)
	e.raw("TREE\x01\x00\x01\x00")
	e.undefined()
	e.undefined()
	e.u32(v.scale.length * v.DType.Size)
	e.zeros(4 + 2*8)
	e.pointTo(&v.data)
	e.u64(0)
	e.u64(v.scale.length)
	e.u64(v.DType.Size)
	e.zeros(start + nodeSize - len(e.bytes))
	return address(start)
}

// addScale writes the attributes that make a dataset a dimension.
func (w *attrWriter) addScale(v *variable) {
	name := v.Name
	if v.isPlaceholder() {
		name = fmt.Sprintf(placeholderName, v.scale.length)
	}
	w.addText("CLASS", "DIMENSION_SCALE\x00")
	w.addText("NAME", name+"\x00")
	w.add("_Netcdf4Dimid", cellType(array.Int32), scalar, func() { w.u32(v.scale.id) })

	// Only renaming a dimension in a copy needs this list, so one that does not fit is left out.
	const useSize = 16
	if uses := v.scale.uses; len(uses) > 0 && len(uses)*useSize <= maxAttrValue {
		w.add("REFERENCE_LIST", useType, len(uses), func() {
			for _, u := range uses {
				w.pointTo(&u.variable.header)
				w.u64(u.axis)
			}
		})
	}
}
