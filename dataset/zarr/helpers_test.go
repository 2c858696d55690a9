package zarr_test

import (
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/store"
	"github.com/halofs/halofs/dataset/zarr"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// get unwraps a result, as in get(os.ReadFile(name))(t).
func get[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		must(t, err)
		return value
	}
}

func open(t testing.TB, name string) array.Source {
	t.Helper()
	if strings.HasSuffix(name, ".zip") {
		return openStore(t, get(store.OpenZip(name, nil))(t))
	}
	return openStore(t, get(store.OpenFolder(name, nil))(t))
}

func openStore(t testing.TB, s store.Store) array.Source {
	t.Helper()
	source := get(zarr.Open(t.Context(), s))(t)
	t.Cleanup(func() { must(t, source.Close()) })
	return source
}
