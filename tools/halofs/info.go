package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/dataset/cellgrid"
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
	cmd.Flags().Uint16Var(&prefetch, "prefetch", 1, "levels decoded ahead of each clock")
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
		cells[i] = printable(cell)
	}
	fmt.Fprintf(t, "  %s\n", strings.TrimRight(strings.Join(cells, "\t"), "\t "))
}

// printable keeps a name from the source from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func printInfo(out io.Writer, ds *dataset.Dataset, prefetch int, budget int64) error {
	t := &infoTable{Writer: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	fmt.Fprintln(t, printable(ds.Name))
	if title := strings.TrimSpace(ds.Attrs.Text("title")); title != "" {
		t.row(title)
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
		t.row(v.Name, typeName(v.DType), describeDims(v), describeChunks(v.Chunks), sizeText(float64(nd.Cells(v.Shape())*v.DType.Size)), describeValues(v))
	}
	t.heading = "Coordinates"
	for _, v := range others {
		t.row(v.Name, typeName(v.DType), describeDims(v)+" "+v.Attrs.Text("units"))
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

func sizeText(bytes float64) string { return humanize.IBytes(uint64(min(bytes, 1<<63))) }

func typeName(dtype array.DType) string {
	name := map[array.Kind]string{array.Int: "int", array.Uint: "uint", array.Float: "float", array.Datetime: "datetime", array.Timedelta: "timedelta"}[dtype.Kind]
	switch {
	case dtype.Kind == array.Bool:
		return "bool"
	case name == "":
		return "text"
	case dtype.Unit != "":
		return fmt.Sprintf("%s64[%s]", name, dtype.Unit)
	}
	return name + strconv.Itoa(8*dtype.Size)
}

func describeDims(v *dataset.Variable) string {
	dims := make([]string, len(v.Dims))
	for i, dim := range v.Dims {
		dims[i] = fmt.Sprintf("%s %d", dim, v.Chunks[i].Len())
	}
	return "(" + strings.Join(dims, ", ") + ")"
}

func describeChunks(chunks nd.Grid) string {
	count := nd.Cells(chunks.Counts())
	if count <= 1 {
		return counted(count, "chunk")
	}
	lengths, bound := make([]string, len(chunks)), ""
	for i, axis := range chunks {
		if lengths[i] = strconv.Itoa(axis.Longest()); !axis.IsRegular() {
			bound = "up to "
		}
	}
	return fmt.Sprintf("%s of %s%s", counted(count, "chunk"), bound, strings.Join(lengths, "×"))
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func describeValues(v *dataset.Variable) string {
	var facts []string
	if units := v.Attrs.Text("units"); units != "" {
		facts = append(facts, units)
	}
	if shown := v.Values(dataset.Physical).DType; v.Packed() && shown != v.DType {
		facts = append(facts, "unpacks to "+typeName(shown))
	} else if shown != v.DType {
		facts = append(facts, "reads as "+typeName(shown))
	}
	return strings.Join(facts, ", ")
}

func printTimes(t *infoTable, ds *dataset.Dataset) {
	if len(ds.Times) == 0 {
		t.row("none was recognised, so there is no time/; --time-dim names one")
	}
	for _, axis := range ds.Times {
		text := counted(axis.Len, "level")
		if axis.Len > 0 {
			text += fmt.Sprintf(" from %s to %s", axis.Label(0), axis.Label(axis.Len-1))
		}
		if axis.Len > 1 && axis.Disorder == nil {
			text += ", " + describeStep(axis)
		}
		if axis.Units != nil {
			text += fmt.Sprintf(", %s calendar", axis.Units.Calendar)
		} else {
			text += ", with no dates"
		}
		if axis.Coordinate != nil && axis.Coordinate.Name != axis.Dim {
			text += ", from " + axis.Coordinate.Name
		}
		t.row(axis.Dim, text)
		if axis.Disorder != nil {
			t.row("", axis.Disorder.Error()+"; at/ gives no brackets")
		}
	}
}

func describeStep(axis *dataset.TimeAxis) string {
	steps := make([]float64, axis.Len-1)
	for i := range steps {
		steps[i] = max(axis.Offsets[i+1]-axis.Offsets[i], axis.Offsets[i]-axis.Offsets[i+1])
	}
	least, most, scale, unit := slices.Min(steps), slices.Max(steps), 1.0, ""
	if axis.Units != nil {
		scale, unit = axis.Units.StepSeconds(), " s"
		for _, larger := range []struct {
			name  string
			ratio float64
		}{{" min", 60}, {" h", 60}, {" d", 24}} {
			if least*scale < 0.999*larger.ratio {
				break
			}
			scale, unit = scale/larger.ratio, larger.name
		}
	}
	if shortest, longest := fmt.Sprintf("%.4g", least*scale), fmt.Sprintf("%.4g", most*scale); shortest != longest {
		return fmt.Sprintf("%s to %s%s apart", shortest, longest, unit)
	}
	return fmt.Sprintf("every %.4g%s", least*scale, unit)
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

func describeSpace(v *dataset.Variable) []string {
	var lines []string
	s := v.Space
	switch {
	case s.IsRaster():
		lines = describeRaster(v)
	case s.Cells != nil && s.Cells.Name == cellgrid.Mesh:
		lines = []string{fmt.Sprintf("%s of %s along %s", s.Cells, counted(s.Cells.Len, "cell"), s.Cells.Dim)}
	case s.Cells != nil:
		lines = []string{fmt.Sprintf("%s: %s along %s, from %s metadata", s.Cells, counted(s.Cells.Len, "cell"), s.Cells.Dim, s.Cells.Convention)}
	}
	if s.Why != "" {
		lines = append(lines, "only halo/0: "+s.Why)
	}
	return lines
}

func describeRaster(v *dataset.Variable) []string {
	s := v.Space
	y, x := s.Dims[0], s.Dims[1]
	lines := []string{fmt.Sprintf("raster of %d × %d along %s and %s", v.Chunks[y].Len(), v.Chunks[x].Len(), v.Dims[y], v.Dims[x])}
	for i, wrap := range s.Wraps {
		if wrap.Period == 0 {
			continue
		}
		line := v.Dims[s.Dims[i]] + " wraps round"
		if repeated := v.Chunks[s.Dims[i]].Len() - wrap.Period; repeated > 0 {
			line += fmt.Sprintf(", with %d repeated at the seam", repeated)
		}
		lines = append(lines, line)
	}
	if t := s.Transform; t != nil {
		lines = append(lines, fmt.Sprintf("cells of %.6g by %.6g from the corner (%.9g, %.9g), %s", t[1], t[5], t[0], t[3], s.CRS))
	} else if s.Unplaced != "" && s.Unplaced != s.Why {
		lines = append(lines, "no .tif tiles: "+s.Unplaced)
	}
	return lines
}

// printWindows gives what a clock holds if it reads every cell of its levels.
func printWindows(t *infoTable, data []*dataset.Variable, levels int, budget int64) {
	total := 0.0
	for _, group := range alike(data, func(v *dataset.Variable) []string {
		if v.Time == nil || v.Time.Len == 0 {
			return nil
		}
		perChunk, level := v.Chunks[v.TimeDim].Longest(), nd.Cells(v.Shape())/v.Time.Len*v.DType.Size
		// At worst the window's first level is the last of a chunk.
		held := min(v.Time.Len, perChunk*(1+(levels-1+perChunk-1)/perChunk))
		text := sizeText(float64(level)) + " a level"
		if perChunk > 1 {
			text += fmt.Sprintf(", %d levels to a chunk", perChunk)
		}
		total += float64(held * level)
		return []string{sizeText(float64(held * level)), text}
	}) {
		each := ""
		if len(group.names) > 1 {
			each = " each"
		}
		t.row(group.label(), group.lines[0]+each, group.lines[1])
	}
	switch {
	case total > float64(budget):
		t.row("all", sizeText(total), fmt.Sprintf("more than the budget of %s: a clock that reads all of it needs a larger --memory", sizeText(float64(budget))))
	case total > 0:
		t.row("all", sizeText(total), "within the budget of "+sizeText(float64(budget)))
	}
}
