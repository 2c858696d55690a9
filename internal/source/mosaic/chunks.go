package mosaic

import (
	"slices"

	"github.com/halofs/halofs/nd"
)

const (
	shortestSide = 64 // Tiles that are smaller than this share a chunk.
	// A chunk is as long as the files' longest along each dimension, but no larger than their largest or than this.
	roomyChunkBytes = 64 << 20
	maxEdges        = 4 << 20 // that are considered along a dimension
)

// chunksOver cuts a mosaic along the edges of its files' chunks, which need not line up from one file to the next: 3600
// is 3·1024 + 528. Where files lie on a lattice each chunk is one of a file's, and so is decoded once, and in place.
func chunksOver(shape []int, pieces []piece, cellSize int) nd.Grid {
	longest, room := []int{1, shortestSide, shortestSide}, roomyChunkBytes/cellSize
	if len(pieces) == 0 {
		longest = []int{1, 512, 512}
	}
	for _, p := range pieces {
		sides := p.chunks.Largest()
		sides[0] = min(sides[0], p.box[0].Len())
		for d, side := range sides {
			longest[d] = max(longest[d], min(side, shape[d]))
		}
		room = max(room, nd.Cells(sides))
	}
	for longest[1]*longest[2] > room/longest[0] {
		d := slices.Index(longest, slices.Max(longest))
		longest[d] = (longest[d] + 1) / 2
	}
	grid := make(nd.Grid, len(shape))
	for d := range grid {
		grid[d] = cutAt(edgesAlong(d, pieces, longest[d]), shape[d], longest[d])
	}
	return grid
}

// edgesAlong lists, in order, where pieces start and where their chunks do, skipping those within longest of the last.
func edgesAlong(d int, pieces []piece, longest int) (edges []int) {
	for _, p := range pieces {
		axis, stop := p.chunks[d], p.box[d].Stop+p.shift[d]
		for at := p.box[d].Start + p.shift[d]; at < stop && len(edges) < maxEdges; {
			edges = append(edges, at-p.shift[d])
			if at+longest >= stop {
				break
			}
			at = max(axis.Chunk(axis.Find(at+longest)).Start, axis.Chunk(axis.Find(at)).Stop)
		}
	}
	slices.Sort(edges)
	return slices.Compact(edges)
}

// cutAt ends each chunk at the furthest edge within reach, if there is one.
func cutAt(edges []int, length, longest int) nd.Axis {
	var lengths []int
	for at := 0; at < length; {
		stop := min(at+longest, length)
		if i, _ := slices.BinarySearch(edges, stop+1); stop < length && i > 0 && edges[i-1] > at {
			stop = edges[i-1]
		}
		lengths, at = append(lengths, stop-at), stop
	}
	return nd.Irregular(lengths)
}
