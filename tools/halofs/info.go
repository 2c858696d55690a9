package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/cf"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/nd"
)

func newInfoCommand() *cobra.Command {
	var source sourceFlags
	var memory memoryFlag
	var prefetch uint16
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "info [flags] SOURCE",
		Short: "Describe a source: its variables, coordinates, storage, time axis and grid",
		Long: `Info describes a source as halofs understands it, and says when its chunks suit a window
or a sweep badly. It reads metadata and coordinates, and no data.`,
		Example: `  halofs info ocean.zarr
  halofs info 'output/*.nc' --grid mesh.nc
  halofs info ocean.zarr --vars U,V --sel lat=30..50
  halofs info ocean.zarr --json | jq '.variables[].name'`,
		Args: exactArgs("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ds, err := source.open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer ds.Close()
			facts := gatherFacts(cmd.Context(), ds, 2+int(prefetch), memory.budget())
			if asJSON {
				return printInfoJSON(cmd.OutOrStdout(), facts)
			}
			return printInfo(cmd.OutOrStdout(), facts)
		},
	}
	source.register(cmd.Flags())
	memory.register(cmd.Flags())
	cmd.Flags().Uint16Var(&prefetch, "prefetch", 1, "size the windows for `N` levels decoded ahead of each clock")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the description as JSON, with all attributes")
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

func printInfo(out io.Writer, f *facts) error {
	ds, data := f.ds, f.data
	t := &infoTable{Writer: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(t, quote.Printable(ds.Name))
	if title := strings.TrimSpace(ds.Attrs.Text("title")); title != "" {
		t.row(title)
	}
	if ds.Snapshot != "" {
		t.row("Icechunk snapshot " + ds.Snapshot)
	}
	t.heading = "Variables"
	for _, v := range data {
		t.row(v.Name, typeName(v.DType), describeDims(v), describeValues(v))
	}
	t.heading = "Coordinates"
	for _, v := range f.others {
		t.row(v.Name, typeName(v.DType), describeDims(v), f.extents[v].String(), describeMeaning(v))
	}
	if t.heading = "Storage"; len(ds.Options().Sel)+len(ds.Options().Isel) > 0 {
		t.heading += " (stored sizes are those before the subset)"
	}
	for _, v := range data {
		t.row(v.Name, describeChunks(v.Chunks), sizeText(decodedBytes(v)), describeStorage(f.storage[v]))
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
	printAlike(t, data, describeSpace)
	t.heading = fmt.Sprintf("Memory per window (2 levels and %d prefetched, in whole chunks)", f.windowLevels-2)
	printWindows(t, f)
	t.heading = "Advice"
	printAlike(t, data, func(v *dataset.Variable) (lines []string) {
		for _, a := range f.adviceOn(v) {
			lines = append(lines, a.Problem+":", "  "+a.Cure)
		}
		return lines
	})
	t.heading = "Notes"
	for _, note := range slices.Concat(ds.Notes, f.notes) {
		t.row(note)
	}
	return t.Flush()
}

func decodedBytes(v *dataset.Variable) int { return nd.Cells(v.Shape()) * v.DType.Size }

// describeMeaning gives the long name and the units: "Wind speed [m s-1]".
func describeMeaning(v *dataset.Variable) string {
	text := shortened(cf.LongName(v.Attrs))
	if cf.HasUnits(v.Attrs) {
		text += " [" + shortened(cf.Units(v.Attrs)) + "]"
	}
	return strings.TrimSpace(text)
}

func describeValues(v *dataset.Variable) string {
	parts := []string{describeMeaning(v)}
	if missing := cf.MissingValues(v.Array); missing != nil {
		parts = append(parts, "missing "+strings.Trim(fmt.Sprint(missing), "[]"))
	}
	if shown := v.Values(dataset.Physical).DType; v.Packed() && shown != v.DType {
		parts = append(parts, "unpacks to "+typeName(shown))
	} else if shown != v.DType {
		parts = append(parts, "reads as "+typeName(shown))
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func describeStorage(storage *array.Storage) string {
	if storage == nil {
		return ""
	}
	codecs := cmp.Or(strings.Join(storage.Codecs, " + "), "uncompressed")
	switch {
	case storage.Bytes == array.UnknownSize:
		return strings.Join(storage.Codecs, " + ")
	case storage.Estimated:
		return fmt.Sprintf("about %s stored, %s", sizeText(storage.Bytes), codecs)
	}
	return fmt.Sprintf("%s stored, %s", sizeText(storage.Bytes), codecs)
}

// printAlike prints each distinct description once, under the variables that it fits.
func printAlike(t *infoTable, data []*dataset.Variable, describe func(*dataset.Variable) []string) {
	for _, group := range alike(data, describe) {
		t.row(group.label())
		for _, line := range group.lines {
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
