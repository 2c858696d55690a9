package focal

import (
	"math"
	"unsafe"

	"github.com/halofs/halofs/planner"
)

// vectorPart is how many of n numbers the processor's vectors can take.
func vectorPart(n int) int {
	if !hasVectors {
		return 0
	}
	return n &^ 15
}

func widen(dst []float64, src []float32) {
	src = src[:len(dst)]
	n := vectorPart(len(dst))
	if n > 0 {
		widenGroups(dst[:n], src)
	}
	for i := n; i < len(dst); i++ {
		dst[i] = float64(src[i])
	}
}

func narrow(dst []float32, src []float64) {
	dst = dst[:len(src)]
	n := vectorPart(len(src))
	if n > 0 {
		narrowGroups(dst[:n], src)
	}
	for i := n; i < len(src); i++ {
		dst[i] = float32(src[i])
	}
}

// The totals below add in the order of Hood.total, and divide by divisor. They
// skip nothing, so they are NaN where the centre or a neighbour is, and report
// whether any is. keepCentre is 1, or 0 to leave the centre out; adding 0
// then drops the sign of a zero, as a sum that starts from 0 does.

// rowTotals is for a raster's cells from first on. The offsets ascend, and there is at least one.
func rowTotals(out, plane []float64, first int, offsets []int32, keepCentre, divisor float64) (anyNaN bool) {
	n := vectorPart(len(out))
	if n > 0 {
		_, _ = plane[first+min(0, int(offsets[0]))], plane[first+n-1+max(0, int(offsets[len(offsets)-1]))]
		anyNaN = rowTotalGroups(out[:n], &plane[first], offsets, keepCentre, divisor)
	}
	for i := n; i < len(out); i++ {
		sum := float64(plane[first+i]*keepCentre) + 0
		for _, offset := range offsets {
			sum += plane[first+i+int(offset)]
		}
		out[i] = sum / divisor
		anyNaN = anyNaN || math.IsNaN(sum)
	}
	return anyNaN
}

// tableTotals is for a batch whose cells each have degree neighbours.
func tableTotals(out, plane []float64, batch *planner.Batch, degree int, keepCentre, divisor float64) (anyNaN bool) {
	var all float64
	centres := plane[batch.First:][:len(out)]
	if degree == 8 && batch.Square && hasVectors {
		return squareTotals(out, &centres[0], batch.Cells[:8*len(out)], keepCentre, divisor)
	}
	if degree == 8 {
		// Bounds checks would double this loop's time, and the planner gives only indices of the tile.
		base := unsafe.Pointer(&plane[batch.Base])
		cell := func(offset int32) float64 { return *(*float64)(unsafe.Add(base, 8*int(offset))) }
		rows := unsafe.Slice((*[8]int32)(batch.Cells[:8*len(out)]), len(out))
		for i := range out {
			row := &rows[i]
			sum := float64(centres[i]*keepCentre) + 0 + cell(row[0]) + cell(row[1]) + cell(row[2]) + cell(row[3]) +
				cell(row[4]) + cell(row[5]) + cell(row[6]) + cell(row[7])
			out[i], all = sum/divisor, all+sum
		}
		return math.IsNaN(all)
	}
	for i := range out {
		sum := float64(centres[i]*keepCentre) + 0
		for _, offset := range batch.Cells[i*degree : (i+1)*degree] {
			sum += plane[batch.Base+int(offset)]
		}
		out[i], all = sum/divisor, all+sum
	}
	return math.IsNaN(all)
}
