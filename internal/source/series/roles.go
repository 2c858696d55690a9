package series

import (
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/calendar"
)

// roles is what the CF attributes of one file say about its variables.
type roles struct {
	clock       *array.Array // of rank 1, or a scalar in a file of one level; nil without time
	timeDim     string
	coordinates map[string]bool
	owners      map[string]*array.Array // of bounds
	// snapshots are the variables that stand for the file's time without having its dimension.
	snapshots map[string]bool
}

func findRoles(arrays []*array.Array, timeDim string) *roles {
	r := &roles{coordinates: map[string]bool{}, owners: map[string]*array.Array{}, snapshots: map[string]bool{}}
	for _, a := range arrays {
		units := strings.ToLower(a.Attrs.Text("units"))
		if isDimension(a) || strings.HasPrefix(units, "degree") && (strings.HasSuffix(units, "north") || strings.HasSuffix(units, "east")) {
			r.coordinates[a.Name] = true
		}
		for name := range strings.FieldsSeq(a.Attrs.Text("coordinates")) {
			r.coordinates[name] = true
		}
		r.owners[a.Attrs.Text("bounds")], r.owners[a.Attrs.Text("climatology")] = a, a
	}
	if r.clock = findClock(arrays, timeDim); r.clock != nil {
		r.timeDim = dimensionOf(r.clock)
		r.findSnapshots(arrays)
	}
	return r
}

func isDimension(a *array.Array) bool { return len(a.Dims) == 1 && a.Dims[0] == a.Name }

func hasDates(a *array.Array) bool { return calendar.IsTimeUnits(a.Attrs.Text("units")) }

// dimensionOf names the dimension that a clock runs along. A scalar gives it its own name.
func dimensionOf(clock *array.Array) string {
	if len(clock.Dims) == 0 {
		return clock.Name
	}
	return clock.Dims[0]
}

// findClock picks the variable that orders the files.
func findClock(arrays []*array.Array, timeDim string) *array.Array {
	var best *array.Array
	var bestMerits []int
	for _, a := range arrays {
		if len(a.Dims) > 1 || !a.DType.IsNumber() || dimensionOf(a) == "" || timeDim != "" && dimensionOf(a) != timeDim {
			continue
		}
		standard := a.Attrs.Text("standard_name") == "time" || a.Attrs.Text("axis") == "T"
		marked := standard || strings.EqualFold(a.Name, "time") || a.Name == timeDim
		if !hasDates(a) && (!marked || dimensionOf(a) != a.Name) {
			continue
		}
		uses, mentions := 0, 0
		for _, other := range arrays {
			uses += count(len(other.Dims) > 1 && slices.Contains(other.Dims, dimensionOf(a)))
			mentions += count(namesCoordinate(other, a))
		}
		likely := marked || isDimension(a) || strings.Contains(strings.ToLower(dimensionOf(a)), "time")
		merits := []int{count(likely), count(uses > 0), count(hasDates(a)), uses, count(isDimension(a)), count(standard), mentions, count(marked)}
		if slices.Compare(merits, bestMerits) > 0 {
			best, bestMerits = a, merits
		}
	}
	return best
}

func namesCoordinate(a, coordinate *array.Array) bool {
	return slices.Contains(strings.Fields(a.Attrs.Text("coordinates")), coordinate.Name)
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// findSnapshots looks for the fields of a file in which no data variable has the time dimension:
// those that name the clock as a coordinate, or else all of them.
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
		if namesCoordinate(a, r.clock) {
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
	case r.snapshots[a.Name] || r.clock != nil && slices.Contains(a.Dims, r.timeDim):
		return alongTime
	case isMapping(a) || r.coordinates[a.Name] && len(a.Dims) > 0 && !hasDates(a):
		return gridPart
	}
	return static
}

func (r *roles) holdsTimes(a *array.Array) bool {
	if r.clock == nil || !a.DType.IsNumber() {
		return false
	}
	alongClock := len(a.Dims) == 1 && a.Dims[0] == r.timeDim
	return a == r.clock || alongClock && a.Name == r.timeDim || hasDates(a) && (alongClock || len(a.Dims) == 0)
}

func canBound(a, owner *array.Array) bool {
	return a.DType.IsNumber() && len(a.Dims) == len(owner.Dims)+1 && slices.Equal(a.Dims[:len(owner.Dims)], owner.Dims)
}
