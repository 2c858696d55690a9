package zarr

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
)

// anchor is an array's own metadata as it was opened. While the store still
// has it, a missing chunk is an absent chunk and not a missing array.
type anchor struct {
	store   store.Store
	key     string
	entry   string // the array's document within the consolidated one at key, if it has none of its own
	shape   []int
	essence []byte
	sound   atomic.Pointer[revision] // the last one found to hold
}

type revision struct {
	version string
	longer  bool // than when it was opened
}

func newAnchor(c *catalog, n *node, shape []int) *anchor {
	a := &anchor{store: c.store, key: n.key, shape: shape, essence: essence(n.fields)}
	if c.only != nil {
		a.key, a.entry = c.only.key, n.key
	}
	a.sound.Store(&revision{version: n.version})
	return a
}

// essence is what an append leaves alone, in an order that no writer affects.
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

// check is a store.Anchor. It fails if the array is gone, or is no longer this array or a longer one.
func (a *anchor) check(ctx context.Context) (store.Object, error) {
	probe, err := a.store.Get(ctx, a.key, store.Part(0, 1))
	buffers.Put(probe.Data)
	sound := a.sound.Load()
	if err == nil && probe.Version != sound.version {
		sound = &revision{version: probe.Version}
		if sound.longer, err = a.compare(ctx); err == nil {
			a.sound.Store(sound)
		}
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		return store.Object{}, fmt.Errorf("the array %w: %s is gone", store.ErrVanished, a.key)
	case err != nil || sound.longer || a.entry != "":
		return store.Object{}, err
	}
	return store.Object{Modified: probe.Modified, Read: probe.Read}, nil
}

func (a *anchor) compare(ctx context.Context) (longer bool, err error) {
	doc, err := readDocument(ctx, a.store, a.key, func(store.Object) {})
	if err != nil {
		return false, err
	}
	if a.entry != "" {
		doc.fields = doc.fields.Object("metadata").Object(a.entry)
	}
	shape, err := lengths(doc.fields, "shape", 0)
	noShorter := func(now, then int) bool { return now >= then }
	if err != nil || !slices.EqualFunc(shape, a.shape, noShorter) || !bytes.Equal(essence(doc.fields), a.essence) {
		return false, store.ErrChanged
	}
	return !slices.Equal(shape, a.shape), nil
}
