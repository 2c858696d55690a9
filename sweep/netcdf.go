package sweep

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/netcdf4"
	"github.com/halofs/halofs/internal/source/netcdf"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// netCDFFormat keeps each of a result's chunks as one of HDF5's. The coordinates are not compressed.
type netCDFFormat struct {
	*Sweep
	codec string
}

func (s *Sweep) newNetCDF(codec string) (format, error) {
	if codec != "deflate" && codec != "none" {
		return nil, fmt.Errorf("the compression of NetCDF is deflate or none, not %q", codec)
	}
	return netCDFFormat{s, codec}, nil
}

func (f netCDFFormat) String() string { return "NetCDF-4, " + f.codec }

func (netCDFFormat) recordIn(ctx context.Context, path string) string {
	source, err := netcdf.Open(ctx, path, nil)
	if err != nil {
		return ""
	}
	defer func() { _ = source.Close() }()
	root, err := source.Group(ctx, "")
	if err != nil {
		return ""
	}
	return root.Attrs.Text(outdir.Attribute)
}

func (f netCDFFormat) fit(chunks []int, _ bool) []int { return chunks }

func (f netCDFFormat) encoders(arrays []*array.Array) (encoders []encoder, err error) {
	for i, a := range arrays {
		// HDF5 compresses only chunks, which a scalar cannot have, and counts their bytes in 32 bits.
		e := netCDFEncoder{newStaged(i, a, render.WithoutFloat16), f.codec != "none" && len(a.Dims) > 0}
		if nd.Cells(a.Chunks.Largest()) > math.MaxInt32/e.dtype.Size {
			return nil, fmt.Errorf("chunks of shape %v are past NetCDF's limit of 2 GiB", a.Chunks.Largest())
		}
		encoders = append(encoders, e)
	}
	return encoders, nil
}

type netCDFEncoder struct {
	staged
	deflates bool
}

func (e netCDFEncoder) Encode(index []int, cells []byte) []byte {
	cells, done := e.converted(cells)
	defer done()
	if shape := e.grid.Largest(); nd.Cells(shape)*e.dtype.Size > len(cells) {
		padded := buffers.Get(nd.Cells(shape) * e.dtype.Size)
		defer buffers.Put(padded)
		nd.Fill(padded, e.missing)
		nd.Copy(padded, nd.Whole(shape), cells, nd.Whole(e.grid.Chunk(index).Shape()), e.dtype.Size)
		cells = padded
	}
	if e.deflates {
		return netcdf4.Deflate(emptyBuffer(len(cells)), cells, e.dtype.Size)
	}
	return append(emptyBuffer(len(cells)), cells...)
}

func (f netCDFFormat) announce(ctx context.Context, w *writer) error {
	spec := netcdf4.Spec{Attrs: f.ds.Attrs.With(outdir.Attribute, w.folder.Record())}
	if f.variable.Time != nil {
		spec.Unlimited = f.variable.Time.Dim
	}
	for _, r := range w.results {
		v, err := f.stored(w, r)
		if err != nil {
			return err
		}
		spec.Variables = append(spec.Variables, v)
	}
	reader, err := region.New(f.ds, max(f.oneChunk, f.halfBudget()))
	if err != nil {
		return err
	}
	defer reader.Cache().Close()
	for _, v := range f.describing(f.variable) {
		spec.Variables = append(spec.Variables, reader.Whole(v).Show(dataset.Stored))
	}
	spec.Variables = netcdf4.Place(spec.Variables, slices.Repeat([]place.Location{f.variable.Space.Location}, len(w.results)))
	file, err := netcdf4.New(spec)
	if err != nil {
		return err
	}
	return w.publish(ctx, file)
}

// stored returns a result whose cells are its chunks' files.
func (f netCDFFormat) stored(w *writer, r result) (render.Variable, error) {
	e, chunks := r.encoder.(netCDFEncoder), newJoined(w.folder)
	v := render.Variable{
		Name: r.array.Name, Dims: r.array.Dims, Shape: r.array.Shape(), DType: e.dtype, Cells: chunks, Costly: true,
		Attrs: r.array.Attrs.Without("_CRS"), // which is for GDAL's reader of Zarr
	}
	for index := range nd.Whole(e.grid.Counts()).Indices() {
		if err := chunks.add(e.Key(index), nil); err != nil {
			return v, err
		}
	}
	if len(v.Dims) > 0 {
		v.Chunk = e.grid.Largest()
	}
	if e.deflates {
		v.Deflated = chunks.offsets
	} else if chunks.Size() != int64(nd.Cells(v.StoredShape())*v.DType.Size) {
		return v, fmt.Errorf("the chunks of %s are damaged: %w", w.out.Path, outdir.ErrOccupied)
	}
	return v, nil
}
