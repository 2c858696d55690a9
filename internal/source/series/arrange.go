package series

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

// set is files that follow each other in time, or a single file without time.
type set struct {
	members []*member
	fields  []string // the data variables along time, sorted
	levels  nd.Axis  // one chunk for each member
	joined  *array.Group
	notes   []string
}

func (s *set) isTimed() bool { return s.members[0].time != nil }

// arrange sorts members into sets: first those with time, the longest leading.
func arrange(members []*member, options Options) ([]*set, error) {
	members = slices.Clone(members)
	slices.SortFunc(members, func(a, b *member) int { return cmp.Or(a.first.Compare(b.first), cmp.Compare(a.path, b.path)) })
	var timed, timeless []*set
	byFields := map[string]*set{}
	for _, m := range members {
		if m.unplaced != nil {
			return nil, m.unplaced
		}
		if m.time == nil {
			timeless = append(timeless, &set{members: []*member{m}})
			continue
		}
		if m.times.Len == 0 { // a file that its writer has only just created
			continue
		}
		fields := m.fields()
		key := strings.Join(fields, "/")
		if byFields[key] == nil {
			byFields[key] = &set{fields: fields}
			timed = append(timed, byFields[key])
		}
		byFields[key].members = append(byFields[key].members, m)
	}
	if len(timed)+len(timeless) == 0 {
		return nil, fmt.Errorf("%s and the other files hold no time level", members[0].path)
	}
	if err := checkUnordered(timeless); len(timed) == 0 && err != nil {
		return nil, err
	}
	timed = unite(timed)
	for _, s := range timed {
		if err := s.order(options); err != nil {
			return nil, err
		}
		for _, other := range timeless {
			if err := other.members[0].checkTimeless(s); err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(timed, func(a, b *set) int {
		return cmp.Or(cmp.Compare(b.levels.Len(), a.levels.Len()), slices.Compare(a.fields, b.fields))
	})
	return append(timed, timeless...), nil
}

func (m *member) fields() []string {
	var names []string
	for _, e := range m.entries {
		if e.role == alongTime {
			names = append(names, e.name)
		}
	}
	slices.Sort(names)
	return names
}

// unite joins sets that are one run of files, in which a variable comes or goes.
func unite(sets []*set) []*set {
	var united []*set
	for _, s := range sets {
		i := slices.IndexFunc(united, s.continues)
		if i < 0 {
			united = append(united, s)
			continue
		}
		run := united[i]
		run.members = append(run.members, s.members...)
		slices.SortStableFunc(run.members, func(a, b *member) int { return a.first.Compare(b.first) })
		run.fields = slices.Compact(slices.Sorted(slices.Values(append(run.fields, s.fields...))))
	}
	return united
}

// continues tells a run of files from sets that stand side by side, such as U and V with the surface pressure in both.
func (s *set) continues(other *set) bool {
	shared := 0
	for _, name := range s.fields {
		if slices.Contains(other.fields, name) {
			shared++
		}
	}
	if shared == min(len(s.fields), len(other.fields)) {
		return true
	}
	return shared > 0 && !slices.ContainsFunc(s.members, func(m *member) bool {
		// The members are in order, so only the last to start before m ends can tell.
		i, _ := slices.BinarySearchFunc(other.members, m, func(o, m *member) int { return cmp.Or(o.first.Compare(m.last), -1) })
		return i > 0 && other.members[i-1].last.Compare(m.first) >= 0
	})
}

// order puts the members in order, cuts away their overlaps unless they go by name, and counts the levels.
func (s *set) order(options Options) error {
	for _, m := range s.members {
		if err := m.comparableWith(s.members[0]); err != nil {
			return err
		}
	}
	byName := func(a, b *member) int { return cmp.Compare(a.nameKey, b.nameKey) }
	if options.ByName && (!slices.IsSortedFunc(s.members, byName) || s.members[0].first == s.members[len(s.members)-1].first) {
		slices.SortStableFunc(s.members, byName)
	} else if err := s.resolveOverlaps(options.Overlap); err != nil {
		return err
	} else if !options.ByName && s.runsBackward() {
		slices.Reverse(s.members)
	}
	lengths := make([]int, len(s.members))
	for i, m := range s.members {
		lengths[i] = m.times.Len
	}
	s.levels = nd.Irregular(lengths)
	return nil
}

// runsBackward reports whether time descends within the files, as when a model traces particles to their source.
func (s *set) runsBackward() bool {
	descends := false
	for _, m := range s.members {
		if m.times.Len > 1 {
			if offsets := m.times.Offsets; offsets[0] <= offsets[1] {
				return false
			}
			descends = true
		}
	}
	return descends
}

// checkUnordered refuses files that hold the same data along a time with no coordinate.
func checkUnordered(timeless []*set) error {
	holders := map[string]*member{}
	for _, s := range timeless {
		m := s.members[0]
		for _, e := range m.entries {
			if m.timeDim == "" || !slices.Contains(e.dims, m.timeDim) {
				continue
			}
			if earlier := holders[e.name]; earlier != nil && m.timeLen+earlier.timeLen > 2 {
				return needsOrder(m, earlier, e.name)
			}
			holders[e.name] = m
		}
	}
	return nil
}

// checkTimeless refuses a file that belongs to a set but cannot be placed in it.
func (m *member) checkTimeless(s *set) error {
	lead := s.members[0]
	// A grid file has data of its own, and may share some with the run, as WRF's does a land mask.
	if m.note != "" && slices.ContainsFunc(m.dataNames(), func(name string) bool { return lead.entry(name) == nil }) {
		return nil
	}
	for _, refusal := range m.refused {
		if refusal.Name == lead.time.name || slices.Contains(s.fields, refusal.Name) {
			return fmt.Errorf("%s: %s: %w", m.path, refusal.Name, refusal.Err)
		}
	}
	for _, e := range m.entries {
		if slices.Contains(s.fields, e.name) {
			return fmt.Errorf("%s: it holds %s, as %s does, but has no time coordinate", m.path, e.name, lead.path)
		}
	}
	return nil
}
