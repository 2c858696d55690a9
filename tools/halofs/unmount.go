package main

import (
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
		RunE:              func(_ *cobra.Command, args []string) error { return mount.Unmount(args[0], lazy) },
	}
	cmd.Flags().BoolVar(&lazy, "lazy", false, "unmount even if it is in use; open files are served until they are closed")
	return cmd
}

var completeFolders = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
