package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/demo"
	"github.com/halofs/halofs/internal/quote"
	"github.com/halofs/halofs/tools/halofs/internal/picture"
)

// demoTour is a format for the mountpoint, quoted for a shell.
const demoTour = `Mounted the demo: two days of hourly currents (U, V) and temperature over a seabed.
In another terminal, try:

  cd %s
  cat README.txt
  ls time time/levels halo/1/elevation

  # The whole series as one file, decoded as it is read
  ncdump -h time/series.nc
  python3 -c "import numpy as np; print(np.load('time/U.npy', mmap_mode='r')[5, 180, 360])"

  # The levels that are held now, and any time between two levels
  ls time/window
  cat time/at/2021-03-01T05:20/bracket.json

  # One chunk of the seabed with a ring of its neighbours' cells
  gdalinfo halo/1/elevation/0.1.tif

  # A picture of any variable, time and region
  halofs show dataset.nc --var U --sel time=2021-03-02T12:00,lat=0..60

  cat stats.json
  cd -    # A shell inside the mount keeps it busy

Ctrl-C unmounts.
`

func newDemoCommand() *cobra.Command {
	var flags mountFlags
	var ocean *dataset.Dataset
	flags.open = func(ctx context.Context) (_ *dataset.Dataset, err error) {
		ocean, err = dataset.New(ctx, demo.Name, demo.Source(), flags.source.Options)
		return ocean, err
	}
	cmd := &cobra.Command{
		Use:   "demo [flags] [MOUNTPOINT]",
		Short: "Mount a built-in dataset and print what to try",
		Long:  "Mount a small made-up ocean, on a temporary folder unless MOUNTPOINT is given, until Ctrl-C.",
		Example: `  halofs demo
  halofs demo --sel lat=30..50 ~/ocean`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolders,
		RunE: func(cmd *cobra.Command, args []string) error {
			signals := stopSignals()
			s, err := flags.startAnywhere(signals, "", args)
			if err != nil {
				return err
			}
			defer s.close()
			showDemo(cmd.Context(), ocean, flags.memory.budget())
			fmt.Printf(demoTour, quote.Shell(s.Mountpoint()))
			s.serve(signals)
			return nil
		},
	}
	flags.register(cmd.Flags())
	return cmd
}

// showDemo draws the temperature where the output has colours. The tour does without, if a subset has left none to draw.
func showDemo(ctx context.Context, ocean *dataset.Dataset, budget int64) {
	const columns = 72
	v, err := ocean.Variable("temperature")
	if err != nil || coloursOf(os.Stdout) == picture.NoColours {
		return
	}
	d := &drawing{ds: ocean, v: v, room: size{min(terminalRoom(os.Stdout).width, columns), columns / 2}, budget: budget}
	if p, err := d.draw(ctx); err == nil {
		_ = p.WriteText(os.Stdout, coloursOf(os.Stdout))
		fmt.Println()
	}
}
