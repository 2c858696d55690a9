package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/outdir"
	"github.com/halofs/halofs/sweep/internal/readback"
)

// trustAbove is the number of chunks above which only the first and the last
// piece of a sweep list the source's files to see whether it has changed.
const trustAbove = 100_000

// Zarr is a result in a folder, with the variable's coordinates and grid. It
// opens only once every chunk is there, and the same sweep resumes it.
type Zarr struct {
	Path string
	// Name and Units replace the variable's name and the kernel's units.
	Name, Units string
	Format      int              // 2, the default, or 3
	Compression zarr.Compression // Blosc by default
	// Overwrite deletes what the folder holds. A piece of a plan spares the same
	// sweep, which other pieces may be writing.
	Overwrite bool
	// Prepare only checks the sweep and claims the folder, for pieces that follow.
	Prepare bool
	// Report, if set, is told how a call that succeeds has left the result.
	Report func(Status)
}

// Status is the state of a result after one call.
type Status int

const (
	// Unfinished means that other pieces have chunks to add.
	Unfinished Status = iota
	// Finished means that the result opens.
	Finished
	// FinishedBefore means that there was nothing to do.
	FinishedBefore
)

// regular returns the grid with its irregular axes cut evenly, as most readers of Zarr need.
func regular(grid nd.Grid) nd.Grid { return nd.RegularGrid(grid.Shape(), grid.Largest()) }

func isRegular(grid nd.Grid) bool {
	return !slices.ContainsFunc(grid, func(axis nd.Axis) bool { return !axis.IsRegular() })
}

// planFor gives each regular chunk to the plan's chunk that owns its first
// cell. The order thus stays, and the pieces of a plan still share no chunk.
func (z *Zarr) planFor(plan *planner.Plan) (*planner.Plan, error) {
	spec := plan.Spec()
	if isRegular(spec.Tiles) {
		return plan, nil
	}
	spec.Tiles = regular(spec.Tiles)
	whole, err := planner.New(spec)
	if err != nil {
		return nil, err
	}
	var order []int
	taken := make([]bool, whole.Len())
	for i := range plan.Len() {
		owned := plan.Owned(i)
		starting := spec.Tiles.Cover(owned)
		for d, axis := range spec.Tiles {
			if axis.Chunk(starting[d].Start).Start < owned[d].Start {
				starting[d].Start++
			}
		}
		for index := range starting.Indices() {
			number := nd.Ravel(index, spec.Tiles.Counts())
			order, taken[number] = append(order, number), true
		}
	}
	count := len(order)
	for number := range taken {
		if !taken[number] {
			order = append(order, number)
		}
	}
	if whole, err = whole.Reorder(order); err != nil {
		return nil, err
	}
	return whole.Slice(0, count), nil
}

// zarrWriter is one call's access to a Zarr destination.
type zarrWriter struct {
	*run
	options zarr.Options
	result  array.Array // but for its type
	folder  *outdir.Folder
	keys    *zarr.Encoder

	mu      sync.Mutex
	kind    cellType
	encoder *zarr.Encoder // nil until the type is known
}

func (z *Zarr) fill(ctx context.Context, r *run, j job) error {
	w, err := z.claim(ctx, r, j)
	if err != nil {
		return err
	}
	if err := w.checkVersion1(ctx, j); err != nil {
		return err
	}
	status := Unfinished
	switch {
	case w.folder.WasFinished:
		status = FinishedBefore
	case !z.Prepare:
		if err = cmp.Or(r.computeInto(ctx, j, w.has, w.put), w.folder.Wait()); err == nil {
			status, err = w.finishIfComplete(ctx)
		}
		if err != nil && w.folder.FinishedByOther(ctx) {
			status, err = Finished, nil
		}
	}
	if err == nil && z.Report != nil {
		z.Report(status)
	}
	return err
}

func (z *Zarr) claim(ctx context.Context, r *run, j job) (w *zarrWriter, err error) {
	if z.Path == "" || strings.Contains(z.Path, "://") {
		return nil, errors.New("the output must be a folder on a local or shared filesystem")
	}
	w = &zarrWriter{run: r, options: zarr.Options{Format: cmp.Or(z.Format, 2), Compression: cmp.Or(z.Compression, zarr.Blosc)}}
	w.result = array.Array{
		Name: cmp.Or(z.Name, r.variable.Name), Dims: r.variable.Dims, Chunks: r.plan.Spec().Tiles,
		Attrs: resultAttrs(r.variable, cmp.Or(z.Units, j.units)),
	}
	// Whatever would stop the sweep at its end stops it now.
	if w.keys, err = w.encoderFor(cellType{DType: array.Uint8}); err != nil {
		return nil, err
	}
	if _, _, err := w.companions(); err != nil {
		return nil, err
	}
	claim, err := w.identity(ctx, j)
	if err != nil {
		return nil, err
	}
	total := nd.Cells(w.result.Chunks.Counts())
	isPiece := r.plan.Len() < total
	claim.Trusting = isPiece && total > trustAbove
	if z.Overwrite && isPiece {
		claim.Replace = outdir.IfOther
	} else if z.Overwrite {
		claim.Replace = outdir.Always
	}
	w.folder, err = outdir.Claim(ctx, z.Path, claim)
	return w, err
}

func (w *zarrWriter) encoderFor(kind cellType) (*zarr.Encoder, error) {
	a := w.result
	if a.DType = kind.DType; kind.Missing != nil {
		a.Attrs = a.Attrs.With("_FillValue", kind.marker())
	}
	return zarr.NewEncoder(&a, w.options)
}

func (w *zarrWriter) has(index []int) (bool, error) { return w.folder.Has(w.keys.Key(index)) }

func (w *zarrWriter) put(chunk *planner.Chunk, kind cellType, cells []byte) error {
	if err := w.agreeOn(&kind); err != nil {
		return err
	}
	if err := w.asInVersion1(kind, cells).mustMatch(w.kind); err != nil {
		return err
	}
	return w.write(w.encoder, chunk.Index, cells)
}

func (w *zarrWriter) write(e *zarr.Encoder, index []int, cells []byte) error {
	object := e.Encode(index, cells)
	defer buffers.Put(object)
	return w.folder.Add(e.Key(index), object)
}

// storedType is type.json in the state of an unfinished sweep.
type storedType struct {
	Type    string `json:"type"`
	Missing []byte `json:"missing"`
}

// agreeOn learns the result's type, which the first chunk of any process
// decides. A nil kind proposes none.
func (w *zarrWriter) agreeOn(kind *cellType) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.encoder == nil {
		data, err := w.folder.Agreed("type")
		if errors.Is(err, fs.ErrNotExist) && kind != nil {
			proposal, _ := json.Marshal(storedType{kind.DType.String(), kind.Missing})
			data, err = w.folder.Agree("type", proposal)
		}
		if err != nil {
			return err
		}
		var stored storedType
		err = json.Unmarshal(data, &stored)
		dtype, known := readback.ParseType(stored.Type)
		if err != nil || !known || stored.Missing != nil && (len(stored.Missing) != dtype.Size || !dtype.IsNumber()) {
			return fmt.Errorf("the sweep's type.json is damaged: %w", outdir.ErrOccupied)
		}
		w.kind = cellType{dtype, stored.Missing}
		if w.encoder, err = w.encoderFor(w.kind); err != nil {
			return err
		}
	}
	return nil
}

// isComplete looks at a spread of chunks first, so that a piece that is not the last finds a gap soon.
func (w *zarrWriter) isComplete(ctx context.Context) (bool, error) {
	counts := w.result.Chunks.Counts()
	total := nd.Cells(counts)
	for _, step := range slices.Compact([]int{1 + total/4096, 1}) {
		for number := total - 1; number >= 0; number -= step {
			if has, err := w.has(nd.Unravel(number, counts)); !has || ctx.Err() != nil {
				return false, cmp.Or(err, ctx.Err())
			}
		}
	}
	return true, nil
}

func (w *zarrWriter) finishIfComplete(ctx context.Context) (Status, error) {
	complete, err := w.isComplete(ctx)
	switch {
	case err != nil:
		return Unfinished, err
	case !complete && w.plan.Len() == nd.Cells(w.result.Chunks.Counts()):
		return Unfinished, errors.New("chunks vanished from the output during the sweep: run it again")
	case !complete:
		return Unfinished, nil
	}
	if err := w.agreeOn(nil); err != nil {
		return Unfinished, err
	}
	return Finished, w.folder.Finish(func() error { return w.announce(ctx) })
}
