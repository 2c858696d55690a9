package healpix

import "github.com/halofs/halofs/planner"

// nested numbers cells by face, then by the bits of x (even places) and y (odd places).
type nested struct{ faces }

var (
	_ planner.Hierarchy = (*nested)(nil)
	_ planner.Patterned = (*nested)(nil)
)

const evenBits = 0x5555555555555555

func (g *nested) Coarser() planner.Hierarchy {
	if g.level == 0 {
		return nil
	}
	return &nested{faces{level: g.level - 1, side: g.side / 2, flattening: g.flattening}}
}

func (g *nested) Parent(cell int) int { return cell / 4 }

func (g *nested) FirstChild(parent int) int { return 4 * parent }

func (g *nested) Centroid(cell int) (lon, lat float64) { return g.centre(g.latitudeOf(g.place(cell))) }

// Neighbors counts x and y up and down where they lie, without unpacking them,
// for every cell but those on the side of a face.
func (g *nested) Neighbors(table []int, first int, c planner.Connectivity) {
	inFace := g.side*g.side - 1
	xBits := evenBits & inFace
	yBits := xBits << 1
	degree := g.Degree(c)
	for cell := first; len(table) > 0; cell, table = cell+1, table[degree:] {
		x, y := cell&xBits, cell&yBits
		if x == 0 || y == 0 || x == xBits || y == yBits {
			g.around(table[:degree], g.place(cell), g.number)
			continue
		}
		face := cell &^ inFace
		xLess, xMore := face|(x-1)&xBits, face|(x-xBits)&xBits
		yLess, yMore := (y-1)&yBits, (y-yBits)&yBits
		x |= face
		if degree == 4 {
			row := (*[4]int)(table)
			row[0], row[1], row[2], row[3] = xLess|y, x|yMore, xMore|y, x|yLess
			continue
		}
		row := (*[8]int)(table)
		row[0], row[1], row[2], row[3] = xLess|y, xLess|yMore, x|yMore, xMore|yMore
		row[4], row[5], row[6], row[7] = xMore|y, xMore|yLess, x|yLess, xLess|yLess
	}
}

// BlockLen is a square of 64 by 64 cells, whose rim is 6% of it and whose table stays in the processor's cache.
func (g *nested) BlockLen() int {
	if g.side < 64 {
		return 0
	}
	return 64 * 64
}

func (g *nested) place(cell int) place {
	bits := cell & (g.side*g.side - 1)
	return place{cell >> (2 * g.level), gather(bits), gather(bits >> 1)}
}

func (g *nested) number(p place) int { return p.face<<(2*g.level) | spread(p.x) | spread(p.y)<<1 }

// spread moves bit i of v to place 2i.
func spread(v int) int {
	v = (v | v<<16) & 0x0000ffff0000ffff
	v = (v | v<<8) & 0x00ff00ff00ff00ff
	v = (v | v<<4) & 0x0f0f0f0f0f0f0f0f
	v = (v | v<<2) & 0x3333333333333333
	return (v | v<<1) & evenBits
}

// gather is the inverse of spread. It ignores odd places.
func gather(v int) int {
	v &= evenBits
	v = (v | v>>1) & 0x3333333333333333
	v = (v | v>>2) & 0x0f0f0f0f0f0f0f0f
	v = (v | v>>4) & 0x00ff00ff00ff00ff
	v = (v | v>>8) & 0x0000ffff0000ffff
	return (v | v>>16) & 0xffffffff
}
