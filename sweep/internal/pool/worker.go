package pool

import (
	"context"
	"fmt"
	"slices"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/socket"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/readback"
)

// Tile is what the function is called with.
type Tile struct {
	*planner.Chunk
	// Inputs are its arguments. The first has all the tile's dimensions.
	Inputs []render.Variable
	// Tables are computed only if the function asks for them.
	Tables []render.Variable
}

// Result is an array that the function has returned.
type Result struct {
	Name, Units string
	DType       array.DType
	Shape       []int
	Cells       []byte
}

// A worker is one thread of the other process.
type worker struct {
	link
	pool *Pool
	// The function reads its arguments in place. Its results, and the tables before them, are copied.
	arguments, copies shelf
}

// An entry places an array in shared memory.
type entry struct {
	Name   string   `json:"name"`
	Units  string   `json:"units,omitempty"`
	Dims   []string `json:"dims"`
	DType  string   `json:"dtype"`
	Shape  []int    `json:"shape"`
	Offset int      `json:"offset"`
}

// A call comes with new memory for the arguments, if there is any.
type call struct {
	socket.TileReply
	Inputs []entry `json:"inputs"`
}

// A reply asks for a table or for room, and is answered with new memory for copies, if there is any. Or else it ends the call.
type reply struct {
	Table string
	Room  int

	Results []entry
	Raised  *exception
	Keeps   bool     // the function has kept an argument, so that its memory must stay as it is
	Changed []string // the parts of the function's code that running it has changed
}

// An exception stays in the other process, which knows it by its number.
type exception struct {
	Number int
	Text   string
}

func (e *exception) Error() string { return e.Text }

func (w *worker) close() {
	_ = w.Close()
	w.arguments.clear()
	w.copies.clear()
}

func (w *worker) run(ctx context.Context, t Tile) ([]Result, error) {
	if err := w.call(ctx, t); err != nil {
		return nil, err
	}
	for {
		var r reply
		if err := w.receive(&r); err != nil {
			return nil, err
		}
		if r.Table != "" || r.Room > 0 {
			if err := w.provide(ctx, t, r); err != nil {
				return nil, err
			}
			continue
		}
		if w.pool.forget(r.Changed); r.Keeps {
			w.arguments.clear()
		}
		if r.Raised != nil {
			return nil, r.Raised
		}
		return w.results(r.Results)
	}
}

// alignment suits any vector instruction.
const alignment = 64

func (w *worker) call(ctx context.Context, t Tile) error {
	c, size := call{TileReply: socket.DescribeTile(t.Chunk, socket.Parts(t.Inputs[0], t.Tables))}, 0
	for _, v := range t.Inputs {
		c.Inputs = append(c.Inputs, entry{Name: v.Name, Dims: append([]string{}, v.Dims...), DType: v.DType.String(), Shape: append([]int{}, v.Shape...), Offset: size})
		size += (int(v.Cells.Size()) + alignment - 1) / alignment * alignment
	}
	file, err := w.arguments.hold(size)
	if err != nil {
		return err
	}
	for i, v := range t.Inputs {
		if err := v.Cells.ReadAt(ctx, w.arguments.Bytes[c.Inputs[i].Offset:][:v.Cells.Size()], 0); err != nil {
			return err
		}
	}
	return w.send(c, file)
}

func (w *worker) provide(ctx context.Context, t Tile, r reply) error {
	table := slices.IndexFunc(t.Tables, func(v render.Variable) bool { return v.Name == r.Table })
	if table >= 0 {
		r.Room = int(t.Tables[table].Cells.Size())
	}
	file, err := w.copies.hold(r.Room)
	if err == nil && table >= 0 {
		err = t.Tables[table].Cells.ReadAt(ctx, w.copies.Bytes[:r.Room], 0)
	}
	if err != nil {
		return err
	}
	return w.send(struct{}{}, file)
}

func (w *worker) results(entries []entry) (results []Result, err error) {
	for _, e := range entries {
		dtype, known := readback.ParseType(e.DType)
		size := nd.Cells(e.Shape) * dtype.Size
		if !known || w.copies.Memory == nil || e.Offset < 0 || size < 0 || e.Offset+size > len(w.copies.Bytes) {
			return nil, fmt.Errorf("a result of type %q and shape %v cannot be read", e.DType, e.Shape)
		}
		results = append(results, Result{e.Name, e.Units, dtype, e.Shape, w.copies.Bytes[e.Offset:][:size:size]})
	}
	return results, nil
}
