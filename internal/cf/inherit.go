package cf

import (
	"slices"

	"github.com/halofs/halofs/dataset/array"
)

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
