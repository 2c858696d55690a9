// Package lerc decodes Esri's Limited Error Raster Compression in version 4, which libtiff writes.
//
// https://github.com/Esri/lerc
package lerc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"
)

var errCorrupt = errors.New("lerc: corrupt data")

// The types, by their codes.
const (
	i8 = iota
	u8
	i16
	u16
	i32
	u32
	f32
	f64
)

var (
	typeNames = [...]string{"i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"}
	// narrower lists the types in which a block of each type may store its offset.
	narrower = [...][]int{{i8}, {u8}, {i16, u8, i8}, {u16, u8}, {i32, u16, i16, u8}, {u32, u16, u8}, {f32, i16, u8}, {f64, f32, i32, i16}}
)

type header struct {
	Magic                                         [6]byte
	Version                                       int32
	Checksum                                      uint32
	Rows, Columns, Depth, Valid, Side, Size, Type int32
	MaxError, Min, Max                            float64
}

// Decode fills dst, which is aligned for its type, with rows of pixels of depth little-endian values each.
// dtype is as in NumPy: "f4". Pixels that the stream marks as invalid become NaN, or 0 among integers.
func Decode(dst, src []byte, dtype string, columns, depth int) error {
	var h header
	headerSize, err := binary.Decode(src, binary.LittleEndian, &h)
	switch {
	case err != nil || string(h.Magic[:]) != "Lerc2 ":
		return errCorrupt
	case h.Version != 4:
		return fmt.Errorf("lerc: version %d is not supported", h.Version)
	case int(h.Size) < headerSize || int(h.Size) > len(src) || fletcher(src[14:h.Size]) != h.Checksum:
		return errors.New("lerc: wrong checksum")
	case int(h.Depth) != depth:
		return errors.New("lerc: bands that are stored apart, or as the mask, are not supported")
	case h.Type < 0 || int(h.Type) != slices.Index(typeNames[:], dtype) || int(h.Columns) != columns || h.Side < 1 || h.Side > 32 ||
		int(h.Rows) != len(dst)/(columns*depth*sizeOf(int(h.Type))):
		return errors.New("lerc: the block has another shape or type than the file states")
	}
	in := &input{rest: src[headerSize:h.Size]}
	[...]func([]byte, *input, *header){
		decode[int8], decode[uint8], decode[int16], decode[uint16], decode[int32], decode[uint32], decode[float32], decode[float64],
	}[h.Type](dst, in, &h)
	if in.bad {
		return errCorrupt
	}
	return nil
}

func sizeOf(dtype int) int { return int(typeNames[dtype][1] - '0') }

func fletcher(data []byte) uint32 {
	a, b := uint64(0), uint64(0)
	for span := range slices.Chunk(data, 1<<20) {
		for ; len(span) >= 2; span = span[2:] {
			a += uint64(binary.BigEndian.Uint16(span))
			b += a
		}
		if len(span) == 1 {
			a += uint64(span[0]) << 8
			b += a
		}
		a, b = a%0xffff, b%0xffff
	}
	return uint32((b+0xfffe)%0xffff+1)<<16 | uint32((a+0xfffe)%0xffff+1) // A remainder of 0 is written as 0xffff.
}

type number interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | float32 | float64
}

// image is one stream while it is decoded.
type image[T number] struct {
	*input
	*header
	cells                []T
	mask                 []byte // a bit for each pixel; nil if all are valid
	rows, columns, depth int
	maxima               []float64
}

func (m *image[T]) isValid(pixel int) bool {
	return m.mask == nil || m.mask[pixel>>3]&(0x80>>(pixel&7)) != 0
}

func decode[T number](dst []byte, in *input, h *header) {
	m := &image[T]{input: in, header: h, rows: int(h.Rows), columns: int(h.Columns), depth: int(h.Depth)}
	pixels := m.rows * m.columns
	m.cells = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(dst))), pixels*m.depth)
	m.readMask(pixels)
	clear(m.cells)
	if h.Type >= f32 && m.mask != nil {
		nan := T(math.Float64frombits(0x7ff8 << 48))
		for i := range m.cells {
			m.cells[i] = nan
		}
	}
	if h.Valid == 0 {
		return
	}
	minima := slices.Repeat([]float64{h.Min}, m.depth)
	m.maxima = slices.Clone(minima)
	if h.Min != h.Max {
		for _, bounds := range [][]float64{minima, m.maxima} {
			for d := range bounds {
				bounds[d] = m.value(int(h.Type))
			}
		}
	}
	switch {
	case slices.Equal(minima, m.maxima):
		m.setEach(func(d int) float64 { return minima[d] })
	case m.byte() != 0:
		m.setEach(func(int) float64 { return m.value(int(h.Type)) })
	case h.Type > u8 || h.MaxError != 0.5:
		m.readBlocks()
	default:
		m.readBytes(m.byte())
	}
}

func (m *image[T]) readMask(pixels int) {
	runs := &input{rest: m.take(int(m.value(i32)))}
	if int(m.Valid) == pixels {
		return
	}
	m.mask = make([]byte, (pixels+7)/8)
	for rest := m.mask; m.Valid != 0; {
		count := int(runs.value(i16))
		if count == math.MinInt16 {
			return
		}
		if m.bad = m.bad || runs.bad || max(count, -count) > len(rest); m.bad {
			return
		}
		if count > 0 {
			copy(rest, runs.take(count))
		} else {
			count = copy(rest, slices.Repeat([]byte{runs.byte()}, -count))
		}
		rest = rest[count:]
	}
}

// setEach sets the values of the valid pixels, in order.
func (m *image[T]) setEach(value func(d int) float64) {
	for pixel := range m.rows * m.columns {
		for d := 0; d < m.depth && m.isValid(pixel); d++ {
			m.cells[pixel*m.depth+d] = T(value(d))
		}
	}
}

func (m *image[T]) readBlocks() {
	side := int(m.Side)
	var places []int // of the block's valid pixels in cells
	for top := 0; top < m.rows; top += side {
		for left := 0; left < m.columns && !m.bad; left += side {
			places = places[:0]
			for row := top; row < min(top+side, m.rows); row++ {
				for pixel := row*m.columns + left; pixel < row*m.columns+min(left+side, m.columns); pixel++ {
					if m.isValid(pixel) {
						places = append(places, pixel*m.depth)
					}
				}
			}
			for d := range m.depth {
				m.readBlock(m.cells[d:], places, left, m.maxima[d])
			}
		}
	}
}

func (m *image[T]) readBlock(cells []T, places []int, left int, maximum float64) {
	const plain, steps, zero = 0, 1, 2
	head := int(m.byte())
	m.bad = m.bad || head>>2&15 != left>>3&15
	mode, offset := head&3, 0.0
	if mode == plain {
		for _, place := range places {
			cells[place] = T(m.value(int(m.Type)))
		}
		return
	}
	if types := narrower[m.Type]; mode != zero {
		offset = m.value(types[min(head>>6, len(types)-1)])
	}
	if mode != steps {
		for _, place := range places {
			cells[place] = T(offset)
		}
		return
	}
	step := 2 * m.MaxError
	for i, count := range m.list(len(places)) {
		value := offset + float64(float64(count)*step)
		if value > maximum {
			value = maximum
		}
		cells[places[i]] = T(value)
	}
}

// readBytes reads lossless 8-bit values, which may be in a Huffman code.
func (m *image[T]) readBytes(mode byte) {
	const blocks, differences, values = 0, 1, 2
	if mode == blocks {
		m.readBlocks()
		return
	}
	code, bias := m.readCode(), 0
	if m.Type == i8 {
		bias = 128
	}
	if m.bad = m.bad || mode > values; m.bad {
		return
	}
	if mode == values {
		m.setEach(func(int) float64 { return float64(code.next() - bias) })
		return
	}
	for d := range m.depth {
		var last T
		for pixel := range m.rows * m.columns {
			if !m.isValid(pixel) {
				continue
			}
			if above := pixel - m.columns; (pixel%m.columns == 0 || !m.isValid(pixel-1)) && above >= 0 && m.isValid(above) {
				last = m.cells[above*m.depth+d]
			}
			last += T(code.next() - bias)
			m.cells[pixel*m.depth+d] = last
		}
	}
}
