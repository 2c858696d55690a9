package cf

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/halofs/halofs/dataset/array"
)

// IntervalAttrs name the arrays that give the extent of each of a coordinate's cells.
var IntervalAttrs = []string{"bounds", "climatology", "edges"}

// referringAttrs are the attributes whose words name arrays or dimensions.
var referringAttrs = append([]string{
	"coordinates", "grid_mapping", "ancillary_variables", "cell_measures", "cell_methods", "formula_terms", "mesh",
}, IntervalAttrs...)

// nameIn reads an attribute that names one array, or gives "". A reference may have a
// group's path, as in "/grid/lat", which Inherit makes needless.
func nameIn(attrs array.Attrs, attr string) string {
	_, name := path.Split(strings.TrimSpace(attrs.Text(attr)))
	return name
}

// referencedNames lists the arrays that attributes name as coordinates, grid mappings or bounds.
func referencedNames(attrs array.Attrs) []string {
	return slices.Concat(CoordinateNames(attrs), GridMappingNames(attrs), IntervalNames(attrs))
}

// IntervalNames lists the arrays that IntervalAttrs name.
func IntervalNames(attrs array.Attrs) []string {
	var names []string
	for _, attr := range IntervalAttrs {
		if name := nameIn(attrs, attr); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// CoordinateNames lists the arrays that are named as auxiliary or scalar coordinates.
func CoordinateNames(attrs array.Attrs) []string {
	names := strings.Fields(attrs.Text("coordinates"))
	for i, name := range names {
		names[i] = path.Base(name)
	}
	return names
}

// EditCoordinates takes some names off the list of coordinates, and adds others at its end.
func EditCoordinates(attrs array.Attrs, drop func(name string) bool, added ...string) array.Attrs {
	names := slices.DeleteFunc(CoordinateNames(attrs), func(name string) bool { return drop(name) || slices.Contains(added, name) })
	switch names = append(names, added...); {
	case slices.Equal(names, strings.Fields(attrs.Text("coordinates"))):
		return attrs
	case len(names) == 0:
		return attrs.Without("coordinates")
	}
	return attrs.With("coordinates", strings.Join(names, " "))
}

// GridMappingNames reads both "crs" and the extended form, "crs: x y other: lat lon".
func GridMappingNames(attrs array.Attrs) []string {
	text := attrs.Text("grid_mapping")
	if name := nameIn(attrs, "grid_mapping"); name != "" && !strings.Contains(text, ":") {
		return []string{name}
	}
	var names []string
	for field := range strings.FieldsSeq(text) {
		if name, ok := strings.CutSuffix(field, ":"); ok {
			names = append(names, path.Base(name))
		}
	}
	return names
}

// IsGridMapping reports whether an array's attributes define a CRS or a grid of cells.
func IsGridMapping(a *array.Array) bool {
	return len(a.Dims) < 2 && (HasParameters(a.Attrs) || HasWKT(a.Attrs))
}

// HasParameters reports whether a grid mapping defines its CRS by CF's own attributes.
func HasParameters(mapping array.Attrs) bool { return mapping.Has("grid_mapping_name") }

// HasWKT reports whether a grid mapping holds its CRS as text.
func HasWKT(mapping array.Attrs) bool { return mapping.Has("crs_wkt") || mapping.Has("spatial_ref") }

// termNames reads the arrays of a list such as "a: hyam b: hybm ps: PS".
func termNames(text string) []string {
	fields := strings.Fields(strings.ReplaceAll(text, ":", ": "))
	return slices.DeleteFunc(fields, func(field string) bool { return strings.HasSuffix(field, ":") })
}

// RenameReferences keeps attributes true of arrays and dimensions that have new names.
func RenameReferences(attrs array.Attrs, renamed map[string]string) array.Attrs {
	for _, attr := range referringAttrs {
		words, changed := strings.Fields(attrs.Text(attr)), false
		for i, word := range words {
			// In these two, a word before a colon is a term of CF's and not a name.
			name, hasColon := strings.CutSuffix(word, ":")
			isTerm := hasColon && (attr == "formula_terms" || attr == "cell_measures")
			if to := cmp.Or(renamed[name], renamed[path.Base(name)], name); to != name && !isTerm {
				words[i], changed = to+word[len(name):], true
			}
		}
		if changed {
			attrs = attrs.With(attr, strings.Join(words, " "))
		}
	}
	return attrs
}

// Inherit returns the last of some nested groups, with the arrays of those above it that
// its dimensions and attributes refer to. It changes none of them.
func Inherit(lineage []*array.Group) *array.Group {
	group := *lineage[len(lineage)-1]
	group.Arrays = slices.Clone(group.Arrays)
	for _, parent := range slices.Backward(lineage[:len(lineage)-1]) {
		inherit(&group, parent)
	}
	return &group
}

// inherit adds the parent's arrays that the group's dimensions and attributes refer to.
func inherit(group, parent *array.Group) {
	lengths, has, offered := map[string]int{}, map[string]bool{}, map[string]*array.Array{}
	for _, a := range group.Arrays {
		has[a.Name] = true
		for i, dim := range a.Dims {
			lengths[dim] = a.Chunks[i].Len()
		}
	}
	for _, a := range parent.Arrays {
		fits := true
		for i, dim := range a.Dims {
			length, used := lengths[dim]
			fits = fits && (!used || length == a.Chunks[i].Len())
		}
		if fits {
			offered[a.Name] = a
		}
	}
	for i := 0; i < len(group.Arrays); i++ {
		a := group.Arrays[i]
		for _, name := range slices.Concat(a.Dims, referencedNames(a.Attrs)) {
			if inherited := offered[name]; inherited != nil && !has[inherited.Name] {
				group.Arrays, has[inherited.Name] = append(group.Arrays, inherited), true
			}
		}
	}
}
