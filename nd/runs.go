package nd

import "iter"

// Runs picks indices along one dimension: those of each range, one range after another.
type Runs []Range

// RunsOf joins consecutive indices into ranges.
func RunsOf(indices []int) Runs {
	var runs Runs
	for _, i := range indices {
		runs = runs.Append(i)
	}
	return runs
}

// Append picks one more index. Like the built-in, it may change what runs holds.
func (runs Runs) Append(index int) Runs {
	if last := len(runs) - 1; last >= 0 && runs[last].Stop == index {
		runs[last].Stop++
		return runs
	}
	return append(runs, Range{index, index + 1})
}

// Len is the number of indices picked.
func (runs Runs) Len() int {
	n := 0
	for _, r := range runs {
		n += r.Len()
	}
	return n
}

// Indices lists the indices picked, in order.
func (runs Runs) Indices() []int {
	indices := make([]int, 0, runs.Len())
	for _, r := range runs {
		for i := r.Start; i < r.Stop; i++ {
			indices = append(indices, i)
		}
	}
	return indices
}

// Selection picks the cells at every combination of its dimensions' indices.
// It describes a box, a tile that wraps round a seam, and a scattered halo alike.
type Selection []Runs

// Select returns the selection of a box's cells.
func Select(box Box) Selection {
	selection := make(Selection, len(box))
	for d, r := range box {
		selection[d] = Runs{r}
	}
	return selection
}

// Shape is the shape of the cells picked.
func (s Selection) Shape() []int {
	shape := make([]int, len(s))
	for d, runs := range s {
		shape[d] = runs.Len()
	}
	return shape
}

// Indices yields the index of every cell picked, in C order, in a slice that it reuses.
func (s Selection) Indices() iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		picked, index := make([][]int, len(s)), make([]int, len(s))
		for d, runs := range s {
			picked[d] = runs.Indices()
		}
		for position := range Whole(s.Shape()).Indices() {
			for d, i := range position {
				index[d] = picked[d][i]
			}
			if !yield(index) {
				return
			}
		}
	}
}
