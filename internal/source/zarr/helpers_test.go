package zarr_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/zipped"
	"github.com/halofs/halofs/internal/testing/testenv"
)

// get unwraps a result, as in get(os.ReadFile(name))(t).
func get[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		testenv.Check(t, err)
		return value
	}
}

func open(t testing.TB, name string) array.Source {
	t.Helper()
	if strings.HasSuffix(name, ".zip") {
		return openStore(t, get(zipped.Open(t.Context(), name, nil))(t))
	}
	return openStore(t, get(store.OpenFolder(name, nil))(t))
}

func openStore(t testing.TB, s store.Store) array.Source {
	t.Helper()
	source := get(zarr.Open(t.Context(), s))(t)
	t.Cleanup(func() { testenv.Check(t, source.Close()) })
	return source
}

func onlyArray(t testing.TB, source array.Source) *array.Array {
	t.Helper()
	group := get(source.Group(t.Context(), ""))(t)
	if len(group.Arrays) != 1 {
		t.Fatalf("found %d arrays, and refused %v", len(group.Arrays), group.Refused)
	}
	return group.Arrays[0]
}

// array2 is the metadata of 4 cells in chunks of 2. The last of two equal fields counts, so more can replace any.
func array2(dtype, fill string, more ...string) string {
	return fmt.Sprintf(`{"zarr_format": 2, "shape": [4], "chunks": [2], "dtype": %q, "fill_value": %s, %s}`,
		dtype, fill, strings.Join(append([]string{`"order": "C", "compressor": null, "filters": null`}, more...), ", "))
}

// array3 is array2 for format 3.
func array3(dtype string, more ...string) string {
	return fmt.Sprintf(`{"zarr_format": 3, "node_type": "array", "shape": [4], "data_type": %q, "fill_value": 0, %s, %s}`,
		dtype, grid3("[2]"), strings.Join(append([]string{`"chunk_key_encoding": "default", "codecs": ["bytes"]`}, more...), ", "))
}

func grid3(chunk string) string {
	return `"chunk_grid": {"name": "regular", "configuration": {"chunk_shape": ` + chunk + `}}`
}

func sharding(inner, indexCodecs string) string {
	return `{"name": "sharding_indexed", "configuration": {"chunk_shape": ` + inner + `, "codecs": ["bytes"], "index_codecs": ` + indexCodecs + `}}`
}

// memory is a store that behaves as a bucket does that denies a listing of its objects, with a clock of its own that ticks at each write.
type memory struct {
	mu         sync.Mutex
	objects    map[string]store.Object
	clock      time.Time
	unlistable bool
	absent     error
	gets       map[string]int
}

func newMemory(files map[string]string) *memory {
	m := &memory{objects: map[string]store.Object{}, clock: time.Unix(1e9, 0), absent: store.ErrNotFound, gets: map[string]int{}}
	for key, content := range files {
		m.put(key, []byte(content))
	}
	return m
}

// put removes the object if data is nil.
func (m *memory) put(key string, data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clock = m.clock.Add(time.Second)
	if m.objects[key] = (store.Object{Data: data, Info: store.Info{Version: store.Version{Content: uint64(m.clock.Unix())}, Written: m.clock}}); data == nil {
		delete(m.objects, key)
	}
}

func (m *memory) Get(_ context.Context, key string, span store.Request) (store.Object, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.gets[key]++
	object, ok := m.objects[key]
	if !ok {
		return object, m.absent
	}
	offset, length, err := span.Locate(int64(len(object.Data)))
	object.Data, object.Answered = slices.Clone(object.Data[offset:][:length]), m.clock
	return object, err
}

func (m *memory) List(_ context.Context, prefix string) (names []string, err error) {
	if m.unlistable {
		return nil, store.ErrUnlistable
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for key := range m.objects {
		if rest, below := strings.CutPrefix(key, strings.TrimPrefix(prefix+"/", "/")); below && strings.Contains(rest, "/") {
			names = append(names, strings.Split(rest, "/")[0])
		}
	}
	return names, nil
}

func (m *memory) Walk(context.Context, string, func(store.Entry) error) error {
	return store.ErrUnlistable
}

func (m *memory) Traits() store.Traits { return store.Traits{Remote: true} }
func (m *memory) String() string       { return "memory.zarr" }
func (m *memory) Close() error         { return nil }
