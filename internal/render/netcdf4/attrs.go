package netcdf4

import (
	"math"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

const (
	// maxAttrValue is what a message of 65535 bytes leaves after the longest name and type.
	maxAttrValue = math.MaxUint16 - 400
	maxAttrs     = math.MaxUint16

	scalarSpace = "\x02\x00\x00\x00"
	nullSpace   = "\x02\x00\x00\x02"
	// scalar is the count of an attribute with one value and no dimension.
	scalar = -1
)

// reservedAttrs are netCDF-C's own bookkeeping.
var reservedAttrs = []string{
	"CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "_Netcdf4Dimid", "_Netcdf4Coordinates",
	"_NCProperties", "_IsNetcdf4", "_SuperblockVersion", "_Format", "_nc3_strict", "_ARRAY_DIMENSIONS", "_Codecs",
}

// attrWriter writes the attributes of the object header that is being encoded.
type attrWriter struct {
	*encoder
	count, countAt int
}

func (e *encoder) beginAttrs() *attrWriter {
	w := &attrWriter{encoder: e}
	e.message(attrInfoMessage, 0, func() {
		e.raw("\x00\x01")
		w.countAt = len(e.bytes)
		e.u16(0)
		e.undefined()
		e.undefined()
	})
	return w
}

// add writes an attribute of count values.
func (w *attrWriter) add(name, datatype string, count int, values func()) {
	w.message(attrMessage, w.count, func() {
		space, lengthSize := "\x02\x01\x00\x01", 8
		switch count {
		case scalar:
			space, lengthSize = scalarSpace, 0
		case 0:
			space, lengthSize = nullSpace, 0
		}
		w.raw("\x03\x00")
		w.u16(len(name) + 1)
		w.u16(len(datatype))
		w.u16(len(space) + lengthSize)
		w.u8(1) // UTF-8
		w.raw(name)
		w.u8(0)
		w.raw(datatype)
		w.raw(space)
		if count > 0 {
			w.u64(count)
		}
		values()
	})
	w.count++
	w.setU16(w.countAt, w.count)
}

func (w *attrWriter) addAll(attrs array.Attrs) {
	names := make([]string, len(attrs))
	for i, attr := range attrs {
		names[i] = attr.Name
	}
	renamed := renames(names)
	written := make(map[string]bool, len(attrs))
	for _, attr := range attrs {
		if w.count < maxAttrs && !written[attr.Name] && !slices.Contains(reservedAttrs, attr.Name) {
			written[attr.Name] = true
			w.addValue(nameIn(renamed, attr.Name), attr.Value)
		}
	}
}

// addValue writes text and numbers as they are. What netCDF has no type for, and
// a list too long for one message, becomes JSON text.
func (w *attrWriter) addValue(name string, value any) {
	switch value := value.(type) {
	case string:
		w.addText(name, value)
		return
	case []string:
		if len(value)*vlenSize <= maxAttrValue {
			w.addStrings(name, value)
			return
		}
	}
	if dtype, cells, ok := packing.CellsOf(value); ok && len(cells) <= maxAttrValue {
		w.addCells(name, dtype, cells)
		return
	}
	w.addText(name, string(array.AppendJSON(nil, value)))
}

func (w *attrWriter) addText(name, text string) {
	switch {
	case len(text) > maxAttrValue:
		w.addStrings(name, []string{text})
	case text == "":
		w.add(name, textType(text), 0, func() {})
	default:
		w.add(name, textType(text), scalar, func() { w.raw(text) })
	}
}

func (w *attrWriter) addStrings(name string, texts []string) {
	w.add(name, stringType, len(texts), func() {
		for _, text := range texts {
			text = strings.ReplaceAll(text, "\x00", "") // a NUL would end it
			w.vlen(len(text), heapObject{text: text})
		}
	})
}

func (w *attrWriter) addCells(name string, dtype array.DType, cells []byte) {
	count := len(cells) / dtype.Size
	if dtype == char {
		count = scalar
	}
	w.add(name, cellType(dtype), count, func() { w.bytes = append(w.bytes, cells...) })
}

// fillValue takes _FillValue out of a variable's attributes, as a cell of the
// variable's own type, which netCDF-C insists on. It is nil if there is no such cell.
func fillValue(v *variable) (cell []byte, rest array.Attrs) {
	value, _ := v.Attrs.Get("_FillValue")
	cell = packing.Marker(v.DType, value)
	if text, _ := value.(string); v.DType == char && len(text) == 1 {
		cell = []byte(text)
	}
	return cell, v.Attrs.Without("_FillValue")
}
