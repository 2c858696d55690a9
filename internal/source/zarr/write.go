package zarr

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
)

// Write stores a group of arrays in a folder, a chunk at a time. The metadata
// comes last, so a new folder does not open as a store until it is complete.
func Write(ctx context.Context, folder string, options Options, attrs array.Attrs, arrays ...*array.Array) (err error) {
	if err := options.Check(); err != nil {
		return err
	}
	encoders := make([]*Encoder, len(arrays))
	for i, a := range arrays {
		if encoders[i], err = NewEncoder(a, options); err != nil {
			return err
		}
	}
	for _, e := range encoders {
		if err := e.writeChunks(ctx, folder); err != nil {
			return err
		}
	}
	for _, document := range Documents(options, attrs, encoders) {
		if err := writeFile(filepath.Join(folder, document.Key), document.Data); err != nil {
			return err
		}
	}
	return nil
}

func (e *Encoder) writeChunks(ctx context.Context, folder string) error {
	a := e.array
	writes, writeCtx := errgroup.WithContext(ctx)
	writes.SetLimit(runtime.GOMAXPROCS(0))
	for index := range nd.Whole(a.Chunks.Counts()).Indices() {
		if writeCtx.Err() != nil {
			break
		}
		index := slices.Clone(index)
		writes.Go(func() error {
			cells := buffers.Get(a.Chunks.Chunk(index).Cells() * a.DType.Size)
			defer buffers.Put(cells)
			if err := a.ReadChunk(writeCtx, index, cells); err != nil {
				return err
			}
			object := e.Encode(index, cells)
			defer buffers.Put(object)
			return writeFile(filepath.Join(folder, e.Key(index)), object)
		})
	}
	return cmp.Or(writes.Wait(), ctx.Err())
}

// writeFile makes a file appear whole or not at all.
func writeFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	partial := name + "." + rand.Text() + ".partial"
	err := os.WriteFile(partial, data, 0o666)
	if err == nil {
		err = os.Rename(partial, name)
	}
	if err != nil {
		_ = os.Remove(partial)
	}
	return err
}
