package icechunk

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/halofs/halofs/internal/store"
)

// How far writeVersions looks, since it runs before each sweep.
const (
	maxVersionedManifests = 16
	maxVersionedPages     = 256
	maxVersionedTargets   = 10_000
)

// writeVersions writes the present versions of the first targets of an array that have no checksum.
// Nothing else under a snapshot can change unseen. Stored sweeps hold a digest of this text.
func (r *Repository) writeVersions(ctx context.Context, array *node, out io.Writer) error {
	ctx = store.Uncounted(ctx)
	unchecked, err := r.uncheckedTargets(ctx, array)
	if err != nil {
		return err
	}
	versions := make([]string, len(unchecked))
	requests := store.NewBatch(r.Remote)
	for i, t := range unchecked {
		requests.Do(func() (err error) {
			versions[i], err = r.targets.version(ctx, t)
			return err
		})
	}
	if err := requests.Wait(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%q\n", versions)
	return err
}

func (r *Repository) uncheckedTargets(ctx context.Context, array *node) (unchecked []target, err error) {
	seen, pages := map[target]bool{}, 0
	for _, e := range array.extents[:min(len(array.extents), maxVersionedManifests)] {
		x := r.manifests.excerpt(array, e)
		firsts, err := x.outline(ctx)
		for number := 0; err == nil && number < len(firsts) && pages < maxVersionedPages; number, pages = number+1, pages+1 {
			var p *page
			if p, err = x.page(ctx, number); err != nil {
				break
			}
			for _, ref := range p.references {
				if t := ref.target; t.location != "" && !t.hasChecksum() && !seen[t] && len(unchecked) < maxVersionedTargets {
					seen[t], unchecked = true, append(unchecked, t)
				}
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s%v: %w", manifestsFolder, e.manifest, err)
		} else if pages == maxVersionedPages {
			break
		}
	}
	return unchecked, nil
}

// version is the same for a copy that keeps its times. It is "" for a target that cannot be read, which a sweep may not need.
func (ts *targets) version(ctx context.Context, t target) (string, error) {
	f, err := ts.open(ctx, t)
	if err != nil {
		return "", ctx.Err()
	}
	if !f.IsRemote() {
		if stat, err := os.Stat(f.location); err == nil {
			return fmt.Sprint(stat.Size(), stat.ModTime().UnixNano()), nil
		}
		return "", nil
	}
	return f.PresentVersion(ctx)
}
