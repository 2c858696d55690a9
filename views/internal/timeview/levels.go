package timeview

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/halofs/halofs/dataset"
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
		first, err := d.moment(0)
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

// moment leaves out the variables on other time axes, which have no value at this level.
func (d *levelsDir) moment(level int) (*moment, error) {
	var variables []shown
	for _, v := range d.view.inFileOrder() {
		switch v.Time {
		case nil:
			variables = append(variables, shown{Variable: d.view.cells.Whole(v).Show(dataset.Stored)})
		case d.view.axis:
			region := d.view.level(v, level)
			variables = append(variables, shown{region.Show(dataset.Stored), d.view.tracks[v], []levelRegion{region}})
		}
	}
	return d.view.netCDFMoment(variables)
}

type levelFile struct {
	dir   *levelsDir
	level int
}

func (f levelFile) Size() int64 { return f.dir.fileSize }

// Caching streams a level that a clock is about to reach, since a pass reads it
// once. Any other may well be read again, and goes through the page cache.
func (f levelFile) Caching() tree.Caching {
	for v, t := range f.dir.view.tracks {
		if v.Time == f.dir.view.axis && t.window.Awaits(t.axis.Find(f.level)) {
			return tree.Streamed
		}
	}
	return tree.Cached
}

func (f levelFile) Open(_ context.Context, by tree.Opener) (tree.Handle, error) {
	m, err := f.dir.moment(f.level)
	if err != nil {
		return nil, err
	}
	return m.open(by), nil
}

// windowDir is window/: links to the levels that are resident now.
type windowDir struct{ view *View }

func (d windowDir) levels() []int {
	var levels []int
	for v, resident := range d.view.ResidentLevels() {
		if v.Time == d.view.axis {
			levels = append(levels, resident...)
		}
	}
	slices.Sort(levels)
	return slices.Compact(levels)
}

func (d windowDir) Lookup(_ context.Context, name string) (tree.Node, error) {
	if level, ok := d.view.levelNamed(name); ok {
		slabs := d.view.cells.Cache().ResidentSlabs()
		for v, t := range d.view.tracks {
			if v.Time == d.view.axis && slices.Contains(slabs[d.view.cells.Source(v)], t.axis.Find(level)) {
				return tree.Link("../levels/" + name), nil
			}
		}
	}
	return nil, tree.ErrNoEntry
}

func (d windowDir) List() tree.Listing {
	levels := d.levels()
	return tree.Listing{Len: len(levels), At: func(i int) (string, tree.Kind) { return d.view.LevelName(levels[i]), tree.KindLink }}
}
