// Package views is the tree of virtual files that a mount shows. A file is a
// computed header and regions of cached chunks, so the tree works, and is
// tested, with no mount.
package views

import (
	"context"
	"log"
	"sync/atomic"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/socket"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/internal/haloview"
	"github.com/halofs/halofs/views/internal/pagecache"
	"github.com/halofs/halofs/views/internal/timeview"
	"github.com/halofs/halofs/views/space"
	"github.com/halofs/halofs/views/tree"
)

// ErrChanged is in the error of a read whose source was rewritten after it was opened.
var ErrChanged = store.ErrChanged

// Options configures a Tree.
type Options struct {
	Memory   int64 // ceiling on decoded bytes held
	Prefetch int   // levels decoded ahead of each clock
	Halos    []int // widths listed under halo/
	Space    space.Options
	// Log, if set, is told once that the budget is too short, and which would do.
	Log *log.Logger
}

// Tree is every view of one dataset, over one cache.
type Tree struct {
	dataset *dataset.Dataset
	options Options
	cache   *cache.Cache
	reader  *region.Reader
	socket  *socket.Server // nil until Listen
	pages   *pagecache.Budget
	time    *timeview.View // nil without a time axis
	root    tree.Folder

	served, readErrors atomic.Int64
}

// New builds the tree. It decodes no data. The dataset stays the caller's to close.
func New(ctx context.Context, ds *dataset.Dataset, options Options) (*Tree, error) {
	reader, err := region.New(ds, options.Memory)
	if err != nil {
		return nil, err
	}
	reader.Prefetch = options.Prefetch
	if options.Log != nil {
		reader.Cache().Warn = func(needed int64) { options.Log.Print(region.Shortage(needed)) }
	}
	t := &Tree{dataset: ds, options: options, cache: reader.Cache(), reader: reader}
	t.pages = pagecache.NewBudget(options.Memory, func(bytes int) { t.CountRead(bytes, nil) })
	if err := t.build(reader); err != nil {
		t.Close()
		return nil, err
	}
	readLastTimes(ctx, ds)
	return t, nil
}

// maxLastTimes is the largest level of an auxiliary coordinate, in cells, that readLastTimes reads.
const maxLastTimes = 1 << 10

// readLastTimes reads the last level of the time bounds and other small coordinates along time, which
// every .nc file holds. An append to a Zarr store rewrites the chunk of that level, and a
// rewritten chunk stays readable only if it was read before. Opening has read time itself.
func readLastTimes(ctx context.Context, ds *dataset.Dataset) {
	for _, v := range ds.Variables {
		if v.IsData || v.Time == nil || v == v.Time.Coordinate || v.Time.Len == 0 {
			continue
		}
		last := nd.Whole(v.Shape())
		if last[v.TimeDim].Start = v.Time.Len - 1; last.Cells() <= maxLastTimes {
			_, _ = v.Read(ctx, last) // A reader meets the error again.
		}
	}
}

func (t *Tree) build(reader *region.Reader) error {
	spaces, err := space.New(t.dataset, t.options.Space)
	if err != nil {
		return err
	}
	halo, err := haloview.New(t.dataset, reader, spaces, haloview.Options{Widths: t.options.Halos, NoPrefetch: t.options.Prefetch == 0})
	if err != nil {
		return err
	}
	t.root = tree.Folder{"stats.json": statsFile{t, new(atomic.Int64)}, "halo": halo}
	if len(t.dataset.Times) > 0 {
		t.time, err = timeview.New(t.dataset, reader, t.pages)
		if err != nil {
			return err
		}
		t.root["time"] = t.time
	}
	if whole, err := datasetFile(t.dataset, reader); err == nil { // A source past the size of any file still has its tiles.
		t.root[datasetName] = whole
	}
	t.root["README.txt"] = tree.NewFile(tree.Bytes(t.readme()))
	return nil
}

// Root is the top folder.
func (t *Tree) Root() tree.Dir { return t.root }

// Close ends the work in the background.
func (t *Tree) Close() {
	if t.socket != nil {
		t.socket.Close()
	}
	t.cache.Close()
}

// CountRead adds the outcome of one read to the counters.
func (t *Tree) CountRead(bytes int, err error) {
	t.served.Add(int64(bytes))
	if err != nil {
		t.readErrors.Add(1)
	}
}

// CountPages records that a read has put a range of a file into the kernel's page cache, which the budget covers.
func (t *Tree) CountPages(file tree.Pages, offset, length int64) { t.pages.Add(file, offset, length) }
