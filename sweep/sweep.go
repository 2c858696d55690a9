// Package sweep runs a callback, a function, a neighbourhood kernel or a program over every
// tile of a variable, on a raster or a cell axis, in bounded memory.
//
// A call that takes a plan does only that plan's chunks. The pieces of a split
// plan may run at once into one destination, from one process or several, and
// the piece that completes a result on disk makes it open. Unless tile lengths are given,
// small chunks are merged into larger tiles, and a piece's share is rounded to the result's chunks.
package sweep

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/space"
)

// Options apply to each call of a Sweep on its own.
type Options struct {
	// Memory is the ceiling on tiles in work and decoded chunks together. The
	// default is a quarter of what the process may use.
	Memory int64
	// Workers is the most tiles in work at once, by default one for each processor.
	Workers int
	// Space shapes the plans that Plan makes.
	Space space.Options
	// Part and Parts, if Parts is not 0, have each call compute only one of that many contiguous
	// shares of the chunks, counted from 0. A Part past the last computes nothing.
	Part, Parts int
	// Note, if set, is told what a call has found out, such as a program's reach.
	Note func(text string)
	// Progress is called after each tile, by one goroutine at a time. Of the
	// chunks that are done, kept were in the destination already.
	Progress func(done, kept, total int)
}

// Sweep is one variable to sweep. It is safe for concurrent use.
type Sweep struct {
	ds       *dataset.Dataset
	variable *dataset.Variable
	spaces   *space.Spaces
	options  Options
	oneChunk int64 // the memory that decoding a source chunk takes
}

// New prepares to sweep a variable. It reads no data.
func New(ds *dataset.Dataset, variable string, options Options) (*Sweep, error) {
	v, err := ds.Variable(variable)
	if err != nil {
		return nil, err
	}
	if nd.Cells(v.Shape()) == 0 {
		return nil, fmt.Errorf("%s has no cells: its shape is %v", v.Name, v.Shape())
	}
	if options.Workers < 0 || options.Memory < 0 {
		return nil, fmt.Errorf("workers and memory cannot be negative: %d and %d", options.Workers, options.Memory)
	}
	if options.Part < 0 || options.Parts < 0 {
		return nil, fmt.Errorf("there is no part %d of %d", options.Part, options.Parts)
	}
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	options.Memory = cmp.Or(options.Memory, memory.Available()/4)
	spaces, err := space.New(ds, options.Space)
	if err != nil {
		return nil, err
	}
	for typed, width := range options.Space.HaloAlong {
		if dim, _ := ds.Dimension(typed); width > 0 && !slices.Contains(v.Dims, dim) {
			return nil, option.Errorf("--halo-along: %s has no dimension %s", v.Name, dim)
		}
	}
	oneChunk, _ := region.MinBudget(ds)
	return &Sweep{ds: ds, variable: v, spaces: spaces, options: options, oneChunk: oneChunk}, nil
}

// Plan returns all the variable's chunks in C order, with halos of the given width.
func (s *Sweep) Plan(ctx context.Context, halo int) (*planner.Plan, error) {
	return s.spaces.Plan(ctx, s.variable, halo)
}

// orWhole checks a plan. For a nil one it returns all chunks, with a halo of one ring if the variable has a space.
func (s *Sweep) orWhole(ctx context.Context, plan *planner.Plan) (*planner.Plan, error) {
	if plan == nil {
		return s.Plan(ctx, min(len(s.variable.Space.Dims), 1))
	}
	if shape := plan.Spec().Tiles.Shape(); !slices.Equal(shape, s.variable.Shape()) {
		return nil, fmt.Errorf("the plan is for shape %v, but %s has shape %v", shape, s.variable.Name, s.variable.Shape())
	}
	return plan, nil
}

func (s *Sweep) note(format string, args ...any) {
	if s.options.Note != nil {
		s.options.Note(fmt.Sprintf(format, args...))
	}
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// input is a variable that is read for each tile.
type input struct {
	*dataset.Variable
	values dataset.Values
	dims   []int // the swept variable's dimension for each of its own
	// isPosition is true of a coordinate that is read as float64, and goes on where a tile is padded.
	isPosition bool
}

// input looks a variable's dimensions up among the swept one's.
func (s *Sweep) input(v *dataset.Variable) (input, error) {
	in := input{Variable: v, values: v.Values(dataset.Masked)}
	for i, name := range v.Dims {
		d := slices.Index(s.variable.Dims, name)
		if v == s.variable {
			d = i
		}
		if d < 0 {
			return in, fmt.Errorf("%s has the dimension %s, which %s lacks", v.Name, name, s.variable.Name)
		}
		in.dims = append(in.dims, d)
	}
	if !in.values.DType.IsNumber() && in.values.DType.Kind != array.Bool {
		return in, fmt.Errorf("%s holds %s, not numbers", v.Name, v.DType)
	}
	return in, nil
}

// inputs returns the swept variable and then the named ones.
func (s *Sweep) inputs(further []string) ([]input, error) {
	var inputs []input
	for _, name := range append([]string{s.variable.Name}, further...) {
		v, err := s.ds.Variable(name)
		if err != nil {
			return nil, err
		}
		in, err := s.input(v)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, in)
	}
	return inputs, nil
}

// cellBytes is the memory that reading one cell takes.
func (in input) cellBytes() int {
	if in.values.Convert == nil {
		return in.DType.Size
	}
	return in.DType.Size + in.values.DType.Size
}
