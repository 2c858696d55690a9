package snapshot

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/internal/store"
)

// A request to a server costs more than a few kilobytes do, so small reads fetch whole blocks, which are kept.
// Blocks are larger near a file's start, where metadata and coordinates lie as a rule. What is requested depends
// on nothing but the read itself, so that a disk cache meets the same ranges in the next mount.
const (
	headBytes      = 256 << 10
	headBlockBytes = 64 << 10
	blockBytes     = 16 << 10
	keptBlockBytes = 16 << 20  // by one Snapshot
	heldBlockBytes = 640 << 10 // by one Reader, so that other files cannot push out what it is parsing
	blockOverhead  = 160
)

type blockKey struct {
	file    *File
	content uint64
	start   int64
}

type blockCache = bytelru.Cache[blockKey, []byte]

func newBlockCache(limit int) *blockCache {
	return bytelru.New[blockKey](limit, func(block []byte) int { return len(block) + blockOverhead })
}

// Reader is one version of a File, for the time of one call of Read.
type Reader struct {
	*store.Info
	ctx     context.Context
	file    *File
	held    *blockCache           // nil for a local file
	failure atomic.Pointer[error] // a parser may keep the error to itself
}

// Err is the error of the first read that failed.
func (r *Reader) Err() error {
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// ReadAt reads all of dst or fails.
func (r *Reader) ReadAt(dst []byte, offset int64) (int, error) {
	return r.read(dst, offset, blockBytes/2)
}

// Scattered is the reader for small parts that have nothing of use beside them.
func (r *Reader) Scattered() io.ReaderAt { return scattered{r} }

type scattered struct{ *Reader }

func (s scattered) ReadAt(dst []byte, offset int64) (int, error) { return s.read(dst, offset, 0) }

// Expect starts to fetch from a server what a small read at offset will need.
func (r *Reader) Expect(offset int64) {
	if r.file.remote && offset >= 0 && offset < r.Size {
		if _, held := r.held.Get(r.blockAt(offset)); !held {
			store.Ahead(func() { _, _ = r.block(offset) })
		}
	}
}

// read goes by blocks for up to small bytes, and for more near the file's start.
func (r *Reader) read(dst []byte, offset int64, small int) (n int, err error) {
	end := offset + int64(len(dst))
	if end <= headBytes {
		small = headBlockBytes
	}
	if !r.file.remote || len(dst) > small || offset < 0 || end > r.Size {
		err = r.fetch(dst, offset)
	} else {
		if r.blockAt(offset) != r.blockAt(end-1) {
			r.Expect(end - 1)
		}
		for err == nil && n < len(dst) {
			var rest []byte
			rest, err = r.block(offset + int64(n))
			n += copy(dst[n:], rest)
		}
	}
	if err == nil {
		return len(dst), nil
	}
	failure := r.file.explain(nil, err)
	r.failure.CompareAndSwap(nil, &failure)
	return 0, failure
}

func (r *Reader) fetch(dst []byte, offset int64) error {
	_, err := GetSame(r.ctx, r.file.store, r.file.key, store.Into(dst, offset), r.Info)
	return err
}

func blockSizeAt(offset int64) int64 {
	if offset < headBytes {
		return headBlockBytes
	}
	return blockBytes
}

func (r *Reader) blockAt(offset int64) blockKey {
	return blockKey{r.file, r.Version.Content, offset - offset%blockSizeAt(offset)}
}

// block returns the bytes from offset to the end of its block.
func (r *Reader) block(offset int64) ([]byte, error) {
	key := r.blockAt(offset)
	block, err := r.held.Load(key, func() ([]byte, error) {
		return r.file.snapshot.blocks.Load(key, func() ([]byte, error) {
			block := make([]byte, min(blockSizeAt(offset), r.Size-key.start))
			return block, r.fetch(block, key.start)
		})
	})
	if err != nil {
		return nil, err
	}
	return block[offset-key.start:], nil
}
