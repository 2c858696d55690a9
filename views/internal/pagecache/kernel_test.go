package pagecache

import (
	"encoding/binary"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/testing/testenv"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// mapping imitates the kernel under mmap: a fault fetches the missing pages
// among the 32 around it, and a page that is present is never asked for.
type mapping struct {
	*testing.T
	reader   *region.Reader
	budget   *Budget
	variable *dataset.Variable
	file     tree.Handle

	mu       sync.Mutex
	pages    map[int64][]byte
	most     int
	requests int
}

// mmap maps the .npy file of a variable whose cells hold their own positions.
func mmap(t *testing.T, budget int64, dims []string, shape, chunk []int) *mapping {
	values := make([]int32, nd.Cells(shape))
	for i := range values {
		values[i] = int32(i)
	}
	u := array.FromCells("U", dims, array.Int32, nd.RegularGrid(shape, chunk), nil, array.BytesOf(values))
	ds := testenv.Must(dataset.New(t.Context(), "test", array.OneGroup(nil, u), dataset.Options{}))
	m := &mapping{T: t, reader: testenv.Must(region.New(ds, budget)), budget: NewBudget(budget, func(int) {}), variable: ds.Variables[0], pages: map[int64][]byte{}}
	m.reader.Prefetch = 1
	t.Cleanup(m.reader.Cache().Close)
	m.file = testenv.Must(m.budget.NumPy(m.reader, m.variable).Open(t.Context(), tree.Opener{Pages: m}))
	return m
}

// settle waits for the work in the background.
func (m *mapping) settle() cache.Stats {
	for busy := true; busy; time.Sleep(10 * time.Microsecond) {
		m.budget.chores.mu.Lock()
		busy = len(m.budget.chores.queues) > 0
		m.budget.chores.mu.Unlock()
	}
	m.reader.Cache().Settle()
	return m.reader.Cache().Stats()
}

func (m *mapping) resident() []int {
	m.settle()
	return m.reader.Cache().ResidentLevels()[m.reader.Source(m.variable)].Indices()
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
	m.budget.Add(m, start, stop-start)
}
