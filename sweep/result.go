package sweep

import (
	"errors"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// Result is what was computed from one tile.
type Result struct {
	// Name tells several results apart. A single one may have none, and then takes the swept variable's.
	Name, Units string
	// Block has a cell for each of the tile's, or only for the owned ones. Its Dims and Shape may be nil.
	// Its DType and Missing must be the same for every tile. In floats with no Missing, NaN is.
	Block
	// Release, if set, is called once the cells are no longer needed.
	Release func()

	box nd.Box // the cells' indices in the source, which go on past a seam or an end
}

// ResultOf makes a result of numbers, without copying them.
func ResultOf[T array.Number](name string, values []T) Result {
	kind, one := array.Uint, T(1)
	switch {
	case one/2 != 0:
		kind = array.Float
	case -one < 0:
		kind = array.Int
	}
	dtype := array.DType{Kind: kind, Size: len(array.BytesOf([]T{one}))}
	return Result{Name: name, Block: Block{DType: dtype, Cells: array.BytesOf(values)}}
}

// pooled is a result whose cells came from buffers.Get.
func pooled(name string, kind cellType, cells []byte) Result {
	return Result{Name: name, Block: Block{DType: kind.DType, Missing: kind.Missing, Cells: cells}, Release: func() { buffers.Put(cells) }}
}

func release(results []Result) {
	for _, result := range results {
		if result.Release != nil {
			result.Release()
		}
	}
}

// locate checks a tile's results, and notes where their cells lie.
func locate(results []Result, chunk *planner.Chunk) error {
	if len(results) == 0 {
		return errors.New("there is no result")
	}
	tile := make(nd.Box, len(chunk.Owned))
	for d, length := range chunk.Shape() {
		tile[d] = nd.Range{Start: chunk.Origin(d), Stop: chunk.Origin(d) + length}
	}
	for i := range results {
		r := &results[i]
		if !r.kind().isValid() {
			return fmt.Errorf("a result must be numbers or booleans, with a missing value of their type, and not %s", r.DType)
		}
		if len(results) > 1 && (r.Name == "" || slices.ContainsFunc(results[:i], func(other Result) bool { return other.Name == r.Name })) {
			return errors.New("each of several results needs a name of its own")
		}
		if r.DType.Kind == array.Float && r.Missing == nil {
			r.Missing = floatType(r.DType).Missing
		}
		fits := func(box nd.Box) bool {
			return len(r.Cells) == box.Cells()*r.DType.Size && (r.Shape == nil || slices.Equal(r.Shape, box.Shape()))
		}
		switch {
		case fits(tile):
			r.box = tile
		case fits(chunk.Owned):
			r.box = chunk.Owned
		default:
			return fmt.Errorf("a result has %d cells in shape %v, but the tile has shape %v with its halo", len(r.Cells)/r.DType.Size, r.Shape, chunk.Shape())
		}
	}
	return nil
}

// cut copies some of a result's cells, for buffers.Put when done.
func (r Result) cut(box nd.Box) []byte {
	cells := buffers.Get(box.Cells() * r.DType.Size)
	nd.Copy(cells, box, r.Cells, r.box, r.DType.Size)
	return cells
}

// floatsIn returns the cells that the results have in a box, one result after another.
func floatsIn(results []Result, box nd.Box) (values []float64) {
	for _, r := range results {
		cells := r.cut(box)
		values = append(values, Block{DType: r.DType, Missing: r.Missing, Cells: cells}.Floats()...)
		buffers.Put(cells)
	}
	return values
}
