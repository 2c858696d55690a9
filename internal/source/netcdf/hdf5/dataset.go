package hdf5

import (
	"bytes"
	"io"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// Dataset is an array of cells. It is safe for concurrent use.
type Dataset struct {
	Shape []int
	// Err says why the cells cannot be read. If it is set, only Shape and IsUnlimited hold.
	Err  error
	Type Datatype
	Fill []byte // the stored form of a cell that was never written; nil for zeros
	// ChunkShape is set if the cells are in chunks, which Chunk finds.
	ChunkShape []int

	file     *File
	at       Address
	maximum  []uint64
	filters  []filter
	rawEdges bool   // chunks that reach past the shape skip the filters
	compact  []byte // the cells, if the header holds them
	piece    span   // where they are, if they are contiguous
	index    Address
	find     func(d *Dataset, root Address, index []int) (storedChunk, error) // searches the index
}

// Through returns the dataset with another reader of the same bytes, such as one that a caller can cancel.
func (d *Dataset) Through(reader io.ReaderAt) *Dataset {
	both := &struct {
		dataset Dataset
		file    File
	}{*d, *d.file}
	both.dataset.file, both.file.reader = &both.file, reader
	return &both.dataset
}

// Cells returns the cells if they are stored in one piece, in C order. With no ChunkShape either, none was written.
func (d *Dataset) Cells() io.ReaderAt {
	switch {
	case d.compact != nil:
		return bytes.NewReader(d.compact)
	case d.piece.size > 0:
		return io.NewSectionReader(d.file.reader, d.file.base+int64(d.piece.at), int64(d.piece.size))
	}
	return nil
}

// IsUnlimited reports whether a dimension can grow without end.
func (d *Dataset) IsUnlimited(dim int) bool { return d.maximum[dim] == unlimited }

func (p *Parser) dataset(h *header) (*Dataset, error) {
	bodies := map[int]*cursor{}
	for _, kind := range []int{msgDataspace, msgDatatype, msgFill, msgOldFill, msgFilters, msgLayout} {
		var err error
		if m := h.find(kind); m != nil {
			if bodies[kind], err = p.body(m); err != nil {
				return nil, err
			}
		}
	}
	if bodies[msgDataspace] == nil || bodies[msgDatatype] == nil {
		return nil, damaged("dataset", h.at)
	}
	space, ok := parseDataspace(bodies[msgDataspace])
	if !ok {
		return nil, damaged("dataspace of the dataset", h.at)
	}
	d := &Dataset{Shape: space.shape, file: p.file, at: h.at, maximum: space.maximum}
	switch {
	case space.null:
		d.Err = unsupported("null dataspace")
	case h.find(msgExternalFiles) != nil:
		d.Err = unsupported("storage in external files")
	default:
		d.Err = d.parseStorage(bodies)
	}
	for _, c := range bodies {
		if c.short {
			return nil, damaged("dataset", h.at)
		}
	}
	return d, nil
}

func (d *Dataset) parseStorage(bodies map[int]*cursor) (err error) {
	if d.Type, err = parseDatatype(bodies[msgDatatype]); err != nil {
		return err
	}
	if d.Type.references {
		return unsupported("variable-length type")
	}
	if err := array.CheckSize(d.Shape, nil, d.Type.StoredSize); err != nil {
		return err
	}
	if c := bodies[msgFill]; c != nil {
		d.Fill = parseFill(c)
	} else if c := bodies[msgOldFill]; c != nil {
		d.Fill = c.take(c.int(4))
	}
	if len(d.Fill) != 0 && len(d.Fill) != d.Type.StoredSize {
		return damaged("fill value of the dataset", d.at)
	}
	if c := bodies[msgFilters]; c != nil {
		if d.filters, err = parseFilters(c); err != nil {
			return err
		}
	}
	if err := d.parseLayout(bodies[msgLayout]); err != nil {
		return err
	}
	return d.checkFilters()
}

func parseFill(c *cursor) []byte {
	var defined bool
	if version := c.int(1); version >= 3 {
		defined = c.int(1)&0x20 != 0
	} else {
		c.skip(2) // when space is allocated and filled
		defined = c.int(1) != 0
	}
	if !defined {
		return nil
	}
	return slices.Clone(c.take(max(0, int(int32(c.uint(4))))))
}

// Classes of layouts.
const (
	layoutCompact    = 0
	layoutContiguous = 1
	layoutChunked    = 2
	layoutVirtual    = 3
)

func (d *Dataset) parseLayout(c *cursor) error {
	version := c.int(1)
	if version < 1 || version > 5 {
		return unsupported("layout version %d", version)
	}
	want := uint64(nd.Cells(d.Shape) * d.Type.StoredSize)
	// Versions 1 and 2 list the dimensions in every class, as version 3 does for chunks.
	old, fields := version < 3, 0
	if old {
		fields = c.int(1)
	}
	class := c.int(1)
	if old {
		c.skip(5)
	}
	switch class {
	case layoutCompact:
		width := 2
		if old {
			c.skip(4 * fields)
			width = 4
		}
		if cells := c.take(c.int(width)); uint64(len(cells)) >= want {
			d.compact = slices.Clone(cells)
			return nil
		}
	case layoutContiguous:
		at, size := c.address(), want
		if !old {
			size = c.length()
		}
		if at == undefined || want == 0 {
			return nil
		}
		if size >= want {
			d.piece = span{at, want}
			return d.file.holds(at, want)
		}
	case layoutChunked:
		return d.parseChunking(c, version, fields)
	case layoutVirtual:
		return unsupported("virtual dataset")
	}
	return damaged("layout of the dataset", d.at)
}

func (d *Dataset) parseChunking(c *cursor, version, fields int) error {
	var flags int
	var root Address
	width := 4
	switch version {
	case 1, 2:
		root = c.address()
	case 3:
		fields, root = c.int(1), c.address()
	default:
		flags, fields, width = c.int(1), c.int(1), c.int(1)
	}
	// The size of a cell follows the chunk's shape, as if it were one more dimension.
	shape := make([]int, len(d.Shape))
	for i := range shape {
		shape[i] = c.int(width)
	}
	if fields != len(shape)+1 || width > 8 || c.int(width) != d.Type.StoredSize || slices.Contains(shape, 0) {
		return damaged("layout of the dataset", d.at)
	}
	if err := array.CheckSize(d.Shape, shape, d.Type.StoredSize); err != nil {
		return err
	}
	d.ChunkShape = shape
	if version <= 3 {
		d.index, d.find = root, (*Dataset).findInOldTree
		return nil
	}
	d.rawEdges = flags&1 != 0
	return d.parseIndex(c, flags&2 != 0)
}
