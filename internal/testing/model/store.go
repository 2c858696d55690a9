// Package model is a slow, obvious account of what a mount must show. It writes
// a Zarr store whose cells it keeps in memory, damages and repairs its chunks,
// and runs readers that hold every byte of data and every error to that account.
//
// Headers are not its business: other tests give those to the formats' own libraries.
package model

import (
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/nd"
)

// Spec describes a store. Its variables share their dimensions, of which the last two are y and x.
type Spec struct {
	Dims      []string // one is "time"
	Shape     []int
	Variables []VariableSpec
	Zarr      zarr.Options
	// AbsentOneIn leaves that share of the chunks unwritten; 0 leaves none.
	AbsentOneIn int
	// LinkedOneIn puts that share of the others behind two symbolic links.
	LinkedOneIn int
}

// VariableSpec describes one variable. An int16 one is packed, with the scale packedScale.
type VariableSpec struct {
	Name   string
	DType  array.DType
	Chunks nd.Grid
}

const packedScale = 0.5

// defaultFill is NetCDF's for int16. The model has no missing cells, so none holds it.
const defaultFill = -32767

// Store is a Zarr folder and the truth about it.
type Store struct {
	Spec
	Folder    string
	variables []*variable
	timeDim   int
	clock     atomic.Int64 // orders faults and reads
}

type variable struct {
	VariableSpec
	numbers []int16 // every cell, in C order; all types hold such numbers exactly
	encoder *zarr.Encoder
	chunks  []chunk // in C order
}

// Write makes a store of random cells in folder.
func Write(ctx context.Context, folder string, spec Spec, random *rand.Rand) (*Store, error) {
	s := &Store{Spec: spec, Folder: folder, timeDim: slices.Index(spec.Dims, "time")}
	arrays := []*array.Array{hourly(s.levels())}
	for _, described := range spec.Variables {
		v := &variable{VariableSpec: described, numbers: make([]int16, nd.Cells(spec.Shape))}
		scatter(v.numbers, random.Uint64())
		a := s.array(v)
		var err error
		if v.encoder, err = zarr.NewEncoder(a, spec.Zarr); err != nil {
			return nil, err
		}
		v.chunks = make([]chunk, nd.Cells(v.Chunks.Counts()))
		s.variables, arrays = append(s.variables, v), append(arrays, a)
	}
	if err := zarr.Write(ctx, folder, spec.Zarr, nil, arrays...); err != nil {
		return nil, err
	}
	return s, s.disturbSome(random)
}

// scatter is a generator of its own because the race detector would take longer over the library's than over the schedule.
//
//go:norace
func scatter(numbers []int16, state uint64) {
	for i := range numbers {
		state = state*6364136223846793005 + 1
		numbers[i] = max(int16(state>>48), defaultFill+1)
	}
}

func hourly(levels int) *array.Array {
	hours := make([]float64, levels)
	for i := range hours {
		hours[i] = float64(i)
	}
	return array.FromCells("time", []string{"time"}, array.Float64, nd.Grid{nd.Regular(levels, levels)},
		array.Attrs{{Name: "units", Value: "hours since " + epoch.Format("2006-01-02")}}, array.BytesOf(hours))
}

func (s *Store) array(v *variable) *array.Array {
	a := &array.Array{Name: v.Name, Dims: s.Dims, DType: v.DType, Chunks: v.Chunks}
	if v.packed() {
		a.Attrs = array.Attrs{{Name: "scale_factor", Value: packedScale}}
	}
	a.ReadChunk = func(_ context.Context, index []int, dst []byte) error {
		s.stored(v, v.Chunks.Chunk(index)).render(dst, 0)
		return nil
	}
	return a
}

// disturbSome makes chunks absent, so that they hold the fill value, 0, and puts others behind links.
func (s *Store) disturbSome(random *rand.Rand) error {
	for _, v := range s.variables {
		for i := range v.chunks {
			index := nd.Unravel(i, v.Chunks.Counts())
			if s.AbsentOneIn == 0 || random.IntN(s.AbsentOneIn) != 0 {
				if s.LinkedOneIn > 0 && random.IntN(s.LinkedOneIn) == 0 {
					if err := (Chunk{s, v, index}).link(); err != nil {
						return err
					}
				}
				continue
			}
			v.chunks[i].absent = true
			cells := s.stored(v, v.Chunks.Chunk(index))
			for _, run := range cells.runs(0, cells.box.Cells()) {
				clear(v.numbers[run.Start:run.Stop])
			}
			if err := os.Remove(s.path(v, index)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) path(v *variable, index []int) string {
	return filepath.Join(s.Folder, v.encoder.Key(index))
}

func (s *Store) levels() int { return s.Shape[s.timeDim] }

func (v *variable) packed() bool { return v.DType == array.Int16 }
