package array

import "fmt"

// Limits on a source, well above real data. Readers check them before they allocate.
const (
	MaxRank          = 32
	MaxChunkBytes    = 2 << 30   // one decoded chunk
	MaxArrayBytes    = 1 << 60   // one decoded array, so that offsets never overflow
	MaxWholeBytes    = 2 << 30   // a coordinate, a mesh table or a text array
	MaxMetadataBytes = 256 << 20 // one metadata document or file header
	MaxAttrBytes     = 16 << 20  // one attribute
	MaxNesting       = 64        // of groups, JSON values, codecs and index trees
)

// CheckSize refuses an array whose rank, size or stored chunk is past a limit.
func CheckSize(shape, chunk []int, cellSize int) error {
	switch {
	case len(shape) > MaxRank:
		return fmt.Errorf("%d dimensions are past the limit of %d", len(shape), MaxRank)
	case !fits(chunk, cellSize, MaxChunkBytes):
		return fmt.Errorf("chunks of shape %v are past the limit of %d GiB for one chunk", chunk, MaxChunkBytes>>30)
	case !fits(shape, cellSize, MaxArrayBytes):
		return fmt.Errorf("shape %v is past the limit of 1 EiB for one array", shape)
	}
	return nil
}

// fits counts a length of 0 as 1, so that no partial product of a shape that fits can overflow.
func fits(shape []int, cellSize, limit int) bool {
	room := limit / max(cellSize, 1)
	for _, n := range shape {
		if n < 0 {
			return false
		}
		room /= max(n, 1)
	}
	return room >= 1
}
