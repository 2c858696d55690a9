package packing

import (
	"bytes"
	"math"
	"reflect"

	"github.com/halofs/halofs/dataset/array"
)

// xarray masks only what _FillValue and missing_value name. CF and the formats know two more kinds
// of missing cell, which would spoil whatever is computed from them: NoData, and the cells outside the valid range.

// ImpliedFill is the cell that NetCDF takes for missing where there is no _FillValue, or nil.
// Bytes have none, as in the NetCDF User's Guide: they have too few values to spare one.
func ImpliedFill(dtype array.DType, attrs array.Attrs) []byte {
	if dtype.Size == 1 || attrs.Has("_FillValue") || attrs.Text("_Unsigned") == "true" {
		return nil
	}
	return DefaultFill(dtype)
}

// hasDefaultFill reports whether NoData is NetCDF's default fill, which its readers know of with no attribute.
func (e Encoding) hasDefaultFill() bool {
	return e.NoData != nil && bytes.Equal(e.NoData, DefaultFill(e.DType)) && e.DType.Size > 1
}

// IgnoringRange has no valid range, and so no default fill, which implies one. Its Masked keeps the attributes.
func (e Encoding) IgnoringRange() Encoding {
	if e.rangeIgnored = true; e.hasDefaultFill() {
		e.NoData = nil
	}
	return e
}

// Explained names NoData in an attribute, where a NetCDF reader of the stored or the physical values would not know it.
func (e Encoding) Explained(physical bool) Encoding {
	if e.NoData != nil && (!e.hasDefaultFill() || physical && e.Packed()) {
		e.Attrs = e.Attrs.WithDefault("_FillValue", AttrOf(e.DType, e.NoData))
	}
	return e
}

// Masked is Physical with every kind of missing cell set to Missing. That is NaN,
// unless the physical values are integers: those keep their type.
func (e Encoding) Masked() Values {
	values := e.Physical()
	valid, bounded := e.ValidRange()
	if !values.DType.IsNumber() || !bounded && e.NoData == nil {
		return values
	}
	r := e.recipe()
	if r.to.Kind == array.Float {
		if e.NoData != nil {
			values.Convert = r.withMarker(Floats(r.from, e.NoData)[0]).converter()
		}
	} else {
		stored := e.NoData
		if stored == nil {
			stored = valid.outside()
		}
		if values.Missing = values.Apply(stored, 1); !bounded && e.hasDefaultFill() && !r.scaled {
			return values // With a _FillValue, xarray would read every such variable as floats.
		}
	}
	values.Attrs = values.Attrs.With("_FillValue", AttrOf(values.DType, values.Missing))
	if bounded {
		values.Convert = valid.masking(values.Convert, values.Missing)
	}
	return values
}

// WithNoData is Stored for a reader that knows of one missing value and of no
// valid range, as GDAL does of a TIFF. It suits encodings that do not need decoding.
func (e Encoding) WithNoData() Values {
	values := e.Stored()
	valid, bounded := e.ValidRange()
	switch {
	case !bounded || values.Missing != nil:
	case e.DType.Kind == array.Float:
		values.Missing = nanCell(e.DType)
	default:
		values.Missing = valid.outside()
	}
	if e.NoData != nil && !bytes.Equal(e.NoData, values.Missing) {
		values.Convert = Replacer(e.NoData, values.Missing)
	}
	if bounded {
		values.Convert = valid.masking(values.Convert, values.Missing)
	}
	return values
}

// Replacer copies cells, and puts one in place of another. It also works in place.
func Replacer(old, replacement []byte) func(dst, src []byte) {
	switch len(old) {
	case 1:
		return replacerOf[uint8](old, replacement)
	case 2:
		return replacerOf[uint16](old, replacement)
	case 4:
		return replacerOf[uint32](old, replacement)
	}
	return replacerOf[uint64](old, replacement)
}

func replacerOf[B array.Number](oldCell, newCell []byte) func(dst, src []byte) {
	old, replacement := array.As[B](oldCell)[0], array.As[B](newCell)[0]
	return func(dst, src []byte) {
		in := array.As[B](src)
		out := array.As[B](dst)[:len(in)]
		for i, bits := range in {
			if bits == old {
				bits = replacement
			}
			out[i] = bits
		}
	}
}

// Range is the stored cells that are valid, ends included.
type Range struct {
	dtype     array.DType // with the signedness that _Unsigned asks for
	low, high float64
}

// ValidRange reads valid_range, or else valid_min and valid_max. It is false if they
// exclude no cell, or cannot be meant: as text, or with the ends in the wrong order.
func (e Encoding) ValidRange() (Range, bool) {
	if e.rangeIgnored || !e.DType.IsNumber() {
		return Range{}, false
	}
	bounds := [2][]reflect.Value{e.Attrs.Numbers("valid_min"), e.Attrs.Numbers("valid_max")}
	if both := e.Attrs.Numbers("valid_range"); len(both) == 2 {
		bounds = [2][]reflect.Value{both[:1], both[1:]}
	}
	if bounds[0] == nil && bounds[1] == nil {
		return Range{}, false
	}
	r := e.recipe()
	least, most := extremes(r.from)
	valid := Range{r.from, least, most}
	for i, numbers := range bounds {
		if len(numbers) != 1 || math.IsNaN(floatOf(numbers[0])) {
			continue
		}
		bound, isUpper := floatOf(numbers[0]), i == 1
		switch cell, exact := e.storedBound(r.from, numbers[0]); {
		case !e.isStoredBound(numbers[0]) && e.Packed():
			if bound -= r.offset; r.scaled {
				bound, isUpper = bound/r.scale, isUpper != (r.scale < 0)
			}
			if r.from.Kind != array.Float {
				bound = math.Round(bound) // as a valid value was when it was packed
			}
		case exact || r.from.Kind == array.Float:
			bound = Floats(r.from, cell)[0]
		case r.from == array.Int8 && bound > most && bound <= math.MaxUint8:
			return Range{}, false // This is how old files say that their bytes are unsigned.
		}
		if isUpper {
			valid.high = min(valid.high, bound)
		} else {
			valid.low = max(valid.low, bound)
		}
	}
	if r.from.Kind != array.Float {
		valid.low, valid.high = math.Ceil(valid.low), math.Floor(valid.high)
	}
	return valid, valid.low <= valid.high && (valid.low > least || valid.high < most)
}

// isStoredBound tells the units of a bound. CF asks for stored ones, but one that has the scale's type is physical.
func (e Encoding) isStoredBound(number reflect.Value) bool {
	own := typeOf(number.Type())
	switch {
	case !number.CanFloat() || own == e.DType || e.FromJSON && e.DType.Kind == array.Float:
		return true
	case own == e.attrType("scale_factor") || own == e.attrType("add_offset"):
		return false
	}
	return e.DType.Kind == array.Float || number.Float() == math.Trunc(number.Float())
}

// extremes are the least and the greatest cell of a type.
func extremes(dtype array.DType) (least, most float64) {
	switch count := math.Exp2(float64(8 * dtype.Size)); dtype.Kind {
	case array.Int:
		return -count / 2, count/2 - 1
	case array.Uint:
		return 0, count - 1
	}
	return math.Inf(-1), math.Inf(1)
}

// outside is an integer cell that is not valid.
func (valid Range) outside() []byte {
	bits := uint64(math.MaxUint64)
	least, most := extremes(valid.dtype)
	switch signed := valid.dtype.Kind == array.Int; {
	case signed && valid.low > least:
		bits = 1 << (8*valid.dtype.Size - 1)
	case signed:
		bits >>= 65 - 8*valid.dtype.Size
	case valid.high == most:
		bits = 0
	}
	return array.BytesOf([]uint64{bits})[:valid.dtype.Size]
}

// masking follows a conversion, which may be nil, by giving the missing cell wherever the stored one is not valid.
func (valid Range) masking(convert func(dst, src []byte), missing []byte) func(dst, src []byte) {
	mask := rangeMasks[valid.dtype]
	return func(dst, src []byte) {
		if convert == nil {
			copy(dst, src)
		} else {
			convert(dst, src)
		}
		mask(dst, src, valid, missing)
	}
}

var rangeMasks = map[array.DType]func(dst, src []byte, valid Range, missing []byte){
	array.Int8: maskRange[int8], array.Int16: maskRange[int16], array.Int32: maskRange[int32], array.Int64: maskRange[int64],
	array.Uint8: maskRange[uint8], array.Uint16: maskRange[uint16], array.Uint32: maskRange[uint32], array.Uint64: maskRange[uint64],
	array.Float32: maskRange[float32], array.Float64: maskRange[float64],
	array.Float16: func(dst, src []byte, valid Range, missing []byte) {
		wide := make([]byte, 2*len(src))
		widenHalves(wide, src)
		maskRange[float32](dst, wide, valid, missing)
	},
}

func maskRange[S array.Number](dst, src []byte, valid Range, missing []byte) {
	for i, cell := range array.As[S](src) {
		if value := float64(cell); value < valid.low || value > valid.high {
			copy(dst[i*len(missing):], missing)
		}
	}
}
