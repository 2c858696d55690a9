package sweep

import (
	"cmp"
	"context"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// zarrFormat writes each chunk under its final key, so finishing adds only coordinates and metadata.
type zarrFormat struct {
	*Sweep
	options zarr.Options
}

func (z zarrFormat) String() string {
	return fmt.Sprintf("%d, %s", z.options.Format, z.options.Compression)
}

func (z zarrFormat) fit(chunks []int, _ bool) []int { return chunks }

func (z zarrFormat) encoders(arrays []*array.Array) (encoders []encoder, err error) {
	for _, a := range append(arrays, z.companions()...) {
		if outdir.IsReserved(a.Name) {
			return nil, fmt.Errorf("the name %s is kept for the sweep's own state", a.Name)
		}
		e, err := zarr.NewEncoder(a, z.options)
		if err != nil {
			return nil, err
		}
		encoders = append(encoders, e)
	}
	return encoders[:len(arrays)], nil
}

// companions returns the describing variables on regular chunks.
func (z zarrFormat) companions() (arrays []*array.Array) {
	for _, v := range z.describing(z.variable) {
		a := *v.Array
		if !isRegular(a.Chunks) {
			a.Chunks = regular(a.Chunks)
			a.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
				return v.ReadInto(ctx, a.Chunks.Chunk(index), dst)
			}
		}
		arrays = append(arrays, &a)
	}
	return arrays
}

// announce writes the coordinates, and only then the metadata that lets any array open.
func (z zarrFormat) announce(ctx context.Context, w *writer) error {
	encoders, err := z.copyCompanions(ctx, w)
	if err := cmp.Or(err, w.folder.Wait()); err != nil {
		return err
	}
	if err := w.folder.Sync(); err != nil {
		return err
	}
	for _, r := range w.results {
		encoders = append(encoders, r.encoder.(*zarr.Encoder))
	}
	attrs := z.ds.Attrs.With(outdir.Attribute, w.folder.Record())
	for _, document := range zarr.Documents(z.options, attrs, encoders) {
		if err := w.folder.Write(document.Key, document.Data); err != nil {
			return err
		}
	}
	return nil
}

func (z zarrFormat) copyCompanions(ctx context.Context, w *writer) (encoders []*zarr.Encoder, err error) {
	for _, a := range z.companions() {
		e, err := zarr.NewEncoder(a, z.options)
		if err != nil {
			return nil, err
		}
		for index := range nd.Whole(a.Chunks.Counts()).Indices() {
			if err := w.copyChunk(ctx, a, e, index); err != nil {
				return nil, err
			}
		}
		encoders = append(encoders, e)
	}
	return encoders, nil
}

func (w *writer) copyChunk(ctx context.Context, a *array.Array, e encoder, index []int) error {
	if has, err := w.folder.Has(e.Key(index)); has || err != nil {
		return err
	}
	cells := buffers.Get(a.Chunks.Chunk(index).Cells() * a.DType.Size)
	defer buffers.Put(cells)
	if err := cmp.Or(ctx.Err(), a.ReadChunk(ctx, index, cells)); err != nil {
		return err
	}
	return w.write(e, index, cells)
}
