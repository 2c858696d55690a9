package zarr

import (
	"errors"
	"fmt"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/codec"
	"github.com/halofs/halofs/nd"
)

const (
	maxCodecs = 16 // in one chain
	// maxStoredBytes bounds every buffer on the way from an object to a chunk.
	maxStoredBytes = 2 * array.MaxChunkBytes
)

var errTooManyCodecs = fmt.Errorf("the codecs are past the limit of %d in one chain", maxCodecs)

func unsupportedCodec(name string) error { return fmt.Errorf("the codec %.80q is not supported", name) }

// chain is an array's codecs. Its transpositions are joined into one, which comes first.
type chain struct {
	dtype  array.DType
	order  []int   // stored axis i is array axis order[i]; nil if they are the same
	stages []stage // in the order of encoding
	shard  *sharding
	names  []string // of its filters and byte codecs, for users
}

// stage is one codec. The shape that it is given is the chunk's, in stored axes.
type stage struct {
	// size gives the encoded length of n decoded bytes, or a bound on it if not exact.
	size  func(n int, shape []int) int
	exact bool
	// A stage decodes into dst or, if it is a checksum, gives a part of src.
	decode func(dst, src []byte, shape []int) (int, error)
	verify func(src []byte) ([]byte, error)
}

func sameSize(n int, _ []int) int { return n }

func (c *chain) transpose(order []int) {
	if c.order != nil {
		order = permute(c.order, order)
	}
	if c.order = order; isIdentity(order) {
		c.order = nil
	}
}

func isIdentity(order []int) bool {
	for i, d := range order {
		if i != d {
			return false
		}
	}
	return true
}

// permute puts values that are in array axes into stored axes.
func permute(values, order []int) []int {
	if order == nil {
		return values
	}
	stored := make([]int, len(order))
	for i, d := range order {
		stored[i] = values[d]
	}
	return stored
}

// unpermute is the inverse of permute.
func unpermute(stored, order []int) []int {
	if order == nil {
		return stored
	}
	values := make([]int, len(order))
	for i, d := range order {
		values[d] = stored[i]
	}
	return values
}

func (c *chain) swap(stored storedType) {
	if stored.swapSize() > 1 {
		c.addRearrangement(func(dst, src []byte) {
			copy(dst, src)
			stored.swap(dst)
		})
	}
}

func (c *chain) addRearrangement(undo func(dst, src []byte)) {
	c.stages = append(c.stages, stage{size: sameSize, exact: true, decode: func(dst, src []byte, _ []int) (int, error) {
		if len(src) > len(dst) {
			return 0, codec.ErrTooLong
		}
		undo(dst[:len(src)], src)
		return len(src), nil
	}})
}

var decompressors = map[string]codec.Decompressor{
	"blosc": codec.Blosc, "bz2": codec.Bzip2, "gzip": codec.Gzip, "lz4": codec.LZ4, "zlib": codec.Zlib, "zstd": codec.Zstd,
}

func (c *chain) addByteCodec(name string, config array.Attrs) error {
	c.names = append(c.names, strings.TrimSpace(name+" "+config.Text("cname")))
	checksum := stage{exact: true, size: func(n int, _ []int) int { return n + codec.ChecksumBytes }}
	switch decompress := decompressors[name]; {
	case name == "blosc" && config.Text("cname") == "snappy":
		return errors.New("snappy inside the codec blosc is not supported")
	case decompress != nil:
		c.stages = append(c.stages, stage{
			// No compressor in use grows data by nearly as much.
			size:   func(n int, _ []int) int { return n + n/4 + 4096 },
			decode: func(dst, src []byte, _ []int) (int, error) { return decompress(dst, src) },
		})
	case name == "shuffle":
		size, ok := field(config, "elementsize").(int64)
		if !ok {
			size = 4 // numcodecs' default
		}
		c.addRearrangement(func(dst, src []byte) { codec.Unshuffle(dst, src, int(size)) })
	case name == "fletcher32":
		checksum.verify = codec.Fletcher32
	case name == "crc32c" && config.Text("location") == "start":
		checksum.verify = codec.LeadingCRC32C
	case name == "crc32c":
		checksum.verify = codec.CRC32C
	default:
		return unsupportedCodec(name)
	}
	if checksum.verify != nil {
		c.stages = append(c.stages, checksum)
	}
	return nil
}

// extent is the length of a chunk at some point of its chain, or a bound on it.
type extent struct {
	bytes int
	exact bool
}

// extent follows a chunk through the first stages. A shape here is in stored axes.
func (c *chain) extent(shape []int, stages int) extent {
	e := extent{nd.Cells(shape) * c.dtype.Size, true}
	if c.dtype.Kind == array.Text {
		e = extent{maxTextBytes, false}
	}
	for i := range stages {
		e = extent{min(c.stages[i].size(e.bytes, shape), maxStoredBytes), e.exact && c.stages[i].exact}
	}
	return e
}

// storedLimit is the most bytes that a chunk of the given shape can be stored in.
func (c *chain) storedLimit(shape []int) int {
	return c.extent(permute(shape, c.order), len(c.stages)).bytes
}

// undo runs the stages backward. The first stage writes to dst, if that is
// given. The result lies in dst, in src or in held, which is for buffers.Put.
func (c *chain) undo(dst, src []byte, shape []int) (out, held []byte, err error) {
	if len(src) == 0 {
		return nil, nil, errors.New("it is empty")
	}
	if want := c.extent(shape, len(c.stages)); want.exact && len(src) != want.bytes {
		return nil, nil, fmt.Errorf("it has %d bytes, not %d", len(src), want.bytes)
	}
	for i := len(c.stages) - 1; i >= 0 && err == nil; i-- {
		s, want := &c.stages[i], c.extent(shape, i)
		var n int
		switch {
		case s.verify != nil:
			src, err = s.verify(src)
		case i == 0 && dst != nil:
			if n, err = s.decode(dst, src, shape); err == nil {
				src = dst[:n]
			}
		default:
			src, err = s.decodeNew(src, shape, want)
			buffers.Put(held)
			held = src
		}
		if err == nil && want.exact && len(src) != want.bytes {
			err = fmt.Errorf("it decodes to %d bytes, not %d", len(src), want.bytes)
		}
	}
	return src, held, err
}

// decodeNew decodes into a pooled buffer. Where only a bound is known, the buffer grows toward it.
func (s *stage) decodeNew(src []byte, shape []int, want extent) ([]byte, error) {
	room := want.bytes
	if !want.exact {
		room = min(room, 4*len(src)+64<<10)
	}
	for ; ; room = min(4*room, want.bytes) {
		dst := buffers.Get(room)
		n, err := s.decode(dst, src, shape)
		if err == nil {
			return dst[:n], nil
		}
		buffers.Put(dst)
		if room == want.bytes || !errors.Is(err, codec.ErrTooLong) {
			return nil, err
		}
	}
}

// decode fills dst with the leading corner, of shape kept, of a chunk of the
// given shape. kept is nil for the whole chunk. Both are in array axes.
func (c *chain) decode(dst, src []byte, shape, kept []int) error {
	stored := permute(shape, c.order)
	var direct []byte
	if c.order == nil && kept == nil {
		direct = dst
	}
	cells, held, err := c.undo(direct, src, stored)
	defer buffers.Put(held)
	switch {
	case err != nil:
		return err
	case direct == nil:
		if kept == nil {
			kept = shape
		}
		nd.Gather(dst, kept, cells, unpermute(nd.Strides(stored), c.order), c.dtype.Size)
	case &cells[0] != &dst[0]:
		copy(dst, cells)
	}
	return nil
}
