package nd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAxisAgreesWithItsChunkLengths(t *testing.T) {
	for _, lengths := range [][]int{{5}, {3, 3, 3}, {3, 3, 1}, {1, 3, 3}, {3, 3, 4}, {2, 7, 1, 1}} {
		axis, index := Irregular(lengths), 0
		if axis.Count() != len(lengths) || axis.Longest() != slices.Max(lengths) {
			t.Errorf("%v: %d chunks, the longest of %d", lengths, axis.Count(), axis.Longest())
		}
		for chunk, length := range lengths {
			if got, want := axis.Chunk(chunk), (Range{index, index + length}); got != want {
				t.Errorf("%v: chunk %d is %v, want %v", lengths, chunk, got, want)
			}
			for range length {
				if got := axis.Find(index); got != chunk {
					t.Errorf("%v: index %d is in chunk %d, want %d", lengths, index, got, chunk)
				}
				index++
			}
		}
	}
	if empty := Regular(0, 4); empty.Count() != 0 || empty.Cover(Range{}).Len() != 0 {
		t.Error("an empty axis has chunks")
	}
}

func TestSelectionYieldsEveryCombinationInOrder(t *testing.T) {
	var got [][]int
	for index := range (Selection{{{7, 8}, {0, 1}}, {{2, 4}, {9, 10}}}).Indices() {
		got = append(got, slices.Clone(index))
	}
	if want := [][]int{{7, 2}, {7, 3}, {7, 9}, {0, 2}, {0, 3}, {0, 9}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCopyMovesExactlyTheCommonCells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		rank := random.IntN(4)
		dstBox, srcBox := make(Box, rank), make(Box, rank)
		for d := range rank {
			for _, box := range []Box{dstBox, srcBox} {
				start := random.IntN(2)
				box[d] = Range{start, start + 1 + random.IntN(3)}
			}
		}
		position := func(box Box, index []int) (at int, inside bool) {
			for d, i := range index {
				if !box[d].Contains(i) {
					return 0, false
				}
				at = at*box[d].Len() + i - box[d].Start
			}
			return 2 * at, true
		}
		src, got, want := make([]byte, 2*srcBox.Cells()), make([]byte, 2*dstBox.Cells()), make([]byte, 2*dstBox.Cells())
		for i := range src {
			src[i] = byte(i + 1)
		}
		for index := range dstBox.Indices() {
			if from, inside := position(srcBox, index); inside {
				to, _ := position(dstBox, index)
				copy(want[to:to+2], src[from:])
			}
		}
		if Copy(got, dstBox, src, srcBox, 2); !bytes.Equal(got, want) {
			t.Fatalf("%v from %v: got %v, want %v", dstBox, srcBox, got, want)
		}
	}
}
