package series

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// Overlap says which file wins where the times of two overlap.
type Overlap int

// With the zero Overlap, levels that are repeated must be equal, and others are refused.
const (
	FirstWins Overlap = iota + 1 // the file that starts first
	LastWins                     // the file that starts last, as the latest forecast does
)

// A repetition is a level of one file that another file holds too.
type repetition struct {
	level      int // in the whole file
	other      *member
	otherLevel int
}

// resolveOverlaps leaves each time to one file. The members are in order of their first times, before and after.
func (s *set) resolveOverlaps(rule Overlap) error {
	var kept []*member
	dropped := 0
	var reach *member // of the files so far, the one that ends last
	for i, m := range s.members {
		var winners []*member
		if rule == LastWins {
			for j := i + 1; j < len(s.members) && s.members[j].first.Compare(m.last) <= 0; j++ {
				winners = append(winners, s.members[j])
			}
		} else if reach != nil && m.first.Compare(reach.last) <= 0 {
			winners = []*member{reach}
		}
		if reach == nil || m.last.Compare(reach.last) > 0 {
			reach = m
		}
		if winners == nil {
			kept = append(kept, m)
			continue
		}
		var own nd.Runs
		for level, t := range instants(m.times) {
			if !slices.ContainsFunc(winners, func(w *member) bool { return w.spans(t) }) {
				own = own.Append(level)
			} else if dropped++; rule == 0 && !expectRepetition(kept, m, level, t, winners[0]) {
				return overlapError(m, winners[0], "")
			}
		}
		for _, levels := range own {
			kept = append(kept, m.part(levels))
		}
	}
	slices.SortStableFunc(kept, func(a, b *member) int { return a.first.Compare(b.first) })
	if s.members = kept; dropped > 0 && rule == 0 {
		s.notes = append(s.notes, fmt.Sprintf("levels that two files repeat are shown once: %d of them", dropped))
	} else if dropped > 0 {
		s.notes = append(s.notes, fmt.Sprintf("where files overlap, the losing file's levels are left out: %d of them", dropped))
	}
	return nil
}

func (m *member) spans(t calendar.Instant) bool {
	return m.first.Compare(t) <= 0 && t.Compare(m.last) <= 0
}

// expectRepetition notes that a file's level must equal the kept one of that time. It fails if there is none, and for
// an index that restarts in each file.
func expectRepetition(kept []*member, m *member, level int, t calendar.Instant, winner *member) bool {
	if m.times.Units == nil && m.first == winner.first {
		return false
	}
	for _, holder := range slices.Backward(kept) {
		if !holder.spans(t) {
			continue
		}
		if holder.levelAt == nil {
			holder.levelAt = map[calendar.Instant]int{}
			for own, instant := range instants(holder.times) {
				holder.levelAt[instant] = own
			}
		}
		own, found := holder.levelAt[t]
		if found {
			holder.repeated = append(holder.repeated, repetition{holder.skipped + own, m, level})
		}
		return found
	}
	return false
}

// overlapError names the flag that cures it. difference is "" where the two have no level in common to compare.
func overlapError(m, earlier *member, difference string) error {
	cure := option.Text("--overlap first or --overlap last says which file wins")
	if m.times.Units == nil {
		cure = option.Text("if they are an index that restarts in each file, --order name joins the files by their names; otherwise ") + cure
	}
	return fmt.Errorf("%s: its times overlap those of %s: it starts at %s, and that file runs from %s to %s%s; %s", m.path, earlier.path,
		m.times.Label(m.earliest), earlier.times.Label(earlier.earliest), earlier.times.Label(earlier.latest), difference, cure)
}

// part is a member for some of a file's levels.
func (m *member) part(levels nd.Range) *member {
	part := m.with(slices.Clone(m.entries))
	part.skipped = levels.Start
	for i := range part.entries {
		if e := &part.entries[i]; e.role == timeValues && e.timeAt == 0 {
			size := len(e.cells) / m.times.Len
			e.cells = e.cells[levels.Start*size : levels.Stop*size]
		}
	}
	part.findSpan()
	return part
}

// Repeated levels are compared whenever they are read, and so many bytes of them when the series is opened.
var repeatsAtOpening = 256 << 20

// compareRepeats compares repeated levels that are spread evenly over the series, and of a large one only a chunk.
func (s *set) compareRepeats(ctx context.Context, joiners []*joiner) error {
	const leastCost, wholeLevel = 256 << 10, 8 << 20
	var holders []int
	for i, m := range s.members {
		if m.repeated != nil {
			holders = append(holders, i)
		}
	}
	spent, compared := 0, map[int]bool{}
	for step := len(holders); step > 0; step /= 2 {
		for k := step - 1; k < len(holders) && (spent < repeatsAtOpening || len(compared) == 0); k += step {
			if compared[k] {
				continue
			}
			compared[k], spent = true, spent+leastCost
			m := s.members[holders[k]]
			for _, r := range slices.Backward(m.repeated) {
				for _, c := range joiners {
					e := c.entries[holders[k]]
					if e == nil || e.role != alongTime {
						continue
					}
					box, size := e.levelBox(r.level, wholeLevel)
					if err := r.check(ctx, m, e, box); err != nil {
						return err
					}
					spent += 2 * size
				}
				if spent >= repeatsAtOpening {
					break
				}
			}
		}
	}
	return nil
}

// levelBox is one level of a variable, or its middle chunk if it has more bytes than limit. size is what reading it decodes.
func (d *description) levelBox(level, limit int) (box nd.Box, size int) {
	shape, depth := slices.Clone(d.shape), 1
	if d.timeAt >= 0 {
		shape[d.timeAt], depth = 1, d.chunk[d.timeAt]
	}
	if box = nd.Whole(shape); box.Cells() > limit/max(d.encoding.DType.Size, 1) {
		grid := nd.RegularGrid(shape, d.chunk)
		middle := grid.Counts()
		for i := range middle {
			middle[i] /= 2
		}
		box = grid.Chunk(middle)
	}
	return d.atLevel(without(box, d.timeAt), level), box.Cells() * depth * d.encoding.DType.Size
}

// atLevel adds time to a box along the other dimensions, if the variable has it.
func (d *description) atLevel(box nd.Box, level int) nd.Box {
	if d.timeAt < 0 {
		return box
	}
	return slices.Insert(slices.Clone(box), d.timeAt, nd.Range{Start: level, Stop: level + 1})
}

// check compares the part of a repeated level that lies in a box of the holder's variable.
func (r repetition) check(ctx context.Context, holder *member, e *entry, box nd.Box) error {
	theirs := r.other.entry(e.name)
	if theirs == nil || e.timeAt >= 0 && !box[e.timeAt].Contains(r.level) {
		return nil
	}
	if !theirs.fits(e.description) {
		return gridDiffers(r.other, holder, "%s is %s, not %s", e.name, theirs.spellShape(), e.spellShape())
	}
	boxes := [2]nd.Box{e.atLevel(without(box, e.timeAt), r.level), theirs.atLevel(without(box, e.timeAt), r.otherLevel)}
	a, err := holder.array(ctx, e.name)
	if err != nil {
		return err
	}
	b, err := r.other.array(ctx, e.name)
	if err != nil {
		return err
	}
	if same, err := sameValues(ctx, a, b, boxes); same || err != nil {
		return err
	}
	return overlapError(r.other, holder, fmt.Sprintf(", with other values of %s at %s", e.name, r.other.times.Label(r.otherLevel)))
}
