package hdf5

import (
	"math"

	"github.com/halofs/halofs/dataset/array"
)

// Datatype is the type of a dataset's or an attribute's cells. An enumeration is its base type.
type Datatype struct {
	array.DType
	BigEndian  bool
	StoredSize int  // differs from Size for Text, whose cells point into the global heap
	references bool // variable-length lists of references, which have no DType
}

// Classes of datatypes.
const (
	classInteger   = 0
	classFloat     = 1
	classString    = 3
	classReference = 7
	classEnum      = 8
	classVariable  = 9
)

var classNames = map[int]string{
	2: "time", 4: "bit field", 5: "opaque", 6: "compound", classReference: "reference",
	classVariable: "variable-length", 10: "array", 11: "complex",
}

// floatFields is, by size, the fields of an IEEE float after its bit offset and precision.
var floatFields = map[int]string{
	2: "\x0a\x05\x00\x0a\x0f\x00\x00\x00",
	4: "\x17\x08\x00\x17\x7f\x00\x00\x00",
	8: "\x34\x0b\x00\x34\xff\x03\x00\x00",
}

// parseDatatype fails for a type that is not supported. It leaves the cursor short if the message is.
func parseDatatype(c *cursor) (Datatype, error) {
	class, flags, size := c.int(1)&0xf, c.int(3), c.int(4)
	if class == classEnum {
		class, flags, size = c.int(1)&0xf, c.int(3), c.int(4)
	}
	t := Datatype{DType: array.DType{Size: size}, StoredSize: size}
	switch class {
	case classInteger, classFloat:
		t.BigEndian = flags&1 != 0
		const signed, vaxOrder = 0x08, 0x40
		whole := c.int(2) == 0 && c.int(2) == 8*size && size <= 8 && isPowerOfTwo(uint64(size))
		switch {
		case !whole:
			return t, unsupported("number type of %d bytes, or with padding bits", size)
		case class == classInteger && flags&signed != 0:
			t.Kind = array.Int
		case class == classInteger:
			t.Kind = array.Uint
		case flags&vaxOrder != 0 || string(c.take(8)) != floatFields[size]:
			return t, unsupported("float type that is not IEEE")
		default:
			t.Kind = array.Float
		}
		return t, nil
	case classString:
		if t.Kind = array.Bytes; size > 0 {
			return t, nil
		}
	case classVariable:
		const ofCharacters = 1
		t.DType = array.DType{}
		if flags&0xf == ofCharacters {
			t.Kind = array.Text
		} else {
			t.references = c.int(1)&0xf == classReference && c.int(3)&0xf == 0
		}
		if size == 8+c.file.offsetSize && (t.references || t.Kind == array.Text) {
			return t, nil
		}
	}
	if name, ok := classNames[class]; ok {
		return t, unsupported("%s type", name)
	}
	return t, unsupported("type of class %d", class)
}

// unlimited is the maximum length of a dimension that can grow without end.
const unlimited = math.MaxUint64

type dataspace struct {
	shape   []int
	maximum []uint64
	null    bool // it has no cells at all
}

func parseDataspace(c *cursor) (space dataspace, ok bool) {
	version, rank, flags := c.int(1), c.int(1), c.int(1)
	if version == 1 {
		c.skip(5)
	} else {
		space.null = c.int(1) == 2
	}
	ok = version == 1 || version == 2
	for range rank {
		n := c.length()
		space.shape, space.maximum = append(space.shape, int(n)), append(space.maximum, n)
		ok = ok && n <= math.MaxInt64
	}
	for d := 0; flags&1 != 0 && d < rank; d++ {
		space.maximum[d] = c.wide(c.file.lengthSize)
		ok = ok && space.maximum[d] >= uint64(space.shape[d])
	}
	return space, ok && !c.short
}
