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
	filtersMessage   = 0x0b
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

// dataset writes a variable. A contiguous one has a fixed size even along the record
// dimension, since readers take that dimension's length and limit from its own dataset.
func (e *encoder) dataset(v *variable) {
	fill, userAttrs := fillValue(v)
	v.header = e.object(func() {
		attrs := e.beginAttrs()
		e.message(dataspaceMessage, 0, func() { e.dataspace(v) })
		e.message(datatypeMessage, 0, func() { e.raw(cellType(v.DType)) })
		e.message(fillMessage, 0, func() { e.fill(fill, v.Chunk != nil) })
		if v.Deflated != nil {
			e.message(filtersMessage, 0, func() { e.filters(v.DType.Size) })
		}
		e.message(layoutMessage, 0, func() {
			if v.Chunk != nil {
				e.chunkedLayout(v)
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

func (e *encoder) dataspace(v *variable) {
	if len(v.axes) == 0 {
		e.raw(scalarSpace)
		return
	}
	e.u8(2)
	e.u8(len(v.axes))
	e.raw("\x01\x01") // The greatest lengths follow the present ones.
	for _, dim := range v.axes {
		e.u64(dim.length)
	}
	for _, dim := range v.axes {
		if dim.unlimited && v.Chunk != nil {
			e.undefined()
		} else {
			e.u64(dim.length)
		}
	}
}

func (e *encoder) fill(cell []byte, chunked bool) {
	const allocateLate, allocateByChunk, writeIfSet, hasValue = 0x02, 0x03, 0x08, 0x20
	flags := allocateLate | writeIfSet
	if chunked {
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

func (e *encoder) chunkedLayout(v *variable) {
	e.raw("\x03\x02")
	e.u8(len(v.Chunk) + 1)
	e.pointTo(&v.index)
	for _, length := range v.Chunk {
		e.u32(length)
	}
	e.u32(v.DType.Size)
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
