package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/halofs/halofs/mount"
)

func newUnmountCommand() *cobra.Command {
	var lazy bool
	cmd := &cobra.Command{
		Use:     "unmount [flags] MOUNTPOINT",
		Aliases: []string{"umount"},
		Short:   "Unmount a dataset, or clear a mount whose server died",
		Example: `  halofs unmount ~/ocean
  halofs unmount --lazy ~/ocean`,
		Args:              exactArgs("MOUNTPOINT"),
		ValidArgsFunction: completeFolders,
		RunE: func(_ *cobra.Command, args []string) error {
			err := mount.Unmount(args[0], lazy)
			if busy, ok := errors.AsType[*mount.BusyError](err); ok && busy.Leaving {
				fmt.Fprintln(os.Stderr, "halofs:", oneLine(err.Error()))
				return nil
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&lazy, "lazy", false, "unmount even if it is in use; open files, and processes that have read series.zarr, are served to their end")
	return cmd
}

var completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
