package series

import (
	"context"
	"maps"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/cellgrid"
)

// narrow leaves out of the members whatever the chosen variables do not need, and the members that then hold none of it.
func narrow(ctx context.Context, members []*member, choose func(known []string) []string) ([]*member, error) {
	holders := map[string]*member{}
	for _, m := range slices.Backward(members) {
		for _, e := range m.entries {
			holders[e.name] = m
		}
	}
	data, needed := map[string]bool{}, map[string]bool{}
	for pending := choose(slices.Sorted(maps.Keys(holders))); len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		if holders[name] == nil || data[name] {
			continue
		}
		own, err := holders[name].group(ctx)
		if err != nil {
			return nil, err
		}
		g := cf.NewGroup(own)
		a := g.Array(name)
		data[name], needed[name] = true, true
		parts := slices.DeleteFunc(slices.Clone(g.Arrays), func(c *array.Array) bool { return !isAngle(c) || !a.HasDims(c.Dims...) })
		if axis := cellgrid.Recognise(ctx, g)[name]; axis != nil {
			parts = append(parts, g.Named(axis.Parts, a)...)
		}
		for _, companion := range g.Companions(a, parts...) {
			needed[companion.Name] = true
		}
		for _, term := range g.Terms(a) {
			pending = append(pending, term.Name)
		}
	}
	var narrowed []*member
	for _, m := range members {
		if slices.ContainsFunc(m.entries, func(e entry) bool { return data[e.name] }) {
			kept := slices.DeleteFunc(slices.Clone(m.entries), func(e entry) bool { return !needed[e.name] && e.role != timeValues })
			narrowed = append(narrowed, m.with(kept))
		}
	}
	return narrowed, nil
}
