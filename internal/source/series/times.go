package series

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/calendar"
)

// plainUnits orders times that have no dates, such as step numbers or "months since".
var plainUnits, _ = calendar.ParseUnits("seconds since 1970-01-01", "")

// times is the values of a time variable in one file.
type times struct {
	units   calendar.Units
	dated   bool
	offsets []float64 // NaN where missing
	exact   []int64   // the offsets, where a float64 may not hold them
}

func (d *description) timeUnits() (units calendar.Units, dated bool) {
	if units, err := calendar.ParseUnits(d.units, d.calendar); err == nil {
		return units, true
	}
	return plainUnits, false
}

func (e *entry) times() times {
	t := times{offsets: e.encoding().Coordinates(e.cells)}
	t.units, t.dated = e.timeUnits()
	if e.dtype == array.Int64 && !e.encoding().Packed() {
		t.exact = array.As[int64](e.cells)
	}
	return t
}

// at returns one time, unless it is missing or out of any calendar's range.
func (t times) at(i int) (calendar.Instant, bool) {
	offset, precision := new(big.Rat).SetFloat64(t.offsets[i]), int64(1)
	switch {
	case offset == nil || t.exact != nil && t.exact[i] == math.MinInt64:
		return calendar.Instant{}, false
	case t.exact != nil:
		offset.SetInt64(t.exact[i])
	case t.dated && t.units.StepSeconds() >= 1e-3:
		precision = 1000 // like cftime, so that 1/24 of a day is an hour
	}
	instant, err := t.units.At(offset, precision)
	return instant, err == nil
}

func (t times) label(instant calendar.Instant) string {
	if t.dated {
		return t.units.Calendar.Format(instant)
	}
	offset, _ := t.units.Steps(instant).Float64()
	return strconv.FormatFloat(offset, 'g', -1, 64)
}

// findSpan sets the number of levels and the earliest and latest time.
func (m *member) findSpan() (err error) {
	t := m.clock.times()
	if m.levels = len(t.offsets); m.levels == 0 {
		return nil
	}
	// The least and the greatest are NaN if any is.
	instantOf := func(extreme float64) (calendar.Instant, error) {
		level := slices.IndexFunc(t.offsets, func(x float64) bool { return x == extreme || math.IsNaN(x) })
		if instant, ok := t.at(level); ok {
			return instant, nil
		}
		return calendar.Instant{}, fmt.Errorf("%s: %s has no valid time at level %d, so the file has no place in the series", m.path, m.clock.name, level)
	}
	if m.first, err = instantOf(slices.Min(t.offsets)); err == nil {
		m.last, err = instantOf(slices.Max(t.offsets))
	}
	return err
}

// comparableWith fails unless the times of two files can be put in one order.
func (m *member) comparableWith(other *member) error {
	if m.clock.description == other.clock.description {
		return nil
	}
	mine, theirs := m.clock.times(), other.clock.times()
	if (!mine.dated || !theirs.dated) && m.clock.units != other.clock.units {
		return fmt.Errorf("%s: its times, in %q, cannot be compared with those of %s, in %q", m.path, m.clock.units, other.path, other.clock.units)
	}
	names := []string{mine.units.Calendar.String(), theirs.units.Calendar.String()}
	// These two calendars agree from 1582 on.
	agree := slices.Contains(names, "standard") && slices.Contains(names, "proleptic_gregorian") &&
		mine.label(m.first) == theirs.label(m.first) && mine.label(other.first) == theirs.label(other.first)
	if names[0] != names[1] && !agree {
		return fmt.Errorf("%s: its calendar is %s, but that of %s is %s", m.path, names[0], other.path, names[1])
	}
	return nil
}

// rebased is a time variable of a whole set, in one encoding.
type rebased struct {
	units  string
	values map[string][]float64 // by variable, in the order of the files; NaN where missing
}

// rebase counts a time variable and its bounds from the first file's origin. It keeps that
// file's unit if a float64 then holds every time exactly, and else takes a finer one.
func rebase(members []*member, names []string) (rebased, error) {
	lead := members[0].entry(names[0])
	instants := map[string][]*calendar.Instant{}
	for _, name := range names {
		for _, m := range members {
			t := m.entry(name).times()
			if !t.dated {
				return rebased{}, fmt.Errorf("%s: its units %q differ from file to file and give no dates", m.path, m.entry(name).units)
			}
			for i := range t.offsets {
				var known *calendar.Instant
				if instant, ok := t.at(i); ok {
					known = &instant
				}
				instants[name] = append(instants[name], known)
			}
		}
	}
	own := strings.Fields(lead.units)
	var result rebased
	// Seconds come last too, as the nearest that a float64 can give.
	for _, step := range []string{own[0], "seconds", "microseconds", "nanoseconds", "seconds"} {
		result = rebased{units: step + " " + strings.Join(own[1:], " "), values: map[string][]float64{}}
		units, err := calendar.ParseUnits(result.units, lead.calendar)
		if err != nil {
			return rebased{}, err
		}
		allExact := true
		for name, list := range instants {
			values := make([]float64, len(list))
			for i, instant := range list {
				if values[i] = math.NaN(); instant != nil {
					var exact bool
					values[i], exact = units.Steps(*instant).Float64()
					allExact = allExact && exact
				}
			}
			result.values[name] = values
		}
		if allExact {
			break
		}
	}
	return result, nil
}

// sameTimes reports whether two sets have the same levels.
func sameTimes(a, b *set) bool {
	return a.levels.Len() == b.levels.Len() && a.members[0].comparableWith(b.members[0]) == nil &&
		slices.Equal(a.instants(), b.instants())
}

func (s *set) instants() []calendar.Instant {
	instants := make([]calendar.Instant, 0, s.levels.Len())
	for _, m := range s.members {
		t := m.clock.times()
		for i := range t.offsets {
			instant, _ := t.at(i) // findSpan has checked the extremes
			instants = append(instants, instant)
		}
	}
	return instants
}
