package series

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/nd"
)

// Some files need a time that they lack, or must lose one that means nothing. Which ones shows only
// beside the others, so this file gives such a member another group, and it is then scanned again.

var digits = regexp.MustCompile(`\d+`)

// nameKey sorts names as people count: snap.9 before snap.10.
func nameKey(path string) string {
	return digits.ReplaceAllStringFunc(path, func(number string) string { return strings.Repeat("0", max(20-len(number), 0)) + number })
}

// dataNames lists a file's data, with or without time.
func (m *member) dataNames() []string {
	var names []string
	for _, e := range m.entries {
		if e.role == alongTime || m.time == nil && e.role == static && !e.places && len(e.dims) > 0 {
			names = append(names, e.name)
		}
	}
	return names
}

// holdTheSame reports whether two files have most of their data in common.
func holdTheSame(names, others []string) bool {
	shared := 0
	for _, name := range names {
		if slices.Contains(others, name) {
			shared++
		}
	}
	return 2*shared > max(len(names), len(others))
}

// numberByName counts the levels of files that hold the same data and have no dates, unless their own numbers ascend.
func numberByName(members []*member, timeDim string) (changed []*member) {
	var runs [][]*member
	var data [][]string
	for _, m := range slices.SortedFunc(slices.Values(members), func(a, b *member) int { return cmp.Compare(a.nameKey, b.nameKey) }) {
		if m.time != nil && (m.times.Units != nil || m.times.Len == 0) {
			continue
		}
		names := m.dataNames()
		if i := slices.IndexFunc(data, func(others []string) bool { return holdTheSame(names, others) }); i >= 0 {
			runs[i] = append(runs[i], m)
		} else {
			runs, data = append(runs, []*member{m}), append(data, names)
		}
	}
	for _, run := range runs {
		ascends := true
		for i, m := range run {
			ascends = ascends && m.time != nil && m.unplaced == nil && (i == 0 || run[i-1].last.Compare(m.first) < 0)
		}
		if len(run) == 1 || ascends {
			continue
		}
		first := 0
		for _, m := range run {
			start, dim := first, m.timeDim
			m.adapt = func(g *array.Group) { numberLevels(g, dim, cmp.Or(dim, timeDim, "time"), start, m.timeLen) }
			first += m.timeLen
		}
		changed = append(changed, run...)
	}
	return changed
}

// numberLevels gives a group a time coordinate that counts from first: along dim, or as a scalar if that is "".
func numberLevels(g *array.Group, dim, name string, first, count int) {
	numbers := make([]int32, count)
	for i := range numbers {
		numbers[i] = int32(first + i)
	}
	var dims []string
	var chunks nd.Grid
	if _, lengths := cf.NewGroup(g).Dimensions(); lengths[dim] > 0 {
		dims, chunks = []string{dim}, nd.Grid{nd.Regular(count, count)}
	}
	attrs := array.Attrs{}.With("long_name", "level, counted through the files in the order of their names").With("axis", "T")
	g.Arrays = slices.DeleteFunc(g.Arrays, func(a *array.Array) bool { return a.Name == name })
	g.Arrays = append(g.Arrays, array.FromCells(name, dims, array.Int32, chunks, attrs, array.BytesOf(numbers)))
}

// dropDummyTimes takes time off the files of grids and masks, which models write as one level of no date.
func dropDummyTimes(members []*member) (changed []*member) {
	dated := slices.ContainsFunc(members, func(m *member) bool { return m.time != nil && m.times.Units != nil })
	isDummy := func(m *member) bool {
		if m.timeDim == "" || m.timeLen != 1 || !m.mayBeDummy(dated) {
			return false
		}
		names := m.dataNames()
		return !slices.ContainsFunc(members, func(other *member) bool {
			isElsewhen := other.time != nil && other.unplaced == nil && (m.time == nil || m.unplaced != nil || other.last != m.last || other.timeLen > 1)
			return isElsewhen && holdTheSame(names, other.dataNames())
		})
	}
	hasRun := false
	for _, m := range members {
		if isDummy(m) {
			changed = append(changed, m)
		} else if m.time != nil {
			hasRun = true
		}
	}
	if !hasRun {
		return nil
	}
	for _, m := range changed {
		dim, times := m.timeDim, []string{m.timeDim}
		for _, e := range m.entries {
			if e.role == timeValues {
				times = append(times, e.name)
			}
		}
		m.adapt = func(g *array.Group) { dropTime(g, dim, times) }
		m.note = fmt.Sprintf("the one level along %s in %s is a dummy, so that file's variables have no time", dim, m.path)
	}
	return changed
}

// mayBeDummy is true of a time that is absent or missing, is undated where other files have dates,
// is an undated 0, or falls at the very start of the year 0 or 1.
func (m *member) mayBeDummy(othersAreDated bool) bool {
	switch {
	case m.time == nil || m.unplaced != nil:
		return true
	case m.times.Units == nil:
		return othersAreDated || m.times.Offsets[0] == 0
	}
	label := m.times.Label(0)
	return strings.HasPrefix(label, "0000-01-01T00") || strings.HasPrefix(label, "0001-01-01T00")
}

// dropTime removes some times, and a dimension of length 1 from all other arrays.
func dropTime(g *array.Group, dim string, times []string) {
	isTime := func(name string) bool { return slices.Contains(times, name) }
	g.Arrays, g.Records = slices.DeleteFunc(g.Arrays, func(a *array.Array) bool { return isTime(a.Name) }), nil
	for i, a := range g.Arrays {
		flat := a.WithAttrs(cf.EditCoordinates(a.Attrs, isTime))
		if at := slices.Index(a.Dims, dim); at >= 0 {
			flat.Dims, flat.Chunks = without(a.Dims, at), without(a.Chunks, at)
			flat.ReadChunk = func(ctx context.Context, index []int, dst []byte) error {
				return a.ReadChunk(ctx, slices.Insert(slices.Clone(index), at, 0), dst)
			}
		}
		g.Arrays[i] = flat
	}
}
