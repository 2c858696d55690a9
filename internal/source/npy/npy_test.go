package npy

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
)

// Each cell holds its position in C order.
const writeNumbered = `
import sys, numpy as np
for i, shape in enumerate([(), (0, 3), (600_001,), (3, 700, 401), (2, 300_000), (300_000, 2), (9, 1, 300, 200)]):
    cells = np.arange(np.prod(shape)).reshape(shape)
    np.save(f"{sys.argv[1]}/c{i}.npy", cells.astype("<i4"))
    np.save(f"{sys.argv[1]}/fortran{i}.npy", cells.astype(">i4", order="F"))
`

func TestLargeFilesAreReadInBoundedChunks(t *testing.T) {
	folder := t.TempDir()
	testenv.Run(t, testenv.Python(t, "numpy"), "-c", writeNumbered, folder)
	paths, _ := filepath.Glob(filepath.Join(folder, "*.npy"))
	if len(paths) != 14 {
		t.Fatalf("%d files were written", len(paths))
	}
	for _, path := range paths {
		file := testenv.Must(os.Open(path))
		defer file.Close()
		size := testenv.Must(file.Stat()).Size()
		source, err := Open(t.Context(), ranged.Section{SectionReader: io.NewSectionReader(file, 0, size)})
		testenv.Check(t, err)
		a := testenv.Must(source.Group(t.Context(), "")).Arrays[0]
		if chunks := nd.Cells(a.Chunks.Counts()); a.ChunkBytes() > chunkBytes || chunks > 1+int(2*size/chunkBytes) {
			t.Errorf("%s: %d chunks of shape %v", path, chunks, a.Chunks.Largest())
		}
		cells, err := a.ReadAll(t.Context())
		if err != nil || len(cells) != int(size)-128 {
			t.Fatalf("%s: %d bytes of cells, %v", path, len(cells), err)
		}
		for i, value := range array.As[int32](cells) {
			if int(value) != i {
				t.Fatalf("%s: cell %d holds %d", path, i, value)
			}
		}
		_, err = Open(t.Context(), ranged.Section{SectionReader: io.NewSectionReader(file, 0, size-1)})
		testenv.WantError(t, err, "cut short")
	}
}
