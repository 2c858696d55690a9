package timeview

import (
	"context"
	"fmt"
	"strconv"
	"weak"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/internal/chunked"
	"github.com/halofs/halofs/views/tree"
)

// atDir is at/: a folder for any time within the series, found by name and never listed.
type atDir struct{ view *View }

func (atDir) List() tree.Listing { return tree.Listing{} }

func (d atDir) Lookup(_ context.Context, name string) (tree.Node, error) {
	b, err := findBracket(d.view.axis, name)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", tree.ErrNoEntry, err)
	}
	weight := strconv.FormatFloat(b.Weight, 'g', -1, 64)
	return instantDir{d.view, name, tree.Folder{
		"before.nc":      tree.Link("../../levels/" + d.view.LevelName(b.Before)),
		"after.nc":       tree.Link("../../levels/" + d.view.LevelName(b.After)),
		"bracket.json":   tree.NewFile(tree.Bytes(fmt.Appendf(nil, `{"before": %d, "after": %d, "weight": %s}`+"\n", b.Before, b.After, weight))),
		interpolatedName: interpolatedFile{}, // for the listing
	}}, nil
}

const interpolatedName = "interpolated.nc"

// instantDir is at/TIME/. Only a lookup of interpolated.nc builds that file's header, which its size needs.
type instantDir struct {
	view *View
	time string
	tree.Folder
}

func (d instantDir) Lookup(ctx context.Context, name string) (tree.Node, error) {
	if name != interpolatedName {
		return d.Folder.Lookup(ctx, name)
	}
	file, err := d.view.interpolated(d.time)
	if err != nil {
		return nil, err
	}
	return interpolatedFile{d.view, d.time, file.Size(), weak.Make(&file)}, nil
}

// A bracket is a time on one axis and the levels around it.
type bracket struct {
	planner.Levels
	time dataset.Instant
}

func findBracket(axis *dataset.TimeAxis, text string) (bracket, error) {
	if axis.Disorder != nil {
		return bracket{}, axis.Disorder
	}
	time, err := axis.Parse(text)
	if err != nil {
		return bracket{}, err
	}
	levels, err := planner.BracketFunc(axis.Len, axis.Descending, func(level int) float64 { return float64(-axis.Compare(level, time)) })
	switch {
	case err != nil && axis.Len > 0:
		return bracket{}, fmt.Errorf("%w, which runs from %s to %s", err, axis.Label(0), axis.Label(axis.Len-1))
	case err != nil:
		return bracket{}, err
	case levels.Before != levels.After:
		levels.Weight = axis.Weight(levels.Before, levels.After, time)
	}
	return bracket{levels, time}, nil
}

// interpolatedFile holds its content weakly: the open that follows a lookup finds
// it there, and the many files that the kernel remembers stay small.
type interpolatedFile struct {
	view    *View
	time    string
	size    int64
	content weak.Pointer[chunked.File]
}

func (f interpolatedFile) Size() int64 { return f.size }

func (interpolatedFile) Caching() tree.Caching { return tree.Direct }

func (f interpolatedFile) Open(ctx context.Context, by tree.Opener) (tree.Handle, error) {
	if file := f.content.Value(); file != nil {
		return file.Open(ctx, by)
	}
	file, err := f.view.interpolated(f.time)
	if err != nil {
		return nil, err
	}
	return file.Open(ctx, by)
}
