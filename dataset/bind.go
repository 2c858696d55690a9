package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/dataset/internal/subset"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/cf/timeaxis"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/quote"
)

// adopt makes a variable of each array, as yet with no time or space.
func (d *Dataset) adopt(g subset.Group) {
	d.group, d.Attrs, d.Refused, d.byName = g.Group, g.Attrs, g.Refused, map[string]*Variable{}
	for _, a := range g.Arrays {
		v := &Variable{Array: a, IsData: g.IsData(a), TimeDim: -1, Scratch: g.Scratch[a.Name], options: &d.options}
		d.Variables, d.byName[a.Name] = append(d.Variables, v), v
	}
}

// bind gives the variables that --vars asks for their time and space, and drops all that they do not need.
func (d *Dataset) bind(ctx context.Context, finder *place.Finder, times []cf.TimeDim) error {
	shown, err := d.chosenVariables()
	if err != nil {
		return err
	}
	if err := d.bindTimes(ctx, times, shown); err != nil {
		return err
	}
	needed := map[string]bool{}
	locate := func(v *Variable) {
		location := finder.Locate(ctx, v.Array)
		v.Space, needed[v.Name] = Space{location, d.variableOf(location.X), d.variableOf(location.Y)}, true
		d.note(finder.Notes...)
	}
	for _, v := range shown {
		locate(v)
	}
	for _, v := range shown {
		if v != v.Space.X && v != v.Space.Y {
			d.markDescriptive(v.Space.X)
			d.markDescriptive(v.Space.Y)
		}
		if v.Time != nil {
			d.markDescriptive(v.Time.Coordinate)
		}
	}
	if len(shown) == len(d.Variables) {
		return nil
	}
	var added []*Variable
	for _, v := range shown {
		for _, other := range slices.Concat(d.Companions(v), d.GridParts(v)) {
			if !needed[other.Name] {
				locate(other)
				added = append(added, other)
			}
		}
	}
	if err := d.bindTimes(ctx, times, added); err != nil {
		return err
	}
	d.group.Keep(needed)
	maps.DeleteFunc(d.byName, func(name string, _ *Variable) bool { return !needed[name] })
	d.Variables, d.Refused, d.group.Refused = d.variablesOf(d.group.Arrays), nil, nil
	return nil
}

// markDescriptive says that a variable, which may be nil, has turned out to be a coordinate.
func (d *Dataset) markDescriptive(v *Variable) {
	if v != nil {
		v.IsData = false
		d.group.MarkDescriptive(v.Name)
	}
}

// bindTimes gives each variable the first of the time axes that it has, and reads those axes.
func (d *Dataset) bindTimes(ctx context.Context, times []cf.TimeDim, variables []*Variable) error {
	for _, t := range times {
		known := slices.IndexFunc(d.Times, func(axis *TimeAxis) bool { return axis.Dim == t.Name })
		for _, v := range variables {
			position := slices.Index(v.Dims, t.Name)
			if position < 0 || v.Time != nil {
				continue
			}
			if known < 0 {
				axis, undated, err := timeaxis.Read(ctx, d.group, t)
				switch {
				case err != nil:
					return err
				case undated != nil && t.Coordinate == nil:
					d.note(fmt.Sprintf("time axis %s has no dates: %v", t.Name, undated))
				case undated != nil:
					d.note(fmt.Sprintf("time axis %s has no dates, so its times are plain numbers: %v", t.Name, undated))
				}
				if axis.Note != "" {
					d.note(axis.Note)
				}
				known, d.Times = len(d.Times), append(d.Times, &TimeAxis{axis, d.variableOf(t.Coordinate)})
			}
			v.Time, v.TimeDim = d.Times[known], position
		}
	}
	return nil
}

func (d *Dataset) chosenVariables() ([]*Variable, error) {
	if len(d.options.Vars) == 0 {
		return d.Variables, nil
	}
	chosen := map[*Variable]bool{}
	for _, name := range names.Split(d.options.Vars, d.variableNames()) {
		v, err := d.Variable(name)
		if err != nil {
			return nil, option.Errorf("--vars: %w", err)
		}
		chosen[v] = true
		for _, term := range d.Terms(v) {
			chosen[term] = true
		}
	}
	if len(chosen) == 0 {
		return nil, option.Errorf("--vars names no variable; known: %s", quote.List(d.variableNames()))
	}
	return slices.DeleteFunc(slices.Clone(d.Variables), func(v *Variable) bool { return !chosen[v] }), nil
}
