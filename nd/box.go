// Package nd is the index arithmetic that every layer shares: ranges, boxes,
// axes cut into chunks, and copies between blocks. Ranges are half-open and
// blocks are in C order.
package nd

import "iter"

// Range is the indices from Start up to, but not including, Stop.
type Range struct{ Start, Stop int }

// Len is the number of indices in r.
func (r Range) Len() int { return r.Stop - r.Start }

// Contains reports whether i is in r.
func (r Range) Contains(i int) bool { return r.Start <= i && i < r.Stop }

// Covers reports whether every index of other is in r.
func (r Range) Covers(other Range) bool { return r.Start <= other.Start && other.Stop <= r.Stop }

// Hull is the shortest range that covers both.
func (r Range) Hull(other Range) Range {
	return Range{min(r.Start, other.Start), max(r.Stop, other.Stop)}
}

// Intersect returns the indices in both ranges, as a range of length 0 if there are none.
func (r Range) Intersect(other Range) Range {
	start := max(r.Start, other.Start)
	return Range{start, max(start, min(r.Stop, other.Stop))}
}

// Box has one range per dimension. A box of rank 0 holds one cell.
type Box []Range

// Whole returns the box that covers an array of the given shape.
func Whole(shape []int) Box {
	box := make(Box, len(shape))
	for d, n := range shape {
		box[d].Stop = n
	}
	return box
}

// Start is the index of the box's first cell.
func (b Box) Start() []int {
	start := make([]int, len(b))
	for d, r := range b {
		start[d] = r.Start
	}
	return start
}

// Shape is the box's length along each dimension.
func (b Box) Shape() []int {
	shape := make([]int, len(b))
	for d, r := range b {
		shape[d] = r.Len()
	}
	return shape
}

// Cells is the number of cells in the box.
func (b Box) Cells() int {
	cells := 1
	for _, r := range b {
		cells *= r.Len()
	}
	return cells
}

// Intersect returns the cells in both boxes.
func (b Box) Intersect(other Box) Box {
	both := make(Box, len(b))
	for d, r := range b {
		both[d] = r.Intersect(other[d])
	}
	return both
}

// Indices yields every index of the box in C order, in a slice that it reuses.
func (b Box) Indices() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if b.Cells() == 0 {
			return
		}
		index := b.Start()
		for yield(index) {
			d := len(b) - 1
			for ; d >= 0; d-- {
				if index[d]++; index[d] < b[d].Stop {
					break
				}
				index[d] = b[d].Start
			}
			if d < 0 {
				return
			}
		}
	}
}

// Cells is the number of cells in an array of the given shape. Readers check
// shapes against their limits first, so the product does not overflow.
func Cells(shape []int) int {
	cells := 1
	for _, n := range shape {
		cells *= n
	}
	return cells
}

// Strides gives, for each dimension, the number of cells between neighbours along it.
func Strides(shape []int) []int {
	strides := make([]int, len(shape))
	step := 1
	for d := len(shape) - 1; d >= 0; d-- {
		strides[d] = step
		step *= shape[d]
	}
	return strides
}

// Ravel returns the position of index in C order.
func Ravel(index, shape []int) int {
	position := 0
	for d, i := range index {
		position = position*shape[d] + i
	}
	return position
}

// Unravel is the inverse of Ravel.
func Unravel(position int, shape []int) []int {
	index := make([]int, len(shape))
	for d := len(shape) - 1; d >= 0; d-- {
		index[d] = position % shape[d]
		position /= shape[d]
	}
	return index
}
