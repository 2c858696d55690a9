package zarr

import (
	"context"
	"errors"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
)

// measure is the array's Measure. It counts whole shards, with their indexes.
func (r *reader) measure(ctx context.Context, most int) (array.Storage, error) {
	storage, err := array.MeasureChunks(ctx, r.grid.cells.Counts(), most, func(index []int) (int64, error) {
		object, err := r.source.store.Get(ctx, r.keys.key(r.folder, index), store.Request{})
		switch {
		case errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) && r.source.store.Traits().DeniedIsAbsent:
			return 0, nil
		case object.Size <= 0: // No chunk is empty, so the store does not say.
			return array.UnknownSize, err
		}
		return object.Size, err
	})
	storage.Codecs = r.chain.codecNames()
	return storage, err
}

func (c *chain) codecNames() []string {
	if c.shard == nil {
		return c.names
	}
	return slices.Concat(c.shard.chain.codecNames(), []string{"shards"}, c.names)
}
