package netcdf4

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/testing/arraytest"
	"github.com/halofs/halofs/internal/testing/testenv"
)

func run(t *testing.T, tool string, args ...string) string {
	t.Helper()
	return testenv.Run(t, testenv.Tool(t, tool), args...)
}

func wantWords(t *testing.T, output, want string) {
	t.Helper()
	if !strings.Contains(strings.Join(strings.Fields(output), " "), want) {
		t.Errorf("no %q in:\n%.2000s", want, output)
	}
}

func everyType() Spec {
	dated := func(name string, kind array.Kind, unit string) render.Variable {
		return vector(name, "x", array.DType{Kind: kind, Size: 8, Unit: unit}, []int64{-3, math.MinInt64, 14})
	}
	crs := vector("crs", "", array.Int32, []int32{7}, "grid_mapping_name", "latitude_longitude")
	crs.Dims, crs.Shape = nil, nil
	return Spec{Variables: []render.Variable{
		vector("i1", "x", array.Int8, []int8{-128, 0, 127}),
		vector("i2", "x", array.Int16, []int16{-32768, 0, 32767}),
		vector("i4", "x", array.Int32, []int32{math.MinInt32, 0, math.MaxInt32}),
		vector("i8", "x", array.Int64, []int64{math.MinInt64, 0, math.MaxInt64}),
		vector("u1", "x", array.Uint8, []uint8{0, 1, math.MaxUint8}),
		vector("u2", "x", array.Uint16, []uint16{0, 1, math.MaxUint16}),
		vector("u4", "x", array.Uint32, []uint32{0, 1, math.MaxUint32}),
		vector("u8", "x", array.Uint64, []uint64{0, 1, math.MaxUint64}),
		vector("f2", "half", array.Float16, everyHalf(), "_FillValue", float32(2)),
		vector("f8", "x", array.Float64, []float64{0.1, -999, math.Inf(1)}, "_FillValue", -999.0),
		vector("packed", "x", array.Int16, []int16{1, -1, 3}, "scale_factor", 0.5, "add_offset", 10.0, "_FillValue", int16(-1)),
		vector("flag", "x", array.DType{Kind: array.Bool, Size: 1}, []uint8{1, 0, 1}),
		dated("M_ns", array.Datetime, "ns"), dated("M_10ms", array.Datetime, "10ms"), dated("M_h", array.Datetime, "h"),
		dated("M_W", array.Datetime, "W"), dated("M_M", array.Datetime, "M"), dated("M_Y", array.Datetime, "Y"),
		dated("m_ns", array.Timedelta, "ns"), dated("m_D", array.Timedelta, "D"), dated("m_5s", array.Timedelta, "5s"),
		vector("bytes", "x", array.DType{Kind: array.Bytes, Size: 3}, []byte("abcd\x00\x00\x00\x00\x00")),
		vector("station", "station", array.DType{Kind: array.Bytes, Size: 4}, []byte("Bø\x00Oslo"), "_Encoding", "utf-8"),
		vector("utf32", "x", array.DType{Kind: array.UTF32, Size: 8}, []int32{'é', 0, '🌊', '🌊', 0, 0}),
		ramp("empty", []string{"none", "x"}, []int{0, 3}, 0),
		ramp("square", []string{"x", "x"}, []int{3, 3}, 0),
		crs,
	}}
}

// everyHalf is every float16.
func everyHalf() []uint16 {
	halves := make([]uint16, 1<<16)
	for i := range halves {
		halves[i] = uint16(i)
	}
	return halves
}

func everyAttribute() Spec {
	all := arraytest.Attrs(
		"text", "°C & more", "blank", "", "long", strings.Repeat("é", 100_000),
		"texts", []string{"a", "", "ü"}, "many_texts", slices.Repeat([]string{"t"}, 5000),
		"int", int64(-5), "huge", uint64(math.MaxUint64), "single", float32(0.1), "shorts", []int16{1, 2},
		"no_numbers", []float64{}, "no_texts", []string{}, "many_numbers", slices.Repeat([]float64{0.5}, 9000),
		"yes", true, "nothing", nil, "mixed", []any{int64(1), "a", math.NaN()},
		"object", arraytest.Attrs("b", int64(1), "a", arraytest.Attrs("c", []string{"<"})),
		"a/b", "slash", "a_b", "plain", "", "unnamed", "CLASS", "dropped",
	)
	v := vector("v", "x", array.Int8, []int8{1})
	v.Attrs = slices.Clone(all)
	// These overflow one heap.
	for i := range 10 {
		all = all.With(fmt.Sprint("list", i), slices.Repeat([]string{fmt.Sprint(i)}, 4000))
	}
	return Spec{Attrs: all, Variables: []render.Variable{v}}
}

func awkwardNames() Spec {
	one := func(name, dim string, value int32, pairs ...any) render.Variable {
		return vector(name, dim, array.Int32, []int32{value}, pairs...)
	}
	unsized := one("unsized", "x", 0)
	unsized.DType = array.DType{Kind: array.Text}
	return Spec{Variables: []render.Variable{
		one("u/v", "x", 1), one("u_v", "x", 2), one("wind speed, mean", "x", 3, "coordinates", "u/v u_v"),
		one("tempe\u0301rature", "x", 4), one(".", "x", 5), one("end ", "x", 6), one(strings.Repeat("é", 200), "x", 7),
		one("a/b", "a/b", 8), one("y", "x", 9), one("on_y", "y", 10),
		vector("longer", "x", array.Int32, []int32{1, 2}), unsized, one("y", "x", 0),
		ramp("deep", slices.Repeat([]string{"x"}, 33), slices.Repeat([]int{1}, 33), 0),
	}}
}

func TestReadersAgreeOnTypesAttributesAndNames(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for name, spec := range map[string]Spec{
		"types.nc": everyType(), "attributes.nc": everyAttribute(), "names.nc": awkwardNames(), "series.nc": levels(0, 1, 2),
		"records.nc": {Unlimited: "t", Variables: []render.Variable{ramp("v", []string{"t", "x"}, []int{2, 3}, 0)}},
		"nothing.nc": {},
	} {
		path := save(t, folder, name, spec)
		run(t, "h5dump", "-H", path)
		if dump := run(t, "ncdump", path); strings.Contains(dump, "phony_dim") || strings.Contains(dump, "DIMENSION_") {
			t.Errorf("%s shows HDF5's bookkeeping:\n%.2000s", name, dump)
		}
		run(t, "nccopy", path, path+".copy")
	}
	testenv.Run(t, testenv.Python(t, "xarray", "netCDF4", "h5netcdf"), "testdata/check.py", folder)
}

func TestRecordToolsJoinAndAverageLevels(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	first, rest := save(t, folder, "0.nc", levels(0)), save(t, folder, "1.nc", levels(1, 2))
	values := func(path string) string { return run(t, "ncks", "-H", "-C", "-s", "%g ", "-v", "temp", path) }
	const whole, mean = "0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17", "6 7 8 9 10 11"

	wantWords(t, run(t, "ncdump", "-h", rest), "time = UNLIMITED ; // (2 currently)")
	for name, c := range map[string]struct {
		command []string
		want    string
	}{
		"joined.nc":  {[]string{"ncrcat", first, rest}, whole},
		"mean.nc":    {[]string{"ncra", first, rest}, mean},
		"merged.nc":  {[]string{"cdo", "-s", "mergetime", rest, first}, whole},
		"timmean.nc": {[]string{"cdo", "-s", "timmean", rest}, "9 10 11 12 13 14"},
	} {
		out := filepath.Join(folder, name)
		run(t, c.command[0], append(c.command[1:], out)...)
		wantWords(t, values(out), c.want)
	}
	wantWords(t, run(t, "gdallocationinfo", "-valonly", "-geoloc", "NETCDF:"+rest+":temp", "5", "20"), "10 16")
}

func TestGDALReadsBytesThatAreMarkedUnsigned(t *testing.T) {
	t.Parallel()
	v := vector("v", "x", array.Int8, []int8{1, -56, -1}, "_Unsigned", "true", "_FillValue", int8(-1), "valid_range", []int8{0, -2})
	v.Dims, v.Shape = []string{"y", "x"}, []int{1, 3}
	path := save(t, t.TempDir(), "bytes.nc", Spec{Variables: []render.Variable{v}})
	wantWords(t, run(t, "gdallocationinfo", "-valonly", path, "1", "0"), "200")
	dump := run(t, "ncdump", path)
	wantWords(t, dump, "v:valid_range = 0UB, 254UB")
	wantWords(t, dump, "v = 1, 200, _")
}

func TestACopyCanBeEdited(t *testing.T) {
	t.Parallel()
	path := save(t, t.TempDir(), "copy.nc", levels(0))
	run(t, "ncatted", "-a", "note,temp,c,c,edited", path)
	run(t, "ncrename", "-d", "lat,y", "-v", "temp,sst", path)
	dump := run(t, "ncdump", path)
	for _, want := range []string{"float sst(time, y, lon)", `sst:note = "edited"`, "lat = 10, 20", "sst = 0, 1, 2, 3, 4, 5"} {
		wantWords(t, dump, want)
	}
}
