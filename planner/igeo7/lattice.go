package igeo7

import (
	"slices"

	"github.com/halofs/halofs/internal/aperture7"
)

// point is a + bω on the hexagonal lattice, with ω = exp(2πi/3).
type point struct{ a, b int }

func (p point) plus(q point) point { return point{p.a + q.a, p.b + q.b} }

// refined is p on the lattice of a level, from that of the level above: times
// 2 − ω at odd levels and 3 + ω at even ones.
func (p point) refined(level int) point {
	if level%2 == 1 {
		return point{2*p.a + p.b, 3*p.b - p.a}
	}
	return point{3*p.a - p.b, p.a + 2*p.b}
}

// offsets gives each digit's child relative to the centre child.
var offsets = [7]point{5: {1, 0}, 4: {1, 1}, 6: {0, 1}, 2: {-1, 0}, 3: {-1, -1}, 1: {0, -1}}

// directions are the digits but 0, counter-clockwise. The step from one to the next is a turn.
var directions = [6]int{5, 4, 6, 2, 3, 1}

// adjacent lists the five bases around each base, counter-clockwise. A place in that list is a slot.
var adjacent = [12][5]int{
	{4, 5, 1, 2, 3}, {0, 5, 10, 6, 2}, {0, 1, 6, 7, 3}, {0, 2, 7, 8, 4}, {0, 3, 8, 9, 5}, {0, 4, 9, 10, 1},
	{11, 7, 2, 1, 10}, {11, 8, 3, 2, 6}, {11, 9, 4, 3, 7}, {11, 10, 5, 4, 8}, {11, 6, 1, 5, 9}, {8, 7, 6, 10, 9},
}

// missingDigit is the direction of the wedge that is cut from the plane to fold it round a base.
func missingDigit(base int) int {
	if base < 6 {
		return 2
	}
	return 5
}

func turns(from, to int) int {
	return (slices.Index(directions[:], to) - slices.Index(directions[:], from) + 6) % 6
}

// slotOf returns the slot that lies in a direction. The missing one is folded onto the next.
func slotOf(base, direction int) int { return max(turns(missingDigit(base), direction)-1, 0) }

// turned rotates every digit counter-clockwise. One turn multiplies a digit by 5, modulo 7.
func turned(digits uint64, count int) uint64 {
	factor := [6]uint64{1, 5, 4, 6, 2, 3}[count%6]
	var out uint64
	for shift := 0; digits>>shift != 0; shift += 3 {
		out |= digits >> shift & 7 * factor % 7 << shift
	}
	return out
}

type digitSum struct{ digit, carry int }

// sums adds a direction to a digit, by the level's parity. The carry is the direction to the new parent, or 0.
var sums = func() (table [2][7][7]digitSum) {
	for parity := range table {
		byPoint := map[point]digitSum{}
		for carry, parent := range offsets {
			for digit, child := range offsets {
				byPoint[parent.refined(parity).plus(child)] = digitSum{digit, carry}
			}
		}
		for digit, child := range offsets {
			for direction, move := range offsets {
				table[parity][digit][direction] = byPoint[child.plus(move)]
			}
		}
	}
	return table
}()

// step returns a cell's neighbour in a direction.
func step(from aperture7.Path, depth, direction int) aperture7.Path {
	to, carry := from, direction
	for level := depth; level > 0 && carry != 0; level-- {
		shift := 3 * (depth - level)
		sum := sums[level%2][to.Digits>>shift&7][carry]
		to.Digits, carry = to.Digits&^(7<<shift)|uint64(sum.digit)<<shift, sum.carry
	}
	outOfWedge := 1
	if carry != 0 {
		// The new base has its own axes: turn the way back onto the direction in which it sees the old one.
		to.Base = adjacent[from.Base][slotOf(from.Base, carry)]
		back := uint64(missingDigit(to.Base))
		if slot := slices.Index(adjacent[to.Base][:], from.Base); slot > 0 {
			back = turned(back, slot+1)
		}
		to.Digits = turned(to.Digits, turns(7-carry, int(back)))
	}
	if lead, _ := to.Lead(); lead != missingDigit(to.Base) {
		return to
	}
	// The step ended in the missing wedge, so it goes on to the wedge's far side.
	if lead, _ := from.Lead(); carry == 0 && lead != 0 && slotOf(from.Base, lead) == 0 {
		outOfWedge = 5
	}
	to.Digits = turned(to.Digits, outOfWedge)
	return to
}
