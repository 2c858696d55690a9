package cache

// This file recognises a reader whose threads take chunks in order and overtake each other,
// as zarr-python's and dask's do. Its reads would pass for many clocks that stride and turn.

// maxDisorder is how many slabs apart such reads may be, and for how many moves a sign of them counts.
const maxDisorder = 24

// noteDisorder looks for a read that leaves a slab half read or skips slabs, and for one that comes back to a slab that was skipped.
func (w *Window) noteDisorder(t Touch) {
	slab := t.Slabs.Start
	if t.Sampled || w.live[slab].read {
		return
	}
	if len(w.clocks) > 0 {
		if last := w.clocks[0]; w.mayOvertake(last, t) && w.partlyRead(w.slab(last.front)) {
			w.leftPart = w.tick
		}
	}
	var below, above bool
	for _, k := range w.clocks {
		front := w.slab(k.front)
		if !w.mayOvertake(k, t) {
			continue
		}
		if slab > front+1 {
			w.skipped = w.tick
		}
		below, above = below || k.origin < slab, above || slab < front && (k.direction >= 0 || k.moves < turnAfter)
	}
	if below && above && w.tick-w.skipped < maxDisorder {
		w.overtaken = w.tick
	}
}

func (w *Window) mayOvertake(k *clock, t Touch) bool {
	return !t.Sampled && !k.looped && k.reader == t.Reader && abs(t.Slabs.Start-k.front) <= maxDisorder
}

func (w *Window) disordered() bool { return w.tick-w.overtaken < maxDisorder }

// gather makes one clock of those that a reader's threads have started, and has it take a read. It reports whether that moved it.
func (w *Window) gather(t Touch) (lead *clock, moved bool) {
	for _, k := range w.clocks {
		if w.mayOvertake(k, t) && (lead == nil || k.front > lead.front) {
			lead = k
		}
	}
	if lead == nil {
		return nil, false
	}
	earliest := t.Slabs.Start
	for _, k := range w.clocks {
		if w.mayOvertake(k, t) {
			lead.origin = min(lead.origin, k.origin)
			if k != lead {
				earliest = min(earliest, k.bracket().Start)
			}
		}
	}
	w.dropClocks(func(k *clock) bool { return k != lead && w.mayOvertake(k, t) })
	if lead.direction <= 0 {
		lead.direction, lead.back = 1, lead.front
	}
	lead.trail = min(max(lead.trail, lead.back-earliest), maxDisorder)
	lead.leaps = 0
	if t.Slabs.Stop-1 <= lead.front {
		return lead, false
	}
	lead.advance(t.Slabs.Start, t.Slabs.Stop-1, 1)
	lead.steps = [2]int{1, 1}
	return lead, true
}
