package nd_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/halofs/halofs/nd"
)

func randomBlock(random *rand.Rand) (shape []int, cellSize int, cells []byte) {
	shape, cellSize = make([]int, random.IntN(4)), 1+random.IntN(9)
	for d := range shape {
		shape[d] = 1 + random.IntN(2+random.IntN(2)*20)
	}
	cells = make([]byte, nd.Cells(shape)*cellSize)
	for i := range cells {
		cells[i] = byte(random.Uint32())
	}
	return shape, cellSize, cells
}

func TestGatherCropsTransposesAndReverses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		stored, size, src := randomBlock(random)
		order := random.Perm(len(stored))
		shape, strides := make([]int, len(order)), make([]int, len(order))
		for d, from := range order {
			shape[d] = max(1, stored[from]-random.IntN(2))
			strides[d] = nd.Strides(stored)[from] * []int{1, 1, -1}[random.IntN(3)]
		}
		var want []byte
		at := make([]int, len(order))
		for index := range nd.Whole(shape).Indices() {
			for d, from := range order {
				if at[from] = index[d]; strides[d] < 0 {
					at[from] = shape[d] - 1 - index[d]
				}
			}
			want = append(want, src[nd.Ravel(at, stored)*size:][:size]...)
		}
		got := make([]byte, len(want))
		if nd.Gather(got, shape, src, strides, size); !bytes.Equal(got, want) {
			t.Fatalf("shape %v at strides %v of %v, in cells of %d bytes", shape, strides, stored, size)
		}
	}
}

func TestPickTakesEveryCombination(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		shape, size, src := randomBlock(random)
		box, picked := make(nd.Box, len(shape)), make(nd.Selection, len(shape))
		for d, n := range shape {
			box[d] = nd.Range{Start: 5, Stop: 5 + n}
			for range 1 + random.IntN(2) {
				start := random.IntN(2) * random.IntN(n)
				picked[d] = append(picked[d], nd.Range{Start: 5 + start, Stop: 5 + n - random.IntN(2)*random.IntN(n-start+1)})
			}
		}
		var want []byte
		for index := range picked.Indices() {
			for d := range index {
				index[d] -= 5
			}
			want = append(want, src[nd.Ravel(index, shape)*size:][:size]...)
		}
		got := make([]byte, len(want))
		if nd.Pick(got, picked, src, box, size); !bytes.Equal(got, want) {
			t.Fatalf("%v of %v, in cells of %d bytes", picked, box, size)
		}
	}
}
