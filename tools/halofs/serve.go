package main

import (
	"encoding/json"
	"log"
	"os"
	"syscall"

	"github.com/spf13/cobra"
)

// newServeCommand is how the Python package mounts.
func newServeCommand() *cobra.Command {
	var flags mountFlags
	cmd := &cobra.Command{
		Use:   "serve [flags] SOURCE [MOUNTPOINT]",
		Short: "Mount a dataset on behalf of another program",
		Long: `Mount a dataset and print the mountpoint as a line of JSON. At a byte or the end of standard
input, unmount, print an empty line, and serve the files that are still open until they close.`,
		Hidden: true,
		Args:   cobra.RangeArgs(1, 2),
		RunE:   func(_ *cobra.Command, args []string) error { return serveCaller(&flags, args) },
	}
	flags.register(cmd.Flags())
	cmd.AddCommand(newSocketCommand())
	return cmd
}

func serveCaller(flags *mountFlags, args []string) error {
	signals := stopSignals()
	go func() {
		_, _ = os.Stdin.Read(make([]byte, 1))
		signals <- syscall.SIGHUP
	}()
	flags.options.Caller = os.Getppid()
	s, err := flags.startAnywhere(signals, args[0], args[1:])
	if err != nil {
		return err
	}
	defer s.close()
	if err := json.NewEncoder(os.Stdout).Encode(s.Mountpoint()); err != nil {
		return err
	}

	select {
	case <-signals:
	case <-s.Done():
	}
	if err := s.Detach(); err != nil {
		log.Print(err)
	}
	_, _ = os.Stdout.WriteString("\n") // The caller may be gone.
	select {
	case <-signals:
	case <-s.Unused():
	case <-s.Done():
	}
	return nil
}
