package series

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
)

// joiner joins one variable across the files of a set.
type joiner struct {
	*set
	name    string
	entries []*entry // by member; nil where a file lacks the variable
	lead    int      // the first member that has it, and along time if any does
}

// joiners has one for each of the set's variables, in the order in which the files give them.
func (s *set) joiners() []*joiner {
	var joiners []*joiner
	byName := map[string]*joiner{}
	for i, m := range s.members {
		for j := range m.entries {
			e := &m.entries[j]
			if byName[e.name] == nil {
				byName[e.name] = &joiner{set: s, name: e.name, entries: make([]*entry, len(s.members)), lead: i}
				joiners = append(joiners, byName[e.name])
			}
			c := byName[e.name]
			if c.entries[i] = e; c.first().timeAt < 0 && e.timeAt >= 0 {
				c.lead = i
			}
		}
	}
	return joiners
}

func (c *joiner) first() *entry { return c.entries[c.lead] }

// differing returns the first member whose variable is unlike the lead's, or -1.
func (c *joiner) differing(differs func(e, lead *entry) bool) int {
	return slices.IndexFunc(c.entries, func(e *entry) bool { return e != nil && differs(e, c.first()) })
}

// refusal leaves one variable out, where any other error stops the whole series.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

// join returns the set's variables, each along the whole of its time.
func (s *set) join(ctx context.Context) (*array.Group, error) {
	lead := s.members[0]
	own, err := lead.group(ctx)
	if err != nil {
		return nil, err
	}
	group := &array.Group{Attrs: own.Attrs, Groups: own.Groups, Notes: own.Notes}
	if !s.isTimed() {
		group.Arrays = slices.DeleteFunc(slices.Clone(own.Arrays), func(a *array.Array) bool { return lead.entry(a.Name) == nil })
		if group.Refused = own.Refused; lead.note != "" {
			s.notes = append(s.notes, lead.note)
		}
		return group, nil
	}
	joiners := s.joiners()
	for _, c := range joiners {
		a, err := c.join(ctx, joiners)
		if refused, ok := errors.AsType[refusal](err); ok && c.name != lead.time.name {
			group.Refused = append(group.Refused, array.Refusal{Name: c.name, Err: refused.error})
			continue
		}
		if err != nil {
			return nil, err
		}
		group.Arrays = append(group.Arrays, a)
	}
	joined := slices.DeleteFunc(slices.Clone(joiners), func(c *joiner) bool {
		return slices.ContainsFunc(group.Refused, func(r array.Refusal) bool { return r.Name == c.name })
	})
	if err := s.compareRepeats(ctx, joined); err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, c := range joiners {
		named[c.name] = true
	}
	for _, m := range s.members {
		for _, r := range m.refused {
			if !named[r.Name] {
				named[r.Name] = true
				group.Refused = append(group.Refused, array.Refusal{Name: r.Name, Err: fmt.Errorf("%s: %w", m.path, r.Err)})
			}
		}
	}
	return group, nil
}

func (c *joiner) join(ctx context.Context, joiners []*joiner) (*array.Array, error) {
	if err := c.checkOtherTimeDims(joiners); err != nil {
		return nil, err
	}
	if err := c.checkShape(); err != nil {
		return nil, err
	}
	a, err := c.members[c.lead].array(ctx, c.name)
	if err != nil {
		return nil, err
	}
	role := c.first().role
	if role == static || role == gridPart {
		odd, err := c.varying(ctx, a)
		switch {
		case err != nil || odd < 0:
			return a, err
		case role == gridPart:
			return nil, c.gridDiffers(odd, "%s has other values", c.name)
		}
	}
	if err := c.checkPresence(); err != nil {
		return nil, err
	}
	if c.differing(func(e, lead *entry) bool { return e.rangesKey != lead.rangesKey }) >= 0 {
		a.Attrs = a.Attrs.Without("actual_range")
	}
	if c.rangesDiffer() {
		a.Attrs = a.Attrs.Without(packing.ValidAttrs...) // readers mask by them
	}
	if role == timeValues {
		return c.joinTimes(a)
	}
	if i := c.differing(func(e, lead *entry) bool { return !cf.SameUnits(e.units, lead.units) }); i >= 0 {
		return nil, refuse("%s: its units are %q, but %q in %s", c.members[i].path, c.entries[i].units, c.first().units, c.members[c.lead].path)
	}
	return c.concatenate(a)
}

func (c *joiner) rangesDiffer() bool {
	valid := func(e *entry) string { return spell(pick(e.encoding.Attrs, packing.ValidAttrs)) }
	return c.differing(func(e, lead *entry) bool { return e.rangesKey != lead.rangesKey && valid(e) != valid(lead) }) >= 0
}

func (c *joiner) gridDiffers(odd int, format string, args ...any) error {
	return gridDiffers(c.members[odd], c.members[c.lead], format, args...)
}

func gridDiffers(odd, usual *member, format string, args ...any) error {
	return fmt.Errorf("%s: its grid differs from that of %s: %s", odd.path, usual.path, fmt.Sprintf(format, args...))
}

// checkOtherTimeDims refuses a variable along a second time axis that also moves on from file to file.
func (c *joiner) checkOtherTimeDims(joiners []*joiner) error {
	for _, axis := range joiners {
		e := axis.first()
		if e.role == static && e.isDimension() && cf.IsDateUnits(e.units) && slices.Contains(c.first().dims, e.name) &&
			axis.differing(func(e, lead *entry) bool { return e.fingerprint != lead.fingerprint }) >= 0 {
			return refuse(option.Text("it follows %s, and the files are joined along %s: choose with --time-dim"), e.name, c.members[0].timeDim)
		}
	}
	return nil
}

func (c *joiner) checkShape() error {
	i := c.differing(func(e, lead *entry) bool { return !e.fits(lead.description) })
	if i < 0 {
		return nil
	}
	err := c.gridDiffers(i, "%s is %s, not %s", c.name, c.entries[i].spellShape(), c.first().spellShape())
	if c.first().encoding.DType.Kind == array.Bytes { // the length of a text is no part of the grid
		return refusal{err}
	}
	if len(c.entries[i].dims) != len(c.first().dims) {
		return option.Errorf("%w; --vars can choose the other variables", err)
	}
	return err
}

// fits reports whether two files hold a variable in one shape. Where it lacks time, it stands for all of a file's levels.
func (d *description) fits(other *description) bool {
	return (d.timeAt == other.timeAt || min(d.timeAt, other.timeAt) < 0) &&
		slices.Equal(without(d.dims, d.timeAt), without(other.dims, other.timeAt)) && slices.Equal(without(d.shape, d.timeAt), without(other.shape, other.timeAt))
}

// without leaves out one item, or none for -1.
func without[S ~[]T, T any](items S, at int) S {
	if at < 0 {
		return items
	}
	return slices.Concat(items[:at], items[at+1:])
}

func (d *description) spellShape() string {
	parts := slices.Clone(d.dims)
	for i, n := range d.shape {
		if i != d.timeAt {
			parts[i] += fmt.Sprint("=", n)
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// checkPresence refuses a variable that would have holes.
func (c *joiner) checkPresence() error {
	i := slices.Index(c.entries, nil)
	if i < 0 {
		return nil
	}
	m := c.members[i]
	for _, r := range m.refused {
		if r.Name == c.name {
			return refuse("%s: %w", m.path, r.Err)
		}
	}
	return refuse("%s lacks %s, which %s has", m.path, c.name, c.members[c.lead].path)
}
