// Package timeview is the folder time/: a series as whole files, as one file per
// level, and at any time in between. Whichever of them a program reads, its
// reads drive the same windows (track.go).
package timeview

import (
	"fmt"
	"slices"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/views/tree"
)

// Options configures a View.
type Options struct {
	// OnPush is told of the bytes that are given to the kernel before anyone reads them.
	OnPush func(bytes int)
}

// View is the folder time/ of a dataset that has a time axis.
type View struct {
	tree.Folder
	Options
	dataset *dataset.Dataset
	axis    *dataset.TimeAxis // the main one, along which levels/ counts
	cells   *region.Reader
	tracks  map[*dataset.Variable]*track
	levels  *levelsDir
}

// New builds the folder. It decodes nothing.
func New(ds *dataset.Dataset, reader *region.Reader, options Options) (*View, error) {
	view := &View{Options: options, dataset: ds, axis: ds.Times[0], cells: reader, tracks: map[*dataset.Variable]*track{}}
	for _, v := range ds.Variables {
		if reader.Window(v) != nil {
			view.tracks[v] = view.newTrack(v)
		}
	}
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
		view.Folder[tree.EntryName(v.Name)+".npy"] = view.seriesNumPy(v)
	}
	return view, nil
}

// maxListedLevels bounds the resident levels that are named for one variable. One chunk may span millions.
const maxListedLevels = 50_000

// ResidentLevels gives, for each data variable along time, the ascending levels that have a decoded chunk.
func (view *View) ResidentLevels() map[*dataset.Variable][]int {
	slabs := view.cells.Cache().ResidentSlabs()
	resident := make(map[*dataset.Variable][]int, len(view.tracks))
	for v, t := range view.tracks {
		levels := []int{}
		for _, slab := range slabs[view.cells.Source(v)] {
			for level := t.axis.Chunk(slab).Start; level < t.axis.Chunk(slab).Stop && len(levels) < maxListedLevels; level++ {
				levels = append(levels, level)
			}
		}
		resident[v] = levels
	}
	return resident
}

// inFileOrder puts the variables that windows follow last, so that all else is at a file's head.
func (view *View) inFileOrder() []*dataset.Variable {
	var head, tracked []*dataset.Variable
	for _, v := range view.dataset.Variables {
		if view.tracks[v] == nil {
			head = append(head, v)
		} else {
			tracked = append(tracked, v)
		}
	}
	return slices.Concat(head, tracked)
}

// open starts a handle for a process, and returns what to call when it closes.
func (view *View) open(by tree.Opener) (reader cache.Reader, closed func()) {
	reader = by.Who()
	return reader, view.cells.Readers.Open(reader)
}
