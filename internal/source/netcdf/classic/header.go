// Package classic parses the header of a classic NetCDF file: CDF-1, CDF-2 (64-bit
// offsets) or CDF-5 (64-bit data). Everything in such a file is big-endian.
package classic

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// ErrNotClassic means that the file does not start as a classic NetCDF file does.
var ErrNotClassic = errors.New("not a classic NetCDF file")

// Header describes a file.
type Header struct {
	Attrs     []Attribute
	Variables []Variable
	// RecordSize is the distance between two records of a variable.
	RecordSize int64
	Records    int
}

// Attribute is a named list of numbers, or a text as cells of one byte.
type Attribute struct {
	Name  string
	Type  array.DType
	Cells []byte
}

// Variable is an array, stored in C order from Offset on.
type Variable struct {
	Name   string
	Dims   []string
	Shape  []int
	Attrs  []Attribute
	Type   array.DType
	Offset int64
	// IsRecord means that the first dimension is unlimited, and that its records are RecordSize apart.
	IsRecord bool
}

var types = []array.DType{
	array.Int8, {Kind: array.Bytes, Size: 1}, array.Int16, array.Int32, array.Float32, array.Float64,
	array.Uint8, array.Uint16, array.Uint32, array.Int64, array.Uint64,
}

// Tags of the header's lists.
const (
	dimensionList = 10
	variableList  = 11
	attributeList = 12
)

type dimension struct {
	name   string
	length int // 0 for the record dimension
}

// Parse reads the header of a file of the given size, and refuses a file that is too short for its data.
func Parse(file io.ReaderAt, size int64) (*Header, error) {
	p := &parser{in: bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 8<<10), size: size, countSize: 4, offsetSize: 8}
	switch magic := string(p.take(min(4, int(size)))); {
	case p.err != nil:
		return nil, p.err
	case magic == "CDF\x01":
		p.offsetSize = 4
	case magic == "CDF\x05":
		p.countSize = 8
	case magic != "CDF\x02":
		return nil, ErrNotClassic
	}
	records := p.uint(p.countSize)
	var dims []dimension
	p.list(dimensionList, func() { dims = append(dims, dimension{p.name(), p.count()}) })
	h := &Header{Attrs: p.attributes()}
	p.list(variableList, func() { h.Variables = append(h.Variables, p.variable(dims)) })
	if p.err != nil {
		return nil, p.err
	}
	streaming := records == 1<<(8*p.countSize)-1
	return h, h.place(records, streaming, p.position, size)
}

// place gives record variables their length, and checks that all data lies in the file.
func (h *Header) place(records uint64, streaming bool, headerSize, fileSize int64) error {
	firstRecord, recordVariables := int64(math.MaxInt64), 0
	for _, v := range h.Variables {
		if err := array.CheckSize(v.Shape, nil, v.Type.Size); err != nil {
			return fmt.Errorf("%s: %w", v.Name, err)
		}
		if v.Offset < headerSize || v.Offset > array.MaxArrayBytes || h.RecordSize > array.MaxArrayBytes {
			return fmt.Errorf("damaged header: the data of %s cannot start at byte %d", v.Name, v.Offset)
		}
		if v.IsRecord {
			// Each variable's part of a record is padded to four bytes, unless there is only one.
			if h.RecordSize = pad(h.RecordSize) + v.pieceSize(); recordVariables > 0 {
				h.RecordSize = pad(h.RecordSize)
			}
			firstRecord, recordVariables = min(firstRecord, v.Offset), recordVariables+1
		}
	}
	if recordVariables > 0 && streaming { // the writer could not go back to count the records
		records = uint64(max(0, fileSize-firstRecord) / h.RecordSize)
	}
	if recordVariables > 0 && records > uint64(array.MaxArrayBytes/h.RecordSize) {
		return fmt.Errorf("%d records are past the limit of 1 EiB for one array", records)
	}
	end := headerSize
	for _, v := range h.Variables {
		if !v.IsRecord {
			end = max(end, v.Offset+v.pieceSize())
		} else if v.Shape[0] = int(records); records > 0 {
			h.Records = int(records)
			end = max(end, v.Offset+int64(records-1)*h.RecordSize+v.pieceSize())
		}
	}
	if end > fileSize {
		return fmt.Errorf("truncated: it has %d bytes of %d", fileSize, end)
	}
	return nil
}

// pieceSize is the bytes of one record, or of the whole of any other variable.
func (v Variable) pieceSize() int64 {
	shape := v.Shape
	if v.IsRecord {
		shape = shape[1:]
	}
	return int64(nd.Cells(shape) * v.Type.Size)
}

func pad(n int64) int64 { return (n + 3) &^ 3 }

// parser reads fields in order. After the first error it gives zeros.
type parser struct {
	in                    *bufio.Reader
	position, size        int64
	countSize, offsetSize int
	err                   error
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

func (p *parser) take(n int) []byte {
	switch {
	case int64(n) > p.size-p.position:
		p.fail("truncated or damaged: it ends within its header, after %d bytes", p.size)
	case int64(n) > array.MaxMetadataBytes-p.position:
		p.fail("its header is past the limit of %d MiB", array.MaxMetadataBytes>>20)
	}
	if p.err != nil {
		return nil
	}
	field := make([]byte, n)
	_, p.err = io.ReadFull(p.in, field)
	p.position += int64(n)
	return field
}

func (p *parser) padded(n int) []byte {
	field := p.take(n)
	p.take(-n & 3)
	return field
}

func (p *parser) uint(width int) uint64 {
	var value uint64
	for _, b := range p.take(width) {
		value = value<<8 | uint64(b)
	}
	return value
}

func (p *parser) count() int {
	n := p.uint(p.countSize)
	if n > math.MaxInt64 {
		p.fail("damaged header: a negative count before byte %d", p.position)
		return 0
	}
	return int(n)
}

func (p *parser) name() string {
	name := p.padded(p.count())
	if len(name) == 0 {
		p.fail("damaged header: an empty name before byte %d", p.position)
	}
	return string(name)
}

func (p *parser) dtype() array.DType {
	code := p.uint(4)
	if code < 1 || code > uint64(len(types)) {
		p.fail("damaged header: unknown type %d before byte %d", code, p.position)
		code = 1
	}
	return types[code-1]
}

func (p *parser) list(want uint64, item func()) {
	tag, n := p.uint(4), p.count()
	if tag != want && (tag != 0 || n != 0) {
		p.fail("damaged header: unknown list %d before byte %d", tag, p.position)
	}
	for ; n > 0 && p.err == nil; n-- {
		item()
	}
}

func (p *parser) attributes() []Attribute {
	var attrs []Attribute
	p.list(attributeList, func() {
		attr := Attribute{Name: p.name(), Type: p.dtype()}
		n := p.count()
		if n > array.MaxAttrBytes/attr.Type.Size {
			p.fail("attribute %q is past the limit of %d MiB", attr.Name, array.MaxAttrBytes>>20)
			return
		}
		attr.Cells = p.padded(n * attr.Type.Size)
		attrs = append(attrs, attr)
	})
	return attrs
}

func (p *parser) variable(dims []dimension) Variable {
	v := Variable{Name: p.name()}
	rank := p.count()
	if rank > array.MaxRank {
		p.fail("%s: %d dimensions are past the limit of %d", v.Name, rank, array.MaxRank)
	}
	for d := 0; d < rank && p.err == nil; d++ {
		id := p.count()
		if id >= len(dims) || d > 0 && dims[id].length == 0 {
			p.fail("damaged header: %s cannot have dimension %d", v.Name, id)
			break
		}
		v.Dims, v.Shape = append(v.Dims, dims[id].name), append(v.Shape, dims[id].length)
	}
	v.IsRecord = len(v.Shape) > 0 && v.Shape[0] == 0
	v.Attrs, v.Type = p.attributes(), p.dtype()
	p.take(p.countSize) // the size, which overflows its field in large files
	v.Offset = int64(p.uint(p.offsetSize))
	return v
}
