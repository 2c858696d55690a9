package geotiff

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/views/tree"
)

// TileUnit is what TIFF asks a tile's sides to be multiples of.
const TileUnit = 16

// Compression is TIFF's number for a codec.
type Compression uint16

// The compressions that are written.
const (
	Uncompressed Compression = 1
	Deflate      Compression = 8
	Zstd         Compression = 50000
)

// ParseCompression takes the names that GDAL has for them, in lower case.
func ParseCompression(name string) (Compression, error) {
	if c, ok := map[string]Compression{"none": Uncompressed, "deflate": Deflate, "zstd": Zstd}[name]; ok {
		return c, nil
	}
	return 0, fmt.Errorf("the compression of a GeoTIFF is deflate, zstd or none, not %q", name)
}

// Tiling is how a tiled file stores each band.
type Tiling struct {
	Rows, Columns int
	Compression   Compression
}

// Predictors, which store each cell as its difference from the one before.
const (
	noPredictor      = 1
	integerPredictor = 2
	floatPredictor   = 3
)

// predictor is none for bytes, which are mostly classes, and for 64-bit integers, as older readers have none for them.
func (t Tiling) predictor(dtype array.DType) uint16 {
	switch {
	case t.Compression == Uncompressed:
		return noPredictor
	case dtype.Kind == array.Float:
		return floatPredictor
	case dtype.Size == 2 || dtype.Size == 4:
		return integerPredictor
	}
	return noPredictor
}

// Append adds one tile to dst as the file stores it. It uses the cells as scratch space.
func (t Tiling) Append(dst, cells []byte, dtype array.DType) []byte {
	planes := buffers.Get(t.Columns * dtype.Size)
	defer buffers.Put(planes)
	for row := range slices.Chunk(cells, len(planes)) {
		switch predictor := t.predictor(dtype); {
		case predictor == floatPredictor:
			predictFloats(row, planes, dtype.Size)
		case predictor == integerPredictor && dtype.Size == 2:
			predictIntegers(array.As[uint16](row))
		case predictor == integerPredictor:
			predictIntegers(array.As[uint32](row))
		}
	}
	switch t.Compression {
	case Deflate:
		return codec.AppendZlib(dst, cells)
	case Zstd:
		return codec.AppendZstd(dst, cells)
	}
	return append(dst, cells...)
}

func predictIntegers[T uint16 | uint32](row []T) {
	var previous T
	for i, cell := range row {
		row[i], previous = cell-previous, cell
	}
}

// predictFloats gives a row's bytes by significance, the highest first, each less the one before.
func predictFloats(row, planes []byte, size int) {
	codec.Shuffle(planes, row, size)
	const signs = 0x8080808080808080
	var previous uint64
	for k, columns := size-1, len(row)/size; k >= 0; k-- {
		plane := array.As[uint64](planes[k*columns:][:columns])
		out := array.As[uint64](row[(size-1-k)*columns:])[:len(plane)]
		for i, bytes := range plane {
			// Eight subtractions at once, none of which borrows from the next.
			before := bytes<<8 | previous>>56
			out[i], previous = ((bytes|signs)-(before&^signs))^(^(bytes^before)&signs), bytes
		}
	}
}

// NewTiled returns a file whose Raster.Cells are tiles from Tiling.Append, in any order and of a type that
// Storable leaves as it is. offsets and sizes say where each lies among them, by band, row and column.
func NewTiled(spec Spec, tiling Tiling, offsets, sizes []int64) (tree.Content, error) {
	return newFile(spec, func(img image, f flavor, tags []tag) []byte {
		offsetsTag, sizesTag := f.offsetTag(tileOffsetsTag, len(offsets)), f.offsetTag(tileSizesTag, len(sizes))
		tags = append(slices.Clip(tags), offsetsTag, sizesTag, shorts(compressionTag, uint16(tiling.Compression)),
			shorts(predictorTag, tiling.predictor(img.dtype)), longs(tileWidthTag, uint32(tiling.Columns)), longs(tileHeightTag, uint32(tiling.Rows)))
		start := f.headerSize(tags)
		for i, offset := range offsets {
			f.put(offsetsTag.values[i*f.word:], start+int(offset))
			f.put(sizesTag.values[i*f.word:], int(sizes[i]))
		}
		return f.encode(tags)
	})
}
