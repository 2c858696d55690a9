package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/planner"
)

// summarise prints a plan's layout and cost, and those of a sweep's pieces.
func summarise(ctx context.Context, out io.Writer, v *dataset.Variable, plan, swept *planner.Plan, pieces []*planner.Plan) error {
	cost, err := plan.Cost(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(label, format string, args ...any) {
		fmt.Fprintf(table, "%s\t%s\n", label, quote.Printable(fmt.Sprintf(format, args...)))
	}
	row("Variable", "%s, %s %s", v.Name, typeName(v.DType), describeDims(v))
	label := "Grid"
	for _, line := range describeSpace(v) {
		row(label, "%s", line)
		label = ""
	}
	row("Tiles", "%s", describeChunks(plan.Spec().Tiles))
	if swept != plan {
		row("Sweeps", "write and split %s", describeChunks(swept.Spec().Tiles))
	}
	row("Halo", "%s", describeHalo(plan.Spec()))
	row("Cells", "%s owned and %s in halos (%.2f%% more)",
		grouped(cost.OwnedCells), grouped(cost.HaloCells), 100*float64(cost.HaloCells)/float64(max(cost.OwnedCells, 1)))
	row("Bytes", "%s in all tiles, %s of it halo", sizeText(cost.Bytes), sizeText(cost.HaloBytes))
	row("Reads", "%s with no cache, %s of them foreign", counted(cost.SourceChunks, "stored chunk"), grouped(cost.ForeignChunks))
	if v.Space.Note != "" {
		row("Note", "%s", v.Space.Note)
	}
	if err := table.Flush(); err != nil || len(pieces) == 0 {
		return err
	}
	return summarisePieces(ctx, out, pieces)
}

func describeHalo(spec planner.Spec) string {
	text := fmt.Sprintf("%s, %s connectivity", counted(spec.Halo, "ring"), spec.Connectivity)
	for d, width := range spec.Along {
		if width > 0 {
			text += fmt.Sprintf(", %d along %s", width, spec.Dims[d])
		}
	}
	if spec.Pad != planner.Clip {
		text += ", padded as " + spec.Pad.String()
	}
	return text
}

func summarisePieces(ctx context.Context, out io.Writer, pieces []*planner.Plan) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "\nPiece\tFirst\tLast\tChunks\tOwned cells\tHalo cells\tForeign reads\tBytes\t\n")
	for k, piece := range pieces {
		cost, err := piece.Cost(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t\n", k, piece.Key(0), piece.Key(piece.Len()-1), grouped(cost.Chunks),
			grouped(cost.OwnedCells), grouped(cost.HaloCells), grouped(cost.ForeignChunks), sizeText(cost.Bytes))
	}
	return table.Flush()
}
