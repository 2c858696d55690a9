package store

import (
	"maps"
	"path"
	"slices"
)

// FolderIndex answers List for a store that has only a flat list of keys.
type FolderIndex map[string]map[string]bool

// Add notes a folder and those above it. Its path must be clean and relative.
func (index FolderIndex) Add(folder string) {
	for ; folder != "."; folder = path.Dir(folder) {
		parent, name := path.Dir(folder), path.Base(folder)
		if index[parent][name] {
			return
		}
		if index[parent] == nil {
			index[parent] = map[string]bool{}
		}
		index[parent][name] = true
	}
}

// Below names, in order, the folders directly below prefix.
func (index FolderIndex) Below(prefix string) []string {
	return slices.Sorted(maps.Keys(index[path.Clean(prefix)]))
}
