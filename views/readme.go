package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/views/tree"
)

// readme is README.txt: what this mount holds, with commands that work on it.
func (t *Tree) readme() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }

	line("This folder is a read-only halofs mount of %s.\nIts files are computed as they are read: they take no space on disk.\n", quote.Printable(t.dataset.Name))
	line("Variables")
	for _, v := range t.dataset.Variables {
		if v.IsData {
			line("  %s\t%s\t(%s)\t%v", quote.Printable(v.Name), v.DType, quote.Printable(strings.Join(v.Dims, ", ")), v.Shape())
		}
	}
	for _, refusal := range t.dataset.Refused {
		line("  %s is left out: %s", quote.Printable(refusal.Name), quote.Printable(refusal.Err.Error()))
	}
	for _, note := range t.dataset.Notes {
		line("  Note: %s", quote.Printable(note))
	}

	commands := []string{"cat stats.json"}
	if t.root[datasetName] != nil {
		line("\n%s is all of it as one NetCDF file, for GDAL, QGIS, xarray and the like.", datasetName)
		line("A program that reads part of a .nc file, or of series.zarr, decodes only the chunks under that part.")
		commands = append(commands, "ncdump -h "+datasetName)
	}
	if t.time != nil && t.dataset.Times[0].Len > 0 {
		axis := t.dataset.Times[0]
		line("\ntime/ has %d levels, from %s to %s. Only those around each reader's clock stay in memory.",
			axis.Len, axis.Label(0), axis.Label(axis.Len-1))
		line("  series.nc, series.zarr/\tthe whole series")
		line("  NAME.npy\tone variable, for mmap")
		line("  levels/\tone file for each level")
		line("  at/TIME/\tthe levels around any time, and the values between them")
		line("  window/\tthe levels that are in memory now")
		commands = append(commands, t.timeCommands(axis)...)
	}
	if slices.ContainsFunc(t.dataset.Variables, func(v *dataset.Variable) bool { return v.IsData && v.Space.Why == "" }) {
		line("\nhalo/WIDTH/NAME/ has each chunk with WIDTH rings of its neighbours. Any width works, listed or not.")
	} else {
		line("\nhalo/0/NAME/ has each chunk alone. No variable has a raster or a known grid; halofs info says why.")
	}
	line("  plan.json\twhich cells each tile owns")
	line("  KEY.npy, KEY.nc\tone tile; an even raster has KEY.tif too")
	commands = append(commands, t.haloCommands()...)

	line("\nTry, from this folder:")
	_ = w.Flush() // A strings.Builder never fails.
	for _, command := range commands {
		text.WriteString("  " + command + "\n")
	}
	return text.String()
}

func (t *Tree) timeCommands(axis *dataset.TimeAxis) []string {
	commands := []string{"ncdump -h time/series.nc", "ncdump -h time/levels/" + t.time.LevelName(0)}
	if axis.Disorder == nil {
		commands = append(commands, "cat "+quote.Shell("time/at/"+axis.Label(axis.Len/2)+"/bracket.json"))
	}
	if i := slices.IndexFunc(t.dataset.Variables, func(v *dataset.Variable) bool { return v.IsData && v.Time != nil && plain(v.Name) }); i >= 0 {
		commands = append(commands, numPyCommand("time/"+t.dataset.Variables[i].Name+".npy"))
	}
	return commands
}

// haloCommands shows the first variable of the first width that has any.
func (t *Tree) haloCommands() []string {
	for _, width := range append(slices.Clone(t.options.Halos), 0) {
		for _, v := range t.dataset.Variables {
			folder := "halo/" + strconv.Itoa(width) + "/" + v.Name
			if !v.IsData || !plain(v.Name) || v.ChunkBytes() == 0 || width > 0 && v.Space.Why != "" {
				continue
			}
			key := strings.Repeat("0.", max(len(v.Dims), 1))
			return []string{"head " + quote.Shell(folder+"/plan.json"), numPyCommand(folder + "/" + key + "npy")}
		}
	}
	return nil
}

func numPyCommand(path string) string {
	return `python3 -c 'import sys, numpy; print(numpy.load(sys.argv[1], mmap_mode="r").shape)' ` + quote.Shell(path)
}

// plain reports whether a name can stand in an example: it is its own file's name, and fits on a line.
func plain(name string) bool {
	return name == quote.Printable(name) && name == tree.EntryName(name)
}
