package sweep

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/geotiff"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/tiff"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// blockSide is that of GDAL's own TIFF tiles. They are called blocks here, as in GDAL, since a sweep has tiles of its own.
const blockSide = 256

// tiffFormat has a band for each result and level. A chunk's file holds its blocks, and then the size of each in 32 bits.
type tiffFormat struct {
	*Sweep
	codec       string
	compression geotiff.Compression
	order       []int // the variable's dimensions, with y and x last
}

func (s *Sweep) newGeoTIFF(codec string) (format, error) {
	if err := tile.CheckGeoTIFF(s.variable, s.variable.Shape()); err != nil {
		return nil, fmt.Errorf("%s cannot be written as a GeoTIFF, but as NetCDF or Zarr: %w", s.variable.Name, err)
	}
	compression, err := geotiff.ParseCompression(codec)
	return tiffFormat{s, codec, compression, append(tile.BandDims(s.variable), s.variable.Space.Dims...)}, err
}

func (f tiffFormat) String() string { return "GeoTIFF, " + f.codec }

func (tiffFormat) recordIn(ctx context.Context, path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	size, _ := file.Seek(0, io.SeekEnd) // Without one it is no TIFF.
	image, err := tiff.Open(ctx, ranged.Section{SectionReader: io.NewSectionReader(file, 0, size)}, tiff.NewShared())
	if err != nil {
		return ""
	}
	return image.Metadata.Text(outdir.Attribute)
}

func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }

// fit makes a chunk whole blocks.
func (f tiffFormat) fit(chunks []int, isGiven bool) []int {
	chunks = slices.Clone(chunks)
	for _, d := range f.variable.Space.Dims {
		unit := blockSide
		if isGiven || chunks[d] <= blockSide/2 {
			unit = geotiff.TileUnit
		}
		chunks[d] = min(roundUp(chunks[d], unit), f.variable.Chunks[d].Len())
	}
	return chunks
}

// blockLength is the longest that divides an axis's chunks, up to a limit.
func blockLength(axis nd.Axis) int {
	length := roundUp(axis.Longest(), geotiff.TileUnit)
	if length%blockSide == 0 || axis.Count() == 1 {
		return min(length, blockSide)
	}
	block := min(length, 2*blockSide)
	for length%block != 0 {
		block -= geotiff.TileUnit
	}
	return block
}

func (f tiffFormat) encoders(arrays []*array.Array) (encoders []encoder, err error) {
	for i, a := range arrays {
		e := tiffEncoder{staged: newStaged(i, a, geotiff.Storable), order: f.order}
		y, x := f.variable.Space.Dims[0], f.variable.Space.Dims[1]
		e.tiling = geotiff.Tiling{Rows: blockLength(a.Chunks[y]), Columns: blockLength(a.Chunks[x]), Compression: f.compression}
		lengths := slices.Repeat([]int{1}, len(a.Dims))
		lengths[y], lengths[x] = e.tiling.Rows, e.tiling.Columns
		e.blocks = nd.RegularGrid(a.Shape(), lengths)
		if encoders = append(encoders, e); !e.kind().equals(encoders[0].(tiffEncoder).kind()) {
			return nil, fmt.Errorf("a GeoTIFF's bands have one type, but %s is %s and %s is %s: write NetCDF or Zarr",
				arrays[0].Name, encoders[0].(tiffEncoder).kind(), a.Name, e.kind())
		}
	}
	return encoders, geotiff.Check(f.shapeOf(len(arrays)), arrays[0].DType, tile.CRS(f.variable.Space))
}

// shapeOf is that of some results in a file.
func (f tiffFormat) shapeOf(results int) []int {
	return append([]int{results}, inOrder(f.variable.Shape(), f.order)...)
}

func inOrder(items, order []int) []int {
	picked := make([]int, len(order))
	for i, d := range order {
		picked[i] = items[d]
	}
	return picked
}

type tiffEncoder struct {
	staged
	order  []int
	tiling geotiff.Tiling
	blocks nd.Grid
}

func (e tiffEncoder) kind() cellType { return cellType{e.dtype, e.missing} }

func (e tiffEncoder) Encode(index []int, cells []byte) []byte {
	cells, done := e.converted(cells)
	defer done()
	chunk, size := e.grid.Chunk(index), e.dtype.Size
	blocks, strides := e.blocks.Cover(chunk), nd.Strides(chunk.Shape())
	y, x := e.order[len(e.order)-2], e.order[len(e.order)-1]
	block := buffers.Get(e.tiling.Rows * e.tiling.Columns * size)
	defer buffers.Put(block)
	object, sizes := emptyBuffer(blocks.Cells()*len(block)), make([]byte, 0, 4*blocks.Cells())
	for index := range blocks.Indices() {
		box, first := e.blocks.Chunk(index), 0
		for d, side := range box {
			first += (side.Start - chunk[d].Start) * strides[d]
		}
		if box.Cells()*size < len(block) {
			nd.Fill(block, e.missing)
		}
		nd.CopySpans(block, cells[first*size:], []nd.Dim{
			{Spans: []nd.Span{{Len: box[y].Len()}}, DstStride: e.tiling.Columns, SrcStride: strides[y]},
			{Spans: []nd.Span{{Len: box[x].Len()}}, DstStride: 1, SrcStride: strides[x]},
		}, size)
		before := len(object)
		object = e.tiling.Append(object, block, e.dtype)
		sizes = binary.LittleEndian.AppendUint32(sizes, uint32(len(object)-before))
	}
	return append(object, sizes...)
}

func (f tiffFormat) announce(ctx context.Context, w *writer) error {
	first := w.results[0].encoder.(tiffEncoder)
	counts := inOrder(first.blocks.Counts(), f.order)
	total := len(w.results) * nd.Cells(counts)
	chunks, offsets, sizes := newJoined(w.folder), make([]int64, total), make([]int64, total)
	for i, r := range w.results {
		for index := range nd.Whole(first.grid.Counts()).Indices() {
			blocks, offset := first.blocks.Cover(first.grid.Chunk(index)), chunks.Size()
			tail := make([]byte, 4*blocks.Cells())
			if err := chunks.add(r.Key(index), tail); err != nil {
				return err
			}
			for block := range blocks.Indices() {
				n := i*nd.Cells(counts) + nd.Ravel(inOrder(block, f.order), counts)
				offsets[n], sizes[n] = offset, int64(binary.LittleEndian.Uint32(tail))
				offset, tail = offset+sizes[n], tail[4:]
			}
			if offset != chunks.Size() {
				return fmt.Errorf("the chunk %s of %s is damaged: %w", r.Key(index), w.out.Path, outdir.ErrOccupied)
			}
		}
	}
	file, err := geotiff.NewTiled(f.spec(w, first, chunks), first.tiling, offsets, sizes)
	if err != nil {
		return err
	}
	return w.publish(ctx, file)
}

func (f tiffFormat) spec(w *writer, first tiffEncoder, chunks *joined) geotiff.Spec {
	v, shape := f.variable, f.shapeOf(len(w.results))
	raster := render.Variable{Shape: shape, DType: first.dtype, Cells: chunks}
	units := cf.Units(w.results[0].array.Attrs)
	if !slices.ContainsFunc(w.results, func(r result) bool { return cf.Units(r.array.Attrs) != units }) {
		raster.Attrs = raster.Attrs.With("units", units)
	}
	return geotiff.Spec{
		Raster: raster, Transform: tile.Transform(v.Space), CRS: tile.CRS(v.Space), Missing: first.missing,
		Metadata: []geotiff.Item{{Name: outdir.Attribute, Value: w.folder.Record()}},
		BandName: func(band int) string {
			place, cell := nd.Unravel(band, shape[:len(shape)-2]), make([]int, len(v.Dims))
			for k, i := range place[1:] {
				cell[f.order[k]] = i
			}
			return tile.BandName(w.results[place[0]].array.Name, v, cell)
		},
	}
}
