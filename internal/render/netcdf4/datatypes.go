package netcdf4

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/halofs/halofs/dataset/array"
)

// Encoded HDF5 datatypes.
const (
	float32Type = "\x11\x20\x1f\x00\x04\x00\x00\x00\x00\x00\x20\x00\x17\x08\x00\x17\x7f\x00\x00\x00"
	float64Type = "\x11\x20\x3f\x00\x08\x00\x00\x00\x00\x00\x40\x00\x34\x0b\x00\x34\xff\x03\x00\x00"
	int32Type   = "\x10\x08\x00\x00\x04\x00\x00\x00\x00\x00\x20\x00"
	charType    = "\x13\x01\x00\x00\x01\x00\x00\x00"
	// stringType is UTF-8 of variable length.
	stringType    = "\x19\x01\x01\x00\x10\x00\x00\x00\x10\x00\x00\x00\x01\x00\x00\x00\x00\x00\x08\x00"
	referenceType = "\x17\x00\x00\x00\x08\x00\x00\x00"
	// referencesType is a list of datasets, of variable length.
	referencesType = "\x19\x00\x00\x00\x10\x00\x00\x00" + referenceType
	// useType is a dataset and one of its axes.
	useType = "\x36\x02\x00\x00\x10\x00\x00\x00" + "dataset\x00\x00" + referenceType + "dimension\x00\x08" + int32Type
)

// cellType encodes a type that widen has left.
func cellType(t array.DType) string {
	switch t {
	case array.Float32:
		return float32Type
	case array.Float64:
		return float64Type
	case char:
		return charType
	}
	var signed byte
	if t.Kind == array.Int {
		signed = 0x08
	}
	return string([]byte{0x10, signed, 0, 0, byte(t.Size), 0, 0, 0, 0, 0, byte(8 * t.Size), 0})
}

// textType encodes the type of exactly this text. h5netcdf garbles UTF-8 that is not marked as such.
func textType(text string) string {
	encoded := [8]byte{0x13}
	if utf8.RuneCountInString(text) != len(text) && utf8.ValidString(text) {
		encoded[1] = 0x10
	}
	binary.LittleEndian.PutUint32(encoded[4:], uint32(max(len(text), 1)))
	return string(encoded[:])
}
