package zarr

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// fillAttr marks missing cells. The field fill_value says what an absent chunk holds.
const fillAttr = "_FillValue"

var floatWords = map[string]float64{
	"NaN": math.Float64frombits(0x7ff8000000000000), "Infinity": math.Inf(1), "-Infinity": math.Inf(-1),
}

// parseFill reads a fill_value as one cell. That of a string is not padded, since a cell may be long.
func parseFill(value any, dtype array.DType) ([]byte, error) {
	var cell []byte
	text, isText := value.(string)
	if digits, err := strconv.ParseInt(text, 10, 64); err == nil && dtype.IsNumber() {
		value = digits // Some writers quote integers that a float64 cannot hold.
	} else if digits, err := strconv.ParseUint(text, 10, 64); err == nil && dtype.IsNumber() {
		value = digits
	}
	var ok bool
	switch dtype.Kind {
	case array.Text, array.UTF32, array.Bytes:
		cell, ok = stringCell(text, dtype)
		ok = ok && (isText || value == int64(0)) // zarr-python 2 writes 0 for empty text.
	case array.Float:
		cell, ok = floatCell(value, dtype.Size)
	default:
		if text == "NaT" && dtype.Unit != "" {
			value = int64(math.MinInt64)
		}
		cell, ok = integerCell(value, dtype)
	}
	if !ok {
		return nil, fmt.Errorf("the fill_value %s is not a value of the type %s", spell(value), dtype)
	}
	return cell, nil
}

func stringCell(text string, dtype array.DType) ([]byte, bool) {
	switch dtype.Kind {
	case array.Bytes:
		cell, err := base64.StdEncoding.DecodeString(text)
		return cell, err == nil && len(cell) <= dtype.Size
	case array.UTF32:
		cell := array.BytesOf([]rune(text))
		return cell, len(cell) <= dtype.Size
	}
	return []byte(text), true
}

func floatCell(value any, size int) ([]byte, bool) {
	text, _ := value.(string)
	if digits, isBits := strings.CutPrefix(text, "0x"); isBits {
		cell, err := hex.DecodeString(digits)
		slices.Reverse(cell)
		return cell, err == nil && len(cell) == size
	}
	f, ok := floatWords[text]
	if !ok {
		f, ok = array.Attrs{{Value: value}}.Float("")
	}
	switch size {
	case 2:
		return binary.LittleEndian.AppendUint16(nil, array.ToHalf(f)), ok
	case 4:
		return array.BytesOf([]float32{float32(f)}), ok
	}
	return array.BytesOf([]float64{f}), ok
}

// integerCell accepts any whole number within the range of an integer, boolean or time type.
func integerCell(value any, dtype array.DType) ([]byte, bool) {
	var word uint64
	negative := false
	switch v := value.(type) {
	case bool:
		if v {
			word = 1
		}
	case int64:
		word, negative = uint64(v), v < 0
	case uint64:
		word = v
	case float64:
		if v != math.Trunc(v) || v < math.MinInt64 || v >= math.MaxUint64 {
			return nil, false
		}
		if word, negative = uint64(math.Abs(v)), v < 0; negative {
			word = -word
		}
	default:
		return nil, false
	}
	bits := 8 * dtype.Size
	fits := word>>(bits-1) == 0 || negative && ^word>>(bits-1) == 0
	switch dtype.Kind {
	case array.Uint:
		fits = !negative && word>>bits == 0
	case array.Bool:
		fits = word <= 1
	}
	return binary.LittleEndian.AppendUint64(nil, word)[:dtype.Size], fits
}

// withMarker sets _FillValue to a number of the array's type. A marker that no
// cell can equal marks nothing, and is dropped.
func withMarker(attrs array.Attrs, marker any, dtype array.DType) array.Attrs {
	if items := list(marker); len(items) == 1 {
		marker = items[0]
	}
	if text, ok := marker.(string); ok && dtype.Kind == array.Float {
		// In format 3 xarray writes a float64 in base64, whatever the type.
		if raw, err := base64.StdEncoding.DecodeString(text); err == nil && len(raw) == 8 {
			marker = math.Float64frombits(binary.LittleEndian.Uint64(raw))
		}
	}
	if !dtype.IsNumber() {
		return attrs.Without(fillAttr)
	}
	cell, err := parseFill(marker, dtype)
	if err != nil && attrs.Has("_Unsigned") && dtype.Kind != array.Float {
		// The marker may be spelt with the signedness that the attribute gives.
		cell, err = parseFill(marker, array.DType{Kind: array.Int + array.Uint - dtype.Kind, Size: dtype.Size})
	}
	if err != nil {
		return attrs.Without(fillAttr)
	}
	return attrs.With(fillAttr, packing.AttrOf(dtype, cell))
}

// fillCells repeats a fill value, which may be shorter than its cell, over dst.
func fillCells(dst, fill []byte, cellSize int) {
	if len(dst) > 0 {
		clear(dst[copy(dst, fill):cellSize])
		nd.Fill(dst, dst[:cellSize])
	}
}
