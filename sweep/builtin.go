package sweep

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

var statistics = map[string]func(withCentre bool) focal.Kernel{
	"mean": focal.Mean, "min": focal.Min, "max": focal.Max, "sum": focal.Sum, "count": focal.Count, "std": focal.Std,
	"maxdiff": func(bool) focal.Kernel { return focal.MaxDiff() },
}

// Builtins lists the kernels of MapBuiltin.
func Builtins() []string {
	names := append(slices.Collect(maps.Keys(statistics)), "slope")
	slices.Sort(names)
	return names
}

// MapBuiltin is MapNeighbors for a built-in kernel. A nil plan is all chunks.
func (s *Sweep) MapBuiltin(ctx context.Context, dst Destination, kernel string, stencil Stencil, plan *planner.Plan) (err error) {
	j := focalJob{name: kernel, stencil: stencil, plan: plan}
	switch statistic := statistics[kernel]; {
	case kernel == "slope":
		if j.locator, err = s.locator(); err != nil {
			return err
		}
		j.units, j.extraBytes = "degree", focal.SlopeBytes
		ratio, err := j.locator.heightRatio(s.variable.Attrs)
		if err != nil {
			return fmt.Errorf("%s has no slope: %w", s.variable.Name, err)
		}
		j.kernel = func(t *focalTile) focal.Kernel { return t.frame.Slope(t.places, ratio) }
	case statistic == nil:
		return fmt.Errorf("unknown kernel %q: there are %s", kernel, strings.Join(Builtins(), ", "))
	default:
		j.units = unitsAfter(kernel, cf.Units(s.variable.Attrs))
		j.kernel = func(*focalTile) focal.Kernel { return statistic(!stencil.isRing) }
	}
	return s.mapFocal(ctx, dst, j)
}

// unitsAfter gives a statistic's units. Where values count from an origin, as dates do, their spread
// does not, and their sum is nothing. A stored sweep resumes only if these stay the same.
func unitsAfter(kernel, units string) string {
	switch difference := cf.DifferenceUnits(units); {
	case kernel == "count" || kernel == "sum" && difference != units:
		return ""
	case kernel == "std" || kernel == "maxdiff":
		return difference
	}
	return units
}
