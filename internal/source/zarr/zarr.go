// Package zarr reads and writes Zarr, formats 2 and 3.
//
// Open finds the documents of groups and arrays (documents.go). Each format's
// metadata (format2.go, format3.go) becomes one layout, whose chain of codecs
// (chain.go) a reader runs on the objects that it fetches (reader.go, shard.go).
// NewEncoder, Documents and Write go the other way.
package zarr

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/snapshot"
)

// ErrNotZarr means that the root of a store has no Zarr metadata.
var ErrNotZarr = errors.New("is not a Zarr store: it has no zarr.json, .zgroup or .zarray")

const (
	maxMembers       = 100_000 // arrays and groups in one group
	maxGroupEdges    = 2 * maxIrregularChunks
	metadataParallel = 32
)

type source struct {
	store    store.Store
	snapshot *snapshot.Snapshot
	indexes  *indexCache
	catalog  *catalog
}

// Open reads the root of a store. A store that is one array gives a group with
// that array, named after the store. Closing the source closes the store; after
// an error the store is still the caller's.
func Open(ctx context.Context, s store.Store) (array.Source, error) {
	return OpenAt(ctx, s, snapshot.New())
}

// OpenAt is Open with a new snapshot of the caller's, which closing the source closes.
func OpenAt(ctx context.Context, s store.Store, opened *snapshot.Snapshot) (array.Source, error) {
	catalog, err := openCatalog(ctx, s)
	if err != nil {
		return nil, err
	}
	return &source{store: s, snapshot: opened, indexes: newIndexCache(), catalog: catalog}, nil
}

func (s *source) Close() error {
	s.snapshot.Close()
	return s.store.Close()
}

func (s *source) Group(ctx context.Context, groupPath string) (*array.Group, error) {
	groupPath = strings.Trim(groupPath, "/")
	parts := strings.Split(groupPath, "/")
	if len(parts) > array.MaxNesting {
		return nil, fmt.Errorf("%s: groups are nested past the limit of %d levels", s.store, array.MaxNesting)
	}
	if groupPath != "" && slices.ContainsFunc(parts, isBadName) {
		return nil, fmt.Errorf("%s has no group %q", s.store, groupPath)
	}
	parent, err := s.catalog.node(ctx, groupPath)
	if errors.Is(err, store.ErrNotFound) {
		// The path may be spelt as a listing of the zip shows it.
		if inside, ok := strings.CutPrefix(groupPath+"/", s.store.Traits().Top+"/"); ok {
			return s.Group(ctx, inside)
		}
		return nil, fmt.Errorf("%s has no group %q", s.store, groupPath)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s.store, err)
	}
	if parent.isArray {
		group := &array.Group{}
		s.member(s.arrayName(groupPath), parent).addTo(group)
		return group, nil
	}
	group, err := s.members(ctx, parent)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.store, err)
	}
	return group, nil
}

// member is an array, a group, a refusal or, with no name, nothing.
type member struct {
	name  string
	array *array.Array
	err   error
}

func (s *source) member(name string, n *node) member {
	if !n.isArray {
		return member{name: name}
	}
	a, err := s.openArray(name, n)
	return member{name, a, err}
}

// irregularEdges counts what the array's grid keeps in memory.
func (m member) irregularEdges() (edges int64) {
	for d := 0; m.array != nil && d < len(m.array.Chunks); d++ {
		if axis := m.array.Chunks[d]; !axis.IsRegular() {
			edges += int64(axis.Count())
		}
	}
	return edges
}

func (m member) addTo(group *array.Group) {
	switch {
	case m.err != nil:
		group.Refused = append(group.Refused, array.Refusal{Name: m.name, Err: m.err})
	case m.array != nil:
		group.Arrays = append(group.Arrays, m.array)
	case m.name != "":
		group.Groups = append(group.Groups, m.name)
	}
}

func (s *source) members(ctx context.Context, parent *node) (*array.Group, error) {
	names, promised, err := s.catalog.children(ctx, parent)
	if err != nil {
		return nil, err
	}
	if len(names) > maxMembers {
		return nil, fmt.Errorf("%d members are past the limit of %d for one group", len(names), maxMembers)
	}
	members := make([]member, len(names))
	var edges atomic.Int64
	loads, ctx := errgroup.WithContext(ctx)
	loads.SetLimit(metadataParallel)
	for i, name := range names {
		loads.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			switch child, err := s.catalog.node(ctx, path.Join(parent.path, name)); {
			case err == nil:
				members[i] = s.member(name, child)
			case !errors.Is(err, store.ErrNotFound):
				members[i] = member{name: name, err: err}
			case promised:
				members[i] = member{name: name, err: errors.New("the consolidated metadata lists it, but its own metadata is absent")}
			}
			if edges.Add(members[i].irregularEdges()) > maxGroupEdges {
				return fmt.Errorf("the chunk grids are past the limit of %d irregular edges for one group", maxGroupEdges)
			}
			return ctx.Err()
		})
	}
	if err := loads.Wait(); err != nil {
		return nil, err
	}
	attrs, _ := withNCZarrTypes(parent.attrs)
	group := &array.Group{Attrs: withoutBookkeeping(attrs)}
	for _, m := range members {
		m.addTo(group)
	}
	s.readStaticArrays(group.Arrays)
	return group, nil
}

// arrayName names an array that is opened in place of a group.
func (s *source) arrayName(arrayPath string) string {
	if arrayPath != "" {
		return path.Base(arrayPath)
	}
	location, _, _ := strings.Cut(s.store.String(), "?")
	name := path.Base(location)
	for _, suffix := range []string{".zip", ".icechunk", ".zarr"} {
		name = strings.TrimSuffix(name, suffix)
	}
	if isBadName(name) {
		return "data"
	}
	return name
}

func isBadName(name string) bool {
	return name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00")
}

// withoutBookkeeping drops the attributes that xarray hides: its own and NCZarr's.
func withoutBookkeeping(attrs array.Attrs) array.Attrs {
	return slices.DeleteFunc(attrs.Without(dimensionsAttr), func(attr array.Attr) bool {
		return strings.HasPrefix(strings.ToLower(attr.Name), "_nc")
	})
}
