package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
)

// The names of metadata documents.
const (
	nodeDocument         = "zarr.json"
	groupDocument        = ".zgroup"
	arrayDocument        = ".zarray"
	attrsDocument        = ".zattrs"
	consolidatedDocument = ".zmetadata"
)

// document is one parsed object of a store.
type document struct {
	key    string
	info   store.Info
	fields array.Attrs
	large  bool // enough to hold an attribute past the limit
}

// node is a group or an array.
type node struct {
	document
	path    string
	format  int
	isArray bool
	attrs   array.Attrs
}

// catalog finds nodes. Consolidated metadata can be stale, so it serves only
// where nothing else does: to list a store that cannot be listed, and as the
// documents of a store that has no others.
type catalog struct {
	store store.Store
	root  *node
	only  bool // the store has no other document than the consolidated one

	mu           sync.Mutex
	consolidated *consolidation
}

// consolidation is format 2's consolidated metadata.
type consolidation struct {
	document
	holds map[string]array.Attrs // by key
}

// consolidation reads the document when it is first needed.
func (c *catalog) consolidation(ctx context.Context) (*consolidation, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.consolidated == nil {
		doc, err := readDocument(ctx, c.store, consolidatedDocument)
		if err != nil {
			return &consolidation{}, err
		}
		c.consolidated = &consolidation{doc, map[string]array.Attrs{}}
		for _, entry := range doc.fields.Object("metadata") {
			c.consolidated.holds[entry.Name], _ = entry.Value.(array.Attrs)
		}
	}
	return c.consolidated, nil
}

func openCatalog(ctx context.Context, s store.Store) (*catalog, error) {
	c := &catalog{store: s}
	root, err := c.node3(ctx, "")
	if mayBeAbsent(err) {
		var err2 error
		if root, err2 = c.root2(ctx); err2 == nil || errors.Is(err, store.ErrNotFound) {
			err = err2
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		root, err = c.impliedRoot(ctx)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, c.whyNotZarr(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", s, err)
	}
	c.root = root
	return c, nil
}

// mayBeAbsent reports whether another document is worth trying. A bucket that
// may not be listed denies the keys that it does not have.
func mayBeAbsent(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, fs.ErrPermission)
}

func (c *catalog) root2(ctx context.Context) (*node, error) {
	root, err := c.node2(ctx, "")
	if !mayBeAbsent(err) {
		return root, err
	}
	only, onlyErr := c.consolidation(ctx)
	if mayBeAbsent(onlyErr) {
		return nil, err
	} else if onlyErr != nil {
		return nil, onlyErr
	}
	if only.fields.Has("record_size") {
		return nil, errors.New("references in Parquet are not supported: write them as Kerchunk JSON")
	}
	c.only = true
	return c.node2(ctx, "")
}

// impliedRoot stands in for the root that early writers of format 3 left out
// above their groups. A folder that merely holds stores is none, and nor is one
// with only arrays, whose writer may not have finished.
func (c *catalog) impliedRoot(ctx context.Context) (*node, error) {
	const mostGroups = 16
	if names, _ := c.store.List(ctx, ""); len(names) <= mostGroups {
		for _, name := range names {
			if strings.Contains(name, ".") {
				continue
			}
			if child, err := c.node3(ctx, name); err == nil && !child.isArray {
				return &node{format: 3}, nil
			}
		}
	}
	return nil, store.ErrNotFound
}

// whyNotZarr names the formats that are taken for Zarr.
func (c *catalog) whyNotZarr(ctx context.Context) error {
	for _, other := range []struct{ key, format string }{
		{"attributes.json", "an N5 container"},
		{"meta", "a Zarr format 1 array"},
	} {
		if _, err := c.store.Get(ctx, other.key, store.Part(0, 1)); err == nil {
			return fmt.Errorf("%s is %s, which is not supported", c.store, other.format)
		}
	}
	return fmt.Errorf("%s %w", c.store, ErrNotZarr)
}

func readDocument(ctx context.Context, s store.Store, key string) (document, error) {
	object, err := s.Get(ctx, key, store.All(array.MaxMetadataBytes))
	if err != nil {
		return document{}, fmt.Errorf("%s: %w", key, err)
	}
	defer buffers.Put(object.Data)
	fields, err := array.ParseJSON(object.Data)
	if err != nil {
		return document{}, fmt.Errorf("%s: %w", key, err)
	}
	return document{key, object.Info, fields, len(object.Data) > array.MaxAttrBytes}, nil
}

func (c *catalog) read(ctx context.Context, key string) (document, error) {
	if !c.only {
		return readDocument(ctx, c.store, key)
	}
	all := c.consolidated
	if all.holds[key] == nil {
		return document{}, store.ErrNotFound
	}
	return document{key, all.info, all.holds[key], all.large}, nil
}

// node gives store.ErrNotFound if there is neither a group nor an array at nodePath.
func (c *catalog) node(ctx context.Context, nodePath string) (*node, error) {
	switch {
	case nodePath == "":
		return c.root, nil
	case c.root.format == 3:
		return c.node3(ctx, nodePath)
	}
	return c.node2(ctx, nodePath)
}

func (c *catalog) node3(ctx context.Context, nodePath string) (*node, error) {
	doc, err := c.read(ctx, path.Join(nodePath, nodeDocument))
	if err != nil {
		return nil, err
	}
	if strings.Contains(doc.fields.Text("zarr_format"), "purl.org") {
		return nil, errors.New("the early draft of Zarr format 3 (meta/root) is not supported")
	}
	kind := doc.fields.Text("node_type")
	n := &node{document: doc, path: nodePath, format: 3, isArray: kind == "array", attrs: doc.fields.Object("attributes")}
	if err := n.check(doc.large); err != nil {
		return nil, err
	}
	if kind != "array" && kind != "group" {
		return nil, fmt.Errorf("%s: node_type is %q, not array or group", doc.key, kind)
	}
	return n, checkFields3(n)
}

func (c *catalog) node2(ctx context.Context, nodePath string) (*node, error) {
	var attrs document
	var attrsErr error
	var attrsRead sync.WaitGroup
	attrsRead.Go(func() { attrs, attrsErr = c.read(ctx, path.Join(nodePath, attrsDocument)) })
	doc, err := c.read(ctx, path.Join(nodePath, arrayDocument))
	isArray := err == nil
	if mayBeAbsent(err) {
		var groupErr error
		if doc, groupErr = c.read(ctx, path.Join(nodePath, groupDocument)); groupErr == nil || errors.Is(err, store.ErrNotFound) {
			err = groupErr
		}
	}
	attrsRead.Wait()
	if err != nil {
		return nil, err
	}
	if errors.Is(attrsErr, store.ErrDenied) {
		// Attributes such as scale_factor must not go missing, so only the consolidated metadata can say that there are none.
		if all, _ := c.consolidation(ctx); all.holds[doc.key] != nil && len(all.holds[path.Join(nodePath, attrsDocument)]) == 0 {
			attrsErr = nil
		}
	}
	if attrsErr != nil && !errors.Is(attrsErr, store.ErrNotFound) {
		return nil, attrsErr
	}
	n := &node{document: doc, path: nodePath, format: 2, isArray: isArray, attrs: attrs.fields}
	return n, n.check(attrs.large)
}

func (n *node) check(largeAttrs bool) error {
	if format, _ := n.fields.Get("zarr_format"); format != int64(n.format) {
		return fmt.Errorf("%s: zarr_format %s is not supported", n.key, spell(format))
	}
	for i := 0; largeAttrs && i < len(n.attrs); i++ {
		if len(array.AppendJSON(nil, n.attrs[i].Value)) > array.MaxAttrBytes {
			return fmt.Errorf("the attribute %.80q is past the limit of %d MiB", n.attrs[i].Name, array.MaxAttrBytes>>20)
		}
	}
	return nil
}

// children names, in order, what may be members of a group. If they are
// promised, consolidated metadata says that each is one.
func (c *catalog) children(ctx context.Context, parent *node) (names []string, promised bool, err error) {
	if !c.only {
		names, err = c.store.List(ctx, parent.path)
	}
	if promised = c.only || errors.Is(err, store.ErrUnlistable); promised {
		var paths []string
		paths, err = c.consolidatedPaths(ctx, parent, err)
		for _, nodePath := range paths {
			if dir, name := path.Split(nodePath); strings.TrimSuffix(dir, "/") == parent.path {
				names = append(names, name)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), isBadName), promised, err
}

func (c *catalog) consolidatedPaths(ctx context.Context, parent *node, unlistable error) (paths []string, err error) {
	found := false
	if c.root.format == 3 {
		for _, group := range []*node{c.root, parent} {
			entries := group.fields.Object("consolidated_metadata").Object("metadata")
			found = found || entries != nil
			for _, entry := range entries {
				paths = append(paths, path.Join(group.path, entry.Name))
			}
		}
	} else {
		all, err := c.consolidation(ctx)
		if err != nil && !mayBeAbsent(err) {
			return nil, err
		}
		for key := range all.holds {
			if found = true; path.Base(key) != attrsDocument {
				paths = append(paths, path.Dir(key))
			}
		}
	}
	if !found {
		return nil, fmt.Errorf("%w, and there is no consolidated metadata: run zarr.consolidate_metadata on it, or give the address of one array", unlistable)
	}
	return paths, nil
}

// spell shows a JSON value in a message.
func spell(value any) string { return fmt.Sprintf("%.80s", array.AppendJSON(nil, value)) }
