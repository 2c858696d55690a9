package netcdf

import (
	"io"
	"slices"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/nd"
)

// contiguous is an array stored uncompressed in C order, perhaps with gaps between its records.
type contiguous struct {
	offset   int64
	strides  []int64 // in bytes
	cellSize int
	distant  bool // it is on a server
}

func newContiguous(offset int64, shape []int, cellSize int, distant bool) contiguous {
	s := contiguous{offset: offset, cellSize: cellSize, distant: distant}
	for _, stride := range nd.Strides(shape) {
		s.strides = append(s.strides, int64(stride*cellSize))
	}
	return s
}

// Runs this close together are read at once, gaps included, up to gatherBytes at a time.
const (
	gatherStride        = 4 << 10
	distantGatherStride = 16 << 10
	gatherBytes         = 1 << 20
)

func (s contiguous) read(file io.ReaderAt, box nd.Box, dst []byte) error {
	// The trailing dimensions that are unbroken in the file make one run.
	outer, run := len(box), s.cellSize
	for outer > 0 && s.strides[outer-1] == int64(run) {
		outer--
		run *= box[outer].Len()
	}
	start := s.offset
	for d, r := range box {
		start += int64(r.Start) * s.strides[d]
	}
	if outer == 0 {
		_, err := file.ReadAt(dst, start)
		return err
	}
	reads := store.NewBatch(s.distant)
	row := run * box[outer-1].Len()
	for index := range nd.Whole(box[:outer-1].Shape()).Indices() {
		at := start
		for d, i := range index {
			at += int64(i) * s.strides[d]
		}
		s.readRuns(reads, file, dst[:row], at, run, s.strides[outer-1])
		dst = dst[row:]
	}
	return reads.Wait()
}

// readRuns fills dst with runs that are stride bytes apart.
func (s contiguous) readRuns(reads *store.Batch, file io.ReaderAt, dst []byte, at int64, run int, stride int64) {
	together := 1
	if stride <= gatherStride || s.distant && stride <= distantGatherStride {
		together = gatherBytes / int(stride)
	}
	for part := range slices.Chunk(dst, together*run) {
		start, runs := at, len(part)/run
		reads.Do(func() error {
			if runs == 1 {
				_, err := file.ReadAt(part, start)
				return err
			}
			span := buffers.Get((runs-1)*int(stride) + run)
			defer buffers.Put(span)
			_, err := file.ReadAt(span, start)
			nd.Gather(part, []int{runs, run}, span, []int{int(stride), 1}, 1)
			return err
		})
		at += int64(runs) * stride
	}
}

// Sizes of the virtual chunks that a contiguous array is cut into.
const (
	largestChunk  = 4 << 20
	smallestLevel = 1 << 10   // smaller levels share a chunk
	sharedLevels  = 64 << 10  // of this size
	sharedLayers  = 512 << 10 // layers within a level are grouped up to this size
	fewestRows    = 128       // in a band of whole rows; a wider raster is cut into tiles
	tileSide      = 1024
)

// chooseChunks gives virtual chunks to the variables that are stored without any.
func (c *contents) chooseChunks() {
	isTime := map[string]bool{}
	for _, v := range c.variables {
		if len(v.dims) == 1 && v.dims[0] == v.name && cf.IsDateUnits(cf.Units(v.attrs)) {
			isTime[v.name] = true
		}
	}
	for _, v := range c.variables {
		v.isContiguous = v.chunk == nil
		if v.isContiguous {
			levels := len(v.dims) > 2 || len(v.dims) > 0 && (v.unlimited[0] != fixed || isTime[v.dims[0]])
			v.chunk = virtualChunk(v.shape, max(v.dtype.Size, 1), levels)
		}
	}
}

// virtualChunk cuts an array so that a window holds single levels, and a tile is of a useful shape.
// If the first dimension counts levels, its length plays no part.
func virtualChunk(shape []int, cellSize int, levels bool) []int {
	shape = slices.Clone(shape)
	for d, n := range shape {
		shape[d] = max(n, 1)
	}
	if !levels {
		return layerChunk(shape, cellSize)
	}
	count := 1
	if levelSize := nd.Cells(shape[1:]) * cellSize; levelSize < smallestLevel {
		count = sharedLevels / levelSize
	}
	return append([]int{count}, layerChunk(shape[1:], cellSize)...)
}

// layerChunk cuts one level.
func layerChunk(shape []int, cellSize int) []int {
	chunk := slices.Clone(shape)
	room := max(1, largestChunk/cellSize)
	rank := len(shape)
	if rank == 0 {
		return chunk
	}
	if chunk[rank-1] > room || rank > 1 && chunk[rank-1]*min(chunk[rank-2], fewestRows) > room {
		// Lengths that are powers of two suit the cell axes of global grids.
		chunk[rank-1] = min(room, shape[rank-1])
		if rank > 1 && shape[rank-2] >= tileSide {
			chunk[rank-1] = min(chunk[rank-1], tileSide)
		}
	}
	if rank > 1 {
		chunk[rank-2] = evenPart(shape[rank-2], room/chunk[rank-1])
	}
	for d := rank - 3; d >= 0; d-- {
		chunk[d] = evenPart(shape[d], sharedLayers/cellSize/nd.Cells(chunk[d+1:]))
	}
	return chunk
}

// evenPart is the length of the fewest parts of at most limit, of similar length, that make up n.
func evenPart(n, limit int) int {
	parts := (n-1)/max(limit, 1) + 1
	return (n-1)/parts + 1
}
