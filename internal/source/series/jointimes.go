package series

import (
	"cmp"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
)

// joinTimes makes a time variable of the cells that the members hold.
func (c *column) joinTimes(a *array.Array) (*array.Array, error) {
	lead := c.first()
	if i := c.differing(func(e, lead *entry) bool { return e.role != lead.role }); i >= 0 {
		return nil, refuse("%s: %s holds no times there, as it does in %s", c.members[i].path, c.name, c.members[0].path)
	}
	cells := make([][]byte, len(c.members))
	for i, e := range c.entries {
		cells[i] = e.cells
	}
	if family := c.family(); !c.isUniform(family) && !lead.times().dated && c.differing(otherUnits) < 0 {
		a.DType, a.Attrs = array.Float64, a.Attrs.Without(packing.EncodingAttrs...)
		for i, e := range c.entries {
			cells[i] = array.BytesOf(e.times().offsets)
		}
	} else if !c.isUniform(family) {
		joined, err := rebase(c.members, family)
		if err != nil {
			return nil, refusal{err}
		}
		values := joined.values[c.name]
		a.DType, a.Attrs = array.Float64, a.Attrs.Without(packing.EncodingAttrs...).Without(packing.RangeAttrs...)
		if a.Attrs.Has("units") {
			a.Attrs = a.Attrs.With("units", joined.units)
		}
		if slices.ContainsFunc(values, math.IsNaN) {
			a.Attrs = a.Attrs.With("_FillValue", math.NaN())
		}
		for i, e := range c.entries {
			n := len(e.cells) / e.dtype.Size
			cells[i], values = array.BytesOf(values[:n]), values[n:]
		}
	}
	dims, shape := a.Dims, a.Shape()
	if lead.timeAt < 0 {
		isClock := c.name == c.members[0].clock.name || lead.owner == c.members[0].clock.name
		if !isClock && c.isConstant() {
			return array.FromCells(c.name, dims, a.DType, nd.RegularGrid(shape, shape), a.Attrs, cells[0]), nil
		}
		dims, shape = append([]string{c.members[0].timeDim}, dims...), append([]int{0}, shape...)
		for i, m := range c.members {
			cells[i] = slices.Repeat(cells[i], m.levels)
		}
	}
	const levelsPerChunk = 8192
	shape[0] = c.levels.Len()
	grid := nd.RegularGrid(shape, append([]int{levelsPerChunk}, shape[1:]...))
	return array.FromCells(c.name, dims, a.DType, grid, a.Attrs, slices.Concat(cells...)), nil
}

// family is a time variable and then its bounds, which must share their units.
func (c *column) family() []string {
	lead := c.members[0]
	names := []string{cmp.Or(c.first().owner, c.name)}
	for _, e := range lead.entries {
		if e.owner == names[0] {
			names = append(names, e.name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(c.members, func(m *member) bool { return m.entry(name) == nil || m.entry(name).role != timeValues })
	})
}

// isUniform reports whether every file encodes the variables as the first does.
func (c *column) isUniform(names []string) bool {
	for _, name := range names {
		lead := c.members[0].entry(name)
		for _, m := range c.members {
			if e := m.entry(name); e.units != lead.units || e.packingKey != lead.packingKey || !sameOrigin(e, lead) {
				return false
			}
		}
	}
	return true
}

// sameOrigin is false for equal units in two calendars that agree on recent dates, but not on one before 1582.
func sameOrigin(a, b *entry) bool {
	if a.calendar == b.calendar {
		return true
	}
	mine, _ := a.timeUnits()
	theirs, _ := b.timeUnits()
	return mine.Origin() == theirs.Origin()
}

// isConstant reports whether a scalar time, and its bounds, are the same in every file.
func (c *column) isConstant() bool {
	for _, name := range c.family() {
		lead := c.members[0].entry(name).times()
		for _, m := range c.members {
			t := m.entry(name).times()
			for i := range min(len(t.offsets), len(lead.offsets)) {
				mine, _ := t.at(i)
				if theirs, _ := lead.at(i); mine != theirs {
					return false
				}
			}
		}
	}
	return true
}

func otherUnits(e, lead *entry) bool { return e.units != lead.units }
