package icechunk

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/internal/store"
)

// What is kept in memory.
const (
	keptManifestBytes = 64 << 20
	keptPageBytes     = 32 << 20
	keptOutlineBytes  = 8 << 20
	entryOverhead     = 256

	// manifestsAtOnce bounds the manifests that are on their way in, each of which is in memory whole.
	manifestsAtOnce = 8
)

const manifestsFolder = "manifests/"

// manifests finds references, and reads a manifest only once one of its chunks is asked for.
//
// A reader of several variables may need more manifests at once than fit. So the references
// around each one that was asked for are kept apart, as a page, and outlast their manifest.
type manifests struct {
	folder   store.Getter
	turns    chan struct{}
	files    *bytelru.Cache[id, []byte]
	outlines *bytelru.Cache[pageKey, [][]uint32] // with the number 0
	pages    *bytelru.Cache[pageKey, *page]
}

type pageKey struct {
	manifest id
	array    *node
	number   int
}

func newManifests(folder store.Getter, keptBytes int) *manifests {
	return &manifests{
		folder: folder, turns: make(chan struct{}, manifestsAtOnce),
		files: bytelru.New[id](keptBytes, func(body []byte) int { return cap(body) + entryOverhead }),
		pages: bytelru.New[pageKey](keptPageBytes, func(p *page) int { return p.bytes + entryOverhead }),
		outlines: bytelru.New[pageKey](keptOutlineBytes, func(firsts [][]uint32) int {
			return 64*len(firsts) + entryOverhead
		}),
	}
}

// find gives nil for a chunk that is absent.
func (m *manifests) find(ctx context.Context, array *node, index []uint32) (*reference, error) {
	for _, e := range array.extents {
		if e.rank() == 0 && slices.Equal(index, []uint32{0}) {
			index = nil // The key of a scalar, in the encoding of Zarr format 2.
		}
		if e.rank() != len(index) {
			return nil, fmt.Errorf("the snapshot's extents have %d dimensions, but the array has %d", e.rank(), len(index))
		}
		if !e.holds(index) {
			continue
		}
		if r, err := m.excerpt(array, e).find(ctx, index); err != nil {
			return nil, fmt.Errorf("%s%v: %w", manifestsFolder, e.manifest, err)
		} else if r != nil {
			return r, nil
		}
	}
	return nil, nil
}

// An excerpt is one caller's view of an array's references in one manifest.
type excerpt struct {
	*manifests
	extent
	array *node
	body  []byte // once it is read, so that it serves for the outline and a page however soon it is evicted
}

func (m *manifests) excerpt(array *node, e extent) *excerpt {
	return &excerpt{manifests: m, extent: e, array: array}
}

func (x *excerpt) find(ctx context.Context, index []uint32) (*reference, error) {
	firsts, err := x.outline(ctx)
	number, isFirst := slices.BinarySearchFunc(firsts, index, slices.Compare)
	if !isFirst {
		number--
	}
	if err != nil || number < 0 {
		return nil, err
	}
	p, err := x.page(ctx, number)
	if err != nil {
		return nil, err
	}
	if i, found := slices.BinarySearchFunc(p.references, index, func(r reference, index []uint32) int { return slices.Compare(r.index, index) }); found {
		return &p.references[i], nil
	}
	return nil, nil
}

func (x *excerpt) outline(ctx context.Context) ([][]uint32, error) {
	return x.outlines.Load(pageKey{x.manifest, x.array, 0}, func() ([][]uint32, error) {
		if err := x.read(ctx); err != nil {
			return nil, err
		}
		return parseOutline(x.body, x.array, x.rank())
	})
}

func (x *excerpt) page(ctx context.Context, number int) (*page, error) {
	return x.pages.Load(pageKey{x.manifest, x.array, number}, func() (*page, error) {
		if err := x.read(ctx); err != nil {
			return nil, err
		}
		return parsePage(x.body, x.array, number)
	})
}

func (x *excerpt) read(ctx context.Context) (err error) {
	if x.body != nil {
		return nil
	}
	x.body, err = x.files.Load(x.manifest, func() ([]byte, error) {
		select {
		case x.turns <- struct{}{}:
			defer func() { <-x.turns }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		return fetch(ctx, x.folder, manifestsFolder, x.manifest, manifestFile)
	})
	return err
}
