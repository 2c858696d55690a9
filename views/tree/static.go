package tree

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Folder is a folder with fixed entries, listed by name.
type Folder map[string]Node

// Lookup implements Dir.
func (f Folder) Lookup(_ context.Context, name string) (Node, error) {
	if node, ok := f[name]; ok {
		return node, nil
	}
	return nil, ErrNoEntry
}

// List implements Dir.
func (f Folder) List() Listing {
	names := slices.Sorted(maps.Keys(f))
	return Listing{Len: len(names), At: func(i int) (string, Kind) { return names[i], KindOf(f[names[i]]) }}
}

// NewFile returns a file that needs no state for each open.
func NewFile(content Content) File { return plainFile{content} }

type plainFile struct{ Content }

func (plainFile) Caching() Caching { return Cached }

func (f plainFile) Open(context.Context, Opener) (Handle, error) {
	return NewHandle(f.Content, nil), nil
}

// NewHandle returns a handle on content that calls onClose, if there is one, when it is closed.
func NewHandle(content Content, onClose func()) Handle { return handle{content, onClose} }

type handle struct {
	Content
	onClose func()
}

func (h handle) Close() error {
	if h.onClose != nil {
		h.onClose()
	}
	return nil
}

// Walk finds the node at a slash-separated path below root. It does not follow links.
func Walk(ctx context.Context, root Dir, path string) (Node, error) {
	var node Node = root
	for name := range strings.SplitSeq(path, "/") {
		dir, ok := node.(Dir)
		if !ok {
			return nil, fmt.Errorf("%s: %w", path, ErrNoEntry)
		}
		var err error
		if node, err = dir.Lookup(ctx, name); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return node, nil
}
