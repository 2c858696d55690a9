package haloview

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
	"github.com/halofs/halofs/views/tree"
)

const planName = "plan.json"

// tileDir is halo/1/elevation.
type tileDir struct {
	*view
	width   int
	path    string // below halo/
	tiler   *tile.Tiler
	keys    *planner.Plan // only for the tiles' names
	formats []tile.Format
}

// List implements tree.Dir: the plan, then each tile in plan order.
func (d *tileDir) List() tree.Listing {
	count := min(d.keys.Len(), math.MaxInt/4) * len(d.formats)
	return tree.Listing{Len: 1 + count, At: func(i int) (string, tree.Kind) {
		if i == 0 {
			return planName, tree.KindFile
		}
		i--
		return d.keys.Key(i/len(d.formats)) + "." + string(d.formats[i%len(d.formats)]), tree.KindFile
	}}
}

// Lookup implements tree.Dir.
func (d *tileDir) Lookup(ctx context.Context, name string) (tree.Node, error) {
	if name == planName {
		plan, err := d.spaces.Plan(ctx, d.tiler.Variables[0], d.width)
		if err != nil {
			return nil, planError(err)
		}
		return tree.NewFile(space.JSON(plan)), nil
	}
	dot := strings.LastIndexByte(name, '.')
	number, ok := d.keys.Find(name[:max(dot, 0)])
	f := tile.Format(name[dot+1:])
	switch {
	case !ok || !slices.Contains(tile.Formats, f):
		return nil, tree.ErrNoEntry
	case !slices.Contains(d.formats, f):
		return nil, refused(d.tiler.Check(d.keys, f))
	}
	content, _, err := d.file(ctx, number, f)
	if err != nil {
		return nil, planError(err)
	}
	return &tileFile{d, number, f, content.Size()}, nil
}

// file returns a tile's content, and the visit that reading it makes.
func (d *tileDir) file(ctx context.Context, number int, f tile.Format) (tree.Content, *tile.Visit, error) {
	plan, err := d.spaces.Plan(ctx, d.tiler.Variables[0], d.width)
	if err != nil {
		return nil, nil, err
	}
	chunk, err := plan.Chunk(number)
	if err != nil {
		return nil, nil, err
	}
	visit := d.policy.Visit(tile.Pass{Name: d.path, Plan: plan, Variables: d.tiler.Variables}, number, chunk)
	content, err := d.tiler.File(ctx, tile.Spec{Reader: d.reader, Plan: plan, Chunk: chunk, Format: f, Visit: visit})
	return content, visit, err
}

// tileFile is halo/1/elevation/0.1.npy. The kernel may keep millions of them, so the header is made again at each open.
type tileFile struct {
	dir    *tileDir
	number int
	format tile.Format
	size   int64
}

// Size implements tree.File.
func (f *tileFile) Size() int64 { return f.size }

// Caching implements tree.File. NumPy, HDF5 and GDAL all read a tile in large
// pieces, which is faster past the page cache, and then nothing reads ahead.
func (f *tileFile) Caching() tree.Caching { return tree.Streamed }

// Open implements tree.File.
func (f *tileFile) Open(ctx context.Context, _ tree.Opener) (tree.Handle, error) {
	content, visit, err := f.dir.file(ctx, f.number, f.format)
	if err != nil {
		return nil, err
	}
	return tree.NewHandle(content, visit.Finish), nil
}
