package planner

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/halofs/halofs/nd"
)

// Spec says what to plan. Only Grid or Stored is needed.
type Spec struct {
	// Variable and Dims name the array and its dimensions, for people.
	Variable string
	Dims     []string
	// Stored is the array's shape and the chunks it is stored in. If nil, the
	// array is Grid's cells, stored as Tiles or else as one chunk.
	Stored nd.Grid
	// Tiles are the chunks to plan. If nil, they are the stored ones.
	Tiles nd.Grid
	// Grid gives the halos. Without one, Halo must be 0.
	Grid Grid
	// Space lists the array's dimensions that are Grid's, in Grid's order. If
	// nil, they are the last ones.
	Space []int
	// Halo is the halo's width in steps.
	Halo         int
	Connectivity Connectivity
	// Along is nil, or gives each dimension that is not in Space a halo of its own width.
	Along []int
	Pad   Pad
	// CellSize is the number of bytes in a cell, for Cost.
	CellSize int
}

// Plan is a sequence of chunks, each with its halo. New gives every chunk of an
// array in C order; Reorder, Split and Partition give plans of other sequences.
type Plan struct {
	*layout
	span nd.Range // the chunks' numbers, unless list is set
	list *listed
}

// layout is what the pieces of one plan share.
type layout struct {
	spec   Spec
	counts []int     // chunks along each dimension
	axis   *CellAxis // spec.Grid, if it is a cell axis

	extents      sync.Map // from a chunk along the cell axis to its extent
	extentsFound atomic.Int64
}

// listed is a sequence of chunk numbers in any order.
type listed struct {
	numbers []int
	places  func() map[int]int
}

// New checks spec and returns its plan. The cost does not depend on the number of chunks.
func New(spec Spec) (*Plan, error) {
	spec = spec.withDefaults()
	if spec.Connectivity != Vertex && spec.Connectivity != Edge {
		return nil, fmt.Errorf("the connectivity is Vertex or Edge, not %d", spec.Connectivity)
	}
	if spec.Pad < Clip || spec.Pad > PadReflect {
		return nil, fmt.Errorf("%d is no Pad", spec.Pad)
	}
	if err := spec.checkShapes(); err != nil {
		return nil, err
	}
	if err := spec.checkAlong(); err != nil {
		return nil, err
	}
	l := &layout{spec: spec, counts: spec.Tiles.Counts()}
	l.axis, _ = spec.Grid.(*CellAxis)
	if err := l.checkLimits(); err != nil {
		return nil, err
	}
	return &Plan{layout: l, span: nd.Range{Stop: nd.Cells(l.counts)}}, nil
}

// FromBounds plans a cell axis with no dataset. Chunk i owns the axis indices
// from bounds[i] up to bounds[i+1].
func FromBounds(axis *CellAxis, bounds []int, halo int, c Connectivity) (*Plan, error) {
	if len(bounds) < 2 || bounds[0] != 0 || bounds[len(bounds)-1] != axis.Len() {
		return nil, fmt.Errorf("chunk bounds must run from 0 to the axis's length, %d", axis.Len())
	}
	lengths := make([]int, len(bounds)-1)
	for i := range lengths {
		if lengths[i] = bounds[i+1] - bounds[i]; lengths[i] <= 0 {
			return nil, fmt.Errorf("chunk bounds must ascend, but %d follows %d", bounds[i+1], bounds[i])
		}
	}
	return New(Spec{Grid: axis, Tiles: nd.Grid{nd.Irregular(lengths)}, Halo: halo, Connectivity: c})
}

// Uniform plans a grid with no dataset, in chunks of one length along each dimension.
func Uniform(grid Grid, length, halo int, c Connectivity) (*Plan, error) {
	if length < 1 {
		return nil, fmt.Errorf("a chunk's length must be at least 1, not %d", length)
	}
	shape := grid.Shape()
	tiles := nd.RegularGrid(shape, slices.Repeat([]int{length}, len(shape)))
	return New(Spec{Grid: grid, Tiles: tiles, Halo: halo, Connectivity: c})
}

func (s Spec) withDefaults() Spec {
	if s.Stored == nil {
		s.Stored = s.Tiles
	}
	if s.Stored == nil && s.Grid != nil {
		s.Stored = nd.RegularGrid(s.Grid.Shape(), s.Grid.Shape())
	}
	if s.Tiles == nil {
		s.Tiles = s.Stored
	}
	if s.Grid == nil {
		s.Space = nil
	} else if s.Space == nil {
		for d := len(s.Stored) - len(s.Grid.Shape()); d < len(s.Stored); d++ {
			s.Space = append(s.Space, d)
		}
	}
	return s
}

func (s Spec) checkShapes() error {
	shape := s.Stored.Shape()
	switch {
	case !slices.Equal(s.Tiles.Shape(), shape):
		return fmt.Errorf("the tiles cover shape %v, but the array has shape %v", s.Tiles.Shape(), shape)
	case s.Dims != nil && len(s.Dims) != len(shape):
		return fmt.Errorf("%d names for %d dimensions", len(s.Dims), len(shape))
	case s.Halo < 0:
		return fmt.Errorf("a halo's width cannot be negative: %d", s.Halo)
	case s.Grid == nil && s.Halo > 0:
		return errors.New("a halo needs a grid")
	case s.Grid == nil:
		return nil
	}
	var spatial []int
	for i, d := range s.Space {
		if d >= 0 && d < len(shape) && !slices.Contains(s.Space[:i], d) {
			spatial = append(spatial, shape[d])
		}
	}
	if len(spatial) != len(s.Space) || !slices.Equal(spatial, s.Grid.Shape()) {
		return fmt.Errorf("dimensions %v of shape %v are not the %s grid's shape %v", s.Space, shape, s.Grid.Name(), s.Grid.Shape())
	}
	return nil
}

func (s Spec) checkAlong() error {
	if s.Along != nil && len(s.Along) != len(s.Tiles) {
		return fmt.Errorf("%d widths for %d dimensions", len(s.Along), len(s.Tiles))
	}
	for d, width := range s.Along {
		switch {
		case width < 0:
			return fmt.Errorf("a halo's width cannot be negative: %d", width)
		case width > 0 && slices.Contains(s.Space, d):
			return fmt.Errorf("dimension %d is the grid's, so Halo gives its width", d)
		case width > MaxHalo:
			return overLimit(fmt.Sprint("a halo of width ", width), MaxHalo, "cells")
		}
	}
	return nil
}

// Width is the halo's width along a dimension: in rings along the grid's, and else in indices.
func (s Spec) Width(dim int) int {
	switch {
	case slices.Contains(s.Space, dim):
		return s.Halo
	case s.Along != nil:
		return s.Along[dim]
	}
	return 0
}

// checkLimits refuses what is plainly too large. Each chunk is checked again once its halo is known.
func (l *layout) checkLimits() error {
	s := l.spec
	if err := CheckHalo(s.Halo, l.axis != nil); err != nil {
		return err
	}
	if product(l.counts...) > MaxChunks {
		return overLimit(fmt.Sprintf("a grid of %v chunks", l.counts), MaxChunks, "chunks in a plan")
	}
	largest := s.Tiles.Largest()
	if l.axis != nil && largest[s.Space[0]] > MaxTileLength {
		return overLimit(fmt.Sprintf("a chunk of %d cells", largest[s.Space[0]]), MaxTileLength, "along a cell axis")
	}
	for d := range largest {
		largest[d] = min(largest[d]+2*s.Width(d), s.Tiles[d].Len())
	}
	return checkTile(largest)
}

// Spec returns what the plan was made from, with its defaults filled in.
func (p *Plan) Spec() Spec { return p.spec }

// Halo is the halo's width.
func (p *Plan) Halo() int { return p.spec.Halo }

// CellAxis returns the plan's grid if that is a cell axis, with the dimension
// that it is. Otherwise it returns nil and -1.
func (l *layout) CellAxis() (axis *CellAxis, dim int) {
	if l.axis == nil {
		return nil, -1
	}
	return l.axis, l.spec.Space[0]
}

// Len is the number of chunks.
func (p *Plan) Len() int {
	if p.list != nil {
		return len(p.list.numbers)
	}
	return p.span.Len()
}

// Number is the i-th chunk's place among all the array's chunks, in C order.
// It stays the same when a plan is reordered or cut up.
func (p *Plan) Number(i int) int {
	if p.list != nil {
		return p.list.numbers[i]
	}
	if i < 0 || i >= p.span.Len() {
		panic(fmt.Sprintf("planner: no chunk %d in a plan of %d", i, p.span.Len()))
	}
	return p.span.Start + i
}

// Index is the i-th chunk's index along each dimension.
func (p *Plan) Index(i int) []int { return nd.Unravel(p.Number(i), p.counts) }

// Owned is the i-th chunk's own cells. It plans no halo.
func (p *Plan) Owned(i int) nd.Box { return p.spec.Tiles.Chunk(p.Index(i)) }

// Key is the i-th chunk's name: its index, joined by dots. It plans no halo.
func (p *Plan) Key(i int) string { return keyOf(p.Index(i)) }

func keyOf(index []int) string {
	if len(index) == 0 {
		return "0"
	}
	key := make([]byte, 0, 32)
	for _, i := range index {
		key = append(strconv.AppendInt(key, int64(i), 10), '.')
	}
	return string(key[:len(key)-1])
}

// Find is the inverse of Key. It accepts no other spelling of a key.
func (p *Plan) Find(key string) (i int, ok bool) {
	index := make([]int, len(p.counts))
	rest := key
	for d := range index {
		var field string
		field, rest, _ = strings.Cut(rest, ".")
		n, err := strconv.Atoi(field)
		if err != nil || n < 0 || n >= p.counts[d] {
			return 0, false
		}
		index[d] = n
	}
	if keyOf(index) != key {
		return 0, false
	}
	number := nd.Ravel(index, p.counts)
	if p.list != nil {
		i, ok = p.list.places()[number]
		return i, ok
	}
	return number - p.span.Start, p.span.Contains(number)
}

// Chunks yields the chunks in order. It stops after an error.
func (p *Plan) Chunks() iter.Seq2[*Chunk, error] {
	return func(yield func(*Chunk, error) bool) {
		for i := range p.Len() {
			chunk, err := p.Chunk(i)
			if !yield(chunk, err) || err != nil {
				return
			}
		}
	}
}

// listing returns the plan of the chunks with the given numbers.
func (l *layout) listing(numbers []int) *Plan {
	places := sync.OnceValue(func() map[int]int {
		places := make(map[int]int, len(numbers))
		for i, number := range numbers {
			places[number] = i
		}
		return places
	})
	return &Plan{layout: l, list: &listed{numbers, places}}
}

// spatial picks the spatial dimensions of a box.
func (l *layout) spatial(box nd.Box) nd.Box {
	picked := make(nd.Box, len(l.spec.Space))
	for k, d := range l.spec.Space {
		picked[k] = box[d]
	}
	return picked
}
