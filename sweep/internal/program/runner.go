package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/internal/tile"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/readback"
	"github.com/halofs/halofs/views/tree"
)

// Runner takes a variable's tiles through a command. It is safe for concurrent use.
type Runner struct {
	command *Command
	tiler   *tile.Tiler
	layout  fileLayout
	// In an {out.nc}, the result may have one of names, and is none of ignored.
	names, ignored []string
}

// NewRunner prepares for tiles of the plan's size. In an {out.nc}, the result is the variable
// named result if there is one, and never one of the companions that a tile brings along.
func NewRunner(ctx context.Context, command *Command, tiler *tile.Tiler, plan *planner.Plan, result string, companions []*dataset.Variable) (*Runner, error) {
	v := tiler.Variables[0]
	layout, err := layoutFor(ctx, command, v)
	if err != nil {
		return nil, err
	}
	for _, format := range command.Inputs {
		if err := tiler.Check(plan, tile.Format(format)); err != nil {
			return nil, fmt.Errorf("there is no {in.%s}: %w", format, err)
		}
	}
	ignored := []string{"axis_index", "cell_ids", "lon", "lat"}
	for _, c := range companions {
		ignored = append(ignored, c.Name)
	}
	return &Runner{command, tiler, layout, []string{result, v.Name}, ignored}, nil
}

// Run returns the command's result for one tile, in the tile's own shape, halo included.
func (r *Runner) Run(ctx context.Context, reader *region.Reader, plan *planner.Plan, chunk *planner.Chunk) (*readback.Array, error) {
	folder, err := os.MkdirTemp("", "halofs-tile-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	for _, format := range r.command.Inputs {
		content, err := r.tiler.File(ctx, tile.Spec{Reader: reader, Plan: plan, Chunk: chunk, Format: tile.Format(format)})
		if err == nil {
			err = save(ctx, inputPath(folder, format), content)
		}
		if err != nil {
			return nil, err
		}
	}
	path, err := r.command.Run(ctx, folder, chunk.Key)
	if err != nil {
		return nil, err
	}
	result, err := r.read(ctx, path, nd.Cells(chunk.Shape()))
	if err == nil {
		err = r.layout.restore(result, chunk.Shape())
	}
	if wrong, ok := errors.AsType[*readback.ShapeError](err); ok {
		return nil, fmt.Errorf("%s wrote shape %v, but the tile has shape %v with its halo", r.command.Args[0], wrong.Shape, chunk.Shape())
	} else if err != nil {
		return nil, fmt.Errorf("reading the {out.%s} of %s: %w", r.command.Output, r.command.Args[0], err)
	}
	return result, nil
}

func save(ctx context.Context, path string, content tree.Content) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(render.Write(ctx, file, content), file.Close())
}

func (r *Runner) read(ctx context.Context, path string, cells int) (*readback.Array, error) {
	if r.command.Output == "nc" {
		return readback.NetCDF(ctx, path, cells, r.names, r.ignored)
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
	if r.command.Output == "tif" {
		return readback.TIFF(ctx, io.NewSectionReader(file, 0, size), cells)
	}
	return readback.NPY(ctx, io.NewSectionReader(file, 0, size), cells)
}
