package timeview

import (
	"encoding/binary"
	"io"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// fixture is the view of a variable U whose cells hold their own positions.
type fixture struct {
	*testing.T
	*View
	cache *cache.Cache
}

func numbered(name string, dims []string, shape, chunk []int) *array.Array {
	values := make([]int32, nd.Cells(shape))
	for i := range values {
		values[i] = int32(i)
	}
	return array.FromCells(name, dims, array.Int32, nd.RegularGrid(shape, chunk), nil, array.BytesOf(values))
}

func timeCoordinate(name, units string, offsets ...float64) *array.Array {
	chunks := nd.RegularGrid([]int{len(offsets)}, []int{len(offsets)})
	return array.FromCells(name, []string{name}, array.Float64, chunks, array.Attrs{{Name: "units", Value: units}}, array.BytesOf(offsets))
}

func newFixture(t *testing.T, arrays ...*array.Array) *fixture {
	t.Helper()
	ds, err := dataset.New(t.Context(), "test", array.OneGroup(nil, arrays...), dataset.Options{})
	if err != nil {
		t.Fatal(err)
	}
	reader, err := region.New(ds, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	reader.Prefetch = 1
	f := &fixture{T: t, cache: reader.Cache()}
	t.Cleanup(f.cache.Close)
	if f.View, err = New(ds, reader, Options{OnPush: func(int) {}}); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *fixture) openPath(path string, by tree.Opener) tree.Handle {
	f.Helper()
	node, err := tree.Walk(f.Context(), f.View, path)
	if err != nil {
		f.Fatal(err)
	}
	if tree.KindOf(node) != tree.KindFile {
		f.Fatalf("%s is no file", path)
	}
	handle, err := node.(tree.File).Open(f.Context(), by)
	if err != nil {
		f.Fatal(err)
	}
	if handle.Size() != node.(tree.File).Size() {
		f.Errorf("%s has %d bytes once it is open, and %d before", path, handle.Size(), node.(tree.File).Size())
	}
	return handle
}

func (f *fixture) readFile(path string) []byte {
	f.Helper()
	handle := f.openPath(path, tree.Opener{})
	defer func() { _ = handle.Close() }()
	data, err := tree.ReadAll(f.Context(), handle)
	if err != nil {
		f.Fatal(err)
	}
	return data
}

// settle waits for the work in the background.
func (f *fixture) settle() {
	for _, t := range f.tracks {
		for busy := true; busy; time.Sleep(10 * time.Microsecond) {
			t.chores.mu.Lock()
			busy = len(t.chores.queue) > 0
			t.chores.mu.Unlock()
		}
	}
	f.cache.Settle()
}

func (f *fixture) decoded() int {
	f.settle()
	return int(f.cache.Stats().Decoded)
}

// mapping imitates the kernel under mmap: a fault fetches the missing pages
// among the 32 around it, and a page that is present is never asked for.
type mapping struct {
	*fixture
	io.Closer
	file     tree.Handle
	mu       sync.Mutex
	pages    map[int64][]byte
	most     int
	requests int
}

func (f *fixture) mmap(path string) *mapping {
	m := &mapping{fixture: f, pages: map[int64][]byte{}}
	m.file = f.openPath(path, tree.Opener{Pages: m})
	m.Closer = m.file
	return m
}

func (m *mapping) Drop(offset, length int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for page := offset / pageSize; page*pageSize < offset+length; page++ {
		delete(m.pages, page)
	}
}

func (m *mapping) Store(offset int64, data []byte) {
	if offset%pageSize != 0 || len(data)%pageSize != 0 && offset+int64(len(data)) != m.file.Size() {
		m.Errorf("stored %d bytes at %d, which are not whole pages", len(data), offset)
	}
	// The header is stored while the file is still being opened.
	if stop := offset + int64(len(data)); m.file != nil && stop > m.file.Size() {
		m.Errorf("stored bytes up to %d, so the kernel makes a file of %d longer", stop, m.file.Size())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	data = append([]byte(nil), data...)
	for at := 0; at < len(data); at += pageSize {
		m.pages[(offset+int64(at))/pageSize] = data[at:min(at+pageSize, len(data))]
	}
	m.most = max(m.most, len(m.pages))
}

func (m *mapping) page(page int64) []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.pages[page]
}

func (m *mapping) int32At(offset int64) int {
	page := offset / pageSize
	for {
		if data := m.page(page); data != nil {
			return int(binary.LittleEndian.Uint32(data[offset%pageSize:]))
		}
		end := min(max(page-16, 0)+32, pageCeil(m.file.Size())/pageSize)
		for start := max(page-16, 0); start < end; start++ {
			stop := start
			for stop < end && m.page(stop) == nil {
				stop++
			}
			if stop > start {
				m.fetch(start*pageSize, min(stop*pageSize, m.file.Size()))
			}
			start = stop
		}
	}
}

func (m *mapping) fetch(start, stop int64) {
	m.requests++
	data := make([]byte, stop-start)
	if err := m.file.ReadAt(m.Context(), data, start); err != nil {
		m.Fatal(err)
	}
	m.Store(start, data)
}
