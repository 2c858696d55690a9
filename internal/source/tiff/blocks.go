package tiff

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/internal/source/ranged"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/nd"
)

const (
	// Blocks share a read if there is no more than maxGap between them, up to maxRunBytes.
	maxGap      = 4 << 10
	maxRunBytes = 8 << 20
	// parallelRuns is how many reads one box may have under way.
	parallelRuns = 8
)

// part is some rows of one block, and the bytes that hold them.
type part struct {
	number         int
	box            nd.Box // the block's cells in the image, but only the rows that the bytes hold
	offset, length uint64 // no bytes for a block that the file leaves out
	skip           int    // the decoded bytes before those rows, if they are to come from a spilled block
	spilled        bool
}

// read is the raster's Read.
func (b *blocks) read(ctx context.Context, box nd.Box, dst []byte) error {
	parts, err := b.locate(ctx, box)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(parts, func(p part) bool { return p.length == 0 }) {
		raster.Fill(dst, box, b.raster.Bands)
		parts = slices.DeleteFunc(parts, func(p part) bool { return p.length == 0 })
	}
	if runLength(parts) == len(parts) {
		return b.readRun(ctx, parts, box, dst)
	}
	runs, ctx := errgroup.WithContext(ctx)
	runs.SetLimit(parallelRuns)
	for len(parts) > 0 {
		run := parts[:runLength(parts)]
		parts = parts[len(run):]
		runs.Go(func() error { return b.readRun(ctx, run, box, dst) })
	}
	return runs.Wait()
}

// locate lists the parts that hold a box.
func (b *blocks) locate(ctx context.Context, box nd.Box) (parts []part, err error) {
	tables, err := b.tables(ctx)
	if err != nil {
		return nil, err
	}
	counts := b.grid.Counts()
	for index := range b.grid.Cover(box).Indices() {
		p := part{number: nd.Ravel(index, counts), box: b.grid.Chunk(index)}
		p.offset, p.length = b.entry(tables[0], b.offsets, p.number), b.entry(tables[1], b.sizes, p.number)
		if size := uint64(b.file.Size()); p.length > 0 && p.offset >= size {
			return nil, fmt.Errorf("TIFF block %d: %w", p.number, ranged.ErrTruncated)
		}
		p.spilled = b.isCompressed() && b.isHuge() && b.canCut()
		if p.spilled || !b.isCompressed() {
			rows := p.box[1].Intersect(box[1])
			p.skip, p.box[1] = (rows.Start-p.box[1].Start)*b.rowBytes, rows
		}
		switch wanted := uint64(p.box[1].Len() * b.rowBytes); {
		case p.length == 0:
		case b.isCompressed():
			p.length = min(p.length, uint64(storedLimit(b.rows*b.rowBytes)))
		case p.length < uint64(p.skip)+wanted:
			return nil, fmt.Errorf("TIFF block %d is shorter than its cells", p.number)
		default:
			p.offset, p.length = p.offset+uint64(p.skip), wanted
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// measure is the raster's Measure. The file's table has the sizes of all blocks, so it takes no sample.
func (b *blocks) measure(ctx context.Context, _ int) (array.Storage, error) {
	tables, err := b.tables(ctx)
	storage := array.Storage{Codecs: b.codecs}
	for i := 0; err == nil && uint64(i) < b.sizes.count; i++ {
		storage.Bytes += int64(min(b.entry(tables[1], b.sizes, i), uint64(b.file.Size())))
	}
	return storage, err
}

func (b *blocks) entry(table []byte, l list, i int) uint64 {
	return b.order.decode(table[uint64(i)*l.size:][:l.size])
}

// runLength is how many of the first parts one read should fetch.
func runLength(parts []part) int {
	for i := 1; i < len(parts); i++ {
		end, next := parts[i-1].offset+parts[i-1].length, parts[i]
		if next.spilled || next.offset < end || next.offset-end > maxGap || next.offset+next.length-parts[0].offset > maxRunBytes {
			return i
		}
	}
	return len(parts)
}

func (b *blocks) readRun(ctx context.Context, run []part, box nd.Box, dst []byte) (err error) {
	if len(run) == 0 {
		return nil
	}
	first, last := run[0], run[len(run)-1]
	var stored []byte
	fill := func(p part, rows []byte) error { return b.decode(rows, stored[p.offset-first.offset:][:p.length]) }
	switch {
	case first.spilled:
		fill = func(p part, rows []byte) error { return b.readSpilled(ctx, p, rows) }
	case len(run) == 1 && !b.isCompressed():
		fill = func(p part, rows []byte) error { return ranged.ReadInto(ctx, b.file, rows, p.offset) }
	default:
		stored, err = ranged.Read(ctx, b.file, first.offset, last.offset+last.length-first.offset)
		defer buffers.Put(stored)
	}
	for _, p := range run {
		if err == nil {
			err = b.place(p, box, dst, fill)
		}
		if err != nil {
			return fmt.Errorf("TIFF block %d: %w", p.number, err)
		}
	}
	return nil
}

// decode fills rows with the first rows of a block.
func (b *blocks) decode(rows, stored []byte) error {
	if !b.isCompressed() {
		copy(rows, stored)
		return nil
	}
	// A tile is stored whole. The last strip should have only the rows that remain, but some writers pad it too.
	whole := b.rows * b.rowBytes
	if !b.tiled || len(rows) == whole {
		err := codec.Exactly(b.compression.decode, rows, stored)
		if len(rows) == whole || !errors.Is(err, codec.ErrTooLong) {
			return err
		}
	}
	block := buffers.Get(whole)
	defer buffers.Put(block)
	n, err := b.compression.decode(block, stored)
	if err == nil && copy(rows, block[:n]) < len(rows) {
		return fmt.Errorf("decodes to %d bytes, not %d", n, whole)
	}
	return err
}

// place has fill write a part's rows as they are stored, and puts the cells that lie in box into dst.
func (b *blocks) place(p part, box nd.Box, dst []byte, fill func(p part, rows []byte) error) error {
	size, height, wanted := b.raster.DType.Size, p.box[1].Len(), p.box.Intersect(box)
	var rows []byte
	inPlace := b.bands == 1 && b.bits%8 == 0 && wanted[1] == p.box[1] && p.box[2] == box[2] && box[2].Len() == b.columns
	if inPlace {
		rows = dst[((p.box[0].Start-box[0].Start)*box[1].Len()+p.box[1].Start-box[1].Start)*b.rowBytes:][:height*b.rowBytes]
	} else {
		rows = buffers.Get(height * b.rowBytes)
		defer buffers.Put(rows)
	}
	if err := fill(p, rows); err != nil {
		return err
	}
	rows = rows[(wanted[1].Start-p.box[1].Start)*b.rowBytes:][:wanted[1].Len()*b.rowBytes]
	if b.restore(rows); inPlace {
		return nil
	}
	if b.bits%8 != 0 {
		samples := buffers.Get(wanted[1].Len() * b.columns * b.bands * size)
		defer buffers.Put(samples)
		b.widen(samples, rows)
		rows = samples
	}
	p.box[1] = wanted[1]
	dims, strides := make([]nd.Dim, len(box)), nd.Strides(box.Shape())
	for d, stride := range []int{1, b.columns * b.bands, b.bands} {
		span := nd.Span{To: wanted[d].Start - box[d].Start, From: wanted[d].Start - p.box[d].Start, Len: wanted[d].Len()}
		dims[d] = nd.Dim{Spans: []nd.Span{span}, DstStride: strides[d], SrcStride: stride}
	}
	nd.CopySpans(dst, rows, dims, size)
	return nil
}
