package dataset

import (
	"context"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf/cellgrid"
	"github.com/halofs/halofs/internal/option"
)

// build goes from the source's arrays to variables with a time and a place.
// Coordinates are read last, and only for the variables that are shown.
func (d *Dataset) build(ctx context.Context) error {
	if err := d.options.check(); err != nil {
		return err
	}
	group, err := d.load(ctx)
	if err != nil {
		return err
	}
	cells := d.adopt(ctx, group)
	if len(d.Groups) > 0 && len(d.Refused) == 0 && !slices.ContainsFunc(d.Variables, func(v *Variable) bool { return v.IsData }) {
		return option.Errorf("%s keeps its data in groups; choose one with --group: %s", d.Name, listNames(d.Groups))
	}
	timeDim, err := d.chosenTimeDim()
	if err != nil {
		return err
	}
	clocks := d.findClocks(timeDim)
	whole, err := d.newPlacer(cells, clocks)
	if err != nil {
		return err
	}
	picks, err := d.findPicks(ctx, clocks)
	if err != nil {
		return err
	}
	if len(picks) > 0 {
		if cells, err = d.subset(ctx, group, whole, picks); err != nil {
			return err
		}
		clocks = d.findClocks(timeDim)
	}
	added, err := d.addDims(clocks)
	if err != nil {
		return err
	}
	shown, err := d.newPlacer(cells, clocks)
	if err != nil {
		return err
	}
	for _, dim := range added {
		shown.notSpace[dim] = true
	}
	return d.bind(ctx, shown, clocks)
}

// load reads the chosen group, with the mesh of --grid.
func (d *Dataset) load(ctx context.Context) (*array.Group, error) {
	group, err := readGroup(ctx, d.sources[0], d.options.Group)
	if err != nil {
		return nil, err
	}
	d.tidy(ctx, group)
	d.Groups = group.Groups
	if d.options.GridFile != "" {
		if err := d.addGridFile(ctx, group); err != nil {
			return nil, option.Errorf("--grid: %w", err)
		}
	}
	return group, cellgrid.FlattenSubzones(group)
}

// adopt makes variables of a group's arrays, and recognises their cell axes.
func (d *Dataset) adopt(ctx context.Context, group *array.Group) map[string]*cellgrid.Axis {
	variables := make([]*Variable, len(group.Arrays))
	for i, a := range group.Arrays {
		variables[i] = &Variable{Array: a, TimeDim: -1, options: &d.options}
	}
	d.Attrs, d.Refused = group.Attrs, group.Refused
	d.setVariables(variables)
	d.markData()
	cells := cellgrid.Recognise(ctx, group)
	for _, axis := range cells {
		for _, name := range axis.Parts {
			if part := d.byName[name]; part != nil {
				part.IsData = false
			}
		}
	}
	return cells
}

func (d *Dataset) chosenTimeDim() (string, error) {
	if d.options.TimeDim == "" {
		return "", nil
	}
	dim, err := d.Dimension(d.options.TimeDim)
	if err != nil {
		return "", option.Errorf("--time-dim: %w", err)
	}
	return dim, nil
}

// bind gives the variables that --vars asks for their time and space, and drops all that they do not need.
func (d *Dataset) bind(ctx context.Context, placer *placer, clocks []clock) error {
	shown, err := d.chosenVariables()
	if err != nil {
		return err
	}
	if err := d.bindTimes(ctx, clocks, shown); err != nil {
		return err
	}
	needed := map[*Variable]bool{}
	for _, v := range shown {
		v.Space, needed[v] = placer.place(ctx, v), true
	}
	for _, v := range shown {
		for _, c := range []*Variable{v.Space.X, v.Space.Y} {
			if c != nil && v != v.Space.X && v != v.Space.Y {
				c.IsData = false
			}
		}
		if v.Time != nil && v.Time.Coordinate != nil {
			v.Time.Coordinate.IsData = false
		}
	}
	if len(shown) == len(d.Variables) {
		return nil
	}
	var added []*Variable
	for _, v := range shown {
		for _, other := range slices.Concat(d.Companions(v), d.GridParts(v)) {
			if !needed[other] {
				other.Space, needed[other], added = placer.place(ctx, other), true, append(added, other)
			}
		}
	}
	d.Refused = nil
	d.setVariables(d.inOrder(func(v *Variable) bool { return needed[v] }))
	return d.bindTimes(ctx, clocks, added)
}

func (d *Dataset) chosenVariables() ([]*Variable, error) {
	if len(d.options.Vars) == 0 {
		return d.Variables, nil
	}
	var names []string
	for _, v := range d.Variables {
		names = append(names, v.Name)
	}
	chosen := map[*Variable]bool{}
	for _, name := range splitNames(d.options.Vars, names) {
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
		return nil, option.Errorf("--vars names no variable; known: %s", listNames(names))
	}
	return d.inOrder(func(v *Variable) bool { return chosen[v] }), nil
}
