package zarr

import (
	"cmp"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/nd"
)

// Compression is how chunks are written.
type Compression string

// The compressions that halofs writes.
const (
	Blosc Compression = "blosc" // LZ4 after the byte shuffle
	Zstd  Compression = "zstd"
	None  Compression = "none"
)

// Options says how a store is written. The zero value is format 3 with Blosc.
type Options struct {
	Format      int
	Compression Compression
}

func (o Options) withDefaults() Options {
	return Options{cmp.Or(o.Format, 3), cmp.Or(o.Compression, Blosc)}
}

// Check refuses a format or a compression that halofs does not write.
func (o Options) Check() error {
	switch o = o.withDefaults(); {
	case o.Format != 2 && o.Format != 3:
		return fmt.Errorf("the Zarr format is 2 or 3, not %d", o.Format)
	case o.Compression != Blosc && o.Compression != Zstd && o.Compression != None:
		return fmt.Errorf("the compression is %s, %s or %s, not %q", Blosc, Zstd, None, o.Compression)
	}
	return nil
}

// Encoder turns the chunks of one array into objects. It does no I/O, and is safe for concurrent use.
type Encoder struct {
	array   *array.Array
	options Options
	grid    storedGrid
	keys    keyStyle
	marker  any    // the attribute _FillValue as JSON would give it, or nil
	fill    []byte // pads the chunks at the edges
}

// NewEncoder prepares to write an array that lies directly in a group. It reads none of its cells.
func NewEncoder(a *array.Array, options Options) (*Encoder, error) {
	e := &Encoder{array: a, options: options.withDefaults(), keys: keyStyle{separator: "."}}
	if e.options.Format == 3 {
		e.keys = keyStyle{prefix: "c", separator: "/"}
	}
	e.grid = storedGrid{a.Chunks, make([]int, len(a.Chunks))}
	for d, axis := range a.Chunks {
		if e.grid.last[d] = max(axis.Longest(), 1); !axis.IsRegular() {
			e.grid.last[d] = axis.Chunk(axis.Count() - 1).Len()
		}
	}
	if err := cmp.Or(options.Check(), e.check(), e.chooseFill()); err != nil {
		return nil, fmt.Errorf("%s: %w", a.Name, err)
	}
	return e, nil
}

func (e *Encoder) isRegular() bool {
	for _, axis := range e.array.Chunks {
		if !axis.IsRegular() {
			return false
		}
	}
	return true
}

func (e *Encoder) check() error {
	a := e.array
	switch name := a.Name; {
	case isBadName(name) || name == nodeDocument || name == groupDocument || name == arrayDocument ||
		name == attrsDocument || name == consolidatedDocument:
		return fmt.Errorf("%q cannot name a Zarr array", name)
	case a.DType.Kind == array.Text:
		return fmt.Errorf("the type %s cannot be written", a.DType)
	case e.options.Format == 2 && !e.isRegular():
		return fmt.Errorf("irregular chunks need Zarr format 3, not %d", e.options.Format)
	}
	if err := array.CheckSize(a.Shape(), e.grid.largest(), a.DType.Size); err != nil {
		return err
	}
	if e.options.Compression == Blosc && a.ChunkBytes() > codec.MaxBloscBytes {
		return fmt.Errorf("chunks of %d bytes are past Blosc's limit of %d", a.ChunkBytes(), codec.MaxBloscBytes)
	}
	return nil
}

func (e *Encoder) chooseFill() (err error) {
	a := e.array
	if value, ok := a.Attrs.Get(fillAttr); ok && a.DType.IsNumber() {
		// A round trip through JSON makes any Go number an int64, a uint64 or a float64.
		parsed, _ := array.ParseJSON(array.Attrs{{Name: fillAttr, Value: value}}.JSON())
		e.marker = field(parsed, fillAttr)
		e.fill, err = parseFill(e.marker, a.DType)
	}
	return err
}

// Key names the object of a chunk, from the root of the group.
func (e *Encoder) Key(index []int) string { return e.keys.key(e.array.Name, index) }

// Encode returns the object of a chunk, given the cells of Chunks.Chunk(index).
// The result is the caller's own, to give to buffers.Put when done.
func (e *Encoder) Encode(index []int, cells []byte) []byte {
	size, shape := e.array.DType.Size, e.grid.shape(index)
	if n := nd.Cells(shape) * size; n != len(cells) {
		padded := buffers.Get(n)
		defer buffers.Put(padded)
		fillCells(padded, e.fill, size)
		nd.Copy(padded, nd.Whole(shape), cells, nd.Whole(e.array.Chunks.Chunk(index).Shape()), size)
		cells = padded
	}
	object := buffers.Get(len(cells) + len(cells)/1024 + 64)[:0]
	switch e.options.Compression {
	case Blosc:
		return codec.AppendBlosc(object, cells, size)
	case Zstd:
		return codec.AppendZstd(object, cells)
	}
	return append(object, cells...)
}

// Decode undoes Encode, into cells that have room for those of Chunks.Chunk(index).
func (e *Encoder) Decode(index []int, cells, object []byte) error {
	c := &chain{dtype: e.array.DType}
	if e.options.Compression != None {
		if err := c.addByteCodec(string(e.options.Compression), nil); err != nil {
			return err
		}
	}
	return c.decode(cells, object, e.grid.shape(index), e.array.Chunks.Chunk(index).Shape())
}
