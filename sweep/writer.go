package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// trustAbove is the number of chunks above which only the first and the last
// piece of a sweep list the source's files to see whether it has changed.
const trustAbove = 100_000

// writer is one call's access to a result on disk.
type writer struct {
	*Sweep
	job     *job
	out     Output
	format  format
	folder  *outdir.Folder
	laid    layout
	isPiece bool

	mu      sync.Mutex
	results []result // nil until their types are known
}

// result is one of the arrays that are written.
type result struct {
	resultType
	array *array.Array
	encoder
}

func (w *writer) claim(ctx context.Context) error {
	// Whatever would stop the sweep at its end stops it now.
	w.laid = w.fitted(asPlanned(w.job.plan))
	if _, err := w.describe([]resultType{{cellType: cellType{DType: array.Uint8}}}); err != nil {
		return err
	}
	claim, err := w.identity(ctx)
	if err != nil {
		return err
	}
	total := nd.Cells(w.job.plan.Spec().Tiles.Counts())
	w.isPiece = w.job.plan.Len() < total || w.options.Parts > 1 || w.options.Part > 0
	claim.Trusting, claim.Resume = w.isPiece && total > trustAbove, w.out.Resume
	if w.out.Overwrite && w.isPiece {
		claim.Replace = outdir.IfOther
	} else if w.out.Overwrite {
		claim.Replace = outdir.Always
	}
	claim.Layout = func() (json.RawMessage, error) {
		l, err := w.lay(ctx, w.job)
		if err == nil && w.job.sampled != nil {
			_, err = w.describe(w.job.sampled)
		}
		if err != nil {
			return nil, err
		}
		fitted := w.fitted(l)
		if !w.mayMerge(w.job) && !slices.Equal(fitted.Chunks, l.Chunks) {
			w.note("tiles own %v cells, the next shape that a %s can hold", fitted.Chunks, w.format)
		}
		return json.Marshal(fitted)
	}
	if file, ok := w.format.(fileFormat); ok {
		claim.RecordInFile = file.recordIn
	}
	if w.folder, err = outdir.Claim(ctx, w.out.Path, claim); err == nil {
		w.ds.KeepTo(w.folder.Began())
	}
	return err
}

func (w *writer) fitted(l layout) layout {
	l.Chunks = w.format.fit(l.Chunks, !w.mayMerge(w.job))
	l.grid = nd.RegularGrid(w.variable.Shape(), l.Chunks)
	return l
}

// join takes over what the sweep has settled so far.
func (w *writer) join(ctx context.Context) error {
	if w.folder.IsVersion1() {
		return w.checkVersion1(ctx)
	}
	var l layout
	shape := w.variable.Shape()
	if json.Unmarshal(w.folder.Layout(), &l) != nil || len(l.Chunks) != len(shape) ||
		slices.ContainsFunc(slices.Concat(l.Found, l.Merged), func(d int) bool { return d < 0 || d >= len(shape) }) {
		return fmt.Errorf("the layout of the sweep in %s is damaged: %w", w.out.Path, outdir.ErrOccupied)
	}
	l.grid = nd.RegularGrid(shape, l.Chunks)
	w.laid = l
	if reason, err := w.folder.Agreed("condemned"); err == nil {
		var text string
		_ = json.Unmarshal(reason, &text) // Without the reason, the verdict stands.
		return fmt.Errorf("%s has wrong chunks: %s", w.out.Path, text)
	}
	if w.job.sampled == nil {
		return nil
	}
	_, err := w.agreeOn(w.job.sampled)
	return cmp.Or(err, w.folder.CheckCode())
}

// describe gives results their names and attributes.
func (w *writer) describe(types []resultType) ([]result, error) {
	if w.out.Name != "" && len(types) > 1 {
		return nil, option.Errorf("the results are %s, so --name cannot name one", quote.List(namesOf(types)))
	}
	arrays := make([]*array.Array, len(types))
	for i, t := range types {
		a := &array.Array{
			Name: cmp.Or(w.out.Name, t.name, w.variable.Name), Dims: w.variable.Dims, Chunks: w.laid.grid, DType: t.DType,
			Attrs: resultAttrs(w.variable, cmp.Or(w.out.Units, t.units, w.job.units)),
		}
		if t.Missing != nil {
			a.Attrs = a.Attrs.With("_FillValue", t.marker())
		}
		for _, v := range w.describing(w.variable) {
			if v.Name == a.Name {
				return nil, fmt.Errorf("the result cannot be named %s, like one of its coordinates", v.Name)
			}
		}
		arrays[i] = a
	}
	encoders, err := w.format.encoders(arrays)
	if err != nil {
		return nil, err
	}
	results := make([]result, len(types))
	for i, t := range types {
		results[i] = result{t, arrays[i], encoders[i]}
	}
	return results, nil
}

// agreeOn returns the results, whose types the first sample or tile of any
// process decides. It returns none while there is neither, and no proposal.
func (w *writer) agreeOn(proposal []resultType) ([]result, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.results != nil {
		return w.results, nil
	}
	data, err := w.storedTypes()
	if errors.Is(err, fs.ErrNotExist) {
		if proposal == nil {
			return nil, nil
		}
		if _, err := w.describe(proposal); err != nil {
			return nil, err
		}
		data, err = w.folder.Agree("results", encodeTypes(proposal))
	}
	if err != nil {
		return nil, err
	}
	types, ok := decodeTypes(data)
	if !ok {
		return nil, fmt.Errorf("the types of the sweep in %s are damaged: %w", w.out.Path, outdir.ErrOccupied)
	}
	w.results, err = w.describe(types)
	return w.results, err
}

func (w *writer) layout() layout { return w.laid }

func (w *writer) wantsChunks() bool { return !w.folder.WasFinished && !w.out.Prepare }

func (w *writer) has(index []int) (bool, error) {
	results, err := w.agreeOn(nil)
	for _, r := range results {
		if has, err := w.folder.Has(r.Key(index)); !has {
			return false, err
		}
	}
	return results != nil, err
}

func (w *writer) accept(results []Result) error {
	if err := w.folder.CheckCode(); err != nil {
		return err
	}
	agreed, err := w.agreeOn(typesOf(results))
	if err != nil {
		return err
	}
	types := make([]resultType, len(agreed))
	for i, r := range agreed {
		types[i] = r.resultType
	}
	if w.folder.IsVersion1() {
		asInVersion1(&results[0], types[0].cellType)
	}
	return match(results, types)
}

func (w *writer) put(result int, index []int, cells []byte) error {
	return w.write(w.results[result].encoder, index, cells)
}

func (w *writer) write(e encoder, index []int, cells []byte) error {
	object := e.Encode(index, cells)
	defer buffers.Put(object)
	return w.folder.Add(e.Key(index), object)
}

// condemn keeps the next run from taking the chunks for done.
func (w *writer) condemn(reason error) {
	text, _ := json.Marshal(reason.Error())  // Strings always encode.
	_, _ = w.folder.Agree("condemned", text) // The call fails for the reason either way.
}

func (w *writer) close(ctx context.Context, err error) error {
	status := Unfinished
	switch {
	case w.folder.WasFinished:
		status = FinishedBefore
	case !w.out.Prepare:
		if err = cmp.Or(err, w.folder.Wait()); err == nil {
			status, err = w.finishIfComplete(ctx)
		}
		if err != nil && w.folder.FinishedByOther(ctx) {
			status, err = Finished, nil
		}
	}
	if err == nil && w.out.Report != nil {
		w.out.Report(status)
	}
	return err
}

// isComplete looks at a spread of chunks first, so that a piece that is not the last finds a gap soon.
func (w *writer) isComplete(ctx context.Context) (bool, error) {
	counts := w.laid.grid.Counts()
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

func (w *writer) finishIfComplete(ctx context.Context) (Status, error) {
	complete, err := w.isComplete(ctx)
	switch {
	case err != nil:
		return Unfinished, err
	case !complete && !w.isPiece:
		return Unfinished, errors.New("the output lacks chunks, which have vanished or were never written: run the sweep again")
	case !complete:
		return Unfinished, nil
	}
	return Finished, w.folder.Finish(func() error { return w.format.announce(ctx, w) })
}
