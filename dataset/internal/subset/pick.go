package subset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
)

// maxStrided bounds the indices of a strided --isel, each of which is listed.
const maxStrided = 1 << 24

// pick is the indices of one dimension that a subset keeps, in the order shown.
type pick struct {
	runs nd.Runs
	// turns is set by a --sel of longitude: what to add to the coordinate, by stored index.
	turns      []float64
	coordinate string
	circle     bool // the longitudes still go round the globe
}

// kept is nil for a dimension that is not cut.
func (p *pick) kept() nd.Runs {
	if p == nil {
		return nil
	}
	return p.runs
}

// Picks is what a subset keeps of each dimension that it cuts.
type Picks map[string]*pick

// Pick evaluates --isel and --sel. Several on one dimension keep what all of them keep.
func Pick(ctx context.Context, g *cf.Group, finder *place.Finder, times []cf.TimeDim, isel, sel []string) (Picks, error) {
	dims, lengths := g.Dimensions()
	coordinates := slices.Clone(dims)
	for _, v := range g.Arrays {
		if len(v.Dims) > 0 && !slices.Contains(dims, v.Name) && (len(v.Dims) == 1 && !g.IsData(v) || cf.IsLongitude(v) || cf.IsLatitude(v)) {
			coordinates = append(coordinates, v.Name)
		}
	}
	var grids []place.Curvilinear
	if len(sel) > 0 {
		grids = finder.Curvilinears()
	}
	for _, name := range slices.Sorted(maps.Keys(plainAngles)) {
		if len(grids) > 0 && g.Array(name) == nil && !slices.Contains(dims, name) {
			coordinates = append(coordinates, name)
		}
	}
	byIndex, err := names.Assignments(option.Text("--isel"), "dimension", "depth=0:5", isel, dims)
	if err != nil {
		return nil, err
	}
	byValue, err := names.Assignments(option.Text("--sel"), "coordinate", "lat=30..50", sel, coordinates)
	if err != nil {
		return nil, err
	}
	picks := Picks{}
	add := func(dim string, p *pick) error {
		if old := picks[dim]; old != nil {
			if old.turns != nil {
				old, p = p, old
			}
			if p.runs, p.circle = intersect(p.runs, old.runs), false; len(p.runs) == 0 {
				return fmt.Errorf("the selections on %s have no index in common", dim)
			}
		}
		picks[dim] = p
		return nil
	}
	for _, a := range byIndex {
		runs, err := pickIndices(a, lengths[a.Name])
		if err == nil {
			err = add(a.Name, &pick{runs: runs})
		}
		if err != nil {
			return nil, option.Errorf("--isel %s=%s: %w", a.Name, a.Value, err)
		}
	}
	var region []names.Assignment
	for _, a := range byValue {
		if directionOf(g, grids, a.Name) != 0 {
			region = append(region, a)
			continue
		}
		dim, p, err := pickValues(ctx, g, finder, a, times)
		if err == nil {
			err = add(dim, p)
		}
		if err != nil {
			return nil, option.Errorf("--sel %s=%s: %w", a.Name, a.Value, err)
		}
	}
	if region == nil {
		return picks, nil
	}
	box, err := pickRegion(ctx, g, finder, grids, region)
	for dim, indices := range box {
		err = cmp.Or(err, add(dim, &pick{runs: nd.Runs{indices}}))
	}
	return picks, err
}

// intersect keeps the order of runs.
func intersect(runs, others nd.Runs) nd.Runs {
	others = slices.SortedFunc(slices.Values(others), func(a, b nd.Range) int { return a.Start - b.Start })
	var both nd.Runs
	for _, run := range runs {
		first, _ := slices.BinarySearchFunc(others, run.Start+1, func(other nd.Range, stop int) int { return other.Stop - stop })
		for _, other := range others[first:] {
			if other.Start >= run.Stop {
				break
			}
			both = append(both, run.Intersect(other))
		}
	}
	return both
}

// pickIndices reads an index or a slice as Python does: 3, 0:5, -12:, ::2.
func pickIndices(a names.Assignment, length int) (nd.Runs, error) {
	fields := strings.Split(a.Value, ":")
	numbers := []int{0, length, 1}
	for i, field := range fields {
		if field = strings.TrimSpace(field); field == "" && len(fields) > 1 {
			continue
		}
		number, err := strconv.Atoi(field)
		if err != nil || i > 2 || i == 2 && number < 1 {
			return nil, option.Errorf("give an index or a half-open range of them, such as %s=0:5; --sel takes values", a.Name)
		}
		if numbers[i] = number; number < 0 {
			numbers[i] += length
		}
	}
	if len(fields) == 1 {
		numbers[1] = numbers[0] + 1
	}
	kept, step := nd.Range{Start: numbers[0], Stop: numbers[1]}.Intersect(nd.Range{Stop: length}), min(numbers[2], length)
	switch {
	case kept.Len() == 0:
		return nil, fmt.Errorf("that selects nothing: %s has indices 0:%d", a.Name, length)
	case step == 1:
		return nd.Runs{kept}, nil
	case kept.Len()/step > maxStrided:
		return nil, fmt.Errorf("%d indices are past the limit of %d for a range with a step", kept.Len()/step, maxStrided)
	}
	var runs nd.Runs
	for i := kept.Start; i < kept.Stop; i += step {
		runs = runs.Append(i)
	}
	return runs, nil
}
