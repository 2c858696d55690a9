package sweep

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/crs"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// placingAttrs say where cells lie. All other attributes speak of the old values.
var placingAttrs = []string{
	"coordinates", "grid_mapping", "_CRS", "crs", "transform", "GeoTransform", "AREA_OR_POINT", "proj", "spatial",
	"dggs", "zarr_conventions", "mesh", "location", "CDI_grid_type", "number_of_grid_in_reference", "cell_measures",
}

func resultAttrs(v *dataset.Variable, units string) array.Attrs {
	attrs := slices.DeleteFunc(slices.Clone(v.Attrs), func(attr array.Attr) bool {
		family, _, _ := strings.Cut(attr.Name, ":")
		return !slices.Contains(placingAttrs, family)
	})
	if units != "" {
		attrs = attrs.With("units", units)
	}
	if _, calendar := cf.TimeUnits(v.Array, nil); calendar != "" && cf.IsDateUnits(units) {
		attrs = attrs.With("calendar", calendar)
	}
	// Older versions of GDAL read no grid mapping. They take coordinates to be in the units of the CRS.
	if s := v.Space; s.CRS.WKT != "" && s.Transform != nil && (s.X == nil || crs.Scale(s.CRS, s.X.Array) == 1) {
		attrs = attrs.WithDefault("_CRS", array.Attrs{{Name: "wkt", Value: s.CRS.WKT}})
	}
	return attrs
}

// describing lists the variables that a result needs in order to lie where the swept one does.
// A term, such as the surface pressure under hybrid levels, brings what describes it in turn.
func (s *Sweep) describing() []*dataset.Variable {
	all := []*dataset.Variable{s.variable}
	for i := 0; i < len(all); i++ {
		for _, v := range slices.Concat(s.ds.Companions(all[i]), s.ds.GridParts(all[i]), s.ds.Terms(all[i])) {
			if !slices.Contains(all, v) {
				all = append(all, v)
			}
		}
	}
	return all[1:]
}

// companions returns the describing variables on regular chunks, with their encoders.
func (w *zarrWriter) companions() (arrays []*array.Array, encoders []*zarr.Encoder, err error) {
	for _, v := range w.describing() {
		if v.Name == w.result.Name {
			return nil, nil, fmt.Errorf("the result cannot be named %s, like one of its coordinates", v.Name)
		}
		a := *v.Array
		if !isRegular(a.Chunks) {
			a.Chunks = regular(a.Chunks)
			a.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
				return v.ReadInto(ctx, a.Chunks.Chunk(index), dst)
			}
		}
		encoder, err := zarr.NewEncoder(&a, w.options)
		if err != nil {
			return nil, nil, err
		}
		arrays, encoders = append(arrays, &a), append(encoders, encoder)
	}
	return arrays, encoders, nil
}

// announce writes the coordinates, and only then the metadata that lets any array open.
func (w *zarrWriter) announce(ctx context.Context) error {
	arrays, encoders, err := w.companions()
	if err != nil {
		return err
	}
	if err := cmp.Or(w.copyArrays(ctx, arrays, encoders), w.folder.Wait()); err != nil {
		return err
	}
	if err := w.folder.Sync(); err != nil {
		return err
	}
	attrs := w.ds.Attrs.With(outdir.Attribute, w.folder.Record())
	for _, document := range zarr.Documents(w.options, attrs, append(encoders, w.encoder)) {
		if err := w.folder.Write(document.Key, document.Data); err != nil {
			return err
		}
	}
	return nil
}

func (w *zarrWriter) copyArrays(ctx context.Context, arrays []*array.Array, encoders []*zarr.Encoder) error {
	for i, a := range arrays {
		for index := range nd.Whole(a.Chunks.Counts()).Indices() {
			if err := w.copyChunk(ctx, a, encoders[i], index); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *zarrWriter) copyChunk(ctx context.Context, a *array.Array, e *zarr.Encoder, index []int) error {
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
