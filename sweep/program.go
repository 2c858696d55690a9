package sweep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/cf/packing"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/program"
	"github.com/halofs/halofs/sweep/internal/readback"
	"github.com/halofs/halofs/views/haloview"
	"github.com/halofs/halofs/views/tree"
)

// Program describes a sweep with a command as its kernel.
type Program struct {
	// Args is the command. {in.tif}, {in.nc} or {in.npy} stands for a tile, and
	// {out.tif}, {out.nc} or {out.npy} for the result, which has the tile's shape.
	Args []string
	// Plan is the chunks to compute, by default all with a halo of one ring.
	Plan *planner.Plan
	// Variable names the result in {out.nc}, where that is not plain.
	Variable string
}

// MapProgram runs a program on each tile and streams its results, less the
// halo, into dst. They keep their type and missing value, unless they are packed.
func (s *Sweep) MapProgram(ctx context.Context, dst Destination, p Program) error {
	command, err := program.Parse(p.Args)
	if err != nil {
		return err
	}
	inputs, err := s.inputs(nil)
	if err != nil {
		return err
	}
	if p.Plan == nil {
		if p.Plan, err = s.Plan(ctx, 1); err != nil {
			return err
		}
	}
	j := &runner{Sweep: s, command: command, names: []string{p.Variable, s.variable.Name}}
	if j.layout, err = s.layoutFor(ctx, command); err != nil {
		return err
	}
	const widest = 8 // The result's type is not known yet.
	return s.execute(ctx, dst, job{
		plan: p.Plan, inputs: inputs,
		workspace: workspace{perCell: 2 * widest, perOwned: widest},
		settings:  map[string]string{"kernel": fmt.Sprintf("%q", p.Args), "halo": fmt.Sprint(p.Plan.Halo())},
		prepare:   j.prepare, compute: j.compute,
	})
}

// runner takes tiles through a program.
type runner struct {
	*Sweep
	command *program.Command
	names   []string // that the result may have in a NetCDF file
	layout  fileLayout
	tiler   *haloview.Tiler
}

func (j *runner) prepare(r *run) (err error) {
	if j.tiler, err = haloview.NewTiler(j.ds, r.reader, j.variable); err != nil {
		return err
	}
	for _, extension := range j.command.Inputs {
		if err := j.tiler.Check(r.plan, haloview.Format(extension)); err != nil {
			return fmt.Errorf("there is no {in.%s}: %w", extension, err)
		}
	}
	return nil
}

func (j *runner) compute(ctx context.Context, r *run, chunk *planner.Chunk) (kind cellType, cells []byte, err error) {
	folder, err := os.MkdirTemp("", "halofs-tile-")
	if err != nil {
		return kind, nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	for _, extension := range j.command.Inputs {
		content, err := j.tiler.File(ctx, r.plan, chunk, haloview.Format(extension))
		if err == nil {
			err = save(ctx, program.InputPath(folder, extension), content)
		}
		if err != nil {
			return kind, nil, err
		}
	}
	path, err := j.command.Run(ctx, folder, chunk.Key)
	if err != nil {
		return kind, nil, err
	}
	result, err := j.read(ctx, path, nd.Cells(chunk.Shape()))
	if err == nil {
		err = j.layout.restore(result, chunk.Shape())
	}
	if wrong, ok := errors.AsType[*readback.ShapeError](err); ok {
		return kind, nil, fmt.Errorf("%s wrote shape %v, but the tile has shape %v with its halo", j.command.Args[0], wrong.Shape, chunk.Shape())
	} else if err != nil {
		return kind, nil, fmt.Errorf("reading the {out.%s} of %s: %w", j.command.Output, j.command.Args[0], err)
	}
	cells = buffers.Get(chunk.Owned.Cells() * result.DType.Size)
	nd.Copy(cells, chunk.Local, result.Cells, nd.Whole(result.Shape), result.DType.Size)
	values := packing.Encoding{DType: result.DType, Attrs: result.Attrs}.Plain()
	return cellType{values.DType, values.Missing}, values.Apply(cells, chunk.Owned.Cells()), nil
}

func save(ctx context.Context, path string, content tree.Content) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(render.Write(ctx, file, content), file.Close())
}

func (j *runner) read(ctx context.Context, path string, cells int) (*readback.Array, error) {
	if j.command.Output == "nc" {
		ignored := []string{"axis_index", "cell_ids", "lon", "lat"}
		for _, v := range j.describing() {
			ignored = append(ignored, v.Name)
		}
		return readback.NetCDF(ctx, path, cells, j.names, ignored)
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
	if j.command.Output == "tif" {
		return readback.TIFF(io.NewSectionReader(file, 0, size), cells)
	}
	return readback.NPY(io.NewSectionReader(file, 0, size), cells)
}
