// Package timeview is the folder time/: a series as whole files, as one file per
// level, and at any time in between. Whichever of them a program reads, its
// reads drive the same windows.
package timeview

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/views/internal/pagecache"
	"github.com/halofs/halofs/views/tree"
)

// View is the folder time/ of a dataset that has a time axis.
type View struct {
	tree.Folder
	dataset *dataset.Dataset
	axis    *dataset.TimeAxis // the main one, along which levels/ counts
	cells   *region.Reader
	levels  *levelsDir
}

// New builds the folder. It decodes nothing.
func New(ds *dataset.Dataset, reader *region.Reader, pages *pagecache.Budget) (*View, error) {
	view := &View{dataset: ds, axis: ds.Times[0], cells: reader}
	series, err := view.seriesNetCDF()
	if err != nil {
		return nil, fmt.Errorf("time/series.nc: %w", err)
	}
	if view.levels, err = view.newLevels(); err != nil {
		return nil, fmt.Errorf("time/levels: %w", err)
	}
	view.Folder = tree.Folder{
		"series.nc":   series,
		"series.zarr": view.seriesZarr(),
		"levels":      view.levels,
		"window":      tree.LiveDir{Dir: windowDir{view}},
		"at":          atDir{view},
	}
	for _, v := range ds.Variables {
		view.Folder[tree.EntryName(v.Name)+".npy"] = pages.NumPy(reader, v)
	}
	return view, nil
}

// inFileOrder puts the variables that windows follow last, so that all else is at a file's head.
func (view *View) inFileOrder() []*dataset.Variable {
	var head, tracked []*dataset.Variable
	for _, v := range view.dataset.Variables {
		if view.cells.Window(v) == nil {
			head = append(head, v)
		} else {
			tracked = append(tracked, v)
		}
	}
	return slices.Concat(head, tracked)
}
