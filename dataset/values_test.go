package dataset_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func shown(t testing.TB, v *dataset.Variable, values dataset.Values) []byte {
	return values.Apply(must(v.ReadAll(t.Context()))(t), nd.Cells(v.Shape()))
}

func TestPhysicalValuesAreXarraysBitForBit(t *testing.T) {
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "xarray", "zarr", "netCDF4"), "testdata/packings.py", folder)
	for _, source := range []string{"values.nc", "values.zarr"} {
		var expected map[string]struct {
			DType string
			Cells []byte
		}
		path := filepath.Join(folder, source)
		if err := json.Unmarshal(must(os.ReadFile(path+".json"))(t), &expected); err != nil || len(expected) < 100 {
			t.Fatal(len(expected), err)
		}
		ds := must(dataset.Open(t.Context(), path, dataset.Options{}))(t)
		defer ds.Close()
		for name, want := range expected {
			v := variable(t, ds, name)
			if values := v.Physical(); values.DType.String() != want.DType || !bytes.Equal(shown(t, v, values), want.Cells) {
				t.Errorf("%s %s %v: got %s, and xarray gives %s or other bits", source, name, v.Attrs, values.DType, want.DType)
			}
			if dtype := v.Physical().DType; dtype.Kind == array.Float && v.Packed() {
				positions := array.As[float64](shown(t, v, v.Positions()))
				for i, value := range packing.Floats(dtype, want.Cells) {
					if positions[i] != value && !math.IsNaN(value) {
						t.Errorf("%s %s %v: position %d is %v, and xarray gives %v", source, name, v.Attrs, i, positions[i], value)
						break
					}
				}
			}
		}
	}
}

func TestValueOptions(t *testing.T) {
	zero := 0.0
	arrays := []*array.Array{
		axis("n", []float64{0.1, 0.2, 0.3}),
		along("packed", "n", []int16{2, -9, 6}, "scale_factor", 0.5, "_FillValue", int16(-9)),
		along("double", "n", []float64{1.5, -9, 2}, "_FillValue", -9.0),
		along("single", "n", []float32{1.5, -9, 2}, "_FillValue", float32(-9)),
		along("count", "n", []int64{1, 2, 3}),
		along("when", "n", []float64{1e9, math.NaN(), 3}, "units", "seconds since 1970-01-01"),
	}
	for _, c := range []struct {
		options   dataset.Options
		preferred dataset.Kind
		want      map[string]string // type, cells and _FillValue
	}{
		{dataset.Options{}, dataset.Stored, map[string]string{"packed": "<i2 [2 -9 6] [-9]", "double": "<f8 [1.5 -9 2] [-9]"}},
		{dataset.Options{}, dataset.Physical, map[string]string{"packed": "<f8 [1 NaN 3] [NaN]", "count": "<i8 [1 2 3] []"}},
		{dataset.Options{Values: dataset.Stored}, dataset.Physical, map[string]string{"packed": "<i2 [2 -9 6] [-9]"}},
		{dataset.Options{Values: dataset.Physical}, dataset.Stored, map[string]string{"single": "<f4 [1.5 NaN 2] [NaN]"}},
		{dataset.Options{FillMissing: &zero}, dataset.Stored, map[string]string{
			"packed": "<f8 [1 0 3] []", "single": "<f4 [1.5 0 2] []", "when": "<f8 [1e+09 NaN 3] []",
		}},
		{dataset.Options{Float32: true}, dataset.Stored, map[string]string{
			"packed": "<f4 [1 NaN 3] [NaN]", "double": "<f4 [1.5 NaN 2] [NaN]", "single": "<f4 [1.5 -9 2] [-9]",
			"n": "<f8 [0.1 0.2 0.3] []", "count": "<i8 [1 2 3] []", "when": "<f8 [1e+09 NaN 3] []",
		}},
		{dataset.Options{Float32: true, Values: dataset.Stored}, dataset.Stored, map[string]string{"packed": "<i2 [2 -9 6] [-9]", "double": "<f4 [1.5 -9 2] [-9]"}},
		{dataset.Options{Float32: true, FillMissing: &zero}, dataset.Physical, map[string]string{"packed": "<f4 [1 0 3] []"}},
	} {
		ds := open(t, c.options, arrays...)
		for name, expected := range c.want {
			v := variable(t, ds, name)
			values := v.Values(c.preferred)
			got := fmt.Sprint(values.DType, packing.Floats(values.DType, shown(t, v, values)), values.Attrs.Floats("_FillValue"))
			want(t, fmt.Sprintf("%s with %+v", name, c.options), got, expected)
		}
	}
	_, err := try(t, dataset.Options{Values: dataset.Stored, FillMissing: &zero}, arrays...)
	testenv.WantError(t, err, "cannot go with --values stored")

	computed := variable(t, open(t, dataset.Options{Float32: true, FillMissing: &zero}, arrays...), "packed").Computed(array.Float64)
	want(t, "computed cells", array.As[float32](computed.Apply(array.BytesOf([]float64{1.25, math.NaN()}), 2)), []float32{1.25, 0})
}

func TestPackingThatWasTypedAsText(t *testing.T) {
	ds := open(t, dataset.Options{},
		along("packed", "n", []int16{2, -9, 6}, "scale_factor", "0.5", "add_offset", " 1", "missing_value", "-9"),
		along("single", "n", []float32{1.5, 1e20, 2}, "missing_value", "1e20"),
		along("plain", "n", []int16{2, -9, 6}, "scale_factor", nil, "missing_value", "none"),
		along("garbled", "n", []int16{2, -9, 6}, "add_offset", "n/a"),
	)
	for name, expected := range map[string]string{"packed": "[2 NaN 4]", "single": "[1.5 NaN 2]", "plain": "[2 -9 6]"} {
		v := variable(t, ds, name)
		want(t, name, packing.Floats(v.Physical().DType, shown(t, v, v.Physical())), expected)
	}
	want(t, "refused", len(ds.Refused), 1)
	testenv.WantError(t, ds.Refused[0].Err, `its add_offset is "n/a", and not one number`)
}
