// Command halofs shows chunked scientific data as plain files.
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/sweep"
)

func main() {
	option.Use(option.Flag)
	var profiles profiles
	root := newRootCommand()
	profiles.register(root)
	root.SetArgs(arguments())
	err := root.Execute()
	err = errors.Join(err, profiles.finish())
	var status exitStatus
	switch {
	case errors.As(err, &status):
		os.Exit(int(status))
	case err != nil:
		report(err, arguments())
		os.Exit(1)
	}
}

// report prints a failure as one line. Only what a sweep's program has printed keeps its own.
func report(err error, args []string) {
	message := withoutSecrets(err.Error(), args)
	lines := []string{oneLine(message)}
	if _, ok := errors.AsType[*sweep.ProgramError](err); ok {
		lines = strings.Split(message, "\n")
	}
	for i, line := range lines {
		lines[i] = quote.Printable(line)
	}
	fmt.Fprintln(os.Stderr, "halofs:", strings.Join(lines, "\n"))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "halofs",
		Short: "Show chunked scientific data as plain files",
		Long: `halofs mounts Zarr, NetCDF or GeoTIFF read-only, as plain files that any program
reads efficiently: time/ for clocks that step through a series, halo/ for stencils
that need each chunk with its neighbours.`,
		Example: `  halofs demo
  halofs info ocean.zarr
  halofs show ocean.zarr --var temperature
  halofs mount --daemon ocean.zarr ~/ocean
  halofs run ocean.zarr -- ncdump -h {}/time/series.nc`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("halofs {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlagError)
	groupFlagsInHelp(root)
	// One line for each command.
	root.AddCommand(
		newDemoCommand(),
		newMountCommand(),
		newUnmountCommand(),
		newRunCommand(),
		newServeCommand(),
		newStatusCommand(),
		newInfoCommand(),
		newShowCommand(),
		newPlanCommand(),
		newSweepCommand(),
		newTaskCommand(),
	)
	return acceptTypedForms(root)
}

// exitStatus ends the program with a status, when the cause has been reported already.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// withoutSecrets redacts the URLs among the arguments, which a message may echo when one is in the wrong place.
func withoutSecrets(message string, args []string) string {
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		if remote.IsURL(arg) {
			shown := remote.Redact(arg)
			message = strings.NewReplacer(strconv.Quote(arg), strconv.Quote(shown), arg, shown).Replace(message)
		}
	}
	return message
}

func oneLine(message string) string {
	lines := strings.FieldsFunc(message, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return quote.Printable(strings.Join(lines, " "))
}

// exactArgs accepts exactly the named arguments, and names those that are missing.
func exactArgs(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return fmt.Errorf("missing %s (usage: %s)", strings.Join(names[len(args):], " and "), cmd.UseLine())
		case len(args) > len(names) && names[0] == "SOURCE":
			return fmt.Errorf("too many arguments: if SOURCE is a pattern such as '*.nc', quote it (usage: %s)", cmd.UseLine())
		case len(args) > len(names):
			return fmt.Errorf("too many arguments (usage: %s)", cmd.UseLine())
		}
		return nil
	}
}
