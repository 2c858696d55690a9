package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/nd"
)

// extent is the range of a coordinate: the ends of a dimension's own, and else the least and the greatest value.
type extent struct {
	From any     `json:"from"` // a number, a time or a label
	To   any     `json:"to"`
	Step float64 `json:"step,omitempty"` // if it is even
	text [2]string
}

func (e *extent) String() string {
	switch {
	case e == nil:
		return ""
	case e.text[0] == e.text[1]:
		return e.text[0]
	case e.Step != 0:
		return fmt.Sprintf("%s to %s by %.6g", e.text[0], e.text[1], e.Step)
	}
	return e.text[0] + " to " + e.text[1]
}

func textExtent(from, to string) *extent {
	return &extent{From: from, To: to, text: [2]string{shortened(from), shortened(to)}}
}

// extentOf gives nil for a coordinate that is empty, or too large to read for this. Of one that moves, it takes the first level.
func extentOf(ctx context.Context, c *dataset.Variable) (*extent, error) {
	box := nd.Whole(c.Shape())
	switch {
	case box.Cells() == 0:
		return nil, nil
	case c.Time != nil && c.Time.Coordinate == c:
		return textExtent(c.Time.Label(0), c.Time.Label(c.Time.Len-1)), nil
	case c.Time != nil && len(box) > 1:
		box[c.TimeDim].Stop = 1
	}
	switch chunks := c.Chunks.Cover(box).Cells(); {
	case (c.DType.Kind == array.Bytes || c.DType.Kind == array.UTF32) && len(box) <= 1 && c.DType.Size > 1:
		return endsOf(ctx, c)
	case !c.DType.IsNumber():
		return nil, nil
	case cf.IsDimension(c.Array) && (box.Cells() > mostAxisCells || chunks > mostExtentChunks):
		return endsOf(ctx, c)
	case box.Cells() > mostExtentCells || chunks > mostExtentChunks:
		return nil, nil
	case !cf.IsDimension(c.Array):
		return boundsOf(ctx, c, box)
	}
	values, err := c.ReadFloats(ctx, box)
	if values = slices.DeleteFunc(values, isNotFinite); err != nil || len(values) == 0 {
		return nil, err
	}
	first, last := values[0], values[len(values)-1]
	e, step := numericExtent(c, first, last), (last-first)/float64(len(values)-1)
	for i, value := range values {
		if math.Abs(value-first-float64(i)*step) > math.Abs(step)/100 {
			return e, nil
		}
	}
	if len(values) > 2 && !isNotFinite(step) {
		e.Step = step
	}
	return e, nil
}

// boundsOf finds the least and the greatest value, a chunk at a time.
func boundsOf(ctx context.Context, c *dataset.Variable, box nd.Box) (*extent, error) {
	least, greatest := math.Inf(1), math.Inf(-1)
	for index := range c.Chunks.Cover(box).Indices() {
		values, err := c.ReadFloats(ctx, c.Chunks.Chunk(index).Intersect(box))
		if err != nil {
			return nil, err
		}
		for _, value := range slices.DeleteFunc(values, isNotFinite) {
			least, greatest = min(least, value), max(greatest, value)
		}
	}
	if least > greatest {
		return nil, nil
	}
	return numericExtent(c, least, greatest), nil
}

func isNotFinite(value float64) bool { return math.IsNaN(value) || math.IsInf(value, 0) }

func numericExtent(c *dataset.Variable, from, to float64) *extent {
	return &extent{From: strictJSON(from), To: strictJSON(to), text: [2]string{coordinateText(c, from), coordinateText(c, to)}}
}

// endsOf reads only the first and the last cell.
func endsOf(ctx context.Context, c *dataset.Variable) (*extent, error) {
	var numbers [2]float64
	var labels [2]string
	for end := range 2 {
		var box nd.Box
		for _, length := range c.Shape() {
			box = append(box, nd.Range{Start: end * (length - 1), Stop: end*(length-1) + 1})
		}
		cell, err := cf.ReadCells(ctx, c.Array, box)
		if err != nil {
			return nil, err
		}
		if labels[end] = cf.Label(c.DType, cell); c.DType.IsNumber() {
			numbers[end] = array.As[float64](c.Positions().Apply(cell, 1))[0]
		}
	}
	if c.DType.IsNumber() {
		return numericExtent(c, numbers[0], numbers[1]), nil
	}
	return textExtent(labels[0], labels[1]), nil
}
