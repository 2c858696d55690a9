// Package cf holds the rules of the CF conventions, and of the habits that real files add to them,
// on plain arrays. It and its subpackages are the only code that reads CF's attributes.
//
// This package says from metadata alone what each array is. Its subpackages read cells: timeaxis and
// calendar give times, packing gives values, and place, crs and cellgrid say where the cells lie.
package cf

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// Group is a group's arrays with the references between them. It knows an array by its name.
type Group struct {
	*array.Group
	positions   map[string]int
	mentions    map[string]int  // how many coordinates attributes name each array
	descriptive map[string]bool // the arrays that describe others
}

// NewGroup indexes a group. Put and Keep change that group, and nothing else may.
func NewGroup(group *array.Group) *Group {
	g := &Group{Group: group, mentions: map[string]int{}, descriptive: map[string]bool{"cell_chunk_manifest": true}}
	g.index()
	for _, name := range CoordinateNames(g.Attrs) {
		g.mentions[name]++
		g.MarkDescriptive(name)
	}
	for _, a := range g.Arrays {
		for _, name := range CoordinateNames(a.Attrs) {
			g.mentions[name]++
		}
		for _, name := range referencedNames(a.Attrs) {
			if name != a.Name {
				g.MarkDescriptive(name)
			}
		}
	}
	return g
}

func (g *Group) index() {
	g.positions = make(map[string]int, len(g.Arrays))
	for i, a := range g.Arrays {
		g.positions[a.Name] = i
	}
}

// Array returns the array of that name, or nil.
func (g *Group) Array(name string) *array.Array {
	if i, ok := g.positions[name]; ok {
		return g.Arrays[i]
	}
	return nil
}

// Put replaces the array of the same name, or adds one.
func (g *Group) Put(a *array.Array) {
	if i, ok := g.positions[a.Name]; ok {
		g.Arrays[i] = a
	} else {
		g.positions[a.Name], g.Arrays = len(g.Arrays), append(g.Arrays, a)
	}
}

// Keep drops all but the named arrays.
func (g *Group) Keep(names map[string]bool) {
	g.Arrays = slices.DeleteFunc(slices.Clone(g.Arrays), func(a *array.Array) bool { return !names[a.Name] })
	g.index()
}

// Named lists, once each and in the group's order, those of the named arrays that exist, other than except.
func (g *Group) Named(names []string, except *array.Array) []*array.Array {
	var arrays []*array.Array
	for _, name := range names {
		if a := g.Array(name); a != nil && name != except.Name {
			arrays = append(arrays, a)
		}
	}
	slices.SortFunc(arrays, func(a, b *array.Array) int { return g.positions[a.Name] - g.positions[b.Name] })
	return slices.Compact(arrays)
}

// Refusal says why the source's array of that name cannot be read. It is nil if there is no such array.
func (g *Group) Refusal(name string) error {
	for _, refusal := range g.Refused {
		if refusal.Name == name {
			return refusal.Err
		}
	}
	return nil
}

// Dimensions lists the dimensions in order of first use, and gives their lengths.
func (g *Group) Dimensions() (names []string, lengths map[string]int) {
	lengths = map[string]int{}
	for _, a := range g.Arrays {
		for i, dim := range a.Dims {
			if _, seen := lengths[dim]; !seen {
				names, lengths[dim] = append(names, dim), a.Chunks[i].Len()
			}
		}
	}
	return names, lengths
}

// MarkDescriptive says that an array describes others, though no attribute names it: a mesh's table, for one.
func (g *Group) MarkDescriptive(name string) { g.descriptive[name] = true }

// IsData is true of all arrays but coordinates, bounds, grid mappings and those marked as descriptive.
func (g *Group) IsData(a *array.Array) bool {
	return !g.descriptive[a.Name] && !IsGridMapping(a) && !IsDimension(a)
}

// IsDimension reports whether an array is the coordinate of the dimension that it is named after.
func IsDimension(a *array.Array) bool { return len(a.Dims) == 1 && a.Dims[0] == a.Name }

// IsCoordinate reports whether an array is a dimension's coordinate, is named as one, or is a longitude or latitude.
func (g *Group) IsCoordinate(a *array.Array) bool {
	return IsDimension(a) || g.mentions[a.Name] > 0 || IsLongitude(a) || IsLatitude(a)
}

// Coordinate returns a dimension's own coordinate, or nil.
func (g *Group) Coordinate(dim string) *array.Array {
	if a := g.Array(dim); a != nil && IsDimension(a) {
		return a
	}
	return nil
}

// RefusedCoordinate says why a dimension's coordinate is missing, if the source has one.
func (g *Group) RefusedCoordinate(dim string) error {
	if err := g.Refusal(dim); err != nil {
		return unreadable(dim, err)
	}
	return nil
}

// CoordinatesOf lists an array's coordinates, those of its dimensions first.
func (g *Group) CoordinatesOf(a *array.Array) []*array.Array {
	var coordinates []*array.Array
	for _, dim := range a.Dims {
		coordinates = append(coordinates, g.Coordinate(dim))
	}
	for _, name := range CoordinateNames(a.Attrs) {
		coordinates = append(coordinates, g.Array(name))
	}
	for _, name := range CoordinateNames(g.Attrs) {
		if c := g.Array(name); c != nil && a.HasDims(c.Dims...) {
			coordinates = append(coordinates, c)
		}
	}
	return slices.DeleteFunc(coordinates, func(c *array.Array) bool { return c == nil })
}

// BoundsOf returns the bounds of a coordinate's cells, or nil.
func (g *Group) BoundsOf(a *array.Array) *array.Array {
	return cmp.Or(g.Array(nameIn(a.Attrs, "bounds")), g.Array(nameIn(a.Attrs, "climatology")))
}

// EdgesOf returns Ferret's form of bounds, an axis with one more value than the coordinate, or nil.
func (g *Group) EdgesOf(a *array.Array) *array.Array { return g.Coordinate(nameIn(a.Attrs, "edges")) }

// GridMapping returns the array that holds another's CRS, or nil.
func (g *Group) GridMapping(a *array.Array) *array.Array {
	names := GridMappingNames(a.Attrs)
	if len(names) > 1 { // Take the mapping of the dimensions, not that of auxiliary coordinates.
		current := ""
		for field := range strings.FieldsSeq(a.Attrs.Text("grid_mapping")) {
			if name, ok := strings.CutSuffix(field, ":"); ok {
				current = path.Base(name)
			} else if slices.Contains(a.Dims, field) {
				names = []string{current}
				break
			}
		}
	}
	if g.IsData(a) {
		names = append(names, "spatial_ref")
	}
	for _, name := range names {
		if mapping := g.Array(name); mapping != nil {
			return mapping
		}
	}
	return nil
}

// Companions lists what describes an array, in the group's order: its coordinates of every kind, its
// grid mappings, any others that the caller knows of, and the bounds and coordinates of all those.
func (g *Group) Companions(a *array.Array, others ...*array.Array) []*array.Array {
	pending := slices.Concat(g.CoordinatesOf(a), g.Named(GridMappingNames(a.Attrs), a), others, []*array.Array{g.BoundsOf(a), g.GridMapping(a)})
	var names []string
	for i := 0; i < len(pending); i++ {
		if c := pending[i]; c != nil && !slices.Contains(names, c.Name) {
			names, pending = append(names, c.Name), append(pending, g.BoundsOf(c))
			for _, dim := range c.Dims {
				pending = append(pending, g.Coordinate(dim))
			}
		}
	}
	return g.Named(names, a)
}

// Terms lists, in the group's order, the arrays that an array's cell_measures name, and the formula_terms of its companions.
func (g *Group) Terms(a *array.Array) []*array.Array {
	names := termNames(a.Attrs.Text("cell_measures"))
	for _, companion := range g.Companions(a) {
		names = append(names, termNames(companion.Attrs.Text("formula_terms"))...)
	}
	return g.Named(names, a)
}
