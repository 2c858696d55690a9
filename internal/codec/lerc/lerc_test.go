package lerc

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/halofs/halofs/internal/testing/testenv"
)

// FuzzLERC mends the checksum, which would stop nearly every mutation. Package tiff compares the values with GDAL's.
func FuzzLERC(f *testing.F) {
	for _, path := range testenv.Must(filepath.Glob(testenv.Shared(f, "geotiff", "generated") + "/lerc_*.tif")) {
		if blobs := bytes.Split(testenv.Must(os.ReadFile(path)), []byte("Lerc2 ")); len(blobs) > 1 {
			f.Add(append([]byte("Lerc2 "), blobs[1]...))
		}
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		var h header
		size, err := binary.Decode(src, binary.LittleEndian, &h)
		if err != nil || min(h.Rows, h.Columns, h.Depth) < 1 || max(h.Rows, h.Columns, 16*h.Depth, h.Depth) > 100 || h.Type < 0 || h.Type > f64 {
			return
		}
		src = bytes.Clone(src)
		if int(h.Size) >= size && int(h.Size) <= len(src) {
			binary.LittleEndian.PutUint32(src[10:], fletcher(src[14:h.Size]))
		}
		length := int(h.Rows*h.Columns*h.Depth) * sizeOf(int(h.Type))
		zeros, ones := make([]byte, length), bytes.Repeat([]byte{255}, length)
		if Decode(zeros, src, typeNames[h.Type], int(h.Columns), int(h.Depth)) == nil {
			if err := Decode(ones, src, typeNames[h.Type], int(h.Columns), int(h.Depth)); err != nil || !bytes.Equal(zeros, ones) {
				t.Errorf("the result depends on the buffer: %v", err)
			}
		}
	})
}
