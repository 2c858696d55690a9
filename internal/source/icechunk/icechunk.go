// Package icechunk reads one snapshot of an Icechunk repository, versions 1 and 2, as a Zarr 3 store.
//
// A ref leads to a snapshot (refs.go), which holds each node's zarr.json and names the manifests of its chunks
// (snapshot.go). A manifest has a reference for each chunk (manifest.go, lookup.go): to bytes in the manifest
// itself, in a file of the repository, or in any other file (virtual.go).
//
// https://github.com/earth-mover/icechunk has the specification and the FlatBuffers schemas.
package icechunk

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
)

const snapshotsFolder, chunksFolder = "snapshots/", "chunks/"

// Repository is the array.Source of one snapshot.
type Repository struct {
	array.Source
	// Snapshot is the id to which the ref led.
	Snapshot string
	// Remote says that the repository is on a server, or that its virtual chunks seem to be.
	Remote bool

	folder    store.Store
	nodes     map[string]*node
	manifests *manifests
	targets   *targets
}

// Open reads the snapshot of a branch, a tag or an id, or of the branch main for "". location is the folder's path or URL.
// Closing the repository closes the folder; after an error it is still the caller's.
func Open(ctx context.Context, opener *anywhere.Opener, folder store.Store, location, ref string) (*Repository, error) {
	r := &Repository{folder: folder, manifests: newManifests(folder, keptManifestBytes)}
	containers, err := r.readSnapshot(ctx, ref)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	r.targets = newTargets(opener, location, containers)
	r.Remote = folder.Traits().Remote || slices.ContainsFunc(containers, func(c container) bool { return isOnServer(c.prefix) }) || r.startsOnServer(ctx)
	keys := &keys{r, store.FolderIndex{}}
	for name := range r.nodes {
		keys.Add(name)
	}
	if r.Source, err = zarr.Open(ctx, keys); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Repository) readSnapshot(ctx context.Context, ref string) ([]container, error) {
	catalog, err := openCatalog(ctx, r.folder)
	if err != nil {
		return nil, err
	}
	snapshot, err := resolve(ctx, catalog, ref)
	if err != nil {
		return nil, err
	}
	r.Snapshot = snapshot.String()
	body, err := fetch(ctx, r.folder, snapshotsFolder, snapshot, snapshotFile)
	if err == nil {
		r.nodes, err = parseSnapshot(body)
	}
	if err != nil {
		return nil, fmt.Errorf("%s%v: %w", snapshotsFolder, snapshot, err)
	}
	return catalog.containers(ctx)
}

func isOnServer(location string) bool {
	return location != "" && !strings.HasPrefix(location, "file:") && !strings.HasPrefix(location, "vcc:")
}

// startsOnServer looks at the first chunk of an array of the highest rank, since writers often leave their containers unsaved.
func (r *Repository) startsOnServer(ctx context.Context) bool {
	var chosen *node
	for _, name := range slices.Sorted(maps.Keys(r.nodes)) {
		if n := r.nodes[name]; len(n.extents) > 0 && (chosen == nil || n.extents[0].rank() > chosen.extents[0].rank()) {
			chosen = n
		}
	}
	if chosen == nil {
		return false
	}
	x := r.manifests.excerpt(chosen, chosen.extents[0])
	if firsts, _ := x.outline(ctx); len(firsts) > 0 { // A reader meets any error again.
		first, _ := x.find(ctx, firsts[0])
		return first != nil && isOnServer(first.target.location)
	}
	return false
}

// Group implements array.Source.
func (r *Repository) Group(ctx context.Context, groupPath string) (*array.Group, error) {
	group, err := r.Source.Group(ctx, groupPath)
	if err != nil {
		return nil, err
	}
	for _, a := range group.Arrays {
		if n, _ := r.arrayAbove(path.Join(strings.Trim(groupPath, "/"), a.Name) + "/"); n != nil {
			a.WriteVersions = func(ctx context.Context, out io.Writer) error { return r.writeVersions(ctx, n, out) }
		}
	}
	return group, nil
}

// arrayAbove finds the array that a key lies in, and gives the rest of the key.
func (r *Repository) arrayAbove(key string) (n *node, rest string) {
	if root := r.nodes["."]; root.isArray {
		return root, key
	}
	for end := range len(key) {
		if key[end] != '/' {
			continue
		}
		if n := r.nodes[key[:end]]; n != nil && n.isArray {
			return n, key[end+1:]
		}
	}
	return nil, ""
}

// keys is the Zarr store that a snapshot stands for.
type keys struct {
	repository *Repository
	store.FolderIndex
}

// Get reports a chunk as absent only if no manifest has a reference for it.
func (k *keys) Get(ctx context.Context, key string, span store.Request) (store.Object, error) {
	ref, err := k.find(ctx, key)
	if err != nil {
		return store.Object{}, err
	} else if ref == nil {
		return store.Object{}, store.ErrNotFound
	}
	// A reference may be a whole shard, whose index counts from the reference's end and not from its file's.
	offset, length, err := span.Locate(ref.length)
	if err != nil || length == 0 {
		return store.Object{Info: store.Info{Size: ref.length}}, err
	}
	var object store.Object
	switch span = store.Part(ref.offset+offset, length); {
	case ref.inline != nil:
		object.Data = append(buffers.Get(int(length))[:0], ref.inline[offset:][:length]...)
	case ref.target.location != "":
		object, err = k.repository.targets.get(ctx, ref.target, span)
	default:
		file := chunksFolder + ref.file.String()
		span.Immutable = true
		if object, err = k.repository.folder.Get(ctx, file, span); err != nil {
			err = fmt.Errorf("%s: %w", file, required(err))
		}
	}
	return store.Object{Data: object.Data}, err
}

// find gives nil for a key that is absent.
func (k *keys) find(ctx context.Context, key string) (*reference, error) {
	if path.Base(key) == "zarr.json" {
		if n := k.repository.nodes[path.Dir(key)]; n != nil {
			return &reference{inline: n.document, length: int64(len(n.document))}, nil
		}
		return nil, nil
	}
	array, rest := k.repository.arrayAbove(key)
	if array == nil {
		return nil, nil
	}
	index := make([]uint32, 0, 8)
	for field := range strings.FieldsFuncSeq(strings.TrimPrefix(rest, "c"), func(r rune) bool { return r == '/' || r == '.' }) {
		i, err := strconv.ParseUint(field, 10, 32)
		if err != nil {
			return nil, nil //nolint:nilerr // No manifest can hold such a chunk.
		}
		index = append(index, uint32(i))
	}
	return k.repository.manifests.find(ctx, array, index)
}

// Traits says that the store is immutable: a snapshot never changes, and a target that does is an error.
func (k *keys) Traits() store.Traits { return store.Traits{Immutable: true, References: true} }

func (k *keys) String() string { return k.repository.folder.String() }

func (k *keys) Close() error { return k.repository.folder.Close() }
