package geotiff

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

var northUp = Transform{500000, 30, 0, 4200000, 0, -30}

// ramp is a float32 raster that counts up from 0.
func ramp(shape ...int) render.Variable {
	cells := tree.Cells(nd.Cells(shape), 4, func(_ context.Context, dst []byte, first int) error {
		for i := range array.As[float32](dst) {
			array.As[float32](dst)[i] = float32((first + i) % 1_000_000)
		}
		return nil
	})
	return render.Variable{Shape: shape, DType: array.Float32, Cells: cells}
}

// save writes the first and the last MiB of a file, and leaves a hole between them.
func save(t *testing.T, spec Spec) string {
	t.Helper()
	content, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "raster.tif"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	size := min(content.Size(), 1<<20)
	for _, offset := range []int64{0, content.Size() - size} {
		data, err := tree.ReadAll(t.Context(), tree.Slice(content, offset, size))
		if err == nil {
			_, err = file.WriteAt(data, offset)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return file.Name()
}

// gdal runs one of GDAL's programs, and fails on a warning too.
func gdal(t *testing.T, tool string, args ...string) string {
	t.Helper()
	var warnings strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	cmd.Stderr = &warnings
	out, err := cmd.Output()
	if err != nil || warnings.Len() > 0 {
		t.Fatalf("%s: %v\n%s", tool, err, &warnings)
	}
	return strings.Join(strings.Fields(string(out)), " ")
}

type description struct {
	GeoTransform Transform
	Metadata     map[string]map[string]string
	Bands        []struct {
		Type, Unit, Description string
		Scale, Offset           float64
	}
}

func describe(t *testing.T, path string) (d description) {
	t.Helper()
	if err := json.Unmarshal([]byte(gdal(t, "gdalinfo", "-json", "-checksum", path)), &d); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestLeadingDimensionsAreBands(t *testing.T) {
	t.Parallel()
	raster := ramp(2, 2, 70, 300) // two strips in a band
	raster.Attrs = array.Attrs{{Name: "units", Value: "°C"}, {Name: "scale_factor", Value: 0.5}, {Name: "add_offset", Value: int64(3)}}
	path := save(t, Spec{
		Raster: raster, Transform: northUp,
		Metadata: []Item{{"a=<b>", `x & "y" <z>`}},
		BandName: func(band int) string { return fmt.Sprint("R&D ", band) },
	})
	d := describe(t, path)
	if got := d.Metadata[""]["a_<b>"]; got != `x & "y" <z>` {
		t.Errorf("metadata: %v", d.Metadata)
	}
	if len(d.Bands) != 4 || fmt.Sprint(d.Bands[3]) != "{Float32 °C R&D 3 0.5 3}" {
		t.Errorf("bands: %v", d.Bands)
	}
	if got := gdal(t, "gdallocationinfo", "-valonly", path, "299", "69"); got != "20999 41999 62999 83999" {
		t.Errorf("the last cell of each band: %s", got)
	}
}

func TestEveryTypeKeepsItsValueAndItsMarker(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		dtype array.DType
		cells []byte // a value, then the marker
		want  string
	}{
		{array.DType{Kind: array.Bool, Size: 1}, []byte{1, 0}, "Byte 1"},
		{array.Int8, array.BytesOf([]int8{-5, -128}), "Int16 -5"},
		{array.Uint16, array.BytesOf([]uint16{65534, 65535}), "UInt16 65534"},
		{array.Int32, array.BytesOf([]int32{-7, -9999}), "Int32 -7"},
		{array.Int64, array.BytesOf([]int64{-1 << 40, math.MinInt64}), "Int64 -1099511627776"},
		{array.Float16, array.BytesOf([]uint16{0x3e00, 0xfc00}), "Float32 1.5"},
		{array.Float32, array.BytesOf([]float32{2.5, 1e20}), "Float32 2.5"},
		{array.Float64, array.BytesOf([]float64{0.1, math.NaN()}), "Float64 0.1"},
	} {
		raster := render.Variable{Shape: []int{1, 2}, DType: c.dtype, Cells: tree.Bytes(c.cells)}
		path := save(t, Spec{Raster: raster, Transform: northUp, Missing: c.cells[c.dtype.Size:]})
		info := gdal(t, "gdalinfo", "-stats", path)
		kind, value, _ := strings.Cut(c.want, " ")
		for _, want := range []string{"Type=" + kind + ",", "STATISTICS_MEAN=" + value + " ", "STATISTICS_VALID_PERCENT=50"} {
			if !strings.Contains(info, want) {
				t.Errorf("%s: no %q in %s", c.dtype, want, info)
			}
		}
	}
}

func TestEveryOrientationIsPlaced(t *testing.T) {
	t.Parallel()
	for _, want := range []Transform{northUp, {-0.5, 1, 0, -90.5, 0, 1}, {10, -2, 0, 5, 0, -1}, {3, 0.75, 0.5, 4, 0.5, -0.75}} {
		if got := describe(t, save(t, Spec{Raster: ramp(2, 3), Transform: want})).GeoTransform; got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestGDALReadsTheCRSBack(t *testing.T) {
	t.Parallel()
	proj := func(definition string) string { return gdal(t, "gdalsrsinfo", "-o", "proj4", definition) }
	const sinusoidal = "+proj=sinu +lon_0=10 +R=6371007.181 +units=m"
	utm := testenv.Run(t, testenv.Tool(t, "gdalsrsinfo"), "-o", "wkt2", "EPSG:32633")
	wordy := strings.Replace(utm, `SCOPE["`, `SCOPE["`+strings.Repeat("[long], ", 400), 1)
	for _, c := range []struct {
		crs  CRS
		want string
	}{
		{CRS{EPSG: 4326, Geographic: true}, "EPSG:4326"},
		{CRS{EPSG: 32633}, "EPSG:32633"},
		{CRS{WKT: gdal(t, "gdalsrsinfo", "-o", "wkt1", sinusoidal)}, sinusoidal},
		{CRS{WKT: wordy}, "EPSG:32633"},
	} {
		if got, want := proj(save(t, Spec{Raster: ramp(2, 3), Transform: northUp, CRS: c.crs})), proj(c.want); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFilePast4GiBIsABigTIFF(t *testing.T) {
	t.Parallel()
	path := save(t, Spec{Raster: ramp(11000, 100_001), Transform: northUp})
	if got, want := gdal(t, "gdallocationinfo", "-valonly", path, "100000", "10999"), "10999"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWhatCannotBeHeldIsRefused(t *testing.T) {
	for want, err := range map[string]error{
		"limit of 65535": Check([]int{300, 300, 1, 1}, array.Uint8, CRS{}),
		"|S4":            Check([]int{1, 1}, array.DType{Kind: array.Bytes, Size: 4}, CRS{}),
		"no rows":        Check([]int{0, 1}, array.Uint8, CRS{}),
		"EPSG:900913":    Check([]int{1, 1}, array.Uint8, CRS{EPSG: 900913}),
		"limit of 2382":  Check([]int{1, 1}, array.Uint8, CRS{WKT: `GEOGCS["` + strings.Repeat("x", 3000) + `"]`}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
