package zarr_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// expected is an array's entry in a manifest, which records what zarr-python and tensorstore read.
type expected struct {
	Shape     []int
	DType     string
	Dims      []string
	SHA256    string
	Values    []string
	MayRefuse string `json:"may_refuse"`
}

func TestCorpus(t *testing.T) {
	for _, corpus := range []string{"generated", "public"} {
		checkManifest(t, testenv.Shared(t, "zarr", corpus))
	}
}

func checkManifest(t *testing.T, folder string) {
	var manifest struct {
		Datasets map[string]struct{ Arrays map[string]expected }
	}
	testenv.Check(t, json.Unmarshal(get(os.ReadFile(filepath.Join(folder, "manifest.json")))(t), &manifest))
	if len(manifest.Datasets) == 0 {
		t.Fatal("the manifest is empty")
	}
	for name, dataset := range manifest.Datasets {
		t.Run(name, func(t *testing.T) {
			arrays, refused := map[string]*array.Array{}, map[string]error{}
			top := map[string]string{"zarrita_v3_from_parent.zarr.zip": "data.zarr"}[name]
			collect(t, open(t, filepath.Join(folder, name)), top, arrays, refused)
			if len(arrays)+len(refused) != len(dataset.Arrays) {
				t.Errorf("found %d arrays and refused %v, want %d in all", len(arrays), refused, len(dataset.Arrays))
			}
			for arrayPath, want := range dataset.Arrays {
				if arrayPath == "" {
					arrayPath = strings.TrimSuffix(name, ".zarr")
				}
				if a := arrays[arrayPath]; a != nil {
					checkArray(t, a, want)
				} else if err := refused[arrayPath]; want.MayRefuse == "" || !strings.Contains(fmt.Sprint(err), want.MayRefuse) {
					t.Errorf("%s is not read: %v", arrayPath, err)
				}
			}
		})
	}
}

func collect(t *testing.T, source array.Source, groupPath string, arrays map[string]*array.Array, refused map[string]error) {
	group := get(source.Group(t.Context(), groupPath))(t)
	for _, a := range group.Arrays {
		arrays[path.Join(groupPath, a.Name)] = a
	}
	for _, refusal := range group.Refused {
		refused[path.Join(groupPath, refusal.Name)] = refusal.Err
	}
	for _, name := range group.Groups {
		collect(t, source, path.Join(groupPath, name), arrays, refused)
	}
}

func checkArray(t *testing.T, a *array.Array, want expected) {
	if want.Dims == nil {
		want.Dims = make([]string, len(want.Shape))
	}
	if !slices.Equal(a.Shape(), want.Shape) || a.DType.String() != want.DType || !slices.Equal(a.Dims, want.Dims) {
		t.Errorf("%s is %v %s %q, want %v %s %q", a.Name, a.Shape(), a.DType, a.Dims, want.Shape, want.DType, want.Dims)
	}
	var texts []string
	if a.DType.Kind == array.Text {
		texts = get(a.ReadText(t.Context()))(t)
	} else if cells := get(a.ReadAll(t.Context()))(t); want.SHA256 != "" {
		if got := fmt.Sprintf("%x", sha256.Sum256(cells)); got != want.SHA256 {
			t.Errorf("%s has the digest %s, want %s", a.Name, got, want.SHA256)
		}
	} else {
		for cell := range slices.Chunk(cells, a.DType.Size) {
			if a.DType.Kind == array.UTF32 {
				cell = []byte(string(array.As[rune](cell)))
			}
			texts = append(texts, string(bytes.TrimRight(cell, "\x00")))
		}
	}
	if !slices.Equal(texts, want.Values) {
		t.Errorf("%s holds %q, want %q", a.Name, texts, want.Values)
	}
}

func TestRandomLayouts(t *testing.T) {
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "zarr"), "testdata/random_stores.py", folder)
	checkManifest(t, folder)
}

func TestMarkerOfMissingCells(t *testing.T) {
	for _, c := range []struct {
		metadata, attrs string
		want            any
	}{
		{array2("<i2", "-999"), `{}`, int16(-999)},
		{array2("<i2", "0"), `{}`, nil},
		{array2("<f4", "0.0"), `{"_FillValue": -1}`, float32(-1)},
		{array2("<i2", "0"), `{"_ARRAY_DIMENSIONS": ["x"]}`, int16(0)},
		{array2(">f4", "1e20"), `{"_FillValue": 5}`, float32(1e20)},
		{array2("<f2", "0.1"), `{}`, float32(0.0999755859375)},
		{array2("<u8", "18446744073709551615"), `{}`, uint64(1<<64 - 1)},
		{array2("<u8", `"18446744073709551614"`), `{}`, uint64(1<<64 - 2)},
		{array2("<f4", "null"), `{}`, nil},
		{array2("<f8", "null"), `{"_FillValue": [-1]}`, -1.0},
		{array3("float32", `"attributes": {"_FillValue": "AAAAAICHw8A="}`), "", float32(-9999)},
		{array3("float64", `"attributes": {"_FillValue": -9999}`), "", -9999.0},
		{array3("int16", `"attributes": {}`), "", nil},
		{array3("uint8", `"attributes": {"_FillValue": -9999}`), "", nil},
		{array3("int8", `"attributes": {"_FillValue": 255, "_Unsigned": "true"}`), "", int8(-1)},
	} {
		files := map[string]string{".zarray": c.metadata, ".zattrs": c.attrs}
		if c.attrs == "" {
			files = map[string]string{"zarr.json": c.metadata}
		}
		if got, _ := onlyArray(t, openStore(t, newMemory(files))).Attrs.Get("_FillValue"); got != c.want {
			t.Errorf("%s %s: got %T %[3]v, want %T %[4]v", c.metadata, c.attrs, got, c.want)
		}
	}
}
