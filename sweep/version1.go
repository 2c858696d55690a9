package sweep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/source/zarr"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/outdir"
)

// The release that wrote state version 1 read some sources otherwise: it took default fills for values, and feet for
// metres. Its kernels also rounded otherwise. Its state cannot say whether that mattered, so its chunks are computed
// again and compared before any is added.

// upgrade respells the settings of a state of version 1 as they would be now, and returns what they say of its program.
func (w *writer) upgrade(stored, now map[string]string) (code map[string]string) {
	if !w.ds.Remote && len(w.ds.Files) > 0 {
		// The files are watched, and this digest of what halofs makes of them has changed with its rules.
		stored["the source's digest"] = now["the source's digest"]
	}
	// Only " since " marked an origin, so other dates kept their units where they now lose it.
	if slices.Contains([]string{"std", "maxdiff", "sum"}, stored["kernel"]) && w.out.Units == "" && stored["units"] == cf.Units(w.variable.Attrs) {
		stored["units"] = now["units"]
	}
	stored["tiles"] = now["tiles"] // It has no layout, so none are merged.
	if stored["halo"] == "1" && w.job.findsHalo {
		stored["halo"] = foundHalo
	}
	if strings.HasPrefix(stored["kernel"], "[") {
		code, stored["kernel"] = map[string]string{commandCode: outdir.Digest(stored["kernel"])}, programKernel
	}
	return code
}

// storedTypes returns results.json. Version 1 had one result, and kept its entry in type.json.
func (w *writer) storedTypes() ([]byte, error) {
	if w.folder.IsVersion1() {
		if entry, err := w.folder.Agreed("type"); !errors.Is(err, fs.ErrNotExist) {
			return fmt.Appendf(nil, "[%s]", entry), err
		}
	}
	return w.folder.Agreed("results")
}

// sampledTiles is how many tiles with varied values a program is run on again, besides those with cells that are now missing.
const sampledTiles = 4

// checkVersion1 finds chunks that would now come out differently. It replaces a built-in kernel's, and refuses to add
// to any others. One process's check does for all.
func (w *writer) checkVersion1(ctx context.Context) error {
	if err := w.checkReachOfVersion1(ctx); err != nil {
		return err
	}
	if _, err := w.folder.Agreed("checked"); err == nil {
		return nil
	}
	results, err := w.agreeOn(nil)
	if err == nil && results != nil && !(w.job.seesTiles && w.out.Resume) {
		err = w.compareChunks(ctx)
	}
	if err == nil {
		_, err = w.folder.Agree("checked", []byte("true"))
	}
	return err
}

// checkReachOfVersion1 holds a program to the one ring that it got where no halo was given.
func (w *writer) checkReachOfVersion1(ctx context.Context) error {
	spec := w.job.plan.Spec()
	if _, err := w.folder.Agreed("reach"); err == nil || !w.job.findsHalo || !w.needsRings(spec) {
		return nil
	}
	p, err := w.newSampler(ctx, w.job)
	if err != nil {
		return err
	}
	defer p.close()
	// A program that fails on a sample has not failed on its tiles.
	if reach, err := p.reach(ctx, spec, p.box, spec.Space); reach > 1 || errors.Is(err, errUnbounded) && cutsSpace(spec) {
		return cmp.Or(ctx.Err(), option.Errorf("%s reaches further than the one ring that the sweep in %s began with, so its chunks have seams: "+
			"give --halo 1 to finish it as it is, or %w", w.job.name, w.out.Path, outdir.ErrOccupied))
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	_, err = w.folder.Agree("reach", []byte("1"))
	return err
}

func (w *writer) compareChunks(ctx context.Context) error {
	spec := w.job.plan.Spec()
	spec.Tiles = w.laid.grid
	whole, err := planner.New(spec)
	if err != nil {
		return err
	}
	r, err := w.newRun(whole, w.job.inputs, w.job.workspace)
	if err != nil {
		return err
	}
	defer r.reader.Cache().Close()
	isUnwritten := func(owned nd.Box) (bool, error) {
		has, err := w.has(spec.Tiles.Cover(owned).Start())
		return !has, err
	}
	var sampled atomic.Int64
	return r.forEach(ctx, isUnwritten, func(ctx context.Context, chunk *planner.Chunk, _ turn) error {
		if w.job.seesTiles {
			newlyMissing, varied, err := r.inspect(ctx, chunk)
			if err != nil || !newlyMissing && (!varied || sampled.Add(1) > sampledTiles) {
				return err
			}
		}
		return w.compare(ctx, r, chunk)
	})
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
func (w *writer) compare(ctx context.Context, r *run, chunk *planner.Chunk) error {
	agreed := w.results[0]
	object, err := w.folder.Read(agreed.Key(chunk.Index))
	if err != nil {
		return err
	}
	written := make([]byte, chunk.Owned.Cells()*agreed.DType.Size)
	if err := agreed.encoder.(*zarr.Encoder).Decode(chunk.Index, written, object); err != nil {
		return fmt.Errorf("its result is damaged (%w): %w", err, outdir.ErrOccupied)
	}
	compute := func() (kind cellType, cells []byte, err error) {
		results, err := w.job.run(ctx, r, chunk)
		if err != nil {
			return kind, nil, err
		}
		defer release(results)
		asInVersion1(&results[0], agreed.cellType)
		return results[0].kind(), results[0].cut(chunk.Owned), nil
	}
	kind, cells, err := compute()
	if err != nil || kind.equals(agreed.cellType) && bytes.Equal(cells, written) {
		return err
	}
	if w.job.isBuiltin && kind.equals(agreed.cellType) {
		object := agreed.Encode(chunk.Index, cells)
		defer buffers.Put(object)
		return w.folder.Write(agreed.Key(chunk.Index), object)
	}
	const cause = `an earlier release of halofs began this sweep, and gave this tile other values than this one does (see "To upgrade" in CHANGELOG.md)`
	if !w.job.seesTiles {
		return fmt.Errorf("%s, so the sweep must start again: %w", cause, outdir.ErrOccupied)
	}
	if _, again, err := compute(); err != nil || !bytes.Equal(cells, again) {
		return err // A program with random results proves nothing.
	}
	return option.Errorf("%s, or else the program has changed: give --resume to keep the chunks that are finished, or %w", cause, outdir.ErrOccupied)
}

// asInVersion1 gives a result the missing value that the sweep has agreed on, where it can.
// Programs pass on their input's nodata value, which tiles with no _FillValue used to lack.
func asInVersion1(r *Result, agreed cellType) {
	switch {
	case r.DType != agreed.DType || r.Missing == nil || bytes.Equal(r.Missing, agreed.Missing):
		return
	case agreed.Missing != nil && bytes.Equal(agreed.Missing, floatType(agreed.DType).Missing):
		packing.Replacer(r.Missing, agreed.Missing)(r.Cells, r.Cells)
	case agreed.Missing != nil || hasCell(r.Cells, r.Missing):
		return
	}
	r.Missing = agreed.Missing
}
