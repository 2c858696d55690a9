package series

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/quote"
)

// merger puts sets side by side. What a later set repeats is left out. What it holds
// along time under a name that is taken, such as other times, gets a number.
type merger struct {
	group  *array.Group
	arrays map[string]*array.Array
	dims   map[string]dimension
	// timeDims is the name of each earlier set's time dimension in the result.
	timeDims map[*set]string
	sets     []*set
}

type dimension struct {
	length int
	source *member
}

func merge(ctx context.Context, sets []*set) (_ *array.Group, err error) {
	for _, s := range sets {
		if s.joined, err = s.join(ctx); err != nil {
			return nil, err
		}
	}
	labelled, err := labelConflicts(ctx, sets)
	if err != nil {
		return nil, err
	}
	m := &merger{arrays: map[string]*array.Array{}, dims: map[string]dimension{}, timeDims: map[*set]string{}}
	m.group = &array.Group{Attrs: sets[0].joined.Attrs, Groups: sets[0].joined.Groups}
	for _, s := range sets {
		if err := m.add(ctx, s, s.joined); err != nil {
			return nil, err
		}
		m.sets, m.group.Notes = append(m.sets, s), slices.Concat(m.group.Notes, s.joined.Notes, s.notes)
		if s.isTimed() {
			m.group.Records = append(m.group.Records, m.timeDims[s])
		}
	}
	if len(labelled) > 0 {
		m.group.Notes = append(m.group.Notes, fmt.Sprintf("the files hold different values of %s, so each of those names ends in its grid or file", quote.List(labelled)))
	}
	m.group.Refused = slices.DeleteFunc(m.group.Refused, func(r array.Refusal) bool { return m.arrays[r.Name] != nil })
	return m.group, nil
}

func (m *merger) add(ctx context.Context, s *set, joined *array.Group) error {
	lead := s.members[0]
	renamed := map[string]string{}
	var twin *set // an earlier set with the same levels
	if s.isTimed() {
		twin = m.twinOf(s)
		name := m.timeDims[twin]
		if twin == nil {
			name = m.freeName(lead.timeDim, lead)
		}
		m.timeDims[s], renamed[lead.timeDim] = name, name
	}
	var added []*array.Array
	for _, original := range joined.Arrays {
		a := new(*original)
		if s.isTimed() {
			a.Dims = renameDim(a.Dims, lead.timeDim, m.timeDims[s])
		}
		if err := m.addDims(a, lead); err != nil {
			return err
		}
		if twin != nil && repeatsTime(lead.entry(a.Name), lead, twin.members[0]) {
			continue
		}
		if _, ok := renamed[a.Name]; !ok && m.arrays[a.Name] != nil {
			same, err := m.repeats(ctx, a, s)
			if err != nil {
				return err
			}
			if same {
				continue
			}
			wanted := a.Name
			if !s.isTimed() {
				wanted += "_" + s.label()
			}
			renamed[a.Name] = m.freeName(wanted, lead)
		}
		if name, ok := renamed[a.Name]; ok {
			a.Name = name
		}
		if m.arrays[a.Name] == nil {
			m.arrays[a.Name], added = a, append(added, a)
		}
	}
	for _, a := range added {
		a.Attrs = cf.RenameReferences(a.Attrs, renamed)
	}
	m.group.Arrays, m.group.Refused = append(m.group.Arrays, added...), append(m.group.Refused, joined.Refused...)
	return nil
}

func (m *merger) twinOf(s *set) *set {
	for _, earlier := range m.sets {
		if earlier.members[0].timeDim == s.members[0].timeDim && sameTimes(earlier, s) {
			return earlier
		}
	}
	return nil
}

// repeatsTime reports whether a variable is the ordering time, or its bounds, and the twin's can stand for it.
func repeatsTime(e *entry, lead, twin *member) bool {
	time := lead.time.name
	return e != nil && time == twin.time.name && (e.name == time || e.owner == time)
}

// freeName returns name if no earlier set has used it, and else the first of name_2, name_3... that is free.
func (m *merger) freeName(name string, own *member) string {
	free := name
	for n := 2; ; n++ {
		if _, isDim := m.dims[free]; !isDim && m.arrays[free] == nil && (free == name || own.entry(free) == nil) {
			return free
		}
		free = fmt.Sprintf("%s_%d", name, n)
	}
}

func (m *merger) addDims(a *array.Array, source *member) error {
	for d, length := range a.Shape() {
		known, ok := m.dims[a.Dims[d]]
		if !ok {
			m.dims[a.Dims[d]] = dimension{length, source}
		} else if known.length != length && known.source != source && a.Dims[d] != "" {
			return gridDiffers(source, known.source, "%s has length %d, not %d", a.Dims[d], length, known.length)
		}
	}
	return nil
}

// repeats reports whether an earlier set holds the same variable under the same name.
func (m *merger) repeats(ctx context.Context, a *array.Array, s *set) (bool, error) {
	lead := s.members[0]
	if slices.Contains(s.fields, a.Name) {
		return false, nil
	}
	same, err := s.holdsAlike(ctx, m.arrays[a.Name], a)
	switch {
	case err != nil || same:
		return same, err
	case cf.IsDimension(a):
		return false, gridDiffers(lead, m.dims[a.Name].source, "%s has other values", a.Name)
	}
	return false, nil
}

// holdsAlike compares one of the set's arrays with an earlier set's.
func (s *set) holdsAlike(ctx context.Context, earlier, own *array.Array) (bool, error) {
	same, err := sameCells(ctx, earlier, own)
	if e := s.members[0].entry(own.Name); same || err != nil || !isAngle(own) && (e == nil || !e.places) {
		return same, err
	}
	if same, err = sameButForRounding(ctx, earlier, own); same {
		s.notes = append(s.notes, fmt.Sprintf("%s differs between the files by rounding, and is shown once", own.Name))
	}
	return same, err
}

func renameDim(dims []string, from, to string) []string {
	dims = slices.Clone(dims)
	if d := slices.Index(dims, from); d >= 0 {
		dims[d] = to
	}
	return dims
}
