package sweep

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// probe runs a user's code on a sample, to find the halos that it needs and the dimensions along which it may get more levels.
func (s *Sweep) probe(ctx context.Context, j *job, l *layout) error {
	spec := j.plan.Spec()
	findsRings := j.findsHalo && s.needsRings(spec)
	if j.findsHalo && !findsRings {
		l.Halo = 0
	}
	findsLevels := func(d int) bool {
		return j.findsHalo && spec.Along == nil && (spec.Tiles[d].Longest() > 1 || !j.keepsSingleLevels)
	}
	var levels []int
	for d, axis := range spec.Tiles {
		if !slices.Contains(spec.Space, d) && spec.Width(d) == 0 && axis.Count() > 1 && (j.findsHalo && spec.Along == nil || s.wantsLevels(j)) {
			levels = append(levels, d)
		}
	}
	if !findsRings && levels == nil {
		return nil
	}
	p, err := s.newSampler(ctx, j)
	if err != nil {
		return err
	}
	defer p.close()
	if findsRings {
		if err := p.findRings(ctx, l); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	for _, d := range levels {
		switch use := p.compareLevels(ctx, *l, d); {
		case use == levelsUnknown:
			continue
		case use == levelsMix && !findsLevels(d):
			s.note("%s mixes the levels of %s when it gets more, so tiles keep %d as stored; %s would give it their neighbours",
				j.name, s.variable.Dims[d], spec.Tiles[d].Longest(), option.Text("--halo-along"))
			continue
		case use == levelsMix:
			if err := p.findLevels(ctx, l, d); err != nil {
				return cmp.Or(ctx.Err(), err)
			}
		}
		if s.mayMerge(j) {
			l.Merged = append(l.Merged, d)
		}
	}
	// A stencil in three dimensions may show its rings only once it has its levels.
	if findsRings && l.Halo > 0 && !slices.Equal(l.Along, spec.Along) {
		if err := p.findRings(ctx, l); err != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	l.Start = p.start()
	return ctx.Err()
}

// wantsLevels reports whether tiles of more levels would save time, even if they held each level whole.
func (s *Sweep) wantsLevels(j *job) bool {
	spec := j.plan.Spec()
	shape := spec.Tiles.Largest()
	for _, d := range spec.Space {
		shape[d] = spec.Tiles[d].Len()
	}
	return s.mayMerge(j) && (j.cost.Place > 0 || nd.Cells(shape) < 8*j.cost.Start)
}

func cutsSpace(spec planner.Spec) bool {
	return slices.ContainsFunc(spec.Space, func(d int) bool { return spec.Tiles[d].Count() > 1 })
}

// needsRings is false where a halo could add nothing to a tile.
func (s *Sweep) needsRings(spec planner.Spec) bool {
	return cutsSpace(spec) || slices.ContainsFunc(spec.Space, s.wraps) || len(spec.Space) == 2 && spec.Pad != planner.Clip
}

// withMargin is the halo for a reach. A maximum or a median shows its whole reach only
// on some values, and the seams are checked in the halo's first ring.
func withMargin(reach int) int { return reach + reach/2 + 1 }

func (p *sampler) specOf(l layout) planner.Spec {
	spec := p.plan.Spec()
	spec.Halo, spec.Along = min(l.Halo, p.rings), slices.Clone(l.Along)
	return spec
}

func (p *sampler) findRings(ctx context.Context, l *layout) error {
	spec := p.specOf(*l)
	reach, err := p.reach(ctx, spec, p.box, spec.Space)
	switch {
	case err == nil && l.Found != nil && reach <= p.rings:
		return nil
	case err == nil:
		p.rings, l.Halo = reach, withMargin(reach)
		l.Found = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Found, spec.Space))))
		p.note("%s reaches %s at most, so tiles get a halo of %d", p.job.name, counted(reach, "ring"), l.Halo)
		return nil
	case !cutsSpace(spec) && spec.Pad == planner.Clip:
		l.Halo = 0
		p.note("%s has no reach that a halo could cover, so it gets whole levels with none", p.job.name)
		return nil
	case errors.Is(err, errUnbounded):
		return option.Errorf("the results of %s go on changing as its halo widens, so tiles would have seams: "+
			"give --halo, which is taken as it is, or --chunks that hold whole levels", p.job.name)
	case errors.Is(err, errNoRoom):
		return option.Errorf("the reach of %s cannot be found within this --memory: give more, or give --halo", p.job.name)
	}
	return option.Errorf("while finding the reach that no --halo gives, %w", err)
}

func (p *sampler) findLevels(ctx context.Context, l *layout, dim int) error {
	spec, box, name := p.specOf(*l), slices.Clone(p.box), p.variable.Dims[dim]
	const most = 32
	length := spec.Tiles[dim].Len()
	owned := max(min(length/8, most), 2)
	box[dim].Start = min(max(box[dim].Start, length/4), length-length/4-owned/2-1, length-owned)
	box[dim].Stop = box[dim].Start + owned
	reach, err := p.reach(ctx, spec, box, []int{dim})
	if err != nil {
		return option.Errorf("%s mixes the levels of %s, and no reach is found along it, so tiles would have seams: "+
			"give --halo-along %[2]s=N, which is taken as it is and may be 0, or --chunks %[2]s=%[3]d for all levels at once", p.job.name, name, length)
	}
	if box[dim].Start <= reach && box[dim].Stop+reach >= length { // Any reach would give the same on so few levels.
		reach = length - 1
	}
	l.Along, l.Found = widened(spec, []int{dim}, min(withMargin(reach), length)).Along, append(l.Found, dim)
	p.note("%s reaches %s of %s at most, so tiles get a halo of %d along it", p.job.name, counted(reach, "level"), name, l.Along[dim])
	return nil
}

// What a job does when it gets several chunks' levels at once.
type levelUse int

const (
	levelsUnknown levelUse = iota // it fails, or the sample cannot tell
	levelsApart                   // the same as with each chunk alone
	levelsMix
)

// deepened adds levels at both ends, as many as are cheap. A median of three changes nothing
// on two levels, and nor does a filter that leaves the ends of its array as they are.
func (p *sampler) deepened(spec planner.Spec, box nd.Box, dim int) nd.Box {
	const most = 16
	deep := slices.Clone(box)
	for extra := most; extra > 0; extra /= 2 {
		deep[dim] = nd.Range{Start: max(box[dim].Start-extra, 0), Stop: min(box[dim].Stop+extra, spec.Tiles[dim].Len())}
		decoded := spec.Stored.Cover(deep).Cells() * nd.Cells(spec.Stored.Largest())
		if (extra == 1 || deep.Cells() <= cheapCells && decoded <= 8*cheapCells) && 2*p.workspace.typical(spec, deep.Shape()) <= p.tileRoom {
			return deep
		}
	}
	return box
}

func (p *sampler) compareLevels(ctx context.Context, l layout, dim int) levelUse {
	spec, axis := p.specOf(l), p.plan.Spec().Tiles[dim]
	boxes := [3]nd.Box{slices.Clone(p.box), slices.Clone(p.box), slices.Clone(p.box)}
	boxes[2][dim] = axis.Chunk(axis.Find(boxes[1][dim].Start) + 1)
	boxes[0][dim].Stop = boxes[2][dim].Stop
	boxes[0] = p.deepened(spec, boxes[0], dim)
	var trials [3]trial
	try := func(i int) func() { return func() { trials[i] = p.try(ctx, spec, boxes[i]) } }
	p.together(try(0), try(1), try(2))
	if cmp.Or(trials[0].err, trials[1].err, trials[2].err) != nil {
		// Where tiles hold whole levels, a program may take nothing less.
		whole := slices.Clone(p.box)
		for _, d := range spec.Space {
			whole[d] = nd.Range{Stop: spec.Tiles[d].Len()}
		}
		if trials[1].err == nil || cutsSpace(spec) || slices.Equal(whole, p.box) || whole.Cells() > 4*cheapCells {
			return levelsUnknown
		}
		p.box = whole
		return p.compareLevels(ctx, l, dim)
	}
	use := levelsApart
	// Mixing levels that are alike changes nothing.
	if slices.EqualFunc(trials[1].values, trials[2].values, func(a, b float64) bool { return !differ(a, b, 0) }) {
		use = levelsUnknown
	}
	for i := 1; i < len(trials); i++ {
		changes(floatsIn(trials[0].results, boxes[i]), trials[i], false, func(int) { use = levelsMix })
	}
	return use
}
