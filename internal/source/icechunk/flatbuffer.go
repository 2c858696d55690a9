package icechunk

import (
	"encoding/binary"
	"errors"
)

var errDamaged = errors.New("the file is damaged: it points past its own end")

// A buffer reads a FlatBuffer or a FlexBuffer, for one goroutine. Google's library trusts what it reads.
// Here a position outside the data sets err and gives zeros, so a caller checks once, before it uses what it has read.
type buffer struct {
	data []byte
	err  error
}

func (b *buffer) bytes(at, length int) []byte {
	if at < 0 || length < 0 || length > len(b.data)-at {
		b.err = errDamaged
		return nil
	}
	return b.data[at : at+length : at+length]
}

// number reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (b *buffer) number(at, width int) int {
	switch bytes := b.bytes(at, width); len(bytes) {
	case 1:
		return int(bytes[0])
	case 2:
		return int(binary.LittleEndian.Uint16(bytes))
	case 4:
		return int(binary.LittleEndian.Uint32(bytes))
	case 8:
		if n := binary.LittleEndian.Uint64(bytes); n < 1<<62 { // The sum of two stays positive.
			return int(n)
		}
	}
	b.err = errDamaged
	return 0
}

// A table is a FlatBuffer's record. One that is absent lies at 0, and has no fields.
type table struct {
	*buffer
	at int
}

func (b *buffer) root() table { return b.follow(0) }

func (b *buffer) follow(pointer int) table { return table{b, pointer + b.number(pointer, 4)} }

// field is where a slot's value lies, or 0 if it is absent.
func (t table) field(slot int) int {
	if t.at == 0 {
		return 0
	}
	vtable, entry := t.at-int(int32(t.number(t.at, 4))), 4+2*slot
	if entry+2 > t.number(vtable, 2) {
		return 0
	}
	if offset := t.number(vtable+entry, 2); offset != 0 {
		return t.at + offset
	}
	return 0
}

func (t table) has(slot int) bool { return t.field(slot) != 0 }

func (t table) scalar(slot, width int) int {
	if at := t.field(slot); at != 0 {
		return t.number(at, width)
	}
	return 0
}

// fixed is a struct that the schema requires.
func (t table) fixed(slot, length int) []byte {
	if at := t.field(slot); at != 0 {
		return t.bytes(at, length)
	}
	t.err = errors.New("the file is damaged: an id is missing")
	return nil
}

func (t table) id(slot int) (found id) {
	copy(found[:], t.fixed(slot, len(found)))
	return found
}

func (t table) child(slot int) table {
	if at := t.field(slot); at != 0 {
		return t.follow(at)
	}
	return table{buffer: t.buffer}
}

// vector is the bytes of a vector whose elements have the given size. A string is a vector of size 1.
func (t table) vector(slot, size int) []byte {
	v := t.child(slot)
	if v.at == 0 {
		return nil
	}
	return t.bytes(v.at+4, size*t.number(v.at, 4))
}

// tables is a vector of tables.
type tables struct {
	*buffer
	first, count int
}

func (t table) tables(slot int) tables {
	return tables{t.buffer, t.child(slot).at + 4, len(t.vector(slot, 4)) / 4}
}

func (v tables) get(i int) table { return v.follow(v.first + 4*i) }
