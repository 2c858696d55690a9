package netcdf4

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/testing/arraytest"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// vector is a variable of one dimension.
func vector[T array.Number](name, dim string, dtype array.DType, values []T, pairs ...any) render.Variable {
	cells := array.BytesOf(values)
	return render.Variable{
		Name: name, Dims: []string{dim}, Shape: []int{len(cells) / dtype.Size},
		DType: dtype, Attrs: arraytest.Attrs(pairs...), Cells: tree.Bytes(cells),
	}
}

// ramp is a costly float32 variable that counts up from first.
func ramp(name string, dims []string, shape []int, first int) render.Variable {
	cells := tree.Cells(nd.Cells(shape), 4, func(_ context.Context, dst []byte, cell int) error {
		for i := range array.As[float32](dst) {
			array.As[float32](dst)[i] = float32((first + cell + i) % (1 << 24))
		}
		return nil
	})
	return render.Variable{Name: name, Dims: dims, Shape: shape, DType: array.Float32, Cells: cells, Costly: true}
}

// levels is a series with the given hours, in which temp counts up from 6 times the first hour.
func levels(hours ...float64) Spec {
	temp := ramp("temp", []string{"time", "lat", "lon"}, []int{len(hours), 2, 3}, 6*int(hours[0]))
	temp.Attrs = arraytest.Attrs("units", "°C", "_FillValue", float32(-999))
	return Spec{Unlimited: "time", Attrs: arraytest.Attrs("Conventions", "CF-1.8"), Variables: []render.Variable{
		temp,
		vector("time", "time", array.Float64, hours, "units", "hours since 2021-03-01", "standard_name", "time"),
		vector("lat", "lat", array.Float64, []float64{10, 20}, "units", "degrees_north"),
		vector("lon", "lon", array.Float64, []float64{0, 5, 10}, "units", "degrees_east"),
	}}
}

func build(t testing.TB, spec Spec) tree.Content {
	t.Helper()
	file, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func save(t *testing.T, folder, name string, spec Spec) string {
	t.Helper()
	data, err := tree.ReadAll(t.Context(), build(t, spec))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(folder, name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyCostlyVariablesStartAtTheDataOffset(t *testing.T) {
	spec := levels(0, 1)
	spec.Variables = append(spec.Variables, ramp("salt", []string{"lat"}, []int{2}, 0))
	if size := build(t, spec).Size(); size > 12<<10 {
		t.Errorf("with no offset, the file has %d bytes", size)
	}
	spec.DataOffset = QuietOpen
	if size, want := build(t, spec).Size(), int64(QuietOpen+48+8); size != want {
		t.Errorf("the file has %d bytes, want %d", size, want)
	}
}

func TestAFileTooLargeForItsOffsetsIsRefused(t *testing.T) {
	var spec Spec
	for i := range 9 {
		spec.Variables = append(spec.Variables, ramp(fmt.Sprint("v", i), []string{"x"}, []int{array.MaxArrayBytes / 4}, 0))
	}
	if _, err := New(spec); err == nil || !strings.Contains(err.Error(), "4 EiB") {
		t.Errorf("got %v", err)
	}
}

func TestFillValueTakesTheVariablesType(t *testing.T) {
	for _, c := range []struct {
		dtype array.DType
		value any
		want  []byte
	}{
		{array.Float32, 1e20, array.BytesOf([]float32{1e20})},
		{array.Int16, -999.0, array.BytesOf([]int16{-999})},
		{array.Int8, true, []byte{1}},
		{array.Uint8, int64(-1), nil},
		{array.Int32, math.NaN(), nil},
		{array.Int32, "none", nil},
		{array.Int32, []int32{1, 2}, nil},
	} {
		cell, rest := fillValue(&variable{Variable: render.Variable{DType: c.dtype, Attrs: arraytest.Attrs("_FillValue", c.value)}})
		if string(cell) != string(c.want) || len(rest) != 0 {
			t.Errorf("%v as %s: got %v, want %v", c.value, c.dtype, cell, c.want)
		}
	}
}

func BenchmarkHeader(b *testing.B) {
	spec := levels(0)
	b.ReportAllocs()
	for b.Loop() {
		build(b, spec)
	}
}
