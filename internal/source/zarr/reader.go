package zarr

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/snapshot"
	"github.com/halofs/halofs/nd"
)

// reader fetches and decodes the chunks of one array.
type reader struct {
	*layout
	name, folder string
	source       *source
	watch        *snapshot.Watch

	// The units that decode on their own: the layout's chunks, or the inner chunks of its shards.
	chunks nd.Grid
	codecs *chain
	inner  []int // their shape in array axes, if they are inner chunks
}

func parseLayout(n *node) (*layout, error) {
	if n.format == 3 {
		return parseLayout3(n.fields, n.attrs)
	}
	return parseLayout2(n.fields, n.attrs)
}

func (s *source) openArray(name string, n *node) (*array.Array, error) {
	l, err := parseLayout(n)
	if err != nil {
		return nil, err
	}
	r := &reader{layout: l, name: name, folder: n.path, source: s, chunks: l.grid.cells, codecs: l.chain}
	shape, largest := l.grid.cells.Shape(), l.grid.largest()
	if l.chain.hasRanges() {
		r.inner = unpermute(l.chain.shard.inner, l.chain.order)
		r.chunks, largest = nd.RegularGrid(shape, r.inner), r.inner
		inner := l.chain.shard.chain
		r.codecs = &chain{dtype: inner.dtype, order: l.chain.order, stages: inner.stages}
		if inner.order != nil {
			r.codecs.transpose(inner.order)
		}
	}
	if err := array.CheckSize(shape, largest, l.dtype.Size); err != nil {
		return nil, err
	}
	r.watch = s.snapshot.Watch(s.store, n.path, s.catalog.metadata(n, shape))
	a := &array.Array{Name: name, Dims: l.dims, DType: l.dtype, Chunks: r.chunks, Attrs: l.attrs, AttrsFromJSON: !l.typed, NoData: l.noData}
	if s.store.Traits().References {
		// Format 3 is also what Icechunk's own chunks have. There a NetCDF variable shows by its fill value.
		if implied := packing.ImpliedFill(a.DType, a.Attrs); n.format == 2 || a.NoData == nil && bytes.Equal(l.fill, implied) {
			a.NoData = implied
		}
	}
	a.WriteVersions = r.watch.WriteVersions
	if l.dtype.Kind == array.Text {
		a.ReadText = r.readText
	} else {
		a.ReadChunk = r.readChunk
	}
	a.Measure = r.measure
	return a, nil
}

func (r *reader) readChunk(ctx context.Context, index []int, dst []byte) error {
	shape := r.storedShape(index)
	present, err := r.fetch(ctx, index, func(src []byte) ([]byte, error) {
		if len(dst) == nd.Cells(shape)*r.dtype.Size {
			return src, r.codecs.decode(dst, src, shape, nil)
		}
		// An append writes a last chunk again with more cells, and those within the array stay the same.
		return dst, r.codecs.decode(dst, src, shape, r.chunks.Chunk(index).Shape())
	})
	if err == nil && !present {
		fillCells(dst, r.fill, r.dtype.Size)
	}
	return err
}

// storedShape is a chunk's shape before it is cropped to the array.
func (r *reader) storedShape(index []int) []int {
	if r.inner != nil {
		return r.inner
	}
	return r.grid.shape(index)
}

// A decoder takes a chunk's stored bytes, and returns those that tell this version of it from another.
type decoder func(stored []byte) (identity []byte, err error)

// fetch hands a chunk's bytes to decode, unless the chunk is absent. It fails
// unless the outcome belongs to the state of the store that was opened.
func (r *reader) fetch(ctx context.Context, index []int, decode decoder) (present bool, err error) {
	if r.inner != nil {
		return r.fetchInner(ctx, index, decode)
	}
	key := r.keys.key(r.folder, index)
	object, err := r.watch.Get(ctx, key, store.All(int64(r.codecs.storedLimit(r.grid.shape(index)))))
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	} else if err == nil {
		err = r.admit(ctx, key, snapshot.Whole, object.Info, object.Data, decode)
	}
	if err != nil {
		return false, fmt.Errorf("%s: chunk %s: %w", r.name, key, err)
	}
	return true, nil
}

func (r *reader) admit(ctx context.Context, key string, part int, info store.Info, stored []byte, decode decoder) error {
	defer buffers.Put(stored)
	identity, err := decode(stored)
	if err != nil {
		return r.watch.Explain(ctx, err)
	}
	return r.watch.Admit(ctx, key, part, info, identity)
}

func (r *reader) fetchInner(ctx context.Context, index []int, decode decoder) (present bool, err error) {
	rank := len(index)
	both := make([]int, 2*rank)
	outer, within := both[:rank], both[rank:]
	for d, axis := range r.grid.cells {
		outer[d] = axis.Find(index[d] * r.inner[d])
		within[d] = index[d] - axis.Chunk(outer[d]).Start/r.inner[d]
	}
	key := r.keys.key(r.folder, outer)
	shape := permute(r.grid.shape(outer), r.chain.order)
	position := nd.Ravel(permute(within, r.chain.order), r.chain.shard.indexShape(shape))
	for again := true; ; again = false {
		var shard *openShard
		shard, err = r.source.indexes.Load(key, func() (*openShard, error) { return r.openShard(ctx, key, shape) })
		if err == nil {
			if present, err = r.fetchPart(ctx, key, shard, position, decode); err == nil {
				return present, nil
			}
			// The shard may have been rewritten, so its index is not to be trusted.
			r.source.indexes.RemoveIf(key, func(kept *openShard) bool { return kept == shard })
		}
		if !again || !errors.Is(err, store.ErrChanged) {
			return false, fmt.Errorf("%s: shard %s, chunk %v: %w", r.name, key, within, err)
		}
	}
}

func (r *reader) openShard(ctx context.Context, key string, shape []int) (*openShard, error) {
	object, err := r.watch.Get(ctx, key, r.chain.shard.indexSpan(shape))
	if errors.Is(err, store.ErrNotFound) {
		return &openShard{}, nil
	} else if err != nil {
		return nil, err
	}
	defer buffers.Put(object.Data)
	index, err := r.chain.shard.decodeIndex(object.Data, shape)
	if err != nil {
		return nil, r.watch.Explain(ctx, err)
	}
	return &openShard{index, object.Info}, nil
}

func (r *reader) fetchPart(ctx context.Context, key string, shard *openShard, position int, decode decoder) (bool, error) {
	if shard.index == nil {
		return false, nil
	}
	span, present, err := r.chain.shard.locate(shard.index, position)
	if err != nil {
		return false, r.watch.Explain(ctx, err)
	}
	if !present {
		return false, r.watch.Admit(ctx, key, 1+position, shard.info, nil)
	}
	object, err := snapshot.GetSame(ctx, r.source.store, key, span, &shard.info)
	if errors.Is(err, store.ErrNotFound) {
		return false, store.ErrChanged
	} else if err != nil {
		return false, err
	}
	return true, r.admit(ctx, key, 1+position, shard.info, object.Data, decode)
}
