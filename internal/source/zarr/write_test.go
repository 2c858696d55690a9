package zarr_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

func counting[T array.Number](n int) []byte {
	values := make([]T, n)
	for i := range values {
		values[i] = T(i)
	}
	return array.BytesOf(values)
}

// samples is what testdata/read_written.py expects, in order of name.
func samples(grid nd.Grid) []*array.Array {
	yx, y := []string{"y", "x"}, []string{"y"}
	marker := func(value any) array.Attrs { return array.Attrs{{Name: "_FillValue", Value: value}} }
	return []*array.Array{
		array.FromCells("crs", nil, array.Int32, nil, nil, array.BytesOf([]int32{9})),
		array.FromCells("flags", y, array.DType{Kind: array.Bool, Size: 1}, grid[:1], nil, []byte{1, 0, 1, 0, 0}),
		array.FromCells("marked", yx, array.Float32, grid, marker(float32(3)), counting[float32](35)),
		array.FromCells("names", y, array.DType{Kind: array.Bytes, Size: 2}, grid[:1], nil, []byte("abc\x00\x00\x00def\x00")),
		array.FromCells("nan", yx, array.Float64, grid, marker(math.NaN()), counting[float64](35)),
		array.FromCells("packed", yx, array.Int16, grid, marker(int16(4)).With("scale_factor", float32(0.5)), counting[int16](35)),
		array.FromCells("plain", yx, array.Uint8, grid, nil, counting[uint8](35)),
		array.FromCells("when", y, array.DType{Kind: array.Datetime, Size: 8, Unit: "s"}, grid[:1], nil, counting[int64](5)),
	}
}

var (
	regular   = nd.RegularGrid([]int{5, 7}, []int{2, 4})
	irregular = nd.Grid{nd.Irregular([]int{1, 3, 1}), nd.Regular(7, 4)}
)

func writeSamples(t *testing.T, options zarr.Options, grid nd.Grid) string {
	folder := filepath.Join(t.TempDir(), "out.zarr")
	attrs := array.Attrs{{Name: "title", Value: `é "<&>"`}, {Name: "range", Value: []float64{1, math.Inf(1)}}}
	testenv.Check(t, zarr.Write(t.Context(), folder, options, attrs, samples(grid)...))
	return folder
}

func TestXarrayAndTheReaderOpenWhatIsWritten(t *testing.T) {
	folders := []string{writeSamples(t, zarr.Options{}, irregular)}
	for _, format := range []int{2, 3} {
		for _, compression := range []zarr.Compression{zarr.Blosc, zarr.Zstd, zarr.None} {
			folders = append(folders, writeSamples(t, zarr.Options{Format: format, Compression: compression}, regular))
		}
	}
	for _, folder := range folders {
		arrays := get(open(t, folder).Group(t.Context(), ""))(t).Arrays
		for i, want := range samples(regular) {
			got := arrays[i]
			if got.DType != want.DType || !slices.Equal(got.Dims, want.Dims) || got.Attrs.Has("_FillValue") != want.Attrs.Has("_FillValue") ||
				!bytes.Equal(get(got.ReadAll(t.Context()))(t), get(want.ReadAll(t.Context()))(t)) {
				t.Errorf("%s: %s reads back as %+v", folder, want.Name, got)
			}
		}
	}
	testenv.Run(t, testenv.Python(t, "xarray", "zarr"), append([]string{"testdata/read_written.py"}, folders...)...)
}

func TestGDALOpensFormat2(t *testing.T) {
	for _, compression := range []zarr.Compression{zarr.Blosc, zarr.Zstd, zarr.None} {
		name := fmt.Sprintf(`ZARR:"%s":/marked`, writeSamples(t, zarr.Options{Format: 2, Compression: compression}, regular))
		if info := testenv.Run(t, testenv.Tool(t, "gdalinfo"), name); !strings.Contains(info, "NoData Value=3") {
			t.Errorf("%s: no nodata value in\n%s", compression, info)
		}
		if got := testenv.Run(t, testenv.Tool(t, "gdallocationinfo"), "-valonly", name, "6", "4"); got != "34\n" {
			t.Errorf("%s: the last cell is %q", compression, got)
		}
	}
}

func TestWriteRefuses(t *testing.T) {
	escaping, failing := samples(regular)[0], samples(regular)[1]
	escaping.Name = "../up"
	failing.ReadChunk = func(context.Context, []int, []byte) error { return errors.New("unreadable") }
	for want, c := range map[string]struct {
		options zarr.Options
		last    *array.Array
	}{
		"format 3":    {zarr.Options{Format: 2}, samples(irregular)[2]},
		"not 4":       {zarr.Options{Format: 4}, failing},
		"lzma":        {zarr.Options{Compression: "lzma"}, failing},
		"cannot name": {zarr.Options{}, escaping},
		"unreadable":  {zarr.Options{}, failing},
	} {
		folder := t.TempDir()
		if err := zarr.Write(t.Context(), folder, c.options, nil, samples(regular)[6], c.last); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want a mention of %q", err, want)
		}
		if _, err := zarr.Open(t.Context(), get(store.OpenFolder(folder, nil))(t)); !errors.Is(err, zarr.ErrNotZarr) {
			t.Errorf("%s: the unfinished store gives %v", want, err)
		}
	}
}

func TestAChunkCostsOneRequestAndLittleMemory(t *testing.T) {
	const cells, reads = 200_000, 50
	folder := t.TempDir()
	testenv.Check(t, zarr.Write(t.Context(), folder, zarr.Options{}, nil,
		array.FromCells("v", []string{"x"}, array.Float32, nd.Grid{nd.Regular(cells, cells)}, nil, counting[float32](cells))))
	var traffic store.Traffic
	a := onlyArray(t, openStore(t, get(store.OpenFolder(folder, &traffic))(t)))
	dst, requests := make([]byte, 4*cells), traffic.Reads.Load()
	least := uint64(math.MaxUint64) // A pool may be emptied at any time, so the best read counts.
	for range reads {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		testenv.Check(t, a.ReadChunk(t.Context(), []int{0}, dst))
		runtime.ReadMemStats(&after)
		least = min(least, after.TotalAlloc-before.TotalAlloc)
	}
	if requests = traffic.Reads.Load() - requests; requests != reads || least > 1024 {
		t.Errorf("%d reads made %d requests, and allocated at least %d bytes each", reads, requests, least)
	}
}
