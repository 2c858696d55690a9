package packing_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
)

// Package dataset holds the physical values to xarray's, through real files.

var packed = array.Attrs{}.With("scale_factor", float32(0.5)).With("add_offset", float32(10)).With("_FillValue", int16(-32768))

func TestBoundsFollowTheValues(t *testing.T) {
	for _, c := range []struct {
		dtype       array.DType
		attrs       array.Attrs
		name        string
		want        any
		description string
	}{
		{array.Int16, packed.With("valid_range", []int16{-4, 8}), "valid_range", []float32{8, 14}, "stored bounds are unpacked"},
		{array.Int16, packed.With("valid_range", []any{int64(-4), int64(40000)}), "valid_range", []float32{8, 20010}, "even past the stored type"},
		{array.Int16, packed.With("valid_range", []float32{8, 14}), "valid_range", []float32{8, 14}, "physical bounds stay"},
		{array.Int16, packed.With("actual_range", []int16{9, 13}), "actual_range", []float32{9, 13}, "actual_range is physical"},
		{array.Int16, packed.With("scale_factor", float32(-1)).With("valid_range", []int16{0, 8}), "valid_range", []float32{2, 10}, "a negative scale reverses"},
		{array.Int16, packed.With("scale_factor", float32(-1)).With("valid_min", int16(1)), "valid_max", float32(9), "and swaps"},
		{array.Int8, array.Attrs{}.With("_Unsigned", "true").With("valid_range", []int8{0, -6}), "valid_range", []uint8{0, 250}, "signedness"},
		{array.Int16, packed, "scale_factor", nil, "packing is gone"},
	} {
		got, _ := packing.Encoding{DType: c.dtype, Attrs: c.attrs}.Physical().Attrs.Get(c.name)
		if !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: %s is %#v, want %#v", c.description, c.name, got, c.want)
		}
	}
}

func TestUnchangedCellsAreNotConverted(t *testing.T) {
	for _, e := range []packing.Encoding{
		{DType: array.Float32, Attrs: array.Attrs{}.With("_FillValue", float32(math.NaN()))},
		{DType: array.Float64, Attrs: array.Attrs{}.With("missing_value", math.NaN())},
		{DType: array.Int16},
		{DType: array.Int8, Attrs: array.Attrs{}.With("_Unsigned", "true")},
	} {
		if e.Physical().Convert != nil || e.Stored().Convert != nil {
			t.Errorf("%v has a conversion", e)
		}
	}
}

// The length crosses the pieces in which conversions are chained.
func TestChainedConversions(t *testing.T) {
	stored := make([]int16, 10_001)
	for i := range stored {
		stored[i] = int16(i % 7)
	}
	e := packing.Encoding{DType: array.Int16, Attrs: array.Attrs{}.With("scale_factor", 0.1).With("_FillValue", int16(3))}
	values := e.Physical().Float32(e.DType).Filled(e.DType, -1)
	for i, got := range array.As[float32](values.Apply(array.BytesOf(stored), len(stored))) {
		want := float32(float64(i%7) * 0.1)
		if i%7 == 3 {
			want = -1
		}
		if got != want {
			t.Fatalf("cell %d is %v, want %v", i, got, want)
		}
	}
}

// A single cell always takes the portable loop, and many take the vector one where there is one.
func TestManyCellsConvertAsOneDoes(t *testing.T) {
	every := make([]uint16, 1<<16+6)
	for i := range every {
		every[i] = uint16(i * 40507)
	}
	stored := array.BytesOf(every)
	for _, e := range []packing.Encoding{
		{DType: array.Int16, Attrs: packed.With("scale_factor", float32(0.0137))},
		{DType: array.Int16, Attrs: packed.With("scale_factor", -0.0137).Without("add_offset")},
		{DType: array.Int16, Attrs: array.Attrs{}.With("missing_value", []int16{7, -9})},
		{DType: array.Float32, Attrs: array.Attrs{}.With("_FillValue", array.As[float32](stored)[9])},
	} {
		values := e.Physical()
		var want []byte
		for cell := range slices.Chunk(stored, e.DType.Size) {
			want = append(want, values.Apply(cell, 1)...)
		}
		if !bytes.Equal(values.Apply(stored, len(stored)/e.DType.Size), want) {
			t.Errorf("%v: the loops differ", e)
		}
	}
}

func TestFillThatFloat16CannotHoldWidens(t *testing.T) {
	values := packing.Encoding{DType: array.Float16}.Physical().Filled(array.Float16, -9999)
	const one, nan = 0x3c00, 0xfe00
	if got := packing.Floats(values.DType, values.Apply(array.BytesOf([]uint16{one, nan}), 2)); !reflect.DeepEqual(got, []float64{1, -9999}) {
		t.Errorf("got %v", got)
	}
}

func BenchmarkPhysical(b *testing.B) {
	const cells = 1 << 18
	for name, e := range map[string]packing.Encoding{
		"int16 to float32": {DType: array.Int16, Attrs: packed},
		"int16 to float64": {DType: array.Int16, Attrs: packed.With("add_offset", 10.0)},
		"masked float32":   {DType: array.Float32, Attrs: array.Attrs{}.With("_FillValue", float32(-999))},
	} {
		b.Run(name, func(b *testing.B) {
			values, chance := e.Physical(), rand.New(rand.NewPCG(1, 1))
			src, dst := make([]byte, cells*e.DType.Size), make([]byte, cells*values.DType.Size)
			for i := range src {
				src[i] = byte(chance.IntN(64)) + 32
			}
			b.SetBytes(int64(len(dst)))
			for b.Loop() {
				values.Convert(dst, src)
			}
		})
	}
}
