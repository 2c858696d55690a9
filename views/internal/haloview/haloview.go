// Package haloview is the folder halo/: for each halo width and each variable,
// a plan and the tiles of that plan as .npy, .nc and .tif files.
package haloview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
	"github.com/halofs/halofs/views/tree"
)

// Options configures the folder.
type Options struct {
	// Widths are the halo widths that are listed. Any other resolves by name.
	Widths []int
	// NoPrefetch turns off the decoding of tiles ahead of a pass.
	NoPrefetch bool
}

// view is halo/ itself.
type view struct {
	ds     *dataset.Dataset
	reader *region.Reader
	spaces *space.Spaces
	names  names
	files  *tile.Files
	policy *tile.Policy

	widths []int
	bare   []string // the entries of halo/0
	ringed []string // the entries of every other width
	// whyBare is the reason of the first variable that can have no halo.
	whyBare string
}

// New returns halo/. It reads nothing.
func New(ds *dataset.Dataset, reader *region.Reader, spaces *space.Spaces, options Options) (tree.Dir, error) {
	v := &view{
		ds: ds, reader: reader, spaces: spaces, names: newNames(ds), files: tile.NewFiles(ds),
		policy: tile.NewPolicy(ds, reader, tile.PolicyOptions{NoPrefetch: options.NoPrefetch}),
	}
	for _, variable := range ds.Variables {
		if !variable.IsData {
			continue
		}
		v.bare = append(v.bare, tree.EntryName(variable.Name))
		if variable.Space.Why == "" {
			v.ringed = append(v.ringed, tree.EntryName(variable.Name))
		} else if v.whyBare == "" {
			v.whyBare = variable.Space.Why
		}
	}
	v.widths = slices.Compact(slices.Sorted(slices.Values(options.Widths)))
	for _, width := range v.widths {
		if width < 0 {
			return nil, option.Errorf("--halo: a width cannot be negative: %d", width)
		}
		if err := planner.CheckHalo(width, v.allOnCells()); err != nil {
			return nil, option.Errorf("--halo: %w", err)
		}
	}
	if len(v.ringed) == 0 {
		v.widths = []int{0}
	}
	return v, nil
}

// allOnCells reports whether there are halos, and only on cell axes.
func (v *view) allOnCells() bool {
	return len(v.ringed) > 0 && !slices.ContainsFunc(v.ds.Variables, func(variable *dataset.Variable) bool {
		return variable.IsData && variable.Space.IsRaster()
	})
}

// List implements tree.Dir.
func (v *view) List() tree.Listing {
	return tree.Listing{Len: len(v.widths), At: func(i int) (string, tree.Kind) { return strconv.Itoa(v.widths[i]), tree.KindDir }}
}

// Lookup implements tree.Dir. A width has one spelling, so that a tile has one path.
func (v *view) Lookup(_ context.Context, name string) (tree.Node, error) {
	width, err := strconv.Atoi(name)
	switch {
	case errors.Is(err, strconv.ErrRange) && width > 0:
		return nil, refused(fmt.Errorf("a halo of width %.30s is %w of %d rings", name, planner.ErrLimit, planner.MaxHalo))
	case err != nil || width < 0 || strconv.Itoa(width) != name:
		return nil, tree.ErrNoEntry
	case width > 0 && len(v.ringed) == 0:
		return nil, refused(fmt.Errorf("there is only halo/0: %s", cmp.Or(v.whyBare, "the source has no data variable")))
	}
	if err := planner.CheckHalo(width, v.allOnCells()); err != nil {
		return nil, refused(err)
	}
	return widthDir{v, width}, nil
}

// refused turns the reason why a name cannot exist into the answer to a lookup.
func refused(reason error) error { return fmt.Errorf("%w: %w", tree.ErrNoEntry, reason) }

// planError is refused for a plan or a tile that cannot exist, and leaves a failed read as it is.
func planError(err error) error {
	if space.IsRefusal(err) {
		return refused(err)
	}
	return err
}

// widthDir is halo/1.
type widthDir struct {
	*view
	width int
}

// List implements tree.Dir.
func (w widthDir) List() tree.Listing {
	listed := w.ringed
	if w.width == 0 {
		listed = w.bare
	}
	return tree.Listing{Len: len(listed), At: func(i int) (string, tree.Kind) { return listed[i], tree.KindDir }}
}

// Lookup implements tree.Dir.
func (w widthDir) Lookup(ctx context.Context, name string) (tree.Node, error) {
	variables, err := w.names.parse(name)
	if err != nil {
		return nil, err
	}
	tiler, err := w.files.Of(variables...)
	if err != nil {
		return nil, refused(err)
	}
	keys, err := w.keys(ctx, variables[0])
	if err != nil {
		return nil, planError(err)
	}
	folder := &tileDir{view: w.view, width: w.width, path: fmt.Sprint(w.width, "/", name), tiler: tiler, keys: keys}
	for _, f := range tile.Formats {
		if tiler.Check(keys, f) == nil {
			folder.formats = append(folder.formats, f)
		}
	}
	return folder, nil
}

// keys returns a plan that can list v's tiles, and refuses a width that v cannot
// have. It leaves a cell axis's ids unread until a tile is wanted.
func (w widthDir) keys(ctx context.Context, v *dataset.Variable) (*planner.Plan, error) {
	if v.Space.Cells == nil || v.Space.Why != "" {
		return w.spaces.Plan(ctx, v, w.width)
	}
	if err := planner.CheckHalo(w.width, true); err != nil {
		return nil, err
	}
	return w.spaces.Keys(v)
}
