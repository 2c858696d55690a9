package cf

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// TimeDim is a dimension that is time.
type TimeDim struct {
	Name       string
	Len        int
	Coordinate *array.Array // nil without one

	isAxis bool // false of the dates of stations or rows, which order a series but make no time axis
	chosen bool
	uses   int // how many data variables have the dimension
}

// HasDates reports whether an array's cells claim to be dates.
func HasDates(a *array.Array) bool {
	return a.DType.Kind == array.Datetime || a.DType.IsNumber() && IsDateUnits(Units(a.Attrs))
}

// CanHoldTimes reports whether an array's type is one that times come in.
func CanHoldTimes(a *array.Array) bool {
	return a.DType.IsNumber() || a.DType.Kind == array.Datetime || a.DType.Kind == array.Timedelta
}

// TimeUnits is the units and the calendar of an array. Bounds take what they lack from their owner, which may be nil.
func TimeUnits(a, owner *array.Array) (units, calendar string) {
	units, calendar = Units(a.Attrs), calendarOf(a.Attrs)
	if owner == nil {
		return units, calendar
	}
	if !IsDateUnits(units) {
		units = Units(owner.Attrs)
	}
	return units, cmp.Or(calendar, calendarOf(owner.Attrs))
}

// calendarOf names the calendar, also where CF's month_lengths defines it or another attribute holds it. It is "" only if nothing speaks of one.
func calendarOf(attrs array.Attrs) string {
	name := ""
	for _, attr := range []string{"calendar", "Calendar", "CALENDAR", "calendar_type"} {
		if value, given := attrs.Get(attr); given && name == "" {
			name = cmp.Or(attrs.Text(attr), strings.TrimSpace(fmt.Sprint(value)))
		}
	}
	switch lengths := attrs.Floats("month_lengths"); {
	case !attrs.Has("month_lengths"):
		return name
	case attrs.Has("leap_year"):
	case slices.Equal(lengths, []float64{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}):
		return cmp.Or(name, "noleap")
	case slices.Equal(lengths, slices.Repeat([]float64{30}, 12)):
		return cmp.Or(name, "360_day")
	}
	return "defined by month_lengths"
}

func markedAsTime(a *array.Array) bool {
	return AxisLetter(a.Attrs) == "T" || StandardName(a.Attrs) == "time"
}

func mentionsTime(name string) bool { return strings.Contains(strings.ToLower(name), "time") }

// TimeDims lists the time axes, the main one first. chosen is a dimension that the user says is time, or "".
func (g *Group) TimeDims(chosen string) []TimeDim {
	dims := slices.DeleteFunc(g.timeCandidates(chosen), func(t TimeDim) bool { return !t.isAxis })
	grows := slices.ContainsFunc(dims, func(t TimeDim) bool { return t.Len > 1 && t.uses > 0 && slices.Contains(g.Records, t.Name) })
	merits := func(t TimeDim) []int {
		// A single level beside a run's records is the dummy time of a grid or a mask.
		return slices.Insert(t.merits(), 2, merit(t.Len != 1 || !grows))
	}
	slices.SortStableFunc(dims, func(a, b TimeDim) int { return slices.Compare(merits(b), merits(a)) })
	return dims
}

// merits ranks the chosen dimension first, then those whose dates some data has, and then by how much data has them.
func (t TimeDim) merits() []int {
	return []int{merit(t.chosen), merit(t.uses > 0 && t.Coordinate != nil && HasDates(t.Coordinate)), t.uses}
}

func merit(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// OrderingTime picks the time that puts a series of such groups in order. As a rule that is the main time axis, but the
// dates of stations will do, or a scalar, which stands for a dimension of its own name. It has no Coordinate if nothing will.
func (g *Group) OrderingTime(chosen string) TimeDim {
	candidates := g.timeCandidates(chosen)
	for _, a := range g.Arrays {
		if len(a.Dims) == 0 && (HasDates(a) || CanHoldTimes(a) && isNamedTime(a.Name, a, chosen)) {
			candidates = append(candidates, TimeDim{Name: a.Name, Len: 1, Coordinate: a})
		}
	}
	var best TimeDim
	var bestMerits []int
	for _, t := range candidates {
		c := t.Coordinate
		if c == nil || t.Name == "" || chosen != "" && t.Name != chosen {
			continue
		}
		named := isNamedTime(c.Name, c, chosen)
		merits := slices.Concat([]int{merit(named || IsDimension(c) || mentionsTime(t.Name))}, t.merits(),
			[]int{merit(HasDates(c)), merit(IsDimension(c)), merit(markedAsTime(c)), g.mentions[c.Name], merit(named)})
		if slices.Compare(merits, bestMerits) > 0 {
			best, bestMerits = t, merits
		}
	}
	return best
}

// isNamedTime reports whether a dimension or a scalar is time even with no dates. Its coordinate may be nil.
func isNamedTime(name string, coordinate *array.Array, chosen string) bool {
	return chosen != "" && name == chosen || strings.EqualFold(name, "time") || coordinate != nil && markedAsTime(coordinate)
}

// timeCandidates lists the dimensions that have dates or are named as time.
func (g *Group) timeCandidates(chosen string) []TimeDim {
	dims, lengths := g.Dimensions()
	uses, along := map[string]int{}, map[string][]*array.Array{}
	for _, a := range g.Arrays {
		for _, dim := range a.Dims {
			uses[dim] += merit(g.IsData(a))
		}
		if len(a.Dims) == 1 && CanHoldTimes(a) {
			along[a.Dims[0]] = append(along[a.Dims[0]], a)
		}
	}
	var candidates, undated []TimeDim
	for _, dim := range dims {
		t := TimeDim{Name: dim, Len: lengths[dim], chosen: dim == chosen, uses: uses[dim]}
		if own := g.Coordinate(dim); own != nil && CanHoldTimes(own) {
			t.Coordinate = own
		}
		t.isAxis = isNamedTime(dim, t.Coordinate, chosen)
		if t.Coordinate != nil && HasDates(t.Coordinate) {
			t.isAxis = true
		} else if dates := g.auxiliaryTime(along[dim], t.isAxis); dates != nil {
			t.Coordinate, t.uses = dates, t.uses-merit(g.IsData(dates))
			t.isAxis = t.isAxis || saysTime(dates) && !g.isPlaced(dim, along[dim])
		} else if !t.isAxis {
			undated = append(undated, t)
			continue
		}
		candidates = append(candidates, t)
	}
	if slices.ContainsFunc(candidates, func(t TimeDim) bool { return t.isAxis }) {
		return candidates
	}
	for _, t := range undated {
		if t.isAxis = g.isUndatedTime(t.Name, along[t.Name]); t.isAxis {
			return append(candidates, t)
		}
	}
	return candidates
}

var undatedTimeNames = regexp.MustCompile(`(?i)^(n_?|num_?|\w+_)?times?(_?(counter|steps?|index|levels?)|_?\d+)?$`)

// isUndatedTime reports whether a dimension with no dates and no mark is time, in a group that has no other.
// It must come first in some data, and be named like time, or else be what fields are recorded along.
func (g *Group) isUndatedTime(dim string, along []*array.Array) bool {
	rank := 3
	if undatedTimeNames.MatchString(dim) {
		rank = 1
	} else if !slices.Contains(g.Records, dim) && !strings.EqualFold(dim, "t") {
		return false
	}
	if own := g.Coordinate(dim); own != nil && !CanHoldTimes(own) || g.isPlaced(dim, along) {
		return false
	}
	return slices.ContainsFunc(g.Arrays, func(a *array.Array) bool {
		onCells := len(a.Dims) == 2 && IsCellDimName(a.Dims[1])
		return (len(a.Dims) >= rank || onCells) && a.Dims[0] == dim && g.IsData(a)
	})
}

var textTimeNames = regexp.MustCompile(`(?i)^(times|xtime)$`)

// TextTimes lists the arrays of text that may give the times of a dimension with no dates, the likeliest first.
func TextTimes(group *array.Group, chosen string) []*array.Array {
	var found []*array.Array
	for _, a := range group.Arrays {
		kind := a.DType.Kind
		isText := len(a.Dims) == 1 && (kind == array.Text || kind == array.UTF32 || kind == array.Bytes) || len(a.Dims) == 2 && kind == array.Bytes && a.DType.Size == 1
		if !isText || a.Chunks[0].Len() > MaxCoordinateCells {
			continue
		}
		dim, usual := a.Dims[0], textTimeNames.MatchString(a.Name)
		named := usual || (mentionsTime(dim) || dim == chosen) && (a.Name == dim || mentionsTime(a.Name) || strings.Contains(strings.ToLower(a.Name), "date"))
		if named && !slices.ContainsFunc(group.Arrays, func(c *array.Array) bool { return slices.Equal(c.Dims, a.Dims[:1]) && HasDates(c) }) {
			found = slices.Insert(found, len(found)*merit(!usual), a)
		}
	}
	return found
}

// auxiliaryTime picks, of the arrays along a dimension whose own coordinate has
// no dates, the one that gives them, such as NEMO's time_centered. It may be nil.
// Any dates will do along a dimension that is named as time.
func (g *Group) auxiliaryTime(along []*array.Array, named bool) *array.Array {
	var best *array.Array
	var bestMerits []int
	for _, a := range along {
		merits := []int{merit(named || saysTime(a)), merit(markedAsTime(a)), g.mentions[a.Name], merit(strings.EqualFold(a.Name, "time"))}
		if HasDates(a) && slices.Compare(merits, bestMerits) > 0 {
			best, bestMerits = a, merits
		}
	}
	return best
}

// saysTime reports whether the dates along a dimension are marked or named as its time.
func saysTime(dates *array.Array) bool {
	return markedAsTime(dates) || mentionsTime(dates.Name) || mentionsTime(dates.Dims[0])
}

// isPlaced reports whether a dimension runs through space, as one of stations or rows does.
func (g *Group) isPlaced(dim string, along []*array.Array) bool {
	return g.Direction(dim) != 0 || IsCellDimName(dim) || slices.ContainsFunc(along, IsLongitude) || slices.ContainsFunc(along, IsLatitude) ||
		slices.ContainsFunc(g.Arrays, func(a *array.Array) bool { return len(a.Dims) == 2 && IsLongitude(a) && IsSwath(a, dim, false) })
}
