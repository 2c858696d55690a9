package dataset_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/testing/arraytest"
	"github.com/halofs/halofs/nd"
)

// groups is a source in memory, by path.
type groups map[string]*array.Group

func (g groups) Group(_ context.Context, path string) (*array.Group, error) {
	if g[path] == nil {
		return nil, fmt.Errorf("no group %q", path)
	}
	return g[path], nil
}

func (groups) Close() error { return nil }

func typeOf[T array.Number]() array.DType {
	var zero T
	kind := array.Kind(fmt.Sprintf("%T", zero)[0])
	return array.DType{Kind: kind, Size: len(array.BytesOf([]T{zero}))}
}

// along makes a 1-D array.
func along[T array.Number](name, dim string, values []T, pairs ...any) *array.Array {
	return array.FromCells(name, []string{dim}, typeOf[T](), nd.Grid{nd.Regular(len(values), 1<<16)}, arraytest.Attrs(pairs...), array.BytesOf(values))
}

func axis[T array.Number](name string, values []T, pairs ...any) *array.Array {
	return along(name, name, values, pairs...)
}

func steps(first, step float64, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = first + float64(i)*step
	}
	return values
}

// field makes an array whose cells hold their own positions. shape is "time:3 y:4/2", with chunk lengths after a slash.
func field(name, shape string, pairs ...any) *array.Array {
	var dims []string
	var chunks nd.Grid
	for item := range strings.FieldsSeq(shape) {
		dim, lengths, _ := strings.Cut(item, ":")
		length, chunk := 0, 1<<30
		_, _ = fmt.Sscanf(lengths, "%d/%d", &length, &chunk)
		dims, chunks = append(dims, dim), append(chunks, nd.Regular(length, chunk))
	}
	return array.FromCells(name, dims, array.Float64, chunks, arraytest.Attrs(pairs...), array.BytesOf(steps(0, 1, nd.Cells(chunks.Shape()))))
}

func unreadable(a *array.Array) *array.Array {
	a.ReadChunk = func(context.Context, []int, []byte) error { return fmt.Errorf("%s is damaged", a.Name) }
	return a
}

func try(t testing.TB, options dataset.Options, arrays ...*array.Array) (*dataset.Dataset, error) {
	return dataset.New(t.Context(), "test", array.OneGroup(nil, arrays...), options)
}

func open(t testing.TB, options dataset.Options, arrays ...*array.Array) *dataset.Dataset {
	t.Helper()
	return must(try(t, options, arrays...))(t)
}

// must is used as must(f())(t).
func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func variable(t testing.TB, ds *dataset.Dataset, name string) *dataset.Variable {
	t.Helper()
	return must(ds.Variable(name))(t)
}

func floats(t testing.TB, ds *dataset.Dataset, name string) []float64 {
	t.Helper()
	v := variable(t, ds, name)
	return must(v.ReadFloats(t.Context(), nd.Whole(v.Shape())))(t)
}

func names(variables []*dataset.Variable) string {
	var list []string
	for _, v := range variables {
		list = append(list, v.Name)
	}
	return strings.Join(list, " ")
}

func want(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
