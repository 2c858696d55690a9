package readback

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

var readers = map[string]func(context.Context, *io.SectionReader, int) (*Array, error){".npy": NPY, ".tif": TIFF}

func read(ext string, data []byte, cells int) (*Array, error) {
	return readers[ext](context.Background(), io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), cells)
}

func writeFiles(t testing.TB) string {
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "rasterio"), "testdata/write_files.py", folder)
	return folder
}

func load(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestFilesOfNumPyAndGDAL(t *testing.T) {
	folder := writeFiles(t)
	descriptions, _ := filepath.Glob(filepath.Join(folder, "*.json"))
	if len(descriptions) < 100 {
		t.Fatalf("only %d files were written", len(descriptions))
	}
	for _, description := range descriptions {
		var want struct {
			Type          string
			Shape         []int
			Cells         []byte
			Nodata        *float64
			Scale, Offset float64
			Steps         []float64
		}
		if err := json.Unmarshal(load(t, description), &want); err != nil {
			t.Fatal(err)
		}
		path := strings.TrimSuffix(description, ".json")
		data, ext, cells := load(t, path), filepath.Ext(path), nd.Cells(want.Shape)
		got, err := read(ext, data, cells)
		if err != nil {
			t.Errorf("%s: %v", path, err)
			continue
		}
		if got.DType.String() != want.Type || !slices.Equal(got.Shape, want.Shape) || !bytes.Equal(got.Cells, want.Cells) {
			t.Errorf("%s: got %s %v, want %s %v, or the cells differ", path, got.DType, got.Shape, want.Type, want.Shape)
		}
		if short, err := read(ext, data[:len(data)*3/4], cells); err == nil && !reflect.DeepEqual(short, got) {
			t.Errorf("%s: a truncated file gave other values", path)
		}
		if ext != ".tif" {
			continue
		}
		nodata, masked := got.Attrs.Float("_FillValue")
		scale, _ := got.Attrs.Float("scale_factor")
		offset, _ := got.Attrs.Float("add_offset")
		if masked != (want.Nodata != nil) || masked && nodata != *want.Nodata ||
			cmp.Or(scale, 1) != want.Scale || offset != want.Offset || !slices.Equal(got.Steps, want.Steps) {
			t.Errorf("%s: got %v and steps %v, want %v, %v, %v and %v", path, got.Attrs, got.Steps, want.Nodata, want.Scale, want.Offset, want.Steps)
		}
	}
	const nanAndOne = "\x00\x00\xc0\x7f\x00\x00\x80\x3f"
	if got, err := read(".tif", load(t, filepath.Join(folder, "mask.tiff")), 4); err != nil || string(got.Cells) != nanAndOne+nanAndOne {
		t.Errorf("got %v and %v from a file with a mask", got, err)
	}
	for name, cause := range map[string]string{
		"complex.npy": "<c8", "object.npy": "|O", "record.npy": "structured", "large.npy": "[2 3]", "lzma.tif": "LZMA",
	} {
		_, err := read(filepath.Ext(name), load(t, filepath.Join(folder, "refused", name)), 4)
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want an error that names %q", name, err, cause)
		}
	}
}

func fuzz(f *testing.F, ext string, cells ...int) {
	// Workers get the seeds from the process that starts them.
	if flag.Lookup("test.fuzzworker").Value.String() != "true" {
		paths, _ := filepath.Glob(filepath.Join(writeFiles(f), "*[05]"+ext))
		for _, path := range paths {
			f.Add(load(f, path))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, n := range cells {
			if a, err := read(ext, data, n); err == nil && (nd.Cells(a.Shape) != n || len(a.Cells) != n*a.DType.Size) {
				t.Fatalf("got shape %v and %d bytes for %d cells of %s", a.Shape, len(a.Cells), n, a.DType)
			}
		}
	})
}

func FuzzNPY(f *testing.F)  { fuzz(f, ".npy", 1, 2*3*5) }
func FuzzTIFF(f *testing.F) { fuzz(f, ".tif", 21*35, 3*21*35) }
