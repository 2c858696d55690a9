package zarr

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/codec"
)

// storedType is a cell type with its byte order.
type storedType struct {
	array.DType
	bigEndian bool
}

// swapSize is the length of the words whose bytes must be reversed, or 1 if none must.
func (t storedType) swapSize() int {
	switch {
	case !t.bigEndian || t.Kind == array.Bytes || t.Kind == array.Text:
		return 1
	case t.Kind == array.UTF32:
		return 4
	}
	return t.Size
}

func (t storedType) swap(cells []byte) { codec.SwapBytes(cells, t.swapSize()) }

// namedTypes is the types of format 3 that need no configuration.
var namedTypes = map[string]array.DType{
	"bool": {Kind: array.Bool, Size: 1}, "string": {Kind: array.Text},
	"int8": array.Int8, "int16": array.Int16, "int32": array.Int32, "int64": array.Int64,
	"uint8": array.Uint8, "uint16": array.Uint16, "uint32": array.Uint32, "uint64": array.Uint64,
	"float16": array.Float16, "float32": array.Float32, "float64": array.Float64,
}

// typeName is the inverse of namedTypes. It gives "" for other types.
func typeName(dtype array.DType) string {
	for name, named := range namedTypes {
		if named == dtype {
			return name
		}
	}
	return ""
}

var numpyType = regexp.MustCompile(`^([<>|=]?)([biufMmSUO])(\d{0,8})(?:\[([1-9]\d{0,8})?(Y|M|W|D|h|m|s|ms|us|ns|ps|fs|as)\])?$`)

// parseNumpyType reads a type string such as ">f4", or a name such as "int32".
func parseNumpyType(value any) (storedType, error) {
	text, _ := value.(string)
	if dtype, ok := namedTypes[text]; ok {
		return storedType{DType: dtype}, nil
	}
	if list(value) != nil {
		return storedType{}, fmt.Errorf("the structured type %s is not supported", spell(value))
	}
	if match := numpyType.FindStringSubmatch(text); match != nil {
		size, _ := strconv.Atoi(match[3])
		t := storedType{array.DType{Kind: array.Kind(match[2][0]), Size: size, Unit: match[5]}, match[1] == ">"}
		if match[4] != "1" {
			t.Unit = match[4] + t.Unit
		}
		valid := typeName(t.DType) != ""
		switch t.Kind {
		case array.Datetime, array.Timedelta:
			valid = size == 8 && t.Unit != ""
		case array.UTF32:
			t.Size *= 4
			fallthrough
		case array.Bytes:
			valid = size > 0 && t.Unit == ""
		}
		if valid {
			return t, nil
		}
	}
	return storedType{}, fmt.Errorf("the type %.80v is not supported", value)
}

func parseType3(value any) (array.DType, error) {
	name, config := extension(value)
	if dtype, ok := namedTypes[name]; ok {
		return dtype, nil
	}
	size, _ := field(config, "length_bytes").(int64)
	unit := config.Text("unit")
	if unit == "μs" {
		unit = "us"
	}
	if scale := field(config, "scale_factor"); scale != nil {
		unit = spell(scale) + unit
	}
	var text string
	switch {
	case name == "null_terminated_bytes":
		text = fmt.Sprintf("|S%d", size)
	case name == "fixed_length_utf32" && size%4 == 0:
		text = fmt.Sprintf("<U%d", size/4)
	case name == "numpy.datetime64":
		text = "<M8[" + unit + "]"
	case name == "numpy.timedelta64":
		text = "<m8[" + unit + "]"
	case name == "variable_length_bytes":
		return array.DType{}, fmt.Errorf("the type %s (codec vlen-bytes) is not supported", name)
	default:
		return array.DType{}, fmt.Errorf("the type %.80q is not supported", name)
	}
	stored, err := parseNumpyType(text)
	return stored.DType, err
}
