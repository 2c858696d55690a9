package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/halofs/halofs/internal/codec"
)

const oceanChunkBytes = 400 * 500 * 4

func init() {
	register(
		decode("blosc", oceanBlosc, "U/?.*", 20, codec.Blosc, side{name: "c-blosc", must: 0.9, aim: 1.2}),
		decode("zstd", oceanZstd, "U/c/?/*/*", 5, codec.Zstd, side{name: "libzstd"}),
	)
}

// decode takes the chunks of ten levels, already in memory, through one codec several times.
func decode(name string, ocean fixture, pattern string, passes int, decompress codec.Decompressor, peer side) workload {
	peer.run = direct(ocean, "decode.py", pattern, name, strconv.Itoa(passes))
	return workload{
		name:  "decode-" + name,
		about: "one thread decodes the drift's " + name + " chunks from memory",
		data:  []fixture{ocean},
		sides: []side{
			{name: ours, run: func(t *trial) error {
				return t.decode(filepath.Join(t.path(ocean), pattern), passes, decompress)
			}},
			peer,
		},
	}
}

func (t *trial) decode(pattern string, passes int, decompress codec.Decompressor) error {
	files, err := filepath.Glob(pattern)
	if err != nil {
		return err
	}
	chunks, cells, digest := make([][]byte, len(files)), make([]byte, oceanChunkBytes), sha256.New()
	for i, file := range files {
		if chunks[i], err = os.ReadFile(file); err != nil {
			return err
		}
		if err := codec.Exactly(decompress, cells, chunks[i]); err != nil {
			return err
		}
		digest.Write(cells)
	}
	start := time.Now()
	for i := range passes * len(chunks) {
		if err := codec.Exactly(decompress, cells, chunks[i%len(chunks)]); err != nil {
			return err
		}
	}
	t.Figures[seconds], t.Digest = time.Since(start).Seconds(), fmt.Sprintf("%x", digest.Sum(nil)[:8])
	return nil
}
