package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/piecewise"
	"github.com/halofs/halofs/sweep/internal/readback"
)

// Runner takes tiles through a command. It is safe for concurrent use.
type Runner struct {
	Files   *Files
	command *Command
	first   *dataset.Variable // which the plan is of
	tilers  []*tile.Tiler     // for each of the command's inputs
	layouts []fileLayout      // for each of its outputs
	choice  readback.Choice
}

// NewRunner prepares for tiles of some variables, of the size of the plan's, which is that of the first. In an
// {out.nc}, results names the variables to keep, and none is one of the companions that a tile brings along.
func NewRunner(ctx context.Context, command *Command, all *tile.Tiler, plan *planner.Plan, results []string, companions []*dataset.Variable) (*Runner, error) {
	r := &Runner{command: command, first: all.Variables[0], choice: readback.Choice{Names: results, Ignored: []string{"axis_index", "cell_ids", "lon", "lat"}}}
	for _, v := range all.Variables {
		r.choice.Inputs = append(r.choice.Inputs, v.Name)
	}
	for _, c := range companions {
		r.choice.Ignored = append(r.choice.Ignored, c.Name)
	}
	for _, slot := range command.Inputs {
		tiler, err := r.tilerOf(slot, all)
		if err == nil {
			var own *planner.Plan
			if own, err = planOf(tiler.Variables[0], plan, r.first); err == nil {
				err = tiler.Check(own, tile.Format(slot.Format))
			}
		}
		if err != nil {
			return nil, fmt.Errorf("there is no %s: %w", slot.Placeholder, err)
		}
		r.tilers = append(r.tilers, tiler)
	}
	for _, slot := range command.Outputs {
		if len(results) > 1 && (slot.Format != "nc" || slot.Name != "") {
			return nil, fmt.Errorf("%s is one result, so it cannot have the names %s", slot.Placeholder, quote.List(results))
		}
		layout, err := layoutFor(ctx, command, slot.Format, all.Variables[0])
		if err != nil {
			return nil, err
		}
		r.layouts = append(r.layouts, layout)
	}
	r.Files = FindFiles(command.Args)
	return r, nil
}

func (r *Runner) tilerOf(slot Slot, all *tile.Tiler) (*tile.Tiler, error) {
	names := r.choice.Inputs
	switch i := slices.Index(names, slot.Name); {
	case i >= 0:
		return all.Of(all.Variables[i])
	case slot.Name != "":
		return nil, fmt.Errorf("the variables are %s", quote.List(names))
	case len(names) > 1 && slot.Format != "nc":
		return nil, fmt.Errorf("only {in.nc} holds several variables, so name each, as in {in.%s.%s}", names[0], slot.Format)
	}
	return all, nil
}

// planOf carries a plan over to a variable whose dimensions are among those of the plan's.
func planOf(v *dataset.Variable, plan *planner.Plan, from *dataset.Variable) (*planner.Plan, error) {
	if v == from {
		return plan, nil
	}
	spec := plan.Spec()
	spec.Variable, spec.Dims, spec.Stored, spec.Tiles = v.Name, v.Dims, v.Chunks, pickByName(spec.Tiles, from, v)
	if spec.Along != nil {
		spec.Along = pickByName(spec.Along, from, v)
	}
	spec.Space = slices.Clone(spec.Space)
	for k, d := range spec.Space {
		spec.Space[k] = slices.Index(v.Dims, from.Dims[d])
	}
	return planner.New(spec)
}

// pickByName takes an item for each dimension of one variable, and gives one for each of another.
func pickByName[S ~[]E, E any](items S, from, to *dataset.Variable) (picked S) {
	for _, dim := range to.Dims {
		picked = append(picked, items[slices.Index(from.Dims, dim)])
	}
	return picked
}

// Run returns the command's results for one tile, each in the tile's own shape, halo included.
func (r *Runner) Run(ctx context.Context, reader *region.Reader, plan *planner.Plan, chunk *planner.Chunk) ([]*readback.Array, error) {
	folder, err := os.MkdirTemp("", "halofs-tile-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	for i, slot := range r.command.Inputs {
		spec := tile.Spec{Reader: reader, Plan: plan, Chunk: chunk, Format: tile.Format(slot.Format)}
		if err := r.save(ctx, slot.path(folder), r.tilers[i], spec); err != nil {
			return nil, err
		}
	}
	err = r.command.Run(ctx, folder, chunk.Key)
	r.Files.settle()
	if err != nil {
		return nil, err
	}
	var results []*readback.Array
	for i, slot := range r.command.Outputs {
		arrays, err := r.read(ctx, slot, slot.path(folder), nd.Cells(chunk.Shape()))
		for _, a := range arrays {
			a.Name, err = cmp.Or(slot.Name, a.Name), cmp.Or(err, r.layouts[i].restore(a, chunk.Shape()))
		}
		if wrong, ok := errors.AsType[*readback.ShapeError](err); ok {
			return nil, fmt.Errorf("%s wrote shape %v, but the tile has shape %v with its halo", r.command.Args[0], wrong.Shape, chunk.Shape())
		} else if err != nil {
			return nil, fmt.Errorf("reading the %s of %s: %w", slot.Placeholder, r.command.Args[0], err)
		}
		results = append(results, arrays...)
	}
	return results, nil
}

func (r *Runner) save(ctx context.Context, path string, tiler *tile.Tiler, spec tile.Spec) (err error) {
	if v := tiler.Variables[0]; v != r.first {
		if spec.Plan, err = planOf(v, spec.Plan, r.first); err != nil {
			return err
		}
		if spec.Chunk, err = spec.Plan.Around(pickByName(spec.Owned, r.first, v)); err != nil {
			return err
		}
	}
	content, err := tiler.File(ctx, spec)
	if err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(render.Write(ctx, piecewise.Writer{File: file}, content), file.Close())
}

func (r *Runner) read(ctx context.Context, slot Slot, path string, cells int) ([]*readback.Array, error) {
	if slot.Format == "nc" {
		choice := r.choice
		if slot.Name != "" {
			choice.Names = []string{slot.Name}
		}
		return readback.NetCDF(ctx, path, cells, choice)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	read := map[string]func(context.Context, *io.SectionReader, int) (*readback.Array, error){"tif": readback.TIFF, "npy": readback.NPY}[slot.Format]
	a, err := read(ctx, io.NewSectionReader(file, 0, size), cells)
	if err != nil {
		return nil, err
	}
	return []*readback.Array{a}, nil
}
