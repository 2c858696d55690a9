package nd

import "sort"

// Axis is one dimension cut into chunks. The zero Axis has length 0.
type Axis struct {
	length int
	step   int   // the longest chunk's length; every chunk's but the last if stops is nil
	stops  []int // where each chunk ends, on an irregular axis
}

// Regular cuts an axis into chunks of step indices, the last of which may be shorter.
func Regular(length, step int) Axis {
	return Axis{length: length, step: min(max(step, 1), length)}
}

// Irregular makes an axis of chunks with the given lengths, each at least 1.
func Irregular(lengths []int) Axis {
	axis := Axis{stops: make([]int, len(lengths))}
	for i, n := range lengths {
		axis.length += n
		axis.step = max(axis.step, n)
		axis.stops[i] = axis.length
	}
	for i := 0; i < len(lengths)-1; i++ {
		if lengths[i] != axis.step {
			return axis
		}
	}
	return Regular(axis.length, axis.step)
}

// Len is the number of indices on the axis.
func (a Axis) Len() int { return a.length }

// IsRegular reports whether every chunk but the last has the length Longest.
func (a Axis) IsRegular() bool { return a.stops == nil }

// Longest is the length of the longest chunk.
func (a Axis) Longest() int { return a.step }

// Count is the number of chunks.
func (a Axis) Count() int {
	switch {
	case a.stops != nil:
		return len(a.stops)
	case a.length == 0:
		return 0
	}
	return (a.length-1)/a.step + 1
}

// Chunk returns the indices of the i-th chunk.
func (a Axis) Chunk(i int) Range {
	switch {
	case a.stops == nil:
		return Range{i * a.step, min((i+1)*a.step, a.length)}
	case i == 0:
		return Range{0, a.stops[0]}
	}
	return Range{a.stops[i-1], a.stops[i]}
}

// Find returns the chunk that holds index.
func (a Axis) Find(index int) int {
	if a.stops == nil {
		return index / a.step
	}
	return sort.SearchInts(a.stops, index+1)
}

// Cover returns the chunks that hold the indices of r.
func (a Axis) Cover(r Range) Range {
	if r.Len() == 0 {
		return Range{}
	}
	return Range{a.Find(r.Start), a.Find(r.Stop-1) + 1}
}

// Grid is an array's shape and its chunks, one axis per dimension. Chunks end
// where the array does.
type Grid []Axis

// RegularGrid cuts an array into chunks of one shape.
func RegularGrid(shape, chunk []int) Grid {
	grid := make(Grid, len(shape))
	for d := range grid {
		grid[d] = Regular(shape[d], chunk[d])
	}
	return grid
}

// Shape is the array's shape.
func (g Grid) Shape() []int { return g.each(Axis.Len) }

// Counts is the number of chunks along each dimension.
func (g Grid) Counts() []int { return g.each(Axis.Count) }

// Largest is the shape of the largest chunk.
func (g Grid) Largest() []int { return g.each(Axis.Longest) }

func (g Grid) each(measure func(Axis) int) []int {
	out := make([]int, len(g))
	for d, axis := range g {
		out[d] = measure(axis)
	}
	return out
}

// Chunk returns the cells of the chunk with the given index.
func (g Grid) Chunk(index []int) Box {
	box := make(Box, len(g))
	for d, axis := range g {
		box[d] = axis.Chunk(index[d])
	}
	return box
}

// Cover returns the indices of the chunks that hold the cells of box.
func (g Grid) Cover(box Box) Box {
	chunks := make(Box, len(g))
	for d, axis := range g {
		chunks[d] = axis.Cover(box[d])
	}
	return chunks
}
