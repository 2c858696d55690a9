package haloview

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/halofs/halofs/internal/render/netcdf4"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
	"github.com/halofs/halofs/views/tree"
)

const planName = "plan.json"

// folderID tells one tileDir from another, however often it is looked up.
type folderID struct {
	name  string
	width int
}

// tileDir is halo/1/elevation.
type tileDir struct {
	view    *view
	id      folderID
	tiler   *Tiler
	keys    *planner.Plan // only for the tiles' names
	formats []Format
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
		plan, err := d.plan(ctx)
		if err != nil {
			return nil, err
		}
		return tree.NewFile(space.JSON(plan)), nil
	}
	dot := strings.LastIndexByte(name, '.')
	number, ok := d.keys.Find(name[:max(dot, 0)])
	f := Format(name[dot+1:])
	switch {
	case !ok || !slices.Contains([]Format{NPY, NetCDF, GeoTIFF}, f):
		return nil, tree.ErrNoEntry
	case !slices.Contains(d.formats, f):
		return nil, refused(d.tiler.Check(d.keys, f))
	}
	t, err := d.tile(ctx, number)
	if err != nil {
		return nil, err
	}
	content, err := t.file(ctx, f)
	if err != nil {
		return nil, planError(err)
	}
	return &tileFile{d, number, f, content.Size()}, nil
}

func (d *tileDir) plan(ctx context.Context) (*planner.Plan, error) {
	plan, err := d.view.spaces.Plan(ctx, d.tiler.variables[0], d.id.width)
	return plan, planError(err)
}

func (d *tileDir) tile(ctx context.Context, number int) (tile, error) {
	plan, err := d.plan(ctx)
	if err != nil {
		return tile{}, err
	}
	chunk, err := plan.Chunk(number)
	return tile{Tiler: d.tiler, Chunk: chunk, plan: plan, dataOffset: netcdf4.QuietOpen}, planError(err)
}

// tileFile is halo/1/elevation/0.1.npy. The kernel may keep millions, so it holds not even a header.
type tileFile struct {
	dir    *tileDir
	number int
	format Format
	size   int64
}

// Size implements tree.File.
func (f *tileFile) Size() int64 { return f.size }

// Caching implements tree.File. NumPy, HDF5 and GDAL all read a tile in large
// pieces, which is faster past the page cache, and then nothing reads ahead.
func (f *tileFile) Caching() tree.Caching { return tree.Streamed }

// Open implements tree.File.
func (f *tileFile) Open(ctx context.Context, _ tree.Opener) (tree.Handle, error) {
	t, err := f.dir.tile(ctx, f.number)
	if err != nil {
		return nil, err
	}
	visit := f.dir.view.passes.visit(tileID{f.dir.id, f.number}, t)
	t.watch = visit.watch
	content, err := t.file(ctx, f.format)
	if err != nil {
		return nil, err
	}
	return tree.NewHandle(content, visit.finish), nil
}
