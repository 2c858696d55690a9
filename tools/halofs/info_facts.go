package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
)

// Bounds on what info does besides opening the source.
const (
	// The chunks whose sizes are looked up, in all variables together.
	localSample, remoteSample = 1 << 13, 1 << 7
	leastSample               = 8
	// A coordinate is read up to so many cells and chunks, and a dimension's own in one piece.
	mostExtentCells, mostExtentChunks, mostAxisCells = 1 << 26, 1 << 9, 1 << 21
	factsPatience                                    = 20 * time.Second
)

// facts is what info reports, as text or as JSON.
type facts struct {
	ds           *dataset.Dataset
	data, others []*dataset.Variable
	windowLevels int
	budget       int64

	storage map[*dataset.Variable]*array.Storage
	extents map[*dataset.Variable]*extent
	notes   []string // on what could not be found out
}

// gatherFacts fails on nothing, since info is what users run on a source that is damaged.
func gatherFacts(ctx context.Context, ds *dataset.Dataset, windowLevels int, budget int64) *facts {
	f := &facts{
		ds: ds, windowLevels: windowLevels, budget: budget,
		storage: map[*dataset.Variable]*array.Storage{}, extents: map[*dataset.Variable]*extent{},
	}
	placing := map[string]bool{} // Bounds, mesh tables and grid mappings have no range worth telling.
	for _, v := range ds.Variables {
		if !v.IsData {
			f.others, placing[v.Name] = append(f.others, v), placing[v.Name] || cf.IsDimension(v.Array)
			continue
		}
		f.data = append(f.data, v)
		for _, name := range cf.CoordinateNames(v.Attrs) {
			placing[name] = true
		}
		if v.Space.X != nil && v.Space.Y != nil {
			placing[v.Space.X.Name], placing[v.Space.Y.Name] = true, true
		}
	}
	sample := localSample
	if ds.Remote {
		sample = remoteSample
	}
	sample = max(sample/max(len(f.data), 1), leastSample)

	ctx, cancel := context.WithTimeout(ctx, factsPatience)
	defer cancel()
	var workers errgroup.Group
	workers.SetLimit(4)
	storage, extents := make([]array.Storage, len(f.data)), make([]*extent, len(f.others))
	for i, v := range f.others {
		if placing[v.Name] && !cf.IsGridMapping(v.Array) {
			workers.Go(func() (err error) {
				extents[i], err = extentOf(ctx, v)
				return err
			})
		}
	}
	for i, v := range f.data {
		if v.Measure != nil {
			f.storage[v] = &storage[i]
			workers.Go(func() (err error) {
				if storage[i], err = v.Measure(ctx, sample); err != nil {
					storage[i].Bytes = array.UnknownSize
					return fmt.Errorf("%s: %w", v.Name, err)
				}
				return nil
			})
		}
	}
	if err := workers.Wait(); err != nil {
		f.notes = append(f.notes, "some sizes or ranges are left out: "+err.Error())
	}
	for i, v := range f.others {
		f.extents[v] = extents[i]
	}
	return f
}
