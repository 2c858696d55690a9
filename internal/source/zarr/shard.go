package zarr

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/nd"
)

const (
	indexEntryBytes = 16
	maxShardChunks  = 1 << 22
)

// sharding is the codec sharding_indexed. Its shapes are in the axes that the
// shard is stored in, which a transposition before it may have reordered.
type sharding struct {
	inner        []int
	chain, index *chain
	indexFirst   bool
	fill         []byte
}

func (c *chain) addSharding(config array.Attrs, dtype array.DType, fill []byte, rank int) (err error) {
	if len(c.stages) > 0 {
		return errors.New("a filter before the codec sharding_indexed is not supported")
	}
	s := &sharding{fill: fill}
	if s.inner, err = lengths(config, "chunk_shape", 1); err != nil {
		return err
	}
	if len(s.inner) != rank {
		return fmt.Errorf("the inner chunks have %d dimensions, but the array has %d", len(s.inner), rank)
	}
	if err = array.CheckSize(nil, s.inner, dtype.Size); err != nil {
		return err
	}
	if s.chain, err = parseChain3(field(config, "codecs"), dtype, fill, rank); err != nil {
		return err
	}
	if s.index, err = parseChain3(field(config, "index_codecs"), array.Uint64, nil, rank+1); err != nil {
		return err
	}
	for _, stage := range s.index.stages {
		if !stage.exact {
			return errors.New("a compressed shard index is not supported")
		}
	}
	location := field(config, "index_location")
	if location != nil && location != "start" && location != "end" {
		return fmt.Errorf("the index_location %s is not supported", spell(location))
	}
	s.indexFirst = location == "start"
	if nested := s.chain.shard; nested != nil {
		if err := nested.check(permute(s.inner, s.chain.order)); err != nil {
			return err
		}
	}
	c.shard = s
	c.stages = append(c.stages, stage{size: s.limit, decode: s.decode})
	return nil
}

// limit bounds a shard that is decoded whole. It allows as much again for gaps between the chunks.
func (s *sharding) limit(_ int, shape []int) int {
	chunks := nd.Cells(s.indexShape(shape)) / 2
	return 2*chunks*(s.chain.storedLimit(s.inner)+indexEntryBytes) + 1<<20
}

// hasRanges reports whether inner chunks can be read on their own, which any codec after the sharding prevents.
func (c *chain) hasRanges() bool { return c.shard != nil && len(c.stages) == 1 }

// check refuses a shard that its inner chunks do not divide, or that has too many.
func (s *sharding) check(shape []int) error {
	room := maxShardChunks
	for d, n := range shape {
		if n%s.inner[d] != 0 {
			return fmt.Errorf("inner chunks of shape %v do not divide a shard of shape %v", s.inner, shape)
		}
		room /= n / s.inner[d]
	}
	if room == 0 {
		return fmt.Errorf("a shard of shape %v is past the limit of %d inner chunks", shape, maxShardChunks)
	}
	return nil
}

func (l *layout) checkShards() error {
	s := l.chain.shard
	if s == nil || nd.Cells(l.grid.cells.Counts()) == 0 {
		return nil
	}
	inner := unpermute(s.inner, l.chain.order)
	for d, axis := range l.grid.cells {
		divides := l.grid.last[d]%inner[d] == 0
		for i := 0; i < axis.Count()-1 && (i == 0 || !axis.IsRegular()); i++ {
			divides = divides && axis.Chunk(i).Len()%inner[d] == 0
		}
		if !divides {
			return fmt.Errorf("inner chunks of shape %v do not divide the shards along dimension %d", inner, d)
		}
	}
	return s.check(permute(l.grid.largest(), l.chain.order))
}

// indexShape is the number of inner chunks along each axis of a shard, then 2.
func (s *sharding) indexShape(shape []int) []int {
	counts := make([]int, len(shape), len(shape)+1)
	for d, n := range shape {
		counts[d] = n / s.inner[d]
	}
	return append(counts, 2)
}

func (s *sharding) indexSpan(shape []int) store.Request {
	length := int64(s.index.storedLimit(s.indexShape(shape)))
	if s.indexFirst {
		return store.Part(0, length)
	}
	return store.Tail(length)
}

// shardIndex is the offset and length of each inner chunk, as little-endian uint64.
type shardIndex []byte

func (s *sharding) decodeIndex(src []byte, shape []int) (shardIndex, error) {
	counts := s.indexShape(shape)
	index := make([]byte, nd.Cells(counts)*array.Uint64.Size)
	if err := s.index.decode(index, src, counts, nil); err != nil {
		return nil, fmt.Errorf("the shard index: %w", err)
	}
	return index, nil
}

// locate finds the inner chunk at a position in C order.
func (s *sharding) locate(index shardIndex, position int) (span store.Request, present bool, err error) {
	entry := index[position*indexEntryBytes:]
	offset, length := binary.LittleEndian.Uint64(entry), binary.LittleEndian.Uint64(entry[8:])
	if offset == math.MaxUint64 && length == math.MaxUint64 {
		return span, false, nil
	}
	if offset > array.MaxArrayBytes || length == 0 || length > uint64(s.chain.storedLimit(s.inner)) {
		return span, false, fmt.Errorf("the shard index is corrupt: it gives %d bytes at offset %d", length, offset)
	}
	return store.Part(int64(offset), int64(length)), true, nil
}

// decode unpacks a whole shard that is in memory, as a nested or compressed one is.
func (s *sharding) decode(dst, src []byte, shape []int) (int, error) {
	part := func(span store.Request) ([]byte, error) {
		offset, length, err := span.Locate(int64(len(src)))
		return src[offset:][:length], err
	}
	encoded, err := part(s.indexSpan(shape))
	if err != nil {
		return 0, err
	}
	index, err := s.decodeIndex(encoded, shape)
	if err != nil {
		return 0, err
	}
	size, grid, whole := s.chain.dtype.Size, nd.RegularGrid(shape, s.inner), nd.Whole(shape)
	cells := buffers.Get(nd.Cells(s.inner) * size)
	defer buffers.Put(cells)
	position := 0
	for at := range nd.Whole(grid.Counts()).Indices() {
		span, present, err := s.locate(index, position)
		if !present {
			fillCells(cells, s.fill, size)
		} else if encoded, err = part(span); err == nil {
			err = s.chain.decode(cells, encoded, s.inner, nil)
		}
		if err != nil {
			return 0, err
		}
		nd.Copy(dst, whole, cells, grid.Chunk(at), size)
		position++
	}
	return whole.Cells() * size, nil
}
