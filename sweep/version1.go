package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// The release that wrote state version 1 read some sources otherwise: it took default fills for values, and feet for
// metres. Its state cannot say whether that mattered, so its chunks are computed again and compared before any is added.

// sampledTiles is how many tiles with varied values a program is run on again, besides those with cells that are now missing.
const sampledTiles = 4

// checkVersion1 refuses to add to chunks that would now come out differently. One process's check does for all.
func (w *zarrWriter) checkVersion1(ctx context.Context, j job) error {
	if _, err := w.folder.Agreed("checked"); !w.folder.IsVersion1() || w.folder.WasFinished || err == nil {
		return nil
	}
	if err := w.agreeOn(nil); errors.Is(err, fs.ErrNotExist) {
		return w.markChecked() // No chunk is written.
	} else if err != nil {
		return err
	}
	whole, err := planner.New(w.plan.Spec())
	if err != nil {
		return err
	}
	silent := *w.Sweep
	silent.options.Progress = nil
	r, err := silent.newRun(whole, j.inputs, j.workspace)
	if err != nil {
		return err
	}
	defer r.reader.Cache().Close()
	isUnwritten := func(index []int) (bool, error) {
		has, err := w.has(index)
		return !has, err
	}
	var sampled atomic.Int64
	err = r.forEach(ctx, isUnwritten, func(ctx context.Context, chunk *planner.Chunk, _ turn) error {
		if j.isProgram {
			newlyMissing, varied, err := r.inspect(ctx, chunk)
			if err != nil || !newlyMissing && (!varied || sampled.Add(1) > sampledTiles) {
				return err
			}
		}
		return w.compare(ctx, r, j, chunk)
	})
	if err != nil {
		return err
	}
	return w.markChecked()
}

func (w *zarrWriter) markChecked() error {
	_, err := w.folder.Agree("checked", []byte("true"))
	return err
}

// inspect reports whether a tile has missing cells that xarray takes for values, and whether its cells differ at all.
func (r *run) inspect(ctx context.Context, chunk *planner.Chunk) (newlyMissing, varied bool, err error) {
	v := r.variable
	stored, err := r.read(ctx, input{Variable: v, values: dataset.Values{DType: v.DType}}, chunk)
	if err != nil {
		return false, false, err
	}
	defer buffers.Put(stored.Cells)
	count, masked := nd.Cells(stored.Shape), v.Masked()
	plain := v.Physical().Apply(stored.Cells, count)
	newlyMissing = !bytes.Equal(plain, masked.Apply(stored.Cells, count)) || v.Physical().Missing == nil && hasCell(plain, masked.Missing)
	return newlyMissing, !bytes.Equal(stored.Cells[v.DType.Size:], stored.Cells[:len(stored.Cells)-v.DType.Size]), nil
}

func hasCell(cells, cell []byte) bool {
	for at := 0; cell != nil && at < len(cells); at += len(cell) {
		if bytes.HasPrefix(cells[at:], cell) {
			return true
		}
	}
	return false
}

// compare computes a written chunk again.
func (w *zarrWriter) compare(ctx context.Context, r *run, j job, chunk *planner.Chunk) error {
	object, err := w.folder.Read(w.keys.Key(chunk.Index))
	if err != nil {
		return err
	}
	written := make([]byte, chunk.Owned.Cells()*w.kind.DType.Size)
	if err := w.encoder.Decode(chunk.Index, written, object); err != nil {
		return fmt.Errorf("its result is damaged (%w): %w", err, outdir.ErrOccupied)
	}
	kind, cells, err := j.compute(ctx, r, chunk)
	if err != nil {
		return err
	}
	defer buffers.Put(cells)
	if kind := w.asInVersion1(kind, cells); kind.mustMatch(w.kind) == nil && bytes.Equal(cells, written) {
		return nil
	}
	if j.isProgram {
		_, again, err := j.compute(ctx, r, chunk)
		if err != nil {
			return err
		}
		defer buffers.Put(again)
		w.asInVersion1(kind, again)
		if !bytes.Equal(cells, again) {
			return nil // A program with random results proves nothing.
		}
	}
	return fmt.Errorf("an earlier release of halofs began this sweep, and gave this tile other values than this one does "+
		"(see \"To upgrade\" in CHANGELOG.md), so the sweep must start again: %w", outdir.ErrOccupied)
}

// asInVersion1 gives a result the missing value that the sweep has agreed on, where it can, and returns its type then.
// Programs pass on their input's nodata value, which tiles with no _FillValue used to lack.
func (w *zarrWriter) asInVersion1(kind cellType, cells []byte) cellType {
	switch agreed := w.kind; {
	case !w.folder.IsVersion1() || kind.DType != agreed.DType || kind.Missing == nil || bytes.Equal(kind.Missing, agreed.Missing):
		return kind
	case agreed.Missing != nil && bytes.Equal(agreed.Missing, floatType(agreed.DType).Missing):
		packing.Replacer(kind.Missing, agreed.Missing)(cells, cells)
	case agreed.Missing != nil || hasCell(cells, kind.Missing):
		return kind
	}
	return w.kind
}
