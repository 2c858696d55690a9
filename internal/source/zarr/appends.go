package zarr

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/snapshot"
	"github.com/halofs/halofs/nd"
)

// metadata tells the snapshot where an array's document is, and what an append may do to it.
func (c *catalog) metadata(n *node, shape []int) snapshot.Metadata {
	key, inner, was := n.key, n.key, essence(n.fields)
	if c.only {
		key = consolidatedDocument
	}
	return snapshot.Metadata{Key: key, Info: n.info, Compare: func(ctx context.Context) (longer bool, err error) {
		doc, err := readDocument(ctx, c.store, key)
		if err != nil {
			return false, err
		}
		if c.only {
			doc.fields = doc.fields.Object("metadata").Object(inner)
		}
		now, err := lengths(doc.fields, "shape", 0)
		noShorter := func(now, then int) bool { return now >= then }
		if err != nil || !slices.EqualFunc(now, shape, noShorter) || !bytes.Equal(essence(doc.fields), was) {
			return false, store.ErrChanged
		}
		return !slices.Equal(now, shape), nil
	}}
}

// essence spells the metadata that an append leaves alone, the same way however a writer orders or formats it.
func essence(fields array.Attrs) []byte {
	var kept array.Attrs
	for _, name := range []string{"dtype", "data_type", "chunks", "order", "fill_value"} {
		value, _ := fields.Get(name)
		if number, ok := fields.Float(name); ok {
			value = number
		}
		kept = append(kept, array.Attr{Name: name, Value: value})
	}
	chunkShape, _ := fields.Object("chunk_grid").Object("configuration").Get("chunk_shape")
	nested := fields.Text("dimension_separator") == "/"
	keys, _ := parseKeys3(fields)
	return array.AppendJSON(kept.JSON(), []any{chunkShape, nested, keys.prefix, keys.separator})
}

// Bounds on readStaticArrays, in decoded bytes.
const (
	maxStaticBytes  = 128 << 20
	maxStaticChunk  = 16 << 20
	staticChunkCost = 16 << 10 // for fetching a chunk, however small
)

// readStaticArrays reads, in the background and smallest first, the local arrays that xarray writes again
// whenever it appends, so that the snapshot knows their bytes when they return. They are those
// without the dimension that grows, which is taken to lead the largest array of the highest rank.
func (s *source) readStaticArrays(arrays []*array.Array) {
	if traits := s.store.Traits(); traits.Remote || traits.Immutable {
		return
	}
	arrays = slices.SortedFunc(slices.Values(arrays), func(a, b *array.Array) int {
		return cmp.Or(len(a.Dims)-len(b.Dims), nd.Cells(a.Shape())-nd.Cells(b.Shape()))
	})
	var static []array.Array // copies, since a dataset edits its arrays
	for _, a := range arrays {
		if dims := arrays[len(arrays)-1].Dims; len(dims) > 0 && !slices.Contains(a.Dims, dims[0]) && a.ChunkBytes() <= maxStaticChunk {
			static = append(static, *a)
		}
	}
	s.snapshot.Go(func(ctx context.Context) {
		room := maxStaticBytes
		for _, a := range static {
			if a.ReadText != nil && nd.Cells(a.Shape()) <= staticChunkCost {
				_, _ = a.ReadText(ctx)
			}
			for index := range nd.Whole(a.Chunks.Counts()).Indices() {
				size := a.Chunks.Chunk(index).Cells() * a.DType.Size
				if room -= size + staticChunkCost; room < 0 || ctx.Err() != nil {
					return
				} else if a.ReadChunk != nil {
					cells := buffers.Get(size)
					_ = a.ReadChunk(ctx, index, cells) // A reader meets the error again.
					buffers.Put(cells)
				}
			}
		}
	})
}
