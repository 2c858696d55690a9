package series

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/cf/timeaxis"
	"github.com/halofs/halofs/nd"
)

// joinTimes makes a time variable of the cells that the members hold.
func (c *joiner) joinTimes(a *array.Array) (*array.Array, error) {
	lead := c.first()
	if i := c.differing(func(e, lead *entry) bool { return e.role != lead.role }); i >= 0 {
		return nil, refuse("%s: %s holds no times there, as it does in %s", c.members[i].path, c.name, c.members[0].path)
	}
	cells := make([][]byte, len(c.members))
	for i, e := range c.entries {
		cells[i] = e.cells
	}
	if family := c.family(); !c.isUniform(family) {
		offsets, err := c.unify(a, family)
		if err != nil {
			return nil, refusal{err}
		}
		for i := range cells {
			cells[i] = array.BytesOf(offsets[i])
		}
	}
	dims, shape := a.Dims, a.Shape()
	if lead.timeAt < 0 {
		ordersFiles := c.name == c.members[0].time.name || lead.owner == c.members[0].time.name
		if !ordersFiles && c.isConstant() {
			return array.FromCells(c.name, dims, a.DType, nd.RegularGrid(shape, shape), a.Attrs, cells[0]), nil
		}
		dims, shape = append([]string{c.members[0].timeDim}, dims...), append([]int{0}, shape...)
	}
	for i, e := range c.entries {
		if e.timeAt < 0 {
			cells[i] = slices.Repeat(cells[i], c.members[i].times.Len)
		}
	}
	const levelsPerChunk = 8192
	shape[0] = c.levels.Len()
	grid := nd.RegularGrid(shape, append([]int{levelsPerChunk}, shape[1:]...))
	return array.FromCells(c.name, dims, a.DType, grid, a.Attrs, slices.Concat(cells...)), nil
}

// unify gives each member's times as float64 in one encoding, and makes the array say so.
func (c *joiner) unify(a *array.Array, family []string) ([][]float64, error) {
	a.DType, a.Attrs = array.Float64, a.Attrs.Without(packing.EncodingAttrs...)
	var offsets [][]float64
	if c.first().times().Units == nil && c.differing(func(e, lead *entry) bool { return e.units != lead.units }) < 0 {
		for _, e := range c.entries {
			offsets = append(offsets, e.encoding.Coordinates(e.cells))
		}
		return offsets, nil
	}
	var axes []*timeaxis.Axis
	for _, name := range family {
		for _, m := range c.members {
			times := m.entry(name).times()
			if times.Units == nil {
				return nil, fmt.Errorf("%s: its units %q differ from file to file and give no dates", m.path, m.entry(name).units)
			}
			axes = append(axes, times)
		}
	}
	units, offsets, err := timeaxis.Rebase(axes)
	if err != nil {
		return nil, err
	}
	offsets = offsets[slices.Index(family, c.name)*len(c.members):]
	if a.Attrs = a.Attrs.Without(packing.RangeAttrs...); cf.HasUnits(a.Attrs) {
		a.Attrs = a.Attrs.With("units", units)
	}
	if slices.ContainsFunc(slices.Concat(offsets[:len(c.members)]...), math.IsNaN) {
		a.Attrs = a.Attrs.With("_FillValue", math.NaN())
	}
	return offsets, nil
}

// family is a time variable and then its bounds, which must share their units.
func (c *joiner) family() []string {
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
func (c *joiner) isUniform(names []string) bool {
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
	mine, theirs := cmp.Or(a.times().Units, &plainUnits), cmp.Or(b.times().Units, &plainUnits)
	return mine.Origin() == theirs.Origin()
}

// isConstant reports whether a scalar time, and its bounds, are the same in every file.
func (c *joiner) isConstant() bool {
	for _, name := range c.family() {
		lead := instants(c.members[0].entry(name).times())
		if slices.ContainsFunc(c.members, func(m *member) bool { return !slices.Equal(instants(m.entry(name).times()), lead) }) {
			return false
		}
	}
	return true
}
