package series

import (
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
)

// roles is how the variables of one file are joined.
type roles struct {
	group  *cf.Group
	time   cf.TimeDim              // what orders the files; it has no Coordinate in a file without time
	owners map[string]*array.Array // of bounds
	// snapshots are the variables that stand for the file's time without having its dimension.
	snapshots map[string]bool
}

func findRoles(g *cf.Group, timeDim string) *roles {
	r := &roles{group: g, time: g.OrderingTime(timeDim), owners: map[string]*array.Array{}, snapshots: map[string]bool{}}
	for _, a := range g.Arrays {
		if bounds := g.BoundsOf(a); bounds != nil {
			r.owners[bounds.Name] = a
		}
	}
	if r.time.Coordinate != nil {
		r.findSnapshots(g.Arrays)
	}
	return r
}

// findSnapshots looks for the fields of a file in which no data variable has the time dimension:
// those that name that time as a coordinate, or else all of them.
func (r *roles) findSnapshots(arrays []*array.Array) {
	if slices.ContainsFunc(arrays, func(a *array.Array) bool { return r.of(a) == alongTime }) {
		return
	}
	fields := map[string]bool{}
	for _, a := range arrays {
		if r.of(a) != static || r.owners[a.Name] != nil || len(a.Dims) == 0 {
			continue
		}
		if len(a.Dims) > 1 {
			fields[a.Name] = true
		}
		if slices.Contains(cf.CoordinateNames(a.Attrs), r.time.Coordinate.Name) {
			r.snapshots[a.Name] = true
		}
	}
	if len(r.snapshots) == 0 {
		r.snapshots = fields
	}
}

func (r *roles) of(a *array.Array) role {
	owner := r.owners[a.Name]
	switch {
	case r.holdsTimes(a) || owner != nil && r.holdsTimes(owner) && canBound(a, owner):
		return timeValues
	case r.snapshots[a.Name] || r.time.Coordinate != nil && slices.Contains(a.Dims, r.time.Name):
		return alongTime
	case cf.IsGridMapping(a) || r.group.IsCoordinate(a) && len(a.Dims) > 0 && !cf.HasDates(a):
		return gridPart
	}
	return static
}

func (r *roles) holdsTimes(a *array.Array) bool {
	if r.time.Coordinate == nil || !cf.CanHoldTimes(a) {
		return false
	}
	onTimeDim := len(a.Dims) == 1 && a.Dims[0] == r.time.Name
	return a == r.time.Coordinate || onTimeDim && a.Name == r.time.Name || cf.HasDates(a) && (onTimeDim || len(a.Dims) == 0)
}

func canBound(a, owner *array.Array) bool {
	return cf.CanHoldTimes(a) && len(a.Dims) == len(owner.Dims)+1 && slices.Equal(a.Dims[:len(owner.Dims)], owner.Dims)
}
