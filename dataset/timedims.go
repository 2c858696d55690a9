package dataset

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// clock is a dimension that is time, found without reading anything.
type clock struct {
	dim        string
	length     int
	coordinate *Variable // nil without one
}

// findClocks lists the time dimensions, the main one first: --time-dim, else
// those with dates before those without, and then by how many data variables use them.
func (d *Dataset) findClocks(chosen string) []clock {
	dims, lengths := d.Dimensions()
	uses := map[string]int{}
	for _, v := range d.Variables {
		for _, dim := range v.Dims {
			if v.IsData {
				uses[dim]++
			}
		}
	}
	var clocks []clock
	ranks := map[string]int{}
	for _, dim := range dims {
		own := d.coordinate(dim)
		if own != nil && !own.DType.IsNumber() && own.DType.Kind != array.Datetime && own.DType.Kind != array.Timedelta {
			own = nil
		}
		marked := dim == chosen || strings.EqualFold(dim, "time") || own != nil && markedAsTime(own)
		coordinate := own
		if own == nil || !hasDates(own) {
			coordinate = cmp.Or(d.auxiliaryTime(dim, marked), own)
		}
		dated := coordinate != nil && hasDates(coordinate)
		switch {
		case dim == chosen:
			ranks[dim] = 2
		case dated && uses[dim] > 0:
			ranks[dim] = 1
		case !dated && !marked:
			continue
		}
		clocks = append(clocks, clock{dim, lengths[dim], coordinate})
	}
	slices.SortStableFunc(clocks, func(a, b clock) int { return cmp.Or(ranks[b.dim]-ranks[a.dim], uses[b.dim]-uses[a.dim]) })
	return clocks
}

func markedAsTime(v *Variable) bool {
	return strings.EqualFold(v.Attrs.Text("axis"), "T") || v.Attrs.Text("standard_name") == "time"
}

// auxiliaryTime finds the dates of a dimension whose own coordinate has none, such as
// NEMO's time_centered. The date of each station or row does not make it a time axis.
func (d *Dataset) auxiliaryTime(dim string, marked bool) *Variable {
	var best *Variable
	bestUses, placed := -1, d.roleOf(dim) != noRole || cellDimNames.MatchString(dim)
	for _, v := range d.Variables {
		if len(v.Dims) != 1 || v.Dims[0] != dim {
			continue
		}
		placed = placed || isLongitude(v) || isLatitude(v)
		if !hasDates(v) || !marked && !markedAsTime(v) && !strings.Contains(strings.ToLower(v.Name), "time") {
			continue
		}
		users := d.inOrder(func(user *Variable) bool { return slices.Contains(coordinateNames(user.Attrs), v.Name) })
		if len(users) > bestUses {
			best, bestUses = v, len(users)
		}
	}
	if placed && !marked {
		return nil
	}
	return best
}

// bindTimes gives each variable the first of the clocks that it has, and reads those clocks.
func (d *Dataset) bindTimes(ctx context.Context, clocks []clock, variables []*Variable) error {
	for _, c := range clocks {
		known := slices.IndexFunc(d.Times, func(axis *TimeAxis) bool { return axis.Dim == c.dim })
		for _, v := range variables {
			position := slices.Index(v.Dims, c.dim)
			if position < 0 || v.Time != nil {
				continue
			}
			if known < 0 {
				axis, err := d.readTimeAxis(ctx, c.dim, c.length, c.coordinate)
				if err != nil {
					return err
				}
				known, d.Times = len(d.Times), append(d.Times, axis)
			}
			v.Time, v.TimeDim = d.Times[known], position
		}
	}
	return nil
}
