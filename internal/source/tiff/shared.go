package tiff

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/internal/source/ranged"
)

const (
	keptTableBytes = 32 << 20
	// Tables up to this size stay with their image, if they came with its tags.
	smallTableBytes = 1 << 10
	maxSpills       = 32
)

// Shared bounds what all the files of a source keep between reads.
type Shared struct {
	tables *bytelru.Cache[*blocks, tables]
	// The collector closes a spill that is dropped, which frees its disk space.
	spills *bytelru.Cache[spillKey, spill]
}

// tables is the blocks' offsets and their sizes, as stored.
type tables [2][]byte

type spillKey struct {
	*blocks
	number int
}

// spill is a huge block, decompressed into a file with no name.
type spill struct {
	*os.File
	size int
}

// NewShared keeps nothing yet.
func NewShared() *Shared {
	return &Shared{
		tables: bytelru.New[*blocks](keptTableBytes, func(t tables) int { return len(t[0]) + len(t[1]) + 256 }),
		spills: bytelru.New[spillKey](maxSpillBytes, func(s spill) int { return max(s.size, maxSpillBytes/maxSpills) }),
	}
}

// keepTables lets go of the window that the tags were read through.
func (b *blocks) keepTables() {
	t := tables{bytes.Clone(b.offsets.data), bytes.Clone(b.sizes.data)}
	b.offsets.data, b.sizes.data = t[0], t[1]
	if len(t[0]) <= smallTableBytes && len(t[1]) <= smallTableBytes {
		return
	}
	if t[0] != nil && t[1] != nil {
		b.shared.tables.Add(b, t)
	}
	b.offsets.data, b.sizes.data = nil, nil
}

func (b *blocks) tables(ctx context.Context) (tables, error) {
	t := tables{b.offsets.data, b.sizes.data}
	if t[0] != nil && t[1] != nil {
		return t, nil
	}
	return b.shared.tables.Load(b, func() (_ tables, err error) {
		for i, l := range []list{b.offsets, b.sizes} {
			if t[i] == nil && err == nil {
				t[i], err = ranged.Read(ctx, b.file, l.offset, l.count*l.size)
			}
		}
		return t, err
	})
}

// readSpilled reads rows of a huge block. A compressed stream can be read only from its
// start, so the first read decompresses all of it, which also checks its checksum.
func (b *blocks) readSpilled(ctx context.Context, p part, rows []byte) error {
	s, err := b.shared.spills.Load(spillKey{b, p.number}, func() (spill, error) { return b.spill(ctx, p) })
	if err == nil {
		_, err = s.ReadAt(rows, int64(p.skip))
	}
	if err == io.EOF { //nolint:errorlint // ReadAt gives it bare.
		return fmt.Errorf("decodes to only %d bytes", s.size)
	}
	return err
}

func (b *blocks) spill(ctx context.Context, p part) (spill, error) {
	stored := io.NewSectionReader(fileReader{ctx, b.file}, int64(p.offset), int64(p.length))
	stream, err := b.compression.stream(bufio.NewReaderSize(stored, chunkBytes))
	if err != nil {
		return spill{}, err
	}
	defer stream.Close()
	file, err := os.CreateTemp("", "halofs-block-")
	if err != nil {
		return spill{}, fmt.Errorf("so large a block needs a temporary file, in $TMPDIR: %w", err)
	}
	_ = os.Remove(file.Name())
	whole := int64(b.rows * b.rowBytes)
	size, err := bufio.NewReaderSize(io.LimitReader(stream, whole+1), 1<<20).WriteTo(struct{ io.Writer }{file})
	if err != nil {
		_ = file.Close()
		return spill{}, err
	}
	return spill{file, int(size)}, nil
}

type fileReader struct {
	ctx  context.Context
	file ranged.File
}

func (r fileReader) ReadAt(dst []byte, offset int64) (int, error) {
	if err := ranged.ReadInto(r.ctx, r.file, dst, uint64(offset)); err != nil {
		return 0, err
	}
	return len(dst), nil
}
