package timeview

import (
	"context"
	"sync/atomic"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/render/netcdf4"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// A moment is the content of a file that shows one point in time: a level, a
// chunk of series.zarr, or an interpolation.
type moment struct {
	tree.Content
	view  *View
	parts []momentPart // by ascending offset
}

// A momentPart is a tracked variable's cells in the file, and the levels that they come from.
type momentPart struct {
	extent
	track  *track
	levels []levelRegion
}

type levelRegion struct {
	*region.Region
	level int
}

// level is a variable's cells at one level of its own time axis.
func (view *View) level(v *dataset.Variable, level int) levelRegion {
	box := nd.Whole(v.Shape())
	box[v.TimeDim] = one(level)
	return levelRegion{view.cells.Region(v, nd.Select(box)), level}
}

// A shown variable is on its way into a moment's NetCDF file.
type shown struct {
	render.Variable
	track  *track // nil unless its reads drive a window
	levels []levelRegion
}

func (view *View) netCDFMoment(variables []shown) (*moment, error) {
	spec := view.netCDFSpec()
	for _, v := range variables {
		spec.Variables = append(spec.Variables, v.Variable)
	}
	file, err := netcdf4.New(spec)
	if err != nil {
		return nil, err
	}
	m := &moment{Content: file, view: view}
	for _, v := range variables {
		if offset, size := file.Extent(v.Name); v.track != nil && size > 0 {
			m.parts = append(m.parts, momentPart{newExtent(offset, size, nd.Cells(v.Shape)), v.track, v.levels})
		}
	}
	return m, nil
}

func (m *moment) open(by tree.Opener) tree.Handle {
	h := &momentHandle{moment: m, pages: by.Pages}
	h.reader, h.closed = m.view.open(by)
	return h
}

// head is the size of all that precedes the tracked variables.
func (m *moment) head() int64 {
	if len(m.parts) == 0 {
		return m.Size()
	}
	return m.parts[0].offset
}

type momentHandle struct {
	*moment
	reader        cache.Reader
	closed        func()
	pages         tree.Pages
	read, touched atomic.Bool
}

func (h *momentHandle) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	h.read.Store(true)
	for i, part := range h.parts {
		read := part.under(offset, len(dst))
		if read.Len() == 0 {
			continue
		}
		h.touched.Store(true)
		for _, region := range part.levels {
			part.track.touch(cache.Touch{Reader: h.reader, Slabs: one(part.track.axis.Find(region.level))}, region.Region, read)
		}
		if h.pages != nil {
			next := h.Size()
			if i+1 < len(h.parts) {
				next = h.parts[i+1].offset
			}
			part.track.dropWith(part.track.axis.Find(part.levels[0].level),
				pageRange{h.pages, 0, h.head()}, pageRange{h.pages, part.offset, next - part.offset})
		}
	}
	return h.Content.ReadAt(ctx, dst, offset)
}

// Close drops the pages of a file that was opened only for its header, which no window would do.
func (h *momentHandle) Close() error {
	h.closed()
	if h.pages != nil && h.read.Load() && !h.touched.Load() && len(h.parts) > 0 {
		h.parts[0].track.chores.add(func() { h.pages.Drop(0, h.head()) })
	}
	return nil
}

// momentFile is a moment that is read once, as a rule.
type momentFile struct{ *moment }

func (momentFile) Caching() tree.Caching { return tree.Streamed }

func (f momentFile) Open(_ context.Context, by tree.Opener) (tree.Handle, error) {
	return f.open(by), nil
}
