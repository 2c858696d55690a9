package timeview

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/views/internal/chunked"
	"github.com/halofs/halofs/views/tree"
)

// levelsDir is levels/: one NetCDF file for each level of the main time axis.
type levelsDir struct {
	view     *View
	digits   int
	fileSize int64 // the same at every level
}

func (view *View) newLevels() (*levelsDir, error) {
	d := &levelsDir{view: view, digits: max(6, len(strconv.Itoa(view.axis.Len-1)))}
	if view.axis.Len > 0 {
		first, err := d.file(0)
		if err != nil {
			return nil, err
		}
		d.fileSize = first.Size()
	}
	return d, nil
}

// LevelName is the name of a level's file in levels/.
func (view *View) LevelName(level int) string {
	return fmt.Sprintf("%0*d.nc", view.levels.digits, level)
}

func (view *View) levelNamed(name string) (int, bool) {
	level, err := strconv.Atoi(strings.TrimSuffix(name, ".nc"))
	return level, err == nil && 0 <= level && level < view.axis.Len && name == view.LevelName(level)
}

func (d *levelsDir) Lookup(_ context.Context, name string) (tree.Node, error) {
	if level, ok := d.view.levelNamed(name); ok {
		return levelFile{d, level}, nil
	}
	return nil, tree.ErrNoEntry
}

func (d *levelsDir) List() tree.Listing {
	return tree.Listing{Len: d.view.axis.Len, At: func(i int) (string, tree.Kind) { return d.view.LevelName(i), tree.KindFile }}
}

// file leaves out the variables on other time axes, which have no value at this level.
func (d *levelsDir) file(level int) (chunked.File, error) {
	var variables []render.Variable
	for _, v := range d.view.inFileOrder() {
		switch v.Time {
		case nil:
			variables = append(variables, chunked.Whole(d.view.cells, v, v.Values(dataset.Stored)))
		case d.view.axis:
			variables = append(variables, chunked.Level(d.view.cells, v, level, v.Values(dataset.Stored)))
		}
	}
	return chunked.NetCDF(d.view.dataset, d.view.cells, variables)
}

type levelFile struct {
	dir   *levelsDir
	level int
}

func (f levelFile) Size() int64 { return f.dir.fileSize }

func (levelFile) Caching() tree.Caching { return tree.Direct }

func (f levelFile) Open(ctx context.Context, by tree.Opener) (tree.Handle, error) {
	file, err := f.dir.file(f.level)
	if err != nil {
		return nil, err
	}
	return file.Open(ctx, by)
}
