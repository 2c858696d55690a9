package mosaic

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/source/raster"
	"github.com/halofs/halofs/nd"
)

// piece is some of one file's cells, at their place in a mosaic.
type piece struct {
	box   nd.Box // in the mosaic
	shift [3]int // from an index in the mosaic to that in the file
	order int    // later ones are drawn over earlier ones
	// clear is, for each band of box, the cell that lets what is below show, or nil.
	clear   [][]byte
	chunks  nd.Grid       // the file's
	measure array.Measure // of the file; nil if an earlier piece has it
	read    func(ctx context.Context, box nd.Box, dst []byte) error
}

// canvas draws pieces over a background.
type canvas struct {
	raster     *raster.Raster
	background []raster.Band
	pieces     []piece // by their first rows
	tallest    int
}

// paint gives a raster its Chunks and its Read. The background is each band's nodata as it is now, or 0.
func paint(r *raster.Raster, shape []int, pieces []piece) {
	c := &canvas{raster: r, background: slices.Clone(r.Bands), pieces: pieces}
	for _, p := range pieces {
		c.tallest = max(c.tallest, p.box[1].Len())
	}
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Compare(a.box[1].Start, b.box[1].Start) })
	r.Chunks, r.Read = chunksOver(shape, pieces, r.DType.Size), c.read
	r.Measure = array.MeasureFiles(len(pieces), func(ctx context.Context, i, most int) (array.Storage, error) {
		if pieces[i].measure == nil {
			return array.Storage{}, nil
		}
		return pieces[i].measure(ctx, most)
	})
}

// under lists the pieces that show in a box, the lowest first.
func (c *canvas) under(box nd.Box) (found []*piece) {
	i := sort.Search(len(c.pieces), func(i int) bool { return c.pieces[i].box[1].Start+c.tallest > box[1].Start })
	for ; i < len(c.pieces) && c.pieces[i].box[1].Start < box[1].Stop; i++ {
		if p := &c.pieces[i]; p.box[2].Intersect(box[2]).Len() > 0 && p.box.Intersect(box).Cells() > 0 {
			found = append(found, p)
		}
	}
	slices.SortFunc(found, func(a, b *piece) int { return cmp.Compare(a.order, b.order) })
	for i, p := range slices.Backward(found) {
		if p.covers(box) && !slices.ContainsFunc(p.clear, func(cell []byte) bool { return cell != nil }) {
			return found[i:]
		}
	}
	return found
}

func (p *piece) covers(box nd.Box) bool { return slices.Equal(p.box.Intersect(box), box) }

func (c *canvas) read(ctx context.Context, box nd.Box, dst []byte) error {
	pieces := c.under(box)
	if len(pieces) > 0 && pieces[0].covers(box) {
		if err := c.fetch(ctx, pieces[0], box, dst, nil); err != nil {
			return err
		}
		pieces = pieces[1:]
	} else {
		raster.Fill(dst, box, c.background)
	}
	for _, p := range pieces {
		if err := c.draw(ctx, p, box, dst); err != nil {
			return err
		}
	}
	return nil
}

func (c *canvas) draw(ctx context.Context, p *piece, box nd.Box, dst []byte) error {
	part, size := p.box.Intersect(box), c.raster.DType.Size
	cells, below := buffers.Get(part.Cells()*size), buffers.Get(part.Cells()*size)
	defer buffers.Put(cells)
	defer buffers.Put(below)
	nd.Copy(below, part, dst, box, size)
	err := c.fetch(ctx, p, part, cells, below)
	nd.Copy(dst, box, cells, part, size)
	return err
}

// fetch reads a piece's cells in a box that it covers. The clear ones become those of below or, if that is nil, the background.
func (c *canvas) fetch(ctx context.Context, p *piece, box nd.Box, dst, below []byte) error {
	inFile := make(nd.Box, len(box))
	for d, side := range box {
		inFile[d] = nd.Range{Start: side.Start + p.shift[d], Stop: side.Stop + p.shift[d]}
	}
	if err := p.read(ctx, inFile, dst); err != nil {
		return err
	}
	size := len(dst) / box[0].Len()
	for i := range box[0].Len() {
		band, plane := box[0].Start+i, dst[i*size:][:size]
		switch clear, background := p.clear[band-p.box[0].Start], c.background[band].NoData; {
		case clear == nil:
		case below != nil:
			raster.MissingOf(c.raster.DType, clear).Replace(plane, below[i*size:][:size])
		case background == nil:
			raster.MissingOf(c.raster.DType, clear).Set(plane, make([]byte, len(clear)))
		case !bytes.Equal(clear, background):
			raster.MissingOf(c.raster.DType, clear).Set(plane, background)
		}
	}
	return nil
}
