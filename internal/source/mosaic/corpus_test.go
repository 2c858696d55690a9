package mosaic_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func open(t *testing.T, source string, options dataset.Options) (*dataset.Dataset, error) {
	ds, err := dataset.Open(t.Context(), source, options)
	if err == nil {
		t.Cleanup(func() { ds.Close() })
	}
	return ds, err
}

func variable(t *testing.T, source, name string, options dataset.Options) *dataset.Variable {
	t.Helper()
	ds, err := open(t, source, options)
	testenv.Check(t, err)
	v, err := ds.Variable(name)
	testenv.Check(t, err)
	return v
}

func cellsOf(t *testing.T, v *dataset.Variable) []byte {
	t.Helper()
	cells, err := v.ReadAll(t.Context())
	testenv.Check(t, err)
	return cells
}

func physical(t *testing.T, v *dataset.Variable) []float64 {
	values := v.Physical()
	return packing.Floats(values.DType, values.Apply(cellsOf(t, v), nd.Cells(v.Shape())))
}

func hash(cells []byte) string { return fmt.Sprintf("%x", sha256.Sum256(cells)) }

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-11*max(math.Abs(a), 1) }

func readJSON(t *testing.T, path string, into any) {
	testenv.Check(t, json.Unmarshal(testenv.Must(os.ReadFile(path)), into))
}

type listed struct {
	MayRefuse    string `json:"may_refuse"`
	GeoTransform []float64
	EPSG         int
	Arrays       map[string]struct {
		Shape         []int
		DType, SHA256 string
		StoredType    string `json:"stored_dtype"`
		StoredSHA256  string `json:"stored_sha256"`
		Samples       map[string]float64
	}
}

func TestTheCorpusMatchesItsManifestOrIsRefusedByName(t *testing.T) {
	for _, folder := range []string{"generated", "public"} {
		var manifest struct{ Datasets map[string]listed }
		readJSON(t, testenv.Shared(t, "geotiff", folder, "manifest.json"), &manifest)
		for name, want := range manifest.Datasets {
			t.Run(name, func(t *testing.T) {
				source := testenv.Shared(t, "geotiff", folder, name)
				if _, err := open(t, source, dataset.Options{}); err != nil && want.MayRefuse != "" {
					testenv.WantError(t, err, name, want.MayRefuse, "gdal")
				} else {
					want.check(t, source)
				}
			})
		}
	}
}

func (l listed) check(t *testing.T, source string) {
	v := variable(t, source, "band_data", dataset.Options{})
	if got := v.Space.Transform; got == nil || !slices.EqualFunc(got[:], l.GeoTransform, near) || v.Space.CRS.EPSG != l.EPSG {
		t.Errorf("got the transform %v in EPSG:%d, want %v in %d", got, v.Space.CRS.EPSG, l.GeoTransform, l.EPSG)
	}
	stored := dataset.Options{Values: dataset.Stored}
	for name, want := range l.Arrays {
		var got *dataset.Variable
		switch {
		case name == "band_data":
			// rioxarray gives floats even for integers that have nothing to unpack.
			dtype := map[string]array.DType{"<f2": array.Float16, "<f4": array.Float32, "<f8": array.Float64}[want.DType]
			if own := v.Physical().DType; own.Kind == array.Float && own != dtype || hash(inType(dtype, physical(t, v))) != want.SHA256 {
				t.Errorf("the physical values, of %s, are not rioxarray's of %s", own, dtype)
			}
			got, want.DType, want.SHA256 = variable(t, source, name, stored), want.StoredType, want.StoredSHA256
		case name == "mask":
			got = variable(t, source, name, stored)
		case strings.HasPrefix(name, "overview"):
			got = variable(t, source, "band_data", dataset.Options{Values: dataset.Stored, Group: name})
		case l.GeoTransform[2] != 0:
			continue // A rotated image has no x and y, for which xarray counts from 0.
		default:
			values := physical(t, variable(t, source, name, stored))
			for index, sample := range want.Samples {
				if i, _ := strconv.Atoi(index); len(values) != want.Shape[0] || !near(values[i], sample) {
					t.Errorf("%s[%d] is %v, want %v", name, i, values[i], sample)
				}
			}
			continue
		}
		if got.DType.String() != want.DType || !slices.Equal(got.Shape(), want.Shape) || hash(cellsOf(t, got)) != want.SHA256 {
			t.Errorf("%s: got %s %v, want %s %v, or the cells differ", name, got.DType, got.Shape(), want.DType, want.Shape)
		}
	}
}

// inType spells every NaN as NumPy does.
func inType(dtype array.DType, values []float64) (cells []byte) {
	for _, value := range values {
		if math.IsNaN(value) {
			value = math.Float64frombits(0x7ff8 << 48)
		}
		switch dtype {
		case array.Float16:
			cells = append(cells, array.BytesOf([]uint16{array.ToHalf(value)})...)
		case array.Float32:
			cells = append(cells, array.BytesOf([]float32{float32(value)})...)
		default:
			cells = append(cells, array.BytesOf([]float64{value})...)
		}
	}
	return cells
}

func TestSidecarsSystemsAndRandomMosaicsAreWhatGDALMakesOfThem(t *testing.T) {
	testenv.Tool(t, "gdalbuildvrt")
	python, folder := testenv.Python(t, "rioxarray"), t.TempDir()
	testenv.Run(t, python, "testdata/cases.py", folder)
	var cases map[string]struct {
		Raw, Units string
		Shape      []int
		Transform  []float64
	}
	readJSON(t, filepath.Join(folder, "cases.json"), &cases)
	answers := map[string]string{}
	for name, want := range cases {
		t.Run(name, func(t *testing.T) {
			v := variable(t, filepath.Join(folder, name), "band_data", dataset.Options{})
			cells := array.As[float64](testenv.Must(os.ReadFile(filepath.Join(folder, want.Raw))))
			if !slices.Equal(v.Shape(), want.Shape) || !slices.Equal(inType(array.Float64, physical(t, v)), inType(array.Float64, cells)) {
				t.Errorf("got shape %v, want %v, or the values differ", v.Shape(), want.Shape)
			}
			if got := v.Space.Transform; (got == nil) != (want.Transform == nil) || got != nil && !slices.EqualFunc(got[:], want.Transform, near) {
				t.Errorf("got the transform %v, want %v", got, want.Transform)
			}
			if got := v.Attrs.Text("units"); got != want.Units {
				t.Errorf("got the units %q, want %q", got, want.Units)
			}
			if strings.HasPrefix(name, "crs") || name == "place.tif" {
				answers[name] = v.Space.CRS.WKT
			}
		})
	}
	testenv.Check(t, os.WriteFile(filepath.Join(folder, "answers.json"), testenv.Must(json.Marshal(answers)), 0o600))
	testenv.Run(t, python, "testdata/cases.py", folder, "check")
}
