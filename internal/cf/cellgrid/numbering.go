package cellgrid

import (
	"math/bits"

	"github.com/halofs/halofs/internal/aperture7"
	"github.com/halofs/halofs/nd"
)

var maxLevels = map[string]int{HEALPix: 29, H3: 15, IGEO7: 20, S2: 30}

// numbering goes between the ids of one level and their ranks: positions in the level sorted by id.
type numbering interface {
	count() int
	id(rank int) uint64
	// subtree gives the ranks below a cell of this level or a coarser one, and none for any
	// other id. A HEALPix id does not reveal its level, so here it is a zuniq one.
	subtree(id uint64) nd.Range
}

func numberingOf(name string, level int) numbering {
	switch name {
	case HEALPix:
		return quadtree{bases: 12, level: level, finest: maxLevels[name], plain: true}
	case S2:
		return quadtree{bases: 6, level: level, finest: maxLevels[name]}
	case H3:
		missing := make([]int, 122)
		for _, pentagon := range []int{4, 14, 24, 38, 49, 58, 63, 72, 83, 97, 107, 117} {
			missing[pentagon] = 1
		}
		return hexTree{aperture7.NewLevel(level, missing), maxLevels[name], true}
	}
	return hexTree{aperture7.NewLevel(level, []int{2, 2, 2, 2, 2, 2, 5, 5, 5, 5, 5, 5}), maxLevels[name], false}
}

// quadtree is S2 and HEALPix. An S2 id, like a zuniq one, is the rank, a 1 and two zeros per finer level.
type quadtree struct {
	bases, level, finest int
	plain                bool // ids are the ranks themselves
}

func (q quadtree) count() int { return q.bases << (2 * q.level) }

func (q quadtree) id(rank int) uint64 {
	if q.plain {
		return uint64(rank)
	}
	return (2*uint64(rank) + 1) << (2 * (q.finest - q.level))
}

func (q quadtree) subtree(id uint64) nd.Range {
	zeros := bits.TrailingZeros64(id)
	level := q.finest - zeros/2
	if zeros%2 != 0 || level < 0 || level > q.level || id>>(2*q.finest+1) >= uint64(q.bases) {
		return nd.Range{}
	}
	rank, shift := int(id>>(zeros+1)), 2*(q.level-level)
	return nd.Range{Start: rank << shift, Stop: (rank + 1) << shift}
}

// hexTree is IGEO7 and H3. An id is a base cell and three bits per level; H3 puts a mode and the level above them.
type hexTree struct {
	level  *aperture7.Level
	digits int
	isH3   bool
}

func (h hexTree) count() int { return h.level.Len() }

func (h hexTree) header(level int) uint64 {
	if h.isH3 {
		return 1<<59 | uint64(level)<<52
	}
	return 0
}

func (h hexTree) id(rank int) uint64 {
	p := h.level.Path(rank)
	return h.header(h.level.Depth) | uint64(p.Base)<<(3*h.digits) | h.level.Pad(p.Digits, h.digits)
}

func (h hexTree) subtree(id uint64) nd.Range {
	digits, level := aperture7.Unpad(id, h.digits)
	first := aperture7.Path{Base: int((id ^ h.header(level)) >> (3 * h.digits)), Digits: digits}
	if level > h.level.Depth || !h.level.Valid(first) {
		return nd.Range{}
	}
	last := first
	for range h.level.Depth - level {
		first.Digits, last.Digits = first.Digits<<3, last.Digits<<3|6
	}
	return nd.Range{Start: h.level.Number(first), Stop: h.level.Number(last) + 1}
}

// rankOf gives the rank of an id of exactly this level.
func rankOf(n numbering, id uint64) (int, bool) {
	if q, ok := n.(quadtree); ok && q.plain {
		return int(id), id < uint64(q.count())
	}
	cells := n.subtree(id)
	return cells.Start, cells.Len() == 1 && n.id(cells.Start) == id
}
