package tiff

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

// counted counts the reads of a file, and fails those whose context has ended.
type counted struct {
	ranged.File
	reads, bytes atomic.Int64
}

func (c *counted) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	c.reads.Add(1)
	c.bytes.Add(int64(len(dst)))
	return cmp.Or(ctx.Err(), c.File.ReadAt(ctx, dst, offset))
}

func open(ctx context.Context, path string) (*array.Array, *counted, error) {
	data := testenv.Must(os.ReadFile(path))
	file := &counted{File: ranged.Section{SectionReader: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))}}
	image, err := Open(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	return testenv.Must(image.Group(ctx, "")).Arrays[0], file, nil
}

func TestTheCorpusIsReadAsGDALDoesOrRefusedByName(t *testing.T) {
	refusals := []string{"JPEG", "LERC", "LZMA", "WebP", "mask band", "bits", "differ in their scale"}
	for folder, least := range map[string]int{"generated": 46, "public": 23} {
		var manifest struct {
			Datasets map[string]struct {
				Arrays map[string]struct {
					Shape  []int
					Type   string `json:"stored_dtype"`
					SHA256 string `json:"stored_sha256"`
				}
			}
		}
		testenv.Check(t, json.Unmarshal(testenv.Must(os.ReadFile(testenv.Shared(t, "geotiff", folder, "manifest.json"))), &manifest))
		read := 0
		for name, dataset := range manifest.Datasets {
			if !strings.HasPrefix(filepath.Ext(name), ".tif") {
				continue
			}
			a, _, err := open(t.Context(), testenv.Shared(t, "geotiff", folder, name))
			if err != nil {
				if !slices.ContainsFunc(refusals, func(cause string) bool { return strings.Contains(err.Error(), cause) }) {
					t.Errorf("%s: %v", name, err)
				}
				continue
			}
			read++
			cells, err := a.ReadAll(t.Context())
			want, got := dataset.Arrays[Variable], fmt.Sprintf("%x", sha256.Sum256(cells))
			if err != nil || a.DType.String() != want.Type || !slices.Equal(a.Shape(), want.Shape) || got != want.SHA256 {
				t.Errorf("%s: got %s %v %s and %v, want %v", name, a.DType, a.Shape(), got, err, want)
			}
		}
		if read < least {
			t.Errorf("only %d files of %s were read", read, folder)
		}
	}
}

func TestAChunkTakesOneReadUnderItsOwnContext(t *testing.T) {
	opening, opened := context.WithCancel(t.Context())
	a, file, err := open(opening, testenv.Shared(t, "geotiff", "generated", "tiles.tif"))
	opened()
	testenv.Check(t, err)
	if read := file.bytes.Swap(0); read > 1024 {
		t.Errorf("opening read %d bytes", read)
	}
	file.reads.Store(0)
	box := a.Chunks.Chunk([]int{0, 1, 1})
	_, err = a.Read(t.Context(), box)
	if reads, read := file.reads.Load(), file.bytes.Load(); err != nil || reads != 1 || read > int64(a.ChunkBytes()) {
		t.Errorf("one of %d tiles took %d reads of %d bytes: %v", nd.Cells(a.Chunks.Counts()), reads, read, err)
	}
	if err := a.ReadChunk(opening, []int{0, 0, 0}, make([]byte, a.ChunkBytes())); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v under a context that has ended", err)
	}
}

func TestNodataIsExactOrMarksNothing(t *testing.T) {
	for _, c := range []struct {
		text  string
		dtype array.DType
		want  any
	}{
		{"18446744073709551615", array.Uint64, uint64(math.MaxUint64)},
		{"-9223372036854775807", array.Int64, int64(math.MinInt64 + 1)},
		{"-9999.0", array.Int16, int16(-9999)},
		{"-3.40282346638529e+38", array.Float32, float32(-math.MaxFloat32)},
		{"-9999", array.Uint8, nil}, {"256", array.Uint8, nil}, {"0.5", array.Int32, nil}, {"nan", array.Int32, nil},
	} {
		if got, err := parseNodata(c.text, c.dtype); err != nil || got != c.want {
			t.Errorf("%s as %s: got %v, %v, want %v", c.text, c.dtype, got, err, c.want)
		}
	}
}
