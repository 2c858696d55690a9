package array

import (
	"fmt"
	"strings"
	"unsafe"
)

// Kind is a family of cell types, named by its NumPy letter.
type Kind byte

// The kinds that halofs reads.
const (
	Bool      Kind = 'b'
	Int       Kind = 'i'
	Uint      Kind = 'u'
	Float     Kind = 'f'
	Datetime  Kind = 'M' // int64 counts of Unit since 1970; the minimum is NaT
	Timedelta Kind = 'm' // int64 counts of Unit; the minimum is NaT
	Bytes     Kind = 'S' // padded with zeros
	UTF32     Kind = 'U' // padded with zeros
	Text      Kind = 'O' // variable length, so read through Array.ReadText
)

// DType is a cell type. Cells in memory are always little-endian.
type DType struct {
	Kind Kind
	Size int    // bytes in a cell; 0 for Text
	Unit string // for Datetime and Timedelta, as NumPy spells it: "ns", "10ms"
}

// The numeric types.
var (
	Int8    = DType{Kind: Int, Size: 1}
	Int16   = DType{Kind: Int, Size: 2}
	Int32   = DType{Kind: Int, Size: 4}
	Int64   = DType{Kind: Int, Size: 8}
	Uint8   = DType{Kind: Uint, Size: 1}
	Uint16  = DType{Kind: Uint, Size: 2}
	Uint32  = DType{Kind: Uint, Size: 4}
	Uint64  = DType{Kind: Uint, Size: 8}
	Float16 = DType{Kind: Float, Size: 2}
	Float32 = DType{Kind: Float, Size: 4}
	Float64 = DType{Kind: Float, Size: 8}
)

// Numbers lists the numeric types.
var Numbers = []DType{Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64, Float16, Float32, Float64}

// IsNumber reports whether cells are integers or floats.
func (t DType) IsNumber() bool { return t.Kind == Int || t.Kind == Uint || t.Kind == Float }

// String is NumPy's type string: "<f4", "|u1", "<U8", "<M8[ns]".
func (t DType) String() string {
	switch {
	case t.Kind == Text:
		return "|O"
	case t.Kind == UTF32:
		return fmt.Sprintf("<U%d", t.Size/4)
	case t.Unit != "":
		return fmt.Sprintf("<%c8[%s]", t.Kind, t.Unit)
	case t.Kind == Bytes || t.Size == 1:
		return fmt.Sprintf("|%c%d", t.Kind, t.Size)
	}
	return fmt.Sprintf("<%c%d", t.Kind, t.Size)
}

// Number is the Go types that a numeric cell can have.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// As views cells as numbers without copying. halofs runs on little-endian machines only.
func As[T Number](cells []byte) []T {
	var cell T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(cells))), len(cells)/int(unsafe.Sizeof(cell)))
}

// BytesOf views numbers as cells without copying.
func BytesOf[T Number](numbers []T) []byte {
	var cell T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers)*int(unsafe.Sizeof(cell)))
}

// Promote is the type in which NumPy joins numbers of two types, except that it widens no integer to float16.
func Promote(a, b DType) DType {
	const narrowFirst = string(Uint) + string(Int) + string(Float)
	if strings.IndexByte(narrowFirst, byte(a.Kind)) > strings.IndexByte(narrowFirst, byte(b.Kind)) {
		a, b = b, a
	}
	size := max(a.Size, b.Size)
	if a.Kind != b.Kind {
		size = max(2*a.Size, b.Size)
	}
	switch {
	case size > 8:
		return Float64
	case size == 2 && a.Kind != Float && b.Kind == Float:
		return Float32
	}
	return DType{Kind: b.Kind, Size: size}
}
