package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/render"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep"
	"github.com/halofs/halofs/views/space"
)

// maxPieces is the most pieces that --split makes.
const maxPieces = 1 << 20

type planCommand struct {
	source      sourceFlags
	tiles       tileFlags
	variable    string
	halo, split int
	json        bool
	svg, chunk  string
}

func newPlanCommand() *cobra.Command {
	var c planCommand
	cmd := &cobra.Command{
		Use:   "plan [flags] SOURCE",
		Short: "Show a variable's tiles and what they cost, reading no data",
		Long: `Plan cuts a variable into chunks, gives each its halo and adds up the cost of one
pass over the tiles. It reads metadata, coordinates and cell ids, and no data.`,
		Example: `  halofs plan dem.zarr --var elevation --halo 2
  halofs plan dem.zarr --var elevation --json | jq '.chunks[0]'
  halofs plan healpix.zarr --var tas --split 8 --svg plan.svg`,
		Args: exactArgs("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("split") && (c.split < 1 || c.split > maxPieces) {
				return fmt.Errorf("--split takes 1 to %d pieces, not %d", maxPieces, c.split)
			}
			if c.chunk != "" && c.svg == "" {
				return errors.New("--chunk chooses the chunk that --svg draws, so it needs --svg")
			}
			return c.run(cmd.Context(), cmd.OutOrStdout(), args[0])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.variable, "var", "", "the `NAME` of the variable to plan; needed if there are several")
	flags.IntVar(&c.halo, "halo", 1, "the halo's width in `RINGS`")
	flags.IntVar(&c.split, "split", 0, "cut the plan into at most `N` contiguous pieces, as sweep's --part does")
	flags.BoolVar(&c.json, "json", false, "print plan.json in place of the summary")
	flags.StringVar(&c.svg, "svg", "", "draw a map of the chunks, one chunk's halo and the split in `FILE`")
	flags.StringVar(&c.chunk, "chunk", "", "the `KEY` of the chunk whose halo is drawn (default: one in the middle)")
	c.tiles.register(flags)
	c.source.register(flags)
	return cmd
}

func (c *planCommand) run(ctx context.Context, out io.Writer, source string) error {
	ds, err := c.source.open(ctx, source)
	if err != nil {
		return err
	}
	defer ds.Close()
	v, err := chooseVariable(ds, c.variable)
	if err != nil {
		return err
	}
	spaces, err := space.New(ds, c.tiles.options)
	if err != nil {
		return err
	}
	plan, err := spaces.Plan(ctx, v, c.halo)
	if err != nil {
		return err
	}
	swept := plan
	if len(c.tiles.options.Chunks) == 0 && plan.Len() > 0 {
		if swept, err = sweep.Chunks(plan); err != nil {
			return err
		}
	}
	var pieces, parts []*planner.Plan
	drawn := plan
	if c.split > 0 {
		pieces, parts, drawn = plan.Split(c.split), swept.Split(c.split), swept
	}
	if c.svg != "" {
		if err := c.draw(v, drawn); err != nil {
			return fmt.Errorf("--svg: %w", err)
		}
	}
	if !c.json {
		return summarise(ctx, out, v, plan, swept, parts)
	}
	if swept == plan {
		parts = nil
	}
	return render.Write(ctx, out, space.SweptJSON(plan, pieces, parts))
}

// chooseVariable returns the named variable, or else the only data variable with spatial dimensions.
func chooseVariable(ds *dataset.Dataset, name string) (*dataset.Variable, error) {
	if name != "" {
		return ds.Variable(name)
	}
	var names []string
	for _, v := range ds.Variables {
		if v.IsData && len(v.Space.Dims) > 0 {
			names = append(names, v.Name)
		}
	}
	switch len(names) {
	case 0:
		return nil, errors.New("no variable has spatial dimensions: name one with --var, or its dimensions with --space-dims")
	case 1:
		return ds.Variable(names[0])
	}
	return nil, fmt.Errorf("choose a variable with --var: there are %s", strings.Join(names, ", "))
}

func (c *planCommand) draw(v *dataset.Variable, plan *planner.Plan) error {
	if plan.Len() == 0 {
		return fmt.Errorf("%s has no cells", v.Name)
	}
	i, found := middleChunk(plan), true
	if c.chunk != "" {
		i, found = plan.Find(c.chunk)
	}
	if !found {
		return fmt.Errorf("no chunk %q: keys run from %s to %s", c.chunk, plan.Key(0), plan.Key(plan.Len()-1))
	}
	shown, err := plan.Chunk(i)
	if err != nil {
		return err
	}
	m, err := mapOf(plan, shown, v.Space.Cells != nil && v.Space.Cells.Planar())
	if err != nil {
		return err
	}
	title := fmt.Sprintf("%s %s: %s, halo %d", v.Name, describeDims(v), counted(plan.Len(), "chunk"), plan.Halo())
	if v.Space.Cells != nil {
		title += ", on " + v.Space.Cells.String()
	}
	return os.WriteFile(c.svg, planSVG(title, plan, plan.Split(c.split), shown, m), 0o666)
}

// middleChunk lies in the middle of the spatial dimensions, at the start of the others.
func middleChunk(plan *planner.Plan) int {
	counts := plan.Spec().Tiles.Counts()
	index := make([]int, len(counts))
	for _, d := range plan.Spec().Space {
		index[d] = counts[d] / 2
	}
	return nd.Ravel(index, counts)
}
