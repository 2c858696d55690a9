package zarr

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
)

// number is the operations on cells of one numeric type.
type number struct {
	cast       func(dst, src []byte, from array.DType)
	accumulate func(cells []byte)
}

var numbers = map[array.DType]number{
	array.Int8: numberOf[int8](), array.Int16: numberOf[int16](), array.Int32: numberOf[int32](), array.Int64: numberOf[int64](),
	array.Uint8: numberOf[uint8](), array.Uint16: numberOf[uint16](), array.Uint32: numberOf[uint32](), array.Uint64: numberOf[uint64](),
	array.Float32: numberOf[float32](), array.Float64: numberOf[float64](),
}

func numberOf[T array.Number]() number {
	casts := map[array.DType]func([]T, []byte){
		array.Int8: cast[T, int8], array.Int16: cast[T, int16], array.Int32: cast[T, int32], array.Int64: cast[T, int64],
		array.Uint8: cast[T, uint8], array.Uint16: cast[T, uint16], array.Uint32: cast[T, uint32], array.Uint64: cast[T, uint64],
		array.Float32: cast[T, float32], array.Float64: cast[T, float64],
	}
	return number{
		cast: func(dst, src []byte, from array.DType) { casts[from](array.As[T](dst), src) },
		accumulate: func(cells []byte) {
			values := array.As[T](cells)
			for i := 1; i < len(values); i++ {
				values[i] += values[i-1]
			}
		},
	}
}

func cast[To, From array.Number](dst []To, src []byte) {
	for i, value := range array.As[From](src) {
		dst[i] = To(value)
	}
}

func unscale[T float32 | float64](cells []byte, scale, offset T) {
	values := array.As[T](cells)
	for i := range values {
		values[i] = values[i]/scale + offset
	}
}

// isFilter reports whether a codec works on numbers rather than bytes.
func isFilter(name string) bool {
	return slices.Contains([]string{"bitround", "delta", "fixedscaleoffset", "quantize"}, name)
}

// addFilter adds one of numcodecs' filters, and returns the type that the next codec sees.
func (c *chain) addFilter(name string, config array.Attrs, given storedType) (storedType, error) {
	c.names = append(c.names, name)
	if name == "bitround" {
		return given, nil
	}
	decoded, err := filterType(config, "dtype", given)
	if err != nil {
		return given, fmt.Errorf("%s: %w", name, err)
	}
	encoded, err := filterType(config, "astype", decoded)
	if err != nil || c.dtype.Kind == array.Text {
		return given, fmt.Errorf("%s: %w", name, cmp.Or(err, errors.New("text is not supported")))
	}
	convert := func(dst, src []byte) { numbers[decoded.DType].cast(dst, src, encoded.DType) }
	switch name {
	case "delta":
		widen := convert
		convert = func(dst, src []byte) {
			widen(dst, src)
			numbers[decoded.DType].accumulate(dst)
		}
	case "fixedscaleoffset":
		if convert, err = scaleOffset(config, decoded.DType, encoded.DType); err != nil {
			return given, err
		}
	}
	c.stages = append(c.stages, stage{
		exact: true,
		size:  func(n int, _ []int) int { return n / decoded.Size * encoded.Size },
		decode: func(dst, src []byte, _ []int) (int, error) {
			n := len(src) / encoded.Size * decoded.Size
			if len(src)%encoded.Size != 0 || n > len(dst) {
				return 0, fmt.Errorf("%s: %d bytes are not the cells expected", name, len(src))
			}
			aligned := buffers.Get(len(src))
			defer buffers.Put(aligned)
			copy(aligned, src)
			encoded.swap(aligned)
			convert(dst[:n], aligned)
			decoded.swap(dst[:n])
			return n, nil
		},
	})
	return encoded, nil
}

func filterType(config array.Attrs, name string, standard storedType) (t storedType, err error) {
	t = standard
	if value := field(config, name); value != nil {
		if t, err = parseNumpyType(value); err != nil {
			return t, err
		}
	}
	if _, ok := numbers[t.DType]; !ok {
		return t, fmt.Errorf("the type %s is not supported", t.DType)
	}
	return t, nil
}

// scaleOffset computes as NumPy does: in float32 if that is what is stored, else in float64.
func scaleOffset(config array.Attrs, decoded, encoded array.DType) (func(dst, src []byte), error) {
	scale, hasScale := config.Float("scale")
	offset, hasOffset := config.Float("offset")
	if !hasScale || !hasOffset || scale == 0 {
		return nil, errors.New("fixedscaleoffset needs an offset, and a scale other than 0")
	}
	if encoded == array.Float32 {
		return func(dst, src []byte) {
			unscale(src, float32(scale), float32(offset))
			numbers[decoded].cast(dst, src, encoded)
		}, nil
	}
	return func(dst, src []byte) {
		const batch = 4096 // cells, which keeps the float64 copy small
		wide := buffers.Get(batch * array.Float64.Size)
		defer buffers.Put(wide)
		for part := range slices.Chunk(src, batch*encoded.Size) {
			n := len(part) / encoded.Size
			numbers[array.Float64].cast(wide, part, encoded)
			unscale(wide[:8*n], scale, offset)
			numbers[decoded].cast(dst, wide[:8*n], array.Float64)
			dst = dst[n*decoded.Size:]
		}
	}, nil
}
