// Package aperture7 numbers the cells of H3 and IGEO7. In both, a cell is a base
// cell and one digit from 0 to 6 for each level. Digit 0 is the centre child,
// which under a pentagon is a pentagon again, and a pentagon lacks one child.
package aperture7

import (
	"math/bits"
	"slices"
)

// Path is a cell's base and its digits, three bits each with the finest lowest.
type Path struct {
	Base   int
	Digits uint64
}

// Lead returns the first digit that is not 0 and how many digits follow it.
// The digit is 0 if all are.
func (p Path) Lead() (digit, following int) {
	following = max(bits.Len64(p.Digits)-1, 0) / 3
	return int(p.Digits >> (3 * following)), following
}

// maxDepth is the most digits of either grid.
const maxDepth = 20

// hexagon is the number of descendants of a hexagon, by depth.
var hexagon = func() (sizes [maxDepth + 1]int) {
	sizes[0] = 1
	for depth := 1; depth <= maxDepth; depth++ {
		sizes[depth] = 7 * sizes[depth-1]
	}
	return sizes
}()

func pentagon(depth int) int { return (5*hexagon[depth] + 1) / 6 }

// Level numbers the cells with Depth digits, by ascending base and digits.
type Level struct {
	Depth int
	// Above is the level of the parents, or nil.
	Above   *Level
	missing []int
	firsts  []int // each base's first cell, and then the number of cells
}

// NewLevel takes, for each base, the digit that it lacks if it is a pentagon, or else 0.
func NewLevel(depth int, missing []int) *Level {
	l := &Level{Depth: depth, missing: missing, firsts: make([]int, len(missing)+1)}
	for base, digit := range missing {
		size := hexagon[depth]
		if digit != 0 {
			size = pentagon(depth)
		}
		l.firsts[base+1] = l.firsts[base] + size
	}
	if depth > 0 {
		l.Above = NewLevel(depth-1, missing)
	}
	return l
}

// Len is the number of cells.
func (l *Level) Len() int { return l.firsts[len(l.missing)] }

// Valid reports whether a path of Depth digits names a cell.
func (l *Level) Valid(p Path) bool {
	const lowBits = 0o111111111111111111111
	if p.Base >= len(l.missing) || p.Digits&(p.Digits>>1)&(p.Digits>>2)&lowBits != 0 {
		return false
	}
	lead, _ := p.Lead()
	return lead == 0 || lead != l.missing[p.Base]
}

// Number returns the number of a valid path.
func (l *Level) Number(p Path) int {
	cell := l.firsts[p.Base]
	for place, digits := 0, p.Digits; digits != 0; place, digits = place+1, digits>>3 {
		cell += int(digits&7) * hexagon[place]
	}
	if lead, following := p.Lead(); l.missing[p.Base] != 0 && lead != 0 {
		cell -= hexagon[following] - pentagon(following)
		if lead > l.missing[p.Base] {
			cell -= hexagon[following]
		}
	}
	return cell
}

// Path is the inverse of Number.
func (l *Level) Path(cell int) Path {
	next, _ := slices.BinarySearch(l.firsts, cell+1)
	p := Path{Base: next - 1}
	rest := cell - l.firsts[p.Base]
	if missing := l.missing[p.Base]; missing != 0 && rest != 0 {
		following := l.Depth - 1
		for rest < pentagon(following) {
			following--
		}
		rest += hexagon[following] - pentagon(following)
		if rest >= missing*hexagon[following] {
			rest += hexagon[following]
		}
	}
	for shift := 0; rest != 0; shift, rest = shift+3, rest/7 {
		p.Digits |= uint64(rest%7) << shift
	}
	return p
}

// Parent returns the number, on Above, of a cell's parent.
func (l *Level) Parent(cell int) int {
	p := l.Path(cell)
	return l.Above.Number(Path{p.Base, p.Digits >> 3})
}

// FirstChild returns the centre child of a cell of Above.
func (l *Level) FirstChild(parent int) int {
	p := l.Above.Path(parent)
	return l.Number(Path{p.Base, p.Digits << 3})
}

// Pad appends the digit 7, which stands for none, until there are total digits.
func (l *Level) Pad(digits uint64, total int) uint64 {
	unused := 3 * (total - l.Depth)
	return digits<<unused | (1<<unused - 1)
}

// Unpad takes the total lowest digits of id, and returns those before the
// trailing 7s and how many they are.
func Unpad(id uint64, total int) (digits uint64, depth int) {
	digits = id & (1<<(3*total) - 1)
	unused := bits.TrailingZeros64(^digits) / 3
	return digits >> (3 * unused), total - unused
}
