package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/nd"
)

func newInfoCommand() *cobra.Command {
	var source sourceFlags
	var memory memoryFlag
	var prefetch uint16
	cmd := &cobra.Command{
		Use:   "info [flags] SOURCE",
		Short: "Describe a source: its variables, time axis, grid and memory per window",
		Example: `  halofs info ocean.zarr
  halofs info 'output/*.nc' --grid mesh.nc
  halofs info ocean.zarr --vars U,V --sel lat=30..50`,
		Args: exactArgs("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ds, err := source.open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer ds.Close()
			return printInfo(cmd.OutOrStdout(), ds, int(prefetch), memory.budget())
		},
	}
	source.register(cmd.Flags())
	memory.register(cmd.Flags())
	cmd.Flags().Uint16Var(&prefetch, "prefetch", 1, "size the windows for `N` levels decoded ahead of each clock")
	return cmd
}

// infoTable prints sections of aligned rows.
type infoTable struct {
	*tabwriter.Writer
	heading string // printed before the section's first row
}

func (t *infoTable) row(cells ...string) {
	if t.heading != "" {
		fmt.Fprintf(t, "\n%s\n", t.heading)
		t.heading = ""
	}
	for i, cell := range cells {
		cells[i] = quote.Printable(cell)
	}
	fmt.Fprintf(t, "  %s\n", strings.TrimRight(strings.Join(cells, "\t"), "\t "))
}

func printInfo(out io.Writer, ds *dataset.Dataset, prefetch int, budget int64) error {
	t := &infoTable{Writer: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(t, quote.Printable(ds.Name))
	if title := strings.TrimSpace(ds.Attrs.Text("title")); title != "" {
		t.row(title)
	}
	if ds.Snapshot != "" {
		t.row("Icechunk snapshot " + ds.Snapshot)
	}
	var data, others []*dataset.Variable
	for _, v := range ds.Variables {
		if v.IsData {
			data = append(data, v)
		} else {
			others = append(others, v)
		}
	}
	t.heading = "Variables"
	for _, v := range data {
		t.row(v.Name, typeName(v.DType), describeDims(v), describeChunks(v.Chunks), sizeText(nd.Cells(v.Shape())*v.DType.Size), describeValues(v))
	}
	t.heading = "Coordinates"
	for _, v := range others {
		t.row(v.Name, typeName(v.DType), describeDims(v)+" "+cf.Units(v.Attrs))
	}
	t.heading = "Refused"
	for _, refusal := range ds.Refused {
		t.row(refusal.Name, refusal.Err.Error())
	}
	t.heading = "Groups (choose one with --group)"
	for _, group := range ds.Groups {
		t.row(group)
	}
	t.heading = "Time"
	printTimes(t, ds)
	t.heading = "Grid"
	printGrids(t, data)
	t.heading = fmt.Sprintf("Memory per window (2 levels and %d prefetched, in whole chunks)", prefetch)
	printWindows(t, data, 2+prefetch, budget)
	t.heading = "Notes"
	for _, note := range ds.Notes {
		t.row(note)
	}
	return t.Flush()
}

func describeValues(v *dataset.Variable) string {
	var facts []string
	if units := cf.Units(v.Attrs); units != "" {
		facts = append(facts, units)
	}
	if shown := v.Values(dataset.Physical).DType; v.Packed() && shown != v.DType {
		facts = append(facts, "unpacks to "+typeName(shown))
	} else if shown != v.DType {
		facts = append(facts, "reads as "+typeName(shown))
	}
	return strings.Join(facts, ", ")
}

// printGrids prints each distinct grid once, under the variables that are on it.
func printGrids(t *infoTable, data []*dataset.Variable) {
	for _, grid := range alike(data, describeSpace) {
		t.row(grid.label())
		for _, line := range grid.lines {
			t.row("  " + line)
		}
	}
}

// variableGroup is variables that one description fits.
type variableGroup struct{ names, lines []string }

// alike groups variables by their description, and leaves out those with none.
func alike(variables []*dataset.Variable, describe func(*dataset.Variable) []string) []*variableGroup {
	var groups []*variableGroup
	byText := map[string]*variableGroup{}
	for _, v := range variables {
		lines := describe(v)
		text := strings.Join(lines, "\n")
		if byText[text] == nil {
			if byText[text] = (&variableGroup{lines: lines}); lines != nil {
				groups = append(groups, byText[text])
			}
		}
		byText[text].names = append(byText[text].names, v.Name)
	}
	return groups
}

func (g *variableGroup) label() string {
	const most = 6
	if len(g.names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(g.names[:most-1], ", "), len(g.names)-most+1)
	}
	return strings.Join(g.names, ", ")
}
