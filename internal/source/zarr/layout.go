package zarr

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/nd"
)

const (
	dimensionsAttr = "_ARRAY_DIMENSIONS"
	// maxIrregularChunks bounds the edges of one array's irregular axes, which a few bytes of runs can multiply.
	maxIrregularChunks = 1 << 21
)

// layout is what an array's metadata says, in either format.
type layout struct {
	dims  []string
	dtype array.DType
	attrs array.Attrs
	fill  []byte // one cell, less any zeros that pad it; the UTF-8 of a Text
	grid  storedGrid
	keys  keyStyle
	chain *chain

	noData []byte // as in array.Array
	typed  bool   // NCZarr has given the attributes their types
}

// storedGrid is the objects of an array: its chunks or its shards.
type storedGrid struct {
	cells nd.Grid
	last  []int // the declared length of the last one on each axis, which may pass the array's end
}

// shape is the declared shape of the object at index. It must not be changed.
func (g storedGrid) shape(index []int) []int {
	var shape []int
	for d, axis := range g.cells {
		if n := axis.Chunk(index[d]).Len(); index[d] < axis.Count()-1 && n != g.last[d] {
			if shape == nil {
				shape = append(shape, g.last...)
			}
			shape[d] = n
		}
	}
	if shape == nil {
		return g.last
	}
	return shape
}

func (g storedGrid) largest() []int {
	shape := g.cells.Largest()
	for d := range shape {
		shape[d] = max(shape[d], g.last[d])
	}
	return shape
}

func regularGrid(shape, chunk []int) (storedGrid, error) {
	if len(chunk) != len(shape) {
		return storedGrid{}, fmt.Errorf("the chunks have %d dimensions, but the array has %d", len(chunk), len(shape))
	}
	for d := range chunk {
		if chunk[d] == 0 && shape[d] > 0 {
			return storedGrid{}, errors.New("a chunk's length is 0")
		}
		chunk[d] = max(chunk[d], 1)
	}
	return storedGrid{nd.RegularGrid(shape, chunk), chunk}, nil
}

// rectilinearGrid reads, for each axis, one step or a list of lengths and [length, count] runs.
func rectilinearGrid(shape []int, axes []any) (storedGrid, error) {
	if len(axes) != len(shape) {
		return storedGrid{}, fmt.Errorf("chunk_shapes has %d entries, but the array has %d dimensions", len(axes), len(shape))
	}
	grid := storedGrid{make(nd.Grid, len(shape)), make([]int, len(shape))}
	room := maxIrregularChunks
	for d, entry := range axes {
		runs := list(entry)
		if step, ok := entry.(int64); ok {
			runs = []any{[]int64{step, int64(max(shape[d], 1))}}
		}
		var edges []int
		left := shape[d]
		grid.last[d] = 1
		for _, run := range runs {
			length, count, err := parseRun(run)
			if err != nil {
				return grid, err
			}
			if left == 0 {
				break
			}
			grid.last[d] = length
			needed := (left-1)/length + 1
			if edges == nil && count >= needed {
				grid.cells[d], left = nd.Regular(left, length), 0
				break
			}
			if room -= min(count, needed); room < 0 {
				return grid, fmt.Errorf("the chunk grid is past the limit of %d irregular edges", maxIrregularChunks)
			}
			for range min(count, needed) {
				edges = append(edges, min(length, left))
				left -= min(length, left)
			}
		}
		if left > 0 {
			return grid, fmt.Errorf("chunk_shapes covers %d of the %d indices of dimension %d", shape[d]-left, shape[d], d)
		}
		if edges != nil {
			grid.cells[d] = nd.Irregular(edges)
		}
	}
	return grid, nil
}

func parseRun(run any) (length, count int, err error) {
	pair, _ := run.([]int64)
	if single, ok := run.(int64); ok {
		pair = []int64{single, 1}
	}
	if len(pair) != 2 || pair[0] < 1 || pair[1] < 1 {
		return 0, 0, fmt.Errorf("%s in chunk_shapes is neither a length nor a [length, count]", spell(run))
	}
	return int(pair[0]), int(pair[1]), nil
}

// keyStyle spells a chunk's index as a key.
type keyStyle struct{ prefix, separator string }

// key names a chunk of the array in folder.
func (k keyStyle) key(folder string, index []int) string {
	key := append(make([]byte, 0, 128), folder...)
	if folder != "" {
		key = append(key, '/')
	}
	key = append(key, k.prefix...)
	if len(index) == 0 && k.prefix == "" {
		key = append(key, '0')
	}
	for d, i := range index {
		if d > 0 || k.prefix != "" {
			key = append(key, k.separator...)
		}
		key = strconv.AppendInt(key, int64(i), 10)
	}
	return string(key)
}

// separator reads the optional field that stands between the indices of a key.
func separator(fields array.Attrs, name, standard string) (string, error) {
	switch value := field(fields, name); value {
	case nil:
		return standard, nil
	case ".", "/":
		return value.(string), nil
	default:
		return "", fmt.Errorf("the %s %s is not supported", name, spell(value))
	}
}

// list returns the items of any JSON list, and nil for anything else.
func list(value any) []any {
	v := reflect.ValueOf(value)
	if _, isObject := value.(array.Attrs); isObject || v.Kind() != reflect.Slice {
		return nil
	}
	items := make([]any, v.Len())
	for i := range items {
		items[i] = v.Index(i).Interface()
	}
	return items
}

// lengths reads a field that has one integer, of at least the given value, per dimension.
func lengths(fields array.Attrs, name string, least int) ([]int, error) {
	value := field(fields, name)
	items := list(value)
	if len(items) > array.MaxRank {
		return nil, fmt.Errorf("%d dimensions are past the limit of %d", len(items), array.MaxRank)
	}
	numbers := make([]int, 0, len(items))
	for _, item := range items {
		if n, ok := item.(int64); ok && n >= int64(least) {
			numbers = append(numbers, int(n))
		}
	}
	if items == nil || len(numbers) < len(items) {
		return nil, fmt.Errorf("%s is %s, not a list of integers from %d up", name, spell(value), least)
	}
	return numbers, nil
}

// dimensionNames takes the first of the candidate lists that has an entry per dimension.
func dimensionNames(rank int, candidates ...any) []string {
	dims := make([]string, rank)
	for _, candidate := range candidates {
		if names := list(candidate); len(names) == rank {
			for d := range dims {
				dims[d], _ = names[d].(string)
			}
			break
		}
	}
	return dims
}

// field returns a field's value, or nil if there is none.
func field(fields array.Attrs, name string) any {
	value, _ := fields.Get(name)
	return value
}
