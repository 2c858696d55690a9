package timeview

import (
	"context"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// maxListedLevels bounds the resident levels that are named for one variable. One chunk may span millions.
const maxListedLevels = 50_000

// ResidentLevels gives, for each data variable along time, the ascending levels that have a decoded chunk.
func (view *View) ResidentLevels() map[*dataset.Variable][]int {
	resident := map[*dataset.Variable][]int{}
	for v, runs := range view.residentRuns() {
		levels := []int{}
		for _, run := range runs {
			for level := run.Start; level < run.Stop && len(levels) < maxListedLevels; level++ {
				levels = append(levels, level)
			}
		}
		resident[v] = levels
	}
	return resident
}

func (view *View) residentRuns() map[*dataset.Variable]nd.Runs {
	bySource, runs := view.cells.Cache().ResidentLevels(), map[*dataset.Variable]nd.Runs{}
	for _, v := range view.dataset.Variables {
		if view.cells.Window(v) != nil {
			runs[v] = bySource[view.cells.Source(v)]
		}
	}
	return runs
}

// windowDir is window/: links to the levels that are resident now.
type windowDir struct{ view *View }

func (d windowDir) levels() []int {
	var levels []int
	for v, resident := range d.view.ResidentLevels() {
		if v.Time == d.view.axis {
			levels = append(levels, resident...)
		}
	}
	slices.Sort(levels)
	return slices.Compact(levels)
}

func (d windowDir) Lookup(_ context.Context, name string) (tree.Node, error) {
	if level, ok := d.view.levelNamed(name); ok {
		for v, runs := range d.view.residentRuns() {
			if v.Time == d.view.axis && slices.ContainsFunc(runs, func(run nd.Range) bool { return run.Contains(level) }) {
				return tree.Link("../levels/" + name), nil
			}
		}
	}
	return nil, tree.ErrNoEntry
}

func (d windowDir) List() tree.Listing {
	levels := d.levels()
	return tree.Listing{Len: len(levels), At: func(i int) (string, tree.Kind) { return d.view.LevelName(levels[i]), tree.KindLink }}
}
