package icechunk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/store"
)

const (
	repoKey   = "repo"
	mainKey   = "refs/branch.main/ref.json"
	configKey = "config.yaml"

	maxRefBytes = 64 << 10
	refsShown   = 20
)

// The kinds of ref, as a user writes them before a colon.
const (
	branch = "branch"
	tag    = "tag"
)

// A catalog is what changes in a repository: its refs and its configuration.
type catalog interface {
	find(ctx context.Context, kind, name string) (snapshot id, found bool, err error)
	// names gives up to limit names of one kind for a message, or none if they cannot be listed.
	names(ctx context.Context, kind string, limit int) []string
	containers(ctx context.Context) ([]container, error)
}

// isAbsent allows for a bucket that may not be listed, which denies the keys that it does not have.
func isAbsent(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied)
}

// Is reports whether a folder is a repository.
func Is(ctx context.Context, folder store.Getter) bool {
	if head, err := folder.Get(ctx, repoKey, store.Part(0, int64(len(magic)))); err == nil && string(head.Data) == magic {
		return true
	}
	ref, err := folder.Get(ctx, mainKey, store.All(maxRefBytes))
	return err == nil && bytes.Contains(ref.Data, []byte(`"snapshot"`))
}

// openCatalog takes version 1's refs only where there is no file repo, since a migration may leave old ones behind.
func openCatalog(ctx context.Context, folder store.Store) (catalog, error) {
	object, err := folder.Get(ctx, repoKey, store.All(maxFileBytes))
	if isAbsent(err) {
		return refFiles{folder}, nil
	}
	var body []byte
	if err == nil {
		body, err = unwrap(object.Data, repoFile)
	}
	var info *repoInfo
	if err == nil {
		info, err = parseRepo(body)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", repoKey, err)
	}
	return info, nil
}

// resolve finds the snapshot of a branch, a tag or an id. "" is the branch main.
func resolve(ctx context.Context, c catalog, ref string) (id, error) {
	kinds, name := []string{branch, tag}, ref
	if kind, rest, _ := strings.Cut(ref, ":"); rest != "" && slices.Contains(kinds, kind) {
		kinds, name = []string{kind}, rest
	} else if ref == "" {
		kinds, name = []string{branch}, "main"
	}
	var matches []id
	for _, kind := range kinds {
		if snapshot, found, err := c.find(ctx, kind, name); err != nil {
			return id{}, err
		} else if found {
			matches = append(matches, snapshot)
		}
	}
	switch snapshot, isID := parseID(ref); {
	case len(slices.Compact(matches)) == 2:
		return id{}, option.Errorf("--ref: %q is both a branch and a tag: give %q or %q", name, "branch:"+name, "tag:"+name)
	case len(matches) > 0:
		return matches[0], nil
	case isID:
		return snapshot, nil
	}
	known := ""
	for _, kind := range [][2]string{{branch, "branches"}, {tag, "tags"}} {
		if names := c.names(ctx, kind[0], refsShown+1); len(names) > refsShown {
			known += fmt.Sprintf("; its %s include %.80q", kind[1], names[:refsShown])
		} else if len(names) > 0 {
			known += fmt.Sprintf("; its %s are %.80q", kind[1], names)
		}
	}
	return id{}, option.Errorf("--ref: the repository has no %s %q%s", strings.Join(kinds, " or "), name, known)
}

// refFiles is the catalog of version 1, which has a file for each ref.
type refFiles struct{ folder store.Store }

func (r refFiles) find(ctx context.Context, kind, name string) (snapshot id, found bool, err error) {
	key := "refs/" + kind + "." + name + "/ref.json"
	if strings.ContainsAny(name, "/\x00") || !fs.ValidPath(key) {
		return id{}, false, nil
	}
	object, err := r.folder.Get(ctx, key, store.All(maxRefBytes))
	if isAbsent(err) {
		return id{}, false, nil
	} else if err != nil {
		return id{}, false, fmt.Errorf("%s: %w", key, err)
	}
	if kind == tag {
		if _, err := r.folder.Get(ctx, key+".deleted", store.All(maxRefBytes)); !isAbsent(err) {
			return id{}, false, err
		}
	}
	var ref struct{ Snapshot string }
	err = json.Unmarshal(object.Data, &ref)
	if snapshot, found = parseID(ref.Snapshot); err != nil || !found {
		return id{}, false, fmt.Errorf("%s names no snapshot", key)
	}
	return snapshot, true, nil
}

func (r refFiles) names(ctx context.Context, kind string, limit int) (names []string) {
	folders, _ := r.folder.List(ctx, "refs")
	slices.Sort(folders)
	for _, folder := range folders {
		if name, ok := strings.CutPrefix(folder, kind+"."); ok && len(names) < limit {
			if _, found, _ := r.find(ctx, kind, name); found { // One that was deleted leaves its folder.
				names = append(names, name)
			}
		}
	}
	return names
}

func (r refFiles) containers(ctx context.Context) (containers []container, err error) {
	object, err := r.folder.Get(ctx, configKey, store.All(maxConfigBytes))
	if err == nil {
		containers, err = parseYAMLConfig(object.Data)
	}
	if err != nil && !isAbsent(err) {
		return nil, fmt.Errorf("%s: %w", configKey, err)
	}
	return containers, nil
}

// repoInfo is the catalog of version 2: the file repo.
type repoInfo struct{ root table }

// The slots of the tables Repo, Ref and RepoStatus.
const (
	repoTags, repoBranches, repoSnapshots, repoStatus, repoConfig = 1, 2, 4, 5, 9
	refName, refSnapshot                                          = 0, 1
	statusAvailability, statusReason                              = 0, 2
)

func parseRepo(body []byte) (*repoInfo, error) {
	const offline = 2
	root := (&buffer{data: body}).root()
	if status := root.child(repoStatus); status.scalar(statusAvailability, 1) == offline {
		return nil, fmt.Errorf("its owner has set the repository offline: %.200q", status.vector(statusReason, 1))
	}
	return &repoInfo{root}, root.err
}

func (r *repoInfo) refs(kind string) tables {
	if kind == tag {
		return r.root.tables(repoTags)
	}
	return r.root.tables(repoBranches)
}

func (r *repoInfo) find(_ context.Context, kind, name string) (snapshot id, found bool, err error) {
	refs, snapshots := r.refs(kind), r.root.tables(repoSnapshots)
	for i := 0; i < refs.count && !found; i++ {
		if ref := refs.get(i); string(ref.vector(refName, 1)) == name {
			index := ref.scalar(refSnapshot, 4)
			if index >= snapshots.count {
				return id{}, false, fmt.Errorf("%s: %w", repoKey, errDamaged)
			}
			snapshot, found = snapshots.get(index).id(0), true
		}
	}
	if r.root.err != nil {
		return id{}, false, fmt.Errorf("%s: %w", repoKey, r.root.err)
	}
	return snapshot, found, nil
}

func (r *repoInfo) names(_ context.Context, kind string, limit int) (names []string) {
	refs := r.refs(kind)
	for i := range min(refs.count, limit) {
		names = append(names, fmt.Sprintf("%.80s", refs.get(i).vector(refName, 1)))
	}
	return names
}

func (r *repoInfo) containers(context.Context) ([]container, error) {
	config := r.root.vector(repoConfig, 1)
	containers, err := parseFlexConfig(config)
	if err = errors.Join(r.root.err, err); err != nil {
		return nil, fmt.Errorf("%s: its configuration: %w", repoKey, err)
	}
	return containers, nil
}
