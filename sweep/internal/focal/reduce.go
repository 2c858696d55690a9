package focal

import (
	"math"
	"slices"
)

// This file combines the cells of every window in a patch. A window is a few blocks, and a block is runs of runs, so the
// work follows at most the logarithm of its width. Nothing is subtracted as a window moves on: an infinity, or the
// rounding of a huge value, touches only the windows that hold it.

// An operation combines cells, in any grouping.
type operation int

const (
	add operation = iota
	least
	greatest
	// spread has four numbers for some cells: their count; the greatest of them; and the sum of their differences from
	// that one, and of the squares of those. So an offset that all cells share costs no precision.
	spread
)

// identity is what a missing cell counts as.
func (op operation) identity() float64 { return [...]float64{0, math.Inf(1), math.Inf(-1), 0}[op] }

func (op operation) planes() int {
	if op == spread {
		return 4
	}
	return 1
}

// A field has an operation's numbers for each position, in planes that lie gap apart.
type field struct {
	cells     []float64
	gap       int
	isScratch bool // it may be overwritten
}

func (f field) from(position int) field { return field{f.cells[position:], f.gap, f.isScratch} }
func (f field) plane(i int) []float64   { return f.cells[i*f.gap:] }

func (p *Patch) newField(op operation) field { return p.fieldOf(op, len(p.Values)+p.rowLen()) }

func (p *Patch) fieldOf(op operation, length int) field {
	// Planes that lie a multiple of 4 KiB apart would compete for the same lines of the cache.
	gap := (length+511)&^511 + 136
	return field{p.floats(op.planes() * gap), gap, true}
}

func (p *Patch) overwrite(op operation, f field) field {
	if f.isScratch {
		return f
	}
	return p.newField(op)
}

// clear makes n positions stand for no cells.
func (op operation) clear(dst field, n int) {
	for i := range op.planes() {
		fill(dst.plane(i)[:n], op.identity())
	}
	if op == spread {
		fill(dst.plane(1)[:n], greatest.identity())
	}
}

// lift makes each cell a field's. Without anyMissing, a NaN is left as it is.
func (p *Patch) lift(op operation, anyMissing bool) field {
	n := len(p.Values)
	if op != spread && !anyMissing {
		return field{cells: p.Values[:cap(p.Values)]}
	}
	f := p.newField(op)
	if op != spread {
		replaceNaN(f.cells[:n], p.Values, op.identity())
		return f
	}
	presence(f.cells[:n], p.Values)
	replaceNaN(f.plane(1)[:n], p.Values, greatest.identity())
	clear(f.plane(2)[:n])
	clear(f.plane(3)[:n])
	return f
}

// present is a field of 1 for each cell that is not missing.
func (p *Patch) present() field {
	f := p.newField(add)
	presence(f.cells[:len(p.Values)], p.Values)
	return f
}

// reduce returns the combination of each window, in scratch.
func (p *Patch) reduce(op operation, src field) field {
	count := len(p.Values)
	for _, d := range p.window.others {
		if r := (run{p.window.reach[d].Len(), p.strides[d]}); r.length > 1 {
			dst := p.overwrite(op, src)
			count -= r.extent()
			p.runAlong(op, dst, src, count, r, d, 0)
			src = dst
		}
	}
	if p.table != nil {
		return p.reduceOnCells(op, src)
	}
	return p.reduceInSpace(op, src)
}

// fewNumbers is the most that are quicker to combine one by one than by runs.
const fewNumbers = 12

func (p *Patch) reduceInSpace(op operation, src field) field {
	w, centre := p.window, 0
	for _, d := range w.space {
		centre -= w.reach[d].Start * p.strides[d]
	}
	if len(w.steps)*op.planes() <= fewNumbers {
		dst := p.overwrite(op, src)
		p.foldSteps(op, dst, src, centre)
		return dst
	}
	if b := w.blocks[0]; len(w.blocks) == 1 && centre+p.offsetOf(b.first) == 0 {
		dst := p.overwrite(op, src)
		p.reduceBlock(op, dst, src, b)
		return dst
	}
	total, part := p.newField(op), p.newField(op)
	for i, b := range w.blocks {
		if start := src.from(centre + p.offsetOf(b.first)); i == 0 {
			p.reduceBlock(op, total, start, b)
		} else {
			p.reduceBlock(op, part, start, b)
			op.fold(total, p.span, total, part, inLine)
		}
	}
	return total
}

// foldSteps takes the centre first, and then the neighbours in order.
func (p *Patch) foldSteps(op operation, dst, src field, centre int) {
	var offsets []int32
	for _, s := range p.window.steps {
		if s == (step{}) {
			offsets = slices.Insert(offsets, 0, int32(centre))
		} else {
			offsets = append(offsets, int32(centre+p.offsetOf(s)))
		}
	}
	if offsets == nil {
		op.clear(dst, p.span)
		return
	}
	op.fold(dst, p.span, src.from(int(offsets[0])), src, offsets[1:])
}

// inLine is the offsets that combine two fields position by position.
var inLine = []int32{0}

func (p *Patch) reduceBlock(op operation, dst, src field, b block) {
	outer, inner := run{b.lengths[0], p.offsetOf(b.sides[0])}, run{b.lengths[1], p.offsetOf(b.sides[1])}
	switch y := p.window.space[0]; {
	case outer.length == 1:
		p.runByParts(op, dst, src, p.span, inner)
		return
	case b.sides[0].x == 0:
		p.runAlong(op, dst, src, p.span+inner.extent(), outer, y, b.first.y-p.window.reach[y].Start)
	default:
		p.runByParts(op, dst, src, p.span+inner.extent(), outer)
	}
	if inner.length > 1 {
		p.runByParts(op, dst, dst, p.span, inner)
	}
}

// A run is cells at equal steps.
type run struct{ length, stride int }

func (r run) extent() int { return (r.length - 1) * r.stride }

func (r run) offsets(room []int32) []int32 {
	for i := range r.length {
		room = append(room, int32(i*r.stride))
	}
	return room
}

// A run of up to shortRun is combined at once, and a longer one in groups of radix.
const shortRun, radix = 7, 4

// runByParts sets count positions of dst, which may be src, to the combination of the run that starts at each.
// It makes runs of 4, 16, 64 and so on from each other, and joins as many of each as the length's digits say.
func (p *Patch) runByParts(op operation, dst, src field, count int, r run) {
	var room [shortRun]int32
	if r.length <= shortRun {
		op.fold(dst, count, src, src, r.offsets(room[:0])[1:])
		return
	}
	// Stretches of this length stay in the first cache where the run is short.
	stretch := min(count, wholeVectors(max(1024, 6*r.extent())))
	defer func(taken int) { p.taken = taken }(p.taken)
	longer, joined := p.fieldOf(op, stretch+r.extent()), p.fieldOf(op, stretch)
	for start := 0; start < count; start += stretch {
		n, parts, done := min(stretch, count-start), src.from(start), 0
		for left, stride := r.length, r.stride; left > 0; left, stride = left/radix, stride*radix {
			digit, into := left%radix, joined
			if left <= shortRun {
				digit, into, left = left, dst.from(start), 0
			}
			switch offsets := (run{digit, stride}).offsets(room[:0]); {
			case digit == 0:
			case done == 0:
				op.fold(into, n, parts, parts, offsets[1:])
			default:
				op.fold(into, n, joined, parts.from(done), offsets)
			}
			done += digit * stride
			if left > 0 {
				op.fold(longer, wholeVectors(n+r.length*r.stride-radix*stride), parts, parts, run{radix, stride}.offsets(room[:0])[1:])
				parts = longer
			}
		}
	}
}

// runAlong is runByParts along a dimension, where src starts at the patch's firstLine. Across rows it takes three
// steps for a run of any length (van Herk's method): the dimension is cut into pieces of that length, and a run is the
// end of one piece and the start of the next. The cuts are at the source's indices, so that every tile has the same.
func (p *Patch) runAlong(op operation, dst, src field, count int, r run, dim, firstLine int) {
	if r.length <= shortRun || p.table != nil || dim == p.rowDim() {
		p.runByParts(op, dst, src, count, r)
		return
	}
	defer func(taken int) { p.taken = taken }(p.taken)
	n, line, lines := r.length, r.stride, p.owned[dim].Len()
	head, origin := p.fieldOf(op, line), p.chunk.Origin(dim)+p.box[dim].Start+firstLine
	for start := 0; start < count; start += line * p.box[dim].Len() {
		in := func(i int) field { return src.from(start + i*line) }
		out := func(i int) field { return dst.from(start + i*line) }
		for first := 0; first < lines; {
			cut := first + n - ((origin+first)%n+n)%n
			op.fold(out(cut-1), line, in(cut-1), src, nil)
			for i := cut - 2; i >= first; i-- {
				op.fold(out(i), line, in(i), out(i+1), inLine)
			}
			for last := cut; last-n+1 < min(cut, lines); last++ {
				if last == cut {
					op.fold(head, line, in(last), src, nil)
				} else {
					op.fold(head, line, head, in(last), inLine)
				}
				if i := last - n + 1; i >= first {
					op.fold(out(i), line, out(i), head, inLine)
				}
			}
			first = cut
		}
	}
}

// copiesToReduce is the most fields that reduce holds at once, with the lifted one.
func (w *Window) copiesToReduce() int {
	switch {
	case w.onCells:
		return 4
	case len(w.blocks) > 1:
		return 5
	case len(w.space) < 2 && w.levels() > shortRun:
		return 3
	}
	return 1
}
