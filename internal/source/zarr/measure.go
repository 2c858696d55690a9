package zarr

import (
	"context"
	"errors"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
)

// A sizer is a store of references, which knows the size of an object without asking where it lies.
type sizer interface {
	SizeOf(ctx context.Context, key string) (int64, error)
}

// measure is the array's Measure. It counts whole shards, with their indexes.
func (r *reader) measure(ctx context.Context, most int) (array.Storage, error) {
	storage, err := array.MeasureChunks(ctx, r.grid.cells.Counts(), most, func(index []int) (int64, error) {
		size, err := sizeOf(ctx, r.source.store, r.keys.key(r.folder, index))
		switch {
		case errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) && r.source.store.Traits().DeniedIsAbsent:
			return 0, nil
		case size <= 0: // No chunk is empty, so the store does not say.
			return array.UnknownSize, err
		}
		return size, err
	})
	storage.Codecs = r.chain.codecNames()
	return storage, err
}

func sizeOf(ctx context.Context, s store.Store, key string) (int64, error) {
	if references, ok := s.(sizer); ok {
		return references.SizeOf(ctx, key)
	}
	object, err := s.Get(ctx, key, store.Request{})
	return object.Size, err
}

func (c *chain) codecNames() []string {
	if c.shard == nil {
		return c.names
	}
	return slices.Concat(c.shard.chain.codecNames(), []string{"shards"}, c.names)
}
