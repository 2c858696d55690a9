package store

import (
	"context"
	"maps"
	"path"
	"slices"
)

// FolderIndex gives List and Walk to an immutable store that has only a flat list of keys.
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

// List implements Store.
func (index FolderIndex) List(_ context.Context, prefix string) ([]string, error) {
	return slices.Sorted(maps.Keys(index[path.Clean(prefix)])), nil
}

// Walk implements Store. Such a store has no versions to list.
func (FolderIndex) Walk(context.Context, string, func(Entry) error) error { return ErrUnlistable }
