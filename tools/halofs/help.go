package main

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
)

// flagGroups are the headings of every command's help, and the order of the flags under them.
// A flag that none names comes first, under "Flags".
var flagGroups = []struct{ title, names string }{
	{"Kernel", "kernel disc ring sigma weights z-factor azimuth altitude"},
	{"Result", "name units zarr-format codec overwrite resume"},
	{"Tiles", "halo halo-along pad chunks connectivity"},
	{"Subset", "ref group vars sel isel add-dim"},
	{"Memory and processors", "memory prefetch workers"},
	{"Cluster", "slurm sbatch wait part prepare"},
	{"Values", "values fill-missing float32 valid-range"},
	{"Time and grid, where the metadata does not say", "time-dim space-dims periodic grid"},
	{"Series of files", "overlap order appending"},
	{"Remote source", "endpoint profile anonymous instance-role requester-pays denied-is-absent remote-protocol cache cache-size timeout"},
	{"Profiling", "cpu-profile heap-profile"},
}

// groupFlagsInHelp replaces the one list of flags in the help of root's commands.
func groupFlagsInHelp(root *cobra.Command) {
	cobra.AddTemplateFunc("groupedFlags", groupedFlags)
	template := root.UsageTemplate()
	start, end := strings.Index(template, "{{if .HasAvailableLocalFlags}}"), strings.Index(template, "{{if .HasHelpSubCommands}}")
	root.SetUsageTemplate(template[:start] + "{{groupedFlags .Flags}}" + template[end:])
}

func groupedFlags(all *pflag.FlagSet) string {
	columns, _, _ := term.GetSize(int(os.Stdout.Fd())) // 0, which wraps no line, if that is no terminal
	section := func(title string, names []string) string {
		flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
		flags.SortFlags = false
		for _, name := range names {
			if flag := all.Lookup(name); flag != nil {
				flags.AddFlag(flag)
			}
		}
		if !flags.HasAvailableFlags() {
			return ""
		}
		return "\n\n" + title + ":\n" + strings.TrimRight(flags.FlagUsagesWrapped(columns), "\n")
	}
	var own []string
	all.VisitAll(func(flag *pflag.Flag) { own = append(own, flag.Name) })
	var sections strings.Builder
	for _, group := range flagGroups {
		names := strings.Fields(group.names)
		own = slices.DeleteFunc(own, func(name string) bool { return slices.Contains(names, name) })
		sections.WriteString(section(group.title, names))
	}
	return section("Flags", own) + sections.String()
}
