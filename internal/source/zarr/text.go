package zarr

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
)

const (
	textCodec    = "vlen-utf8"
	maxTextBytes = 256 << 20 // one decoded chunk of text
	stringBytes  = 16        // what a string costs besides its content
)

var errBadText = errors.New(textCodec + ": corrupt data")

func (r *reader) readText(ctx context.Context) ([]string, error) {
	shape := r.chunks.Shape()
	room := array.MaxWholeBytes - min(nd.Cells(shape), array.MaxWholeBytes)*stringBytes
	tooLarge := fmt.Errorf("%s: the text is past the limit of %d MiB for an array that is read whole", r.name, array.MaxWholeBytes>>20)
	if room < 0 {
		return nil, tooLarge
	}
	texts, fill := make([]string, nd.Cells(shape)), string(r.fill)
	for index := range nd.Whole(r.chunks.Counts()).Indices() {
		stored := permute(r.storedShape(index), r.codecs.order)
		var items []string
		present, err := r.fetch(ctx, index, func(src []byte) ([]byte, error) {
			encoded, held, err := r.codecs.undo(nil, src, stored)
			defer buffers.Put(held)
			if err == nil {
				room -= len(encoded)
				items, err = splitText(encoded, nd.Cells(stored))
			}
			return src, err
		})
		if err != nil {
			return nil, err
		} else if room < 0 {
			return nil, tooLarge
		}
		box, strides := r.chunks.Chunk(index), unpermute(nd.Strides(stored), r.codecs.order)
		for at := range box.Indices() {
			text := fill
			if present {
				position := 0
				for d, i := range at {
					position += (i - box[d].Start) * strides[d]
				}
				text = items[position]
			}
			texts[nd.Ravel(at, shape)] = text
		}
	}
	return texts, nil
}

// splitText reads a count, then the length and bytes of each item.
func splitText(src []byte, count int) ([]string, error) {
	if len(src)/4 <= count || int(binary.LittleEndian.Uint32(src)) != count {
		return nil, errBadText
	}
	items := make([]string, count)
	src = src[4:]
	for i := range items {
		if len(src) < 4 || int(binary.LittleEndian.Uint32(src)) > len(src)-4 {
			return nil, errBadText
		}
		items[i] = string(src[4:][:binary.LittleEndian.Uint32(src)])
		src = src[4+len(items[i]):]
	}
	if len(src) > 0 {
		return nil, errBadText
	}
	return items, nil
}
