package subset

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// maxCroppedChunks bounds the chunks along one dimension of a subset, which are listed.
const maxCroppedChunks = 1 << 24

// cut is the part of one stored chunk that a subset keeps along one dimension.
type cut struct {
	chunk int
	runs  nd.Runs // stored indices
}

// cutAxis makes a chunk of each stretch of picked indices that lies in one stored chunk.
func cutAxis(axis nd.Axis, runs nd.Runs) ([]cut, nd.Axis) {
	var cuts []cut
	var lengths []int
	for _, run := range runs {
		cover := axis.Cover(run)
		for chunk := cover.Start; chunk < cover.Stop; chunk++ {
			if len(cuts) == 0 || cuts[len(cuts)-1].chunk != chunk {
				cuts, lengths = append(cuts, cut{chunk: chunk}), append(lengths, 0)
			}
			last, part := len(cuts)-1, run.Intersect(axis.Chunk(chunk))
			cuts[last].runs, lengths[last] = append(cuts[last].runs, part), lengths[last]+part.Len()
		}
	}
	return cuts, nd.Irregular(lengths)
}

// crop shows the picked cells of an array, on its own chunk grid cropped.
func crop(a *array.Array, picks Picks) (*array.Array, error) {
	cropped, cuts := *a, make([][]cut, len(a.Dims))
	cropped.Chunks = slices.Clone(a.Chunks)
	for i, dim := range a.Dims {
		if p := picks[dim]; p != nil {
			if p.runs.Len()/a.Chunks[i].Longest() > maxCroppedChunks {
				return nil, fmt.Errorf("the subset of %s is past the limit of %d chunks along one dimension", a.Name, maxCroppedChunks)
			}
			cuts[i], cropped.Chunks[i] = cutAxis(a.Chunks[i], p.runs)
		}
	}
	cropped.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
		stored, kept := slices.Clone(index), make(nd.Selection, len(index))
		for i := range index {
			if cuts[i] == nil {
				kept[i] = nd.Runs{a.Chunks[i].Chunk(index[i])}
			} else {
				stored[i], kept[i] = cuts[i][index[i]].chunk, cuts[i][index[i]].runs
			}
		}
		return a.ReadPicked(ctx, stored, kept, dst)
	}
	return &cropped, nil
}
