package packing

import (
	"encoding/binary"
	"math"
	"reflect"

	"github.com/halofs/halofs/dataset/array"
)

// NumPy's NaN. Go's math.NaN has other bits.
const (
	nan16 = 0x7e00
	nan32 = 0x7fc00000
	nan64 = 0x7ff8000000000000
)

func nanCell(dtype array.DType) []byte {
	switch dtype {
	case array.Float16:
		return array.BytesOf([]uint16{nan16})
	case array.Float32:
		return array.BytesOf([]uint32{nan32})
	}
	return array.BytesOf([]uint64{nan64})
}

// Floats returns numeric cells as float64, in a new slice.
func Floats(dtype array.DType, cells []byte) []float64 {
	floats := make([]float64, len(cells)/dtype.Size)
	if convert := (recipe{from: dtype, to: array.Float64}).converter(); convert != nil {
		convert(array.BytesOf(floats), cells)
	} else {
		copy(array.BytesOf(floats), cells)
	}
	return floats
}

// Ints returns integer cells as int64, in a new slice. A uint64 keeps its bits.
func Ints(dtype array.DType, cells []byte) []int64 {
	ints := make([]int64, len(cells)/dtype.Size)
	recipe{from: dtype, to: array.Int64, scale: 1, scaled: true}.converter()(array.BytesOf(ints), cells)
	return ints
}

var goTypes = map[array.DType]reflect.Type{
	array.Int8: reflect.TypeFor[int8](), array.Uint8: reflect.TypeFor[uint8](),
	array.Int16: reflect.TypeFor[int16](), array.Uint16: reflect.TypeFor[uint16](),
	array.Int32: reflect.TypeFor[int32](), array.Uint32: reflect.TypeFor[uint32](),
	array.Int64: reflect.TypeFor[int64](), array.Uint64: reflect.TypeFor[uint64](),
	array.Float32: reflect.TypeFor[float32](), array.Float64: reflect.TypeFor[float64](),
}

// typeOf is the zero DType for a Go type that no cell has.
func typeOf(number reflect.Type) array.DType {
	for dtype, goType := range goTypes {
		if goType == number {
			return dtype
		}
	}
	return array.DType{}
}

// CellsOf undoes AttrOf, and also takes bools, as bytes. It fails for any other value.
func CellsOf(value any) (dtype array.DType, cells []byte, ok bool) {
	item := reflect.TypeOf(value)
	if item != nil && item.Kind() == reflect.Slice {
		item = item.Elem()
	}
	if dtype = typeOf(item); item == reflect.TypeFor[bool]() {
		dtype = array.Int8
	} else if dtype.Size == 0 {
		return dtype, nil, false
	}
	cells, err := binary.Append(nil, binary.LittleEndian, value)
	return dtype, cells, err == nil
}

func floatOf(number reflect.Value) float64 { return number.Convert(goTypes[array.Float64]).Float() }

// cellOf casts a number to one cell, and reports whether that kept its value.
func cellOf(dtype array.DType, number reflect.Value) (cell []byte, exact bool) {
	want := floatOf(number)
	switch {
	case dtype.Kind == array.Float && math.IsNaN(want):
		return nanCell(dtype), true
	case dtype == array.Float16:
		cell = array.BytesOf([]uint16{array.ToHalf(want)})
	default:
		cell = make([]byte, dtype.Size)
		cellsAs(dtype, cell).Index(0).Set(number.Convert(goTypes[dtype]))
	}
	return cell, Floats(dtype, cell)[0] == want
}

func cellsAs(dtype array.DType, cells []byte) reflect.Value {
	return reflect.SliceAt(goTypes[dtype], reflect.ValueOf(cells).UnsafePointer(), len(cells)/dtype.Size)
}

// AttrOf makes an attribute's value of cells: a number for one, else a slice of the same memory. Float16 becomes float32.
func AttrOf(dtype array.DType, cells []byte) any {
	if dtype == array.Float16 {
		wide := make([]byte, 2*len(cells))
		widenHalves(wide, cells)
		dtype, cells = array.Float32, wide
	}
	list := cellsAs(dtype, cells)
	if list.Len() == 1 {
		return list.Index(0).Interface()
	}
	return list.Interface()
}
