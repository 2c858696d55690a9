package tiff

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/raster"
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

func open(ctx context.Context, data []byte) (*File, *counted, error) {
	file := &counted{File: ranged.Section{SectionReader: io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))}}
	opened, err := Open(ctx, file, NewShared())
	return opened, file, err
}

func read(ctx context.Context, r *raster.Raster, box nd.Box) ([]byte, error) {
	cells := bytes.Repeat([]byte{0xa5}, box.Cells()*r.DType.Size)
	return cells, r.Read(ctx, box, cells)
}

func fixture(t testing.TB, name string) []byte {
	return testenv.Must(os.ReadFile(testenv.Shared(t, "geotiff", "generated", name)))
}

func TestAnyBoxOfAnyLayoutIsWhatGDALReads(t *testing.T) {
	folder, rng := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	testenv.Run(t, testenv.Python(t, "rasterio"), "testdata/layouts.py", folder)
	for _, path := range testenv.Must(filepath.Glob(folder + "/*.tif")) {
		name, all := filepath.Base(path), testenv.Must(os.ReadFile(strings.TrimSuffix(path, "tif")+"raw"))
		f, file, err := open(t.Context(), testenv.Must(os.ReadFile(path)))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		var boxes []nd.Box
		for index := range nd.Whole(f.Chunks.Counts()).Indices() {
			boxes = append(boxes, f.Chunks.Chunk(index))
		}
		rng.Shuffle(len(boxes), func(i, j int) { boxes[i], boxes[j] = boxes[j], boxes[i] })
		chunks := len(boxes)
		for range 3 {
			var box nd.Box
			for _, length := range f.Shape() {
				start := rng.IntN(length)
				box = append(box, nd.Range{Start: start, Stop: start + 1 + rng.IntN(length-start)})
			}
			boxes = append(boxes, box)
		}
		for i, box := range boxes {
			got, err := read(t.Context(), f.Raster, box)
			want := make([]byte, len(got))
			nd.Copy(want, box, all, nd.Whole(f.Shape()), f.DType.Size)
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s: %v differs: %v", name, box, err)
				break
			}
			// Neither one huge strip nor thousands of thin ones cost more than a read for each chunk, and the file once.
			if isLarge := len(all) > hugeBytes; isLarge && i == chunks-1 && name != "huge packbits.tif" &&
				(chunks != 17 || file.reads.Load() > int64(chunks+4) || file.bytes.Load() > file.Size()+3*windowBytes) {
				t.Errorf("%s: %d chunks took %d reads of %d bytes", name, chunks, file.reads.Load(), file.bytes.Load())
			}
		}
	}
}

func TestOpeningAndEachTileTakeOneReadUnderTheirOwnContexts(t *testing.T) {
	opening, opened := context.WithCancel(t.Context())
	f, file, err := open(opening, fixture(t, "cog.tif"))
	opened()
	testenv.Check(t, err)
	if reads := file.reads.Swap(0); reads != 1 {
		t.Errorf("opening took %d reads", reads)
	}
	box := f.Chunks.Chunk([]int{0, 1, 1})
	if _, err := read(t.Context(), f.Raster, box); err != nil || file.reads.Load() != 1 {
		t.Errorf("a tile took %d reads: %v", file.reads.Load(), err)
	}
	if _, err := read(opening, f.Raster, box); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v under a context that has ended", err)
	}
}

// classic builds a file of one directory from tags and their single values.
func classic(next uint32, pairs ...uint32) []byte {
	order := binary.LittleEndian
	file := order.AppendUint16([]byte("II*\x00\x08\x00\x00\x00"), uint16(len(pairs)/2))
	for pair := range slices.Chunk(pairs, 2) {
		file = order.AppendUint32(order.AppendUint32(order.AppendUint32(file, pair[0]|4<<16), 1), pair[1])
	}
	return order.AppendUint32(file, next)
}

// bigEndian turns round each field of a file from classic, whose next directory is 0.
func bigEndian(file []byte) []byte {
	copy(file, "MM\x00*\x00\x00\x00\x08")
	slices.Reverse(file[8:10])
	for entry := range slices.Chunk(file[10:len(file)-4], 12) {
		for _, field := range [][]byte{entry[:2], entry[2:4], entry[4:8], entry[8:]} {
			slices.Reverse(field)
		}
	}
	return file
}

func TestABadHeaderIsRefusedAtOnce(t *testing.T) {
	with := func(next uint32, more ...uint32) []byte {
		return classic(next, append([]uint32{tagWidth, 4, tagHeight, 4, tagBits, 8, tagStripOffsets, 8, tagStripSizes, 16}, more...)...)
	}
	if _, _, err := open(t.Context(), with(0)); err != nil {
		t.Fatal(err)
	}
	for cause, data := range map[string][]byte{
		"not a TIFF": []byte("II"), "cut short": with(0)[:30], "no image": []byte("II*\x00\x00\x00\x00\x00"), "form a loop": with(8),
		"tags are past the limit": []byte("II*\x00\x08\x00\x00\x00\xff\xff"), "are empty": with(0, tagWidth, 0),
		"lists 1 blocks where its image has 4": with(0, tagRowsPerStrip, 1), "bands are past": with(0, tagSamples, 1<<20),
		"1 EiB": with(0, tagWidth, 1<<31, tagHeight, 1<<31), "limit of 8 GiB": with(0, tagWidth, 1<<20, tagHeight, 1<<20, tagCompression, 8),
		"so small an image": with(0, tagTileWidth, 1<<20, tagTileHeight, 16), "JPEG": with(0, tagCompression, 7),
		"complex": with(0, tagSampleFormat, 6), "BitsPerSample of 24": with(0, tagBits, 24), "Orientation": with(0, tagOrientation, 4),
		"LERC on samples of 4 bits": with(0, tagCompression, lercCode, tagBits, 4), "LERC in a big-endian": bigEndian(with(0, tagCompression, lercCode)),
		"predictor 9": with(0, tagCompression, 8, tagPredictor, 9), "CMYK": with(0, tagPhotometric, 5), "unexpected type": with(0, tagPixelScale, 1),
	} {
		_, _, err := open(t.Context(), data)
		testenv.WantError(t, err, cause)
	}
}

func TestEveryTruncationIsAnErrorOrChangesNothing(t *testing.T) {
	for _, name := range []string{"mask.tif", "strips.tif", "lzw.tif"} {
		data := fixture(t, name)
		whole := func(data []byte) ([]byte, error) {
			f, _, err := open(t.Context(), data)
			if err != nil {
				return nil, err
			}
			return read(t.Context(), f.Plain(), nd.Whole(f.Shape()))
		}
		want := testenv.Must(whole(data))
		for length := 0; length < len(data); length += 7 {
			if got, err := whole(data[:length]); err == nil && !bytes.Equal(got, want) {
				t.Errorf("the first %d bytes of %s give other cells", length, name)
			}
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, path := range testenv.Must(filepath.Glob(testenv.Shared(f, "geotiff", "generated") + "/*.tif")) {
		if data := testenv.Must(os.ReadFile(path)); len(data) < 8<<10 {
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, _, err := open(t.Context(), data)
		if err != nil {
			return
		}
		source := raster.Source{Root: file.Raster, Others: file.Others}
		for _, path := range []string{"", "overview_1", "image_2"} {
			if group, err := source.Group(t.Context(), path); err == nil && nd.Cells(group.Arrays[0].Shape()) < 1<<20 {
				_, _ = group.Arrays[0].ReadAll(t.Context())
			}
		}
	})
}
