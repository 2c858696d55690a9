package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/internal/load"
	"github.com/halofs/halofs/dataset/internal/names"
	"github.com/halofs/halofs/dataset/internal/subset"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/cf/place"
	"github.com/halofs/halofs/internal/cf/timeaxis"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/internal/store/remote"
)

// build goes from the source's arrays to variables with a time and a place.
// Coordinates are read last, and only for the variables that are shown.
func (d *Dataset) build(ctx context.Context) error {
	if err := d.options.check(); err != nil {
		return err
	}
	loaded, err := d.load(ctx)
	if err != nil {
		return err
	}
	g := subset.NewGroup(ctx, loaded)
	d.group = g.Group
	if len(d.Groups) > 0 && len(g.Refused) == 0 && !slices.ContainsFunc(g.Arrays, g.IsData) {
		return option.Errorf("%s keeps its data in groups; choose one with --group: %s", d.Name, quote.List(d.Groups))
	}
	timeDim, placing, err := d.namedDimensions()
	if err != nil {
		return err
	}
	times := g.TimeDims(timeDim)
	var notSpace []string
	for _, t := range times {
		notSpace = append(notSpace, t.Name)
	}
	finder, err := place.NewFinder(g.Group, g.Cells, notSpace, placing)
	if err != nil {
		return err
	}
	picks, err := subset.Pick(ctx, g.Group, finder, times, d.options.Isel, d.options.Sel)
	if err != nil {
		return err
	}
	if len(picks) > 0 {
		if g, err = subset.Cut(ctx, g, finder, picks); err != nil {
			return err
		}
		if len(times) > 0 { // A subset has the main axis of the whole.
			times = g.TimeDims(times[0].Name)
		}
	}
	added, err := subset.AddDims(g.Group, times, d.options.AddDims)
	if err != nil {
		return err
	}
	if finder, err = place.NewFinder(g.Group, g.Cells, append(notSpace, added...), finder.Options); err != nil {
		return err
	}
	d.adopt(g)
	return d.bind(ctx, finder, times)
}

// load reads the chosen group, with the mesh of --grid.
func (d *Dataset) load(ctx context.Context) (*array.Group, error) {
	group, err := load.Group(ctx, d.sources[0], d.options.Group)
	if err != nil {
		return nil, err
	}
	d.note(load.Tidy(ctx, group, d.Patience())...)
	if group, err = timeaxis.WithTextTimes(ctx, group, d.options.TimeDim); err != nil {
		return nil, err
	}
	d.note(group.Notes...)
	d.Groups = group.Groups
	if d.options.GridFile != "" {
		if err := d.addGridFile(ctx, group); err != nil {
			return nil, option.Errorf("--grid: %w", err)
		}
	}
	return group, cellgrid.FlattenSubzones(group)
}

func (d *Dataset) addGridFile(ctx context.Context, group *array.Group) error {
	src, err := d.openSource(ctx, d.options.GridFile)
	if err != nil {
		return err
	}
	d.sources = append(d.sources, src)
	grid, err := load.Group(ctx, src, "")
	if err != nil {
		return err
	}
	d.note(load.Tidy(ctx, grid, d.Patience())...)
	if err := cellgrid.Borrow(ctx, group, grid); err != nil {
		return fmt.Errorf("%s: %w", remote.Redact(d.options.GridFile), err)
	}
	d.note(load.Tidy(ctx, group, d.Patience())...)
	return nil
}

// namedDimensions finds the dimensions that --time-dim, --space-dims and --periodic name.
func (d *Dataset) namedDimensions() (timeDim string, placing place.Options, err error) {
	o := d.options
	if o.TimeDim != "" {
		if timeDim, err = d.Dimension(o.TimeDim); err != nil {
			return "", placing, option.Errorf("--time-dim: %w", err)
		}
	}
	if placing.SpaceDims, err = d.dimensionsIn(o.SpaceDims); err != nil {
		return "", placing, option.Errorf("--space-dims: %w", err)
	}
	placing.PeriodicGiven = len(o.Periodic) > 0
	if !slices.Equal(o.Periodic, []string{"none"}) {
		if placing.Periodic, err = d.dimensionsIn(o.Periodic); err != nil {
			return "", placing, option.Errorf("--periodic: %w", err)
		}
	}
	return timeDim, placing, nil
}

func (d *Dataset) dimensionsIn(lists []string) ([]string, error) {
	known, _ := d.Dimensions()
	var dims []string
	for _, item := range names.Split(lists, known) {
		dim, err := d.Dimension(item)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(dims, dim) {
			dims = append(dims, dim)
		}
	}
	return dims, nil
}
