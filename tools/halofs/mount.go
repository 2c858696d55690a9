package main

import (
	"fmt"
	"log"
	"os"
	"syscall"

	"github.com/spf13/cobra"
)

func newMountCommand() *cobra.Command {
	var (
		flags   mountFlags
		daemon  bool
		logPath string
	)
	cmd := &cobra.Command{
		Use:   "mount [flags] SOURCE MOUNTPOINT",
		Short: "Mount a dataset",
		Long: `Mount a dataset read-only on an empty folder, which is made if it is absent, and serve it
until Ctrl-C or halofs unmount.

` + sourceHelp,
		Example: `  halofs mount ocean.zarr ~/ocean
  halofs mount --daemon --memory 2GiB 'output/*.nc' ~/ocean
  halofs mount --vars U,V --sel lat=30..50 s3://bucket/ocean.zarr ~/ocean`,
		Args: exactArgs("SOURCE", "MOUNTPOINT"),
		RunE: func(_ *cobra.Command, args []string) error {
			if isDaemon() {
				syscall.CloseOnExec(readyDescriptor)
			} else if daemon {
				return launchDaemon(args[0], args[1])
			}
			return mountAndServe(&flags, args[0], args[1], logPath)
		},
	}
	flags.register(cmd.Flags())
	cmd.Flags().BoolVar(&daemon, "daemon", false, "return once the mount answers, and serve it in the background")
	cmd.Flags().StringVar(&logPath, "log", "",
		"append the log to this `FILE` (default: standard error, or with --daemon a file in ~/.local/state/halofs)")
	return cmd
}

func mountAndServe(flags *mountFlags, source, mountpoint, logPath string) (err error) {
	var logFile *os.File
	if logPath != "" {
		if logFile, err = openLog(logPath); err != nil {
			return fmt.Errorf("--log: %w", err)
		}
	}
	signals := stopSignals()
	s, err := flags.start(signals, source, mountpoint)
	if err != nil {
		return err
	}
	defer s.close()

	if isDaemon() {
		if logFile == nil {
			if logFile, err = openDaemonLog(s.Mountpoint()); err != nil {
				return fmt.Errorf("cannot write a log, so name one with --log: %w", err)
			}
		}
		fmt.Fprintf(os.Stderr, "Mounted %s on %s (pid %d, log %s)\n", s.name, s.Mountpoint(), os.Getpid(), logFile.Name())
		err = daemonReady(logFile)
	} else {
		fmt.Fprintf(os.Stderr, "Mounted %s on %s. Ctrl-C unmounts.\n", s.name, s.Mountpoint())
		if logFile != nil {
			err = redirectOutput(logFile)
		}
	}
	if err != nil {
		return err
	}
	if logFile != nil {
		log.Printf("mounted %s on %s (pid %d)", s.name, s.Mountpoint(), os.Getpid())
	}
	s.serve(signals)
	return nil
}
