package series

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/internal/cf/calendar"
	"github.com/halofs/halofs/internal/cf/timeaxis"
)

// plainUnits orders times that have no dates, such as step numbers.
var plainUnits, _ = calendar.NumPyUnits("s")

// times decodes a time variable. Where that gives no dates, the dataset says why.
func (e *entry) times() *timeaxis.Axis {
	times, _ := timeaxis.Decode(e.encoding, e.units, e.calendar, e.cells)
	return times
}

// instantAt returns a level's time, dated or not, unless it is missing or out of range.
func instantAt(times *timeaxis.Axis, level int) (calendar.Instant, bool) {
	dated := *times
	dated.Units = cmp.Or(times.Units, &plainUnits)
	return dated.Date(level)
}

func instants(times *timeaxis.Axis) []calendar.Instant {
	all := make([]calendar.Instant, times.Len)
	for level := range all {
		all[level], _ = instantAt(times, level)
	}
	return all
}

// findSpan decodes the file's times, and finds the earliest and the latest.
func (m *member) findSpan() {
	if m.times = m.time.times(); m.times.Len == 0 {
		return
	}
	// The least and the greatest are NaN if any is.
	find := func(extreme float64) (int, calendar.Instant) {
		level := slices.IndexFunc(m.times.Offsets, func(x float64) bool { return x == extreme || math.IsNaN(x) })
		instant, ok := instantAt(m.times, level)
		if !ok {
			m.unplaced = fmt.Errorf("%s: %s has no valid time at level %d, so the file has no place in the series", m.path, m.time.name, level)
		}
		return level, instant
	}
	m.latest, m.last = find(slices.Max(m.times.Offsets))
	m.earliest, m.first = find(slices.Min(m.times.Offsets))
}

// comparableWith fails unless the times of two files can be put in one order.
func (m *member) comparableWith(other *member) error {
	switch mine, theirs := m.times.Units, other.times.Units; {
	case mine == nil && theirs == nil && m.time.units == other.time.units:
		return nil
	case mine == nil || theirs == nil:
		return fmt.Errorf("%s: its times, in %q, cannot be compared with those of %s, in %q", m.path, m.time.units, other.path, other.time.units)
	case !mine.Calendar.Agrees(theirs.Calendar, m.first) || !mine.Calendar.Agrees(theirs.Calendar, other.first):
		return fmt.Errorf("%s: its calendar is %s, but that of %s is %s", m.path, mine.Calendar, other.path, theirs.Calendar)
	}
	return nil
}

// sameTimes reports whether two sets have the same levels.
func sameTimes(a, b *set) bool {
	return a.levels.Len() == b.levels.Len() && a.members[0].comparableWith(b.members[0]) == nil &&
		slices.Equal(a.instants(), b.instants())
}

func (s *set) instants() []calendar.Instant {
	var all []calendar.Instant
	for _, m := range s.members {
		all = append(all, instants(m.times)...)
	}
	return all
}
