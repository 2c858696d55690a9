package focal

import (
	"math"

	"github.com/halofs/halofs/dataset/array"
)

// These loops work on whole arrays. Each hands as many numbers as it can to the processor's vectors, and does the rest
// itself, to the same bits. Vectors check no offsets, but the tests run every kernel without them too.

const vectorLen = 4

func wholeVectors(n int) int { return (n + vectorLen - 1) &^ (vectorLen - 1) }

// vectorPart is how many of n numbers the vectors can take.
func vectorPart(n int) int {
	if !hasVectors {
		return 0
	}
	return n &^ (vectorLen - 1)
}

// widen converts as many numbers as the vectors can, and returns their count.
func widen[T array.Number](dst []float64, src []T) (done int) {
	if done = vectorPart(len(dst)); done == 0 {
		return 0
	}
	_ = src[done-1]
	switch first := any(&src[0]).(type) {
	case *float32:
		widenFloat32(&dst[0], first, done)
	case *int16:
		widenInt16(&dst[0], first, done)
	case *float64:
		return copy(dst, array.As[float64](array.BytesOf(src)))
	default:
		return 0
	}
	return done
}

// interleave is widen for n numbers from each of four starts. The i-th of each go side by side, to dst[i*stride:].
func interleave[T array.Number](dst []float64, stride int, src []T, starts [4]int, n int) (done int) {
	first, areSingles := any(&src[0]).(*float32)
	if done = vectorPart(n); done == 0 || !areSingles {
		return 0
	}
	_, _ = dst[(done-1)*stride+3], src[starts[3]+done-1]
	interleaveFloat32(&dst[0], stride, first, &starts, done)
	return done
}

// narrow is divide, mask and a conversion at once.
func narrow(dst []float32, src, centres []float64, divisor float64) {
	dst, centres = dst[:len(src)], centres[:len(src)]
	done := vectorPart(len(src))
	if done > 0 {
		narrowVectors(&dst[0], &src[0], &centres[0], done, divisor, nan, divisor != 1)
	}
	for i := done; i < len(src); i++ {
		result := src[i] / divisor
		if math.IsNaN(result) || math.IsNaN(centres[i]) {
			result = nan
		}
		dst[i] = float32(result)
	}
}

// roundToBytes is scatter for numbers up to 255. NaN becomes 0.
func roundToBytes(dst []uint8, to int, src []float64, from, n int) {
	done := 0
	if to == 1 && from == 1 && vectorPart(n) > 0 {
		done = vectorPart(n)
		byteVectors(&dst[:n][0], &src[:n][0], done, 0.5)
	}
	for i := done; i < n; i++ {
		dst[i*to] = uint8(greater(src[i*from]+0.5, 0))
	}
}

// markMissing replaces a value with NaN.
func markMissing(cells []float64, value float64) {
	if math.IsNaN(value) {
		return
	}
	done := vectorPart(len(cells))
	if done > 0 {
		markVectors(&cells[0], done, value, nan)
	}
	for i := done; i < len(cells); i++ {
		if cells[i] == value {
			cells[i] = nan
		}
	}
}

func hasNaN(cells []float64) bool {
	done := vectorPart(len(cells))
	for _, value := range cells[done:] {
		if math.IsNaN(value) {
			return true
		}
	}
	return done > 0 && hasNaNVectors(&cells[0], done)
}

func replaceNaN(dst, src []float64, with float64) { replaceWhereNaN(dst, src, src, with) }

// mask puts NaN where a centre is, and gives every NaN the same bits.
func mask(results, centres []float64) { replaceWhereNaN(results, results, centres, nan) }

// replaceWhereNaN copies src, with a value where it or other is NaN.
func replaceWhereNaN(dst, src, other []float64, with float64) {
	src, other = src[:len(dst)], other[:len(dst)]
	done := vectorPart(len(dst))
	if done > 0 {
		replaceVectors(&dst[0], &src[0], &other[0], done, with)
	}
	for i := done; i < len(dst); i++ {
		if dst[i] = src[i]; math.IsNaN(src[i]) || math.IsNaN(other[i]) {
			dst[i] = with
		}
	}
}

// presence is 0 for NaN, and 1 for any other number.
func presence(dst, src []float64) {
	src = src[:len(dst)]
	done := vectorPart(len(dst))
	if done > 0 {
		presenceVectors(&dst[0], &src[0], done, 1)
	}
	for i := done; i < len(dst); i++ {
		if dst[i] = 1; math.IsNaN(src[i]) {
			dst[i] = 0
		}
	}
}

// fold sets n positions of dst to first's, combined in order with those at some offsets in src.
// dst may be first or src, since no position needs one before it.
func (op operation) fold(dst field, n int, first, src field, offsets []int32) {
	done := vectorPart(n)
	if op == spread {
		if done > 0 {
			_, _ = dst.plane(3)[n-1], first.plane(3)[n-1]
			spreadVectors(&dst.cells[0], dst.gap, done, &first.cells[0], first.gap, &src.cells[0], src.gap, offsets)
		}
		for i := done; i < n; i++ {
			spreadAt(dst.from(i), first.from(i), src.from(i), offsets)
		}
		return
	}
	out, firsts, cells := dst.cells[:n], first.cells[:n], src.cells
	if done > 0 {
		foldVectors(op, &out[0], done, &firsts[0], &cells[0], offsets)
	}
	for i := done; i < n; i++ {
		total := firsts[i]
		switch op {
		case add:
			for _, offset := range offsets {
				total += cells[i+int(offset)]
			}
		case least:
			for _, offset := range offsets {
				total = lesser(cells[i+int(offset)], total)
			}
		default:
			for _, offset := range offsets {
				total = greater(cells[i+int(offset)], total)
			}
		}
		out[i] = total
	}
}

// lesser and greater return b for zeros of either sign and for NaN, as the vectors do.

func lesser(a, b float64) float64 {
	if a < b {
		return a
	}
	return b
}

func greater(a, b float64) float64 {
	if a > b {
		return a
	}
	return b
}

func spreadAt(dst, first, src field, offsets []int32) {
	top := first.cells[first.gap]
	for _, offset := range offsets {
		top = greater(src.cells[src.gap+int(offset)], top)
	}
	part := func(f field, at int) (count, sum, squares float64) {
		var shift float64
		if count = f.cells[at]; count > 0 {
			shift = f.cells[at+f.gap] - top
		}
		sum, squares = shifted(count, f.cells[at+2*f.gap], f.cells[at+3*f.gap], shift)
		return count, sum, squares
	}
	count, sum, squares := part(first, 0)
	for _, offset := range offsets {
		moreCount, moreSum, moreSquares := part(src, int(offset))
		count, sum, squares = count+moreCount, sum+moreSum, squares+moreSquares
	}
	dst.cells[0], dst.cells[dst.gap], dst.cells[2*dst.gap], dst.cells[3*dst.gap] = count, top, sum, squares
}

// tableTotals adds each cell of a single level and its neighbours, in the order of fold.
func tableTotals(dst, src []float64, t *table) {
	if t.isSquare && len(t.entries) == 8*len(dst) && hasVectors {
		squareTotals(dst, &src[0], t.entries)
		return
	}
	for i := range dst {
		total := src[i]
		for _, entry := range t.of(i) {
			total += src[entry]
		}
		dst[i] = total
	}
}

// weigh sets each number of dst, which may be src, to the weighted sum of those at some offsets from it in src.
func weigh(dst, src []float64, offsets []int32, weights []float64) {
	weights = weights[:len(offsets)]
	done := vectorPart(len(dst))
	if done > 0 {
		weighVectors(&dst[0], done, nil, &src[0], offsets, weights)
	}
	for i := done; i < len(dst); i++ {
		var sum float64
		for j, offset := range offsets {
			sum += float64(src[i+int(offset)] * weights[j])
		}
		dst[i] = sum
	}
}

// weighDifferences is weigh for the numbers less their centres.
func weighDifferences(dst, src []float64, offsets []int32, weights, centres []float64) {
	weights, centres = weights[:len(offsets)], centres[:len(dst)]
	done := vectorPart(len(dst))
	if done > 0 {
		weighVectors(&dst[0], done, &centres[0], &src[0], offsets, weights)
	}
	for i := done; i < len(dst); i++ {
		var sum float64
		for j, offset := range offsets {
			sum += float64((src[i+int(offset)] - centres[i]) * weights[j])
		}
		dst[i] = sum
	}
}

// divide divides by the numbers of each, or if that is nil by every.
func divide(dst, each []float64, every float64) {
	step := 1
	if each == nil {
		each, step = []float64{every, every, every, every}, 0
	}
	done := vectorPart(len(dst))
	if done > 0 {
		_ = each[(done-1)*step]
		divideVectors(&dst[0], &each[0], done, step)
	}
	for i := done; i < len(dst); i++ {
		dst[i] /= each[i*step]
	}
}

// unsure is a result of deviations.
const unsure = -1

// deviations turns counts into standard deviations, given the sums of the numbers and of their squares. One is unsure if the
// variance is under a share of the mean square, unless the count times the squares is under exactBelow. It reports whether none is.
func deviations(counts, sums, squares []float64, share, exactBelow float64) (allSure bool) {
	sums, squares = sums[:len(counts)], squares[:len(counts)]
	done := vectorPart(len(counts))
	allSure = done == 0 || deviationVectors(&counts[0], &sums[0], &squares[0], done, share, exactBelow, unsure)
	for i := done; i < len(counts); i++ {
		count, whole := counts[i], float64(squares[i]*counts[i])
		part := whole - float64(sums[i]*sums[i])
		if counts[i] = math.Sqrt(greater(0, part)) / count; whole*share > part && whole >= exactBelow {
			counts[i], allSure = unsure, false
		}
	}
	return allSure
}

func square(dst, src []float64) {
	src = src[:len(dst)]
	done := vectorPart(len(dst))
	if done > 0 {
		squareVectors(&dst[0], &src[0], done)
	}
	for i := done; i < len(dst); i++ {
		dst[i] = src[i] * src[i]
	}
}

// sortPairs puts the lesser of each pair in lows.
func sortPairs(lows, highs []float64) {
	highs = highs[:len(lows)]
	done := vectorPart(len(lows))
	if done > 0 {
		sortVectors(&lows[0], &highs[0], done)
	}
	for i := done; i < len(lows); i++ {
		lows[i], highs[i] = min(lows[i], highs[i]), max(lows[i], highs[i])
	}
}

// lengths replaces x with the length of (x, y).
func lengths(x, y []float64) {
	y = y[:len(x)]
	done := vectorPart(len(x))
	if done > 0 {
		lengthVectors(&x[0], &y[0], done)
	}
	for i := done; i < len(x); i++ {
		x[i] = length(x[i], y[i])
	}
}

// shade replaces x with 1 plus the light on a surface with the gradient (x, y). The sun's vector is as long as the most light.
func shade(x, y []float64, sun point) {
	y = y[:len(x)]
	done := vectorPart(len(x))
	if done > 0 {
		shadeVectors(&x[0], &y[0], done, sun.x, sun.y, sun.z, 1)
	}
	for i := done; i < len(x); i++ {
		light := greater(0, sun.z-float64(x[i]*sun.x)-float64(y[i]*sun.y))
		x[i] = light/math.Sqrt(float64(x[i]*x[i])+float64(y[i]*y[i])+1) + 1
	}
}

// angleTable is the constants of angles, in the order that its vectors read them.
var angleTable = struct {
	tangent, eighth, quarter, half, whole, nearlyWhole float64
	// arctan(t)/t in degrees, as a polynomial in t² from its highest power down. It is the
	// Taylor series economised by Chebyshev's, and within 5e-16 for t up to tangent.
	series [11]float64
}{
	math.Sqrt2 - 1, 45, 90, 180, 360, 360 - 1.0/(1<<16), // The last is the least that float32 rounds to 360.
	[...]float64{
		1.2124164757261682, -2.492502065323845, 3.259643689403426, -3.8046672702592508, 4.4060302910446785, -5.208630171544352,
		6.366194939157272, -8.185111300081305, 11.45915590197511, -19.098593171024714, 57.295779513082316,
	},
}

// angles is the direction of (x, y) in degrees, from 0 to under 360, and NaN for (0, 0).
func angles(dst, y, x []float64) {
	y, x = y[:len(dst)], x[:len(dst)]
	done, c := vectorPart(len(dst)), &angleTable
	if done > 0 {
		angleVectors(&dst[0], &y[0], &x[0], done, &c.tangent)
	}
	for i := done; i < len(dst); i++ {
		low, high := math.Abs(y[i]), math.Abs(x[i])
		isSteep := low > high
		if isSteep {
			low, high = high, low
		}
		var angle float64
		if low > high*c.tangent {
			angle, low, high = c.eighth, low-high, low+high
		}
		t, ratio := low/high, c.series[0]
		for _, term := range c.series[1:] {
			ratio = float64(ratio*(t*t)) + term
		}
		if angle += float64(ratio * t); isSteep {
			angle = c.quarter - angle
		}
		if x[i] < 0 {
			angle = c.half - angle
		}
		if y[i] < 0 {
			angle = c.whole - angle
		}
		if dst[i] = angle; angle >= c.nearlyWhole {
			dst[i] = 0
		}
	}
}
