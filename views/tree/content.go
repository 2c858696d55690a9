package tree

import (
	"context"
	"sort"
	"sync"

	"github.com/halofs/halofs/internal/buffers"
)

// Content is bytes that are computed when they are read.
type Content interface {
	Size() int64
	// ReadAt writes every byte of dst or fails. The range lies within Size.
	ReadAt(ctx context.Context, dst []byte, offset int64) error
}

// Bytes is content that is already in memory.
type Bytes []byte

// Size implements Content.
func (b Bytes) Size() int64 { return int64(len(b)) }

// ReadAt implements Content.
func (b Bytes) ReadAt(_ context.Context, dst []byte, offset int64) error {
	copy(dst, b[offset:])
	return nil
}

// ReadAll returns the whole of a content.
func ReadAll(ctx context.Context, c Content) ([]byte, error) {
	data := make([]byte, c.Size())
	return data, c.ReadAt(ctx, data, 0)
}

// Part is content at an offset in a file.
type Part struct {
	Offset int64
	Content
}

func (p Part) end() int64 { return p.Offset + p.Size() }

// Parts is a file made of parts that ascend and do not overlap, with zeros
// between them. It ends with its last part.
type Parts []Part

// Size implements Content.
func (parts Parts) Size() int64 { return parts[len(parts)-1].end() }

// ReadAt implements Content.
func (parts Parts) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	first := sort.Search(len(parts), func(i int) bool { return parts[i].end() > offset })
	for _, part := range parts[first:] {
		gap := min(max(part.Offset-offset, 0), int64(len(dst)))
		clear(dst[:gap])
		dst, offset = dst[gap:], offset+gap
		if len(dst) == 0 {
			break
		}
		if n := min(part.end()-offset, int64(len(dst))); n > 0 {
			if err := part.ReadAt(ctx, dst[:n], offset-part.Offset); err != nil {
				return err
			}
			dst, offset = dst[n:], offset+n
		}
	}
	return nil
}

// Slice returns size bytes of c from offset.
func Slice(c Content, offset, size int64) Content { return slice{c, offset, size} }

type slice struct {
	whole        Content
	offset, size int64
}

func (s slice) Size() int64 { return s.size }

func (s slice) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	return s.whole.ReadAt(ctx, dst, s.offset+offset)
}

// Cells returns content of count cells of cellSize bytes. read is only asked for
// whole cells, from the cell first, however the file is read.
func Cells(count, cellSize int, read func(ctx context.Context, dst []byte, first int) error) Content {
	return cells{int64(count), int64(cellSize), read}
}

type cells struct {
	count, cellSize int64
	read            func(ctx context.Context, dst []byte, first int) error
}

func (c cells) Size() int64 { return c.count * c.cellSize }

func (c cells) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	first, skip := offset/c.cellSize, offset%c.cellSize
	if skip == 0 && int64(len(dst))%c.cellSize == 0 {
		return c.read(ctx, dst, int(first))
	}
	count := (skip + int64(len(dst)) + c.cellSize - 1) / c.cellSize
	whole := buffers.Get(int(count * c.cellSize))
	defer buffers.Put(whole)
	if err := c.read(ctx, whole, int(first)); err != nil {
		return err
	}
	copy(dst, whole[skip:])
	return nil
}

// Convert turns each cell of source, of fromSize bytes, into one of toSize bytes.
// A nil convert leaves source as it is.
func Convert(source Content, fromSize, toSize int, convert func(dst, src []byte)) Content {
	if convert == nil {
		return source
	}
	return Cells(int(source.Size())/fromSize, toSize, func(ctx context.Context, dst []byte, first int) error {
		src := buffers.Get(len(dst) / toSize * fromSize)
		defer buffers.Put(src)
		if err := source.ReadAt(ctx, src, int64(first*fromSize)); err != nil {
			return err
		}
		convert(dst, src)
		return nil
	})
}

// Lazy returns content of a known size that is built at its first read. A failed build is tried again.
func Lazy(size int64, build func(ctx context.Context) (Content, error)) Content {
	return &lazy{size: size, build: build}
}

type lazy struct {
	size  int64
	build func(ctx context.Context) (Content, error)

	mu    sync.Mutex
	built Content
}

func (l *lazy) Size() int64 { return l.size }

func (l *lazy) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	content, err := l.content(ctx)
	if err != nil {
		return err
	}
	return content.ReadAt(ctx, dst, offset)
}

func (l *lazy) content(ctx context.Context) (Content, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.built == nil {
		built, err := l.build(ctx)
		if err != nil {
			return nil, err
		}
		l.built = built
	}
	return l.built, nil
}
