package zarr_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/nd"
)

const (
	group2 = `{"zarr_format": 2}`
	group3 = `{"zarr_format": 3, "node_type": "group"}`
)

func rectilinear(shapes string) string {
	return `"chunk_grid": {"name": "rectilinear", "configuration": {"kind": "inline", "chunk_shapes": ` + shapes + `}}`
}

// refusals maps metadata to what its refusal must name.
var refusals = map[string]string{
	array2("<c8", "null"):                              "<c8",
	array2("<i2", "1.5"):                               "fill_value",
	array2("|u1", "256"):                               "fill_value",
	array2("|O", "0", `"filters": [{"id": "pickle"}]`): "pickle",
	array2("<f4", "0", `"compressor": {"id": "blosc", "cname": "snappy"}`):                "snappy",
	array2("<f4", "0", `"dtype": [["a", "<f4"]]`):                                         "structured",
	array2("<f4", "0", `"chunks": [0]`):                                                   "length is 0",
	array2("<f4", "0", `"chunks": [2, 2]`):                                                "2 dimensions",
	array2("<f4", "0", `"shape": [-1]`):                                                   "shape",
	array2("<f4", "0", `"order": {}`):                                                     "order",
	array2("<f4", "0", `"dimension_separator": "/../"`):                                   "dimension_separator",
	array2("<f4", "0", `"chunks": [1000000000]`):                                          "limit of 2 GiB",
	array2("<f4", "0", `"shape": [9223372036854775807]`):                                  "limit of 1 EiB",
	array2("<f4", "0", `"shape": [1`+strings.Repeat(",1", 32)+`]`):                        "limit of 32",
	array2("<f4", "0", `"x": `+strings.Repeat("[", 1000)):                                 "limit of 64",
	array2("<f4", "0")[:50]:                                                               "ends too soon",
	array3("bfloat16"):                                                                    "bfloat16",
	array3("int8", `"codecs": ["cast_value", "bytes"]`):                                   "cast_value",
	array3("int8", `"codecs": ["bytes", "zfp"]`):                                          "zfp",
	array3("int8", `"codecs": []`):                                                        "no codec",
	array3("int8", `"codecs": ["bytes"`+strings.Repeat(`,"gzip"`, 16)+`]`):                "limit of 16",
	array3("int8", `"storage_transformers": [{"name": "manifest"}]`):                      "manifest",
	array3("int8", `"novel": {"must_understand": true}`):                                  "novel",
	array3("int8", `"chunk_key_encoding": "hashed"`):                                      "hashed",
	array3("int8", `"chunk_grid": "hexagonal"`):                                           "hexagonal",
	array3("int8", rectilinear(`[[1, 2]]`)):                                               "covers 3 of the 4",
	array3("int8", `"codecs": [`+sharding("[3]", `["bytes"]`)+`]`):                        "do not divide",
	array3("int8", `"codecs": [`+sharding("[1]", `["bytes", "gzip"]`)+`]`):                "compressed shard index",
	array3("int8", `"shape": [999999999]`, rectilinear(`[[2, [1, 999999999]]]`)):          "irregular edges",
	array3("int8", grid3("[9999999999]"), `"codecs": [`+sharding("[1]", `["bytes"]`)+`]`): "inner chunks",
}

// withArray is a group that holds one array of the given metadata, and a sound one.
func withArray(metadata string) *memory {
	if strings.Contains(metadata, "node_type") {
		return newMemory(map[string]string{"zarr.json": group3, "a/zarr.json": metadata, "sound/zarr.json": array3("int8")})
	}
	return newMemory(map[string]string{".zgroup": group2, "a/.zarray": metadata, "sound/.zarray": array2("|i1", "0")})
}

func TestOneArrayIsRefusedByName(t *testing.T) {
	check := func(metadata, want string) {
		group := get(openStore(t, withArray(metadata)).Group(t.Context(), ""))(t)
		if len(group.Arrays) != 1 || len(group.Refused) != 1 || !strings.Contains(group.Refused[0].Err.Error(), want) {
			t.Errorf("%.300s: refused %v, want a mention of %q", metadata, group.Refused, want)
		}
	}
	for metadata, want := range refusals {
		check(metadata, want)
	}
	check(array3("int8", `"attributes": {"history": "`+strings.Repeat("x", array.MaxAttrBytes)+`"}`), "limit of 16 MiB")
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"not a Zarr store": {"out.zarr/zarr.json": group3, "unfinished/zarr.json": array3("int8")},
		"N5":               {"attributes.json": "{}"},
		"format 1":         {"meta": "{}"},
		"early draft":      {"zarr.json": `{"zarr_format": "https://purl.org/zarr/spec/protocol/core/3.0"}`},
		"Parquet":          {".zmetadata": `{"metadata": {".zgroup": {"zarr_format": 2}}, "record_size": 10}`},
		"zarr.json: not":   {"zarr.json": "", ".zgroup": group2},
	} {
		_, err := zarr.Open(t.Context(), newMemory(files))
		if !strings.Contains(fmt.Sprint(err), want) || errors.Is(err, zarr.ErrNotZarr) != (want == "not a Zarr store") {
			t.Errorf("got %v, want a mention of %q", err, want)
		}
	}
}

func summary(group *array.Group) (lines []string) {
	for _, a := range group.Arrays {
		lines = append(lines, fmt.Sprint(a.Name, a.Shape()))
	}
	for _, refusal := range group.Refused {
		lines = append(lines, "refused "+refusal.Name)
	}
	return append(lines, group.Groups...)
}

func TestConsolidatedMetadataIsALastResort(t *testing.T) {
	old2, old3 := array2("|i1", "0"), array3("int8")
	consolidated2 := fmt.Sprintf(`{"metadata": {".zgroup": %s, "a/.zarray": %s, "gone/.zarray": %[2]s, "../.zarray": %[2]s, "g/.zgroup": %[1]s}}`, group2, old2)
	consolidated3 := fmt.Sprintf(`{"zarr_format": 3, "node_type": "group", "consolidated_metadata": {"metadata": {"a": %s, "gone": %[1]s, "..": %[1]s, "g": %s}}}`, old3, group3)
	for _, files := range []map[string]string{
		{".zgroup": group2, ".zmetadata": consolidated2, "a/.zarray": array2("|i1", "0", `"shape": [9]`), "new/.zarray": old2, "g/.zgroup": group2},
		{"zarr.json": consolidated3, "a/zarr.json": array3("int8", `"shape": [9]`), "new/zarr.json": old3, "g/zarr.json": group3},
	} {
		for unlistable, want := range map[bool][]string{false: {"a[9]", "new[4]", "g"}, true: {"a[9]", "refused gone", "g"}} {
			m := newMemory(files)
			m.unlistable = unlistable
			if got := summary(get(openStore(t, m).Group(t.Context(), ""))(t)); !slices.Equal(got, want) {
				t.Errorf("unlistable %t: got %q, want %q", unlistable, got, want)
			}
		}
	}

	group := get(openStore(t, newMemory(map[string]string{".zmetadata": consolidated2})).Group(t.Context(), ""))(t)
	if got, want := summary(group), []string{"a[4]", "gone[4]", "g"}; !slices.Equal(got, want) {
		t.Errorf("with no other document: got %q, want %q", got, want)
	}
	get(group.Arrays[0].ReadAll(t.Context()))(t)

	m := newMemory(map[string]string{".zgroup": group2})
	m.unlistable = true
	if _, err := openStore(t, m).Group(t.Context(), ""); !errors.Is(err, store.ErrUnlistable) || !strings.Contains(err.Error(), "consolidate") {
		t.Errorf("with no listing at all: got %v", err)
	}
}

func TestADeniedKeyIsNeverAbsent(t *testing.T) {
	m := newMemory(map[string]string{".zarray": array2("|i1", "0"), ".zattrs": "{}", "0": "ab"})
	m.absent = fs.ErrPermission
	a := onlyArray(t, openStore(t, m))
	if _, err := a.ReadAll(t.Context()); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}

func TestConsolidatedMetadataSettlesADeniedAttributesDocument(t *testing.T) {
	meta := array2("|i1", "0")
	m := newMemory(map[string]string{
		".zgroup": group2, "bare/.zarray": meta, "scaled/.zarray": meta,
		".zmetadata": `{"metadata": {".zgroup": ` + group2 + `, "bare/.zarray": ` + meta + `, "scaled/.zarray": ` + meta + `, "scaled/.zattrs": {"scale_factor": 2}}}`,
	})
	m.absent, m.unlistable = store.ErrDenied, true
	group := get(openStore(t, m).Group(t.Context(), ""))(t)
	if len(group.Arrays) != 1 || group.Arrays[0].Name != "bare" || len(group.Refused) != 1 || !errors.Is(group.Refused[0].Err, fs.ErrPermission) {
		t.Errorf("got %q", summary(group))
	}
	m.put(".zmetadata", nil)
	if _, err := zarr.Open(t.Context(), m); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("with nothing to settle it: got %v", err)
	}
}

func TestGroupPathsStayInside(t *testing.T) {
	source := openStore(t, withArray(array3("int8")))
	for _, groupPath := range []string{"..", "a/../..", "nowhere", strings.Repeat("a/", 100)} {
		if _, err := source.Group(t.Context(), groupPath); err == nil {
			t.Errorf("%q opens", groupPath)
		}
	}
}

// readSome reads the first and last chunk of each array whose chunks are small.
func readSome(s store.Store) {
	ctx := context.Background()
	source, err := zarr.Open(ctx, s)
	if err != nil {
		return
	}
	defer func() { _ = source.Close() }()
	group, err := source.Group(ctx, "")
	if err != nil {
		return
	}
	for _, a := range group.Arrays {
		if cells := nd.Cells(a.Shape()); a.ReadText != nil && cells < 1000 {
			_, _ = a.ReadText(ctx)
		} else if a.ReadChunk != nil && cells > 0 && a.ChunkBytes() < 1<<16 {
			last := a.Chunks.Counts()
			for d := range last {
				last[d]--
			}
			for _, index := range [][]int{make([]int, len(last)), last} {
				_ = a.ReadChunk(ctx, index, make([]byte, a.Chunks.Chunk(index).Cells()*a.DType.Size))
			}
		}
	}
}

func FuzzMetadata(f *testing.F) {
	for metadata := range refusals {
		f.Add(metadata, []byte("abcd"))
	}
	f.Add(array2(">i2", "7", `"order": "F", "filters": [{"id": "delta", "dtype": ">i2", "astype": "|i1"}, {"id": "shuffle", "elementsize": 2}]`), []byte("ab"))
	f.Add(array2("<f4", "7", `"filters": [{"id": "fixedscaleoffset", "dtype": "<f4", "astype": "<i2", "scale": 2, "offset": 1}]`), []byte("abcd"))
	f.Add(array2("|O", "0", `"filters": [{"id": "vlen-utf8"}]`), []byte("\x02\x00\x00\x00\x01\x00\x00\x00a\x00\x00\x00\x00"))
	f.Add(array3("int8", rectilinear(`[[1, [2, 2]]]`), `"codecs": [{"name": "transpose", "configuration": {"order": [0]}}, "bytes"]`), []byte("a"))
	f.Add(array3("int8", `"codecs": [`+sharding("[1]", `["bytes"]`)+`]`), shard("a", "b"))
	f.Fuzz(func(_ *testing.T, metadata string, chunk []byte) {
		m := withArray(metadata)
		for _, key := range []string{"0", "1", "0.0", "c", "c/0", "c/1", "c/0/0"} {
			m.put("a/"+key, chunk)
		}
		readSome(m)
	})
}
