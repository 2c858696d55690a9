package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"
)

func newRunCommand() *cobra.Command {
	var flags mountFlags
	cmd := &cobra.Command{
		Use:   "run [flags] SOURCE -- COMMAND [ARG...]",
		Short: "Mount a dataset for the length of one command",
		Long: `Mount a dataset on a temporary folder, run a command, unmount, and exit with the command's
status. {} in an ARG and $HALOFS_MOUNT name the folder. Where this user may not mount, only
the command sees the mount, in a user namespace of its own.

` + sourceHelp,
		Example: `  halofs run ocean.zarr -- ncdump -h {}/time/series.nc
  halofs run ocean.zarr -- cdo timmean {}/time/series.nc mean.nc
  halofs run --memory 8GiB 'output/*.nc' -- mpirun -n 4 ./model {}/time/series.nc`,
		Args: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash < 0 || dash == len(args) {
				return fmt.Errorf("missing -- COMMAND (usage: %s)", cmd.UseLine())
			}
			return exactArgs("SOURCE")(cmd, args[:dash])
		},
		RunE: func(_ *cobra.Command, args []string) error { return runWithMount(&flags, args[0], args[1], args[2:]) },
	}
	flags.register(cmd.Flags())
	return cmd
}

func runWithMount(flags *mountFlags, source, name string, args []string) error {
	cmd := exec.Command(name)
	if _, err := exec.LookPath(name); err != nil {
		return cannotRun(name, err)
	}
	flags.command = func(mountpoint string) *exec.Cmd {
		for _, arg := range args {
			cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "{}", mountpoint))
		}
		cmd.Env = append(os.Environ(), "HALOFS_MOUNT="+mountpoint)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		return cmd
	}
	signals := stopSignals()
	s, err := flags.startAnywhere(signals, source, nil)
	if err != nil {
		return err
	}
	defer s.close()

	// Schedulers warn a job with the user signals. The mount must outlast the command, whatever ends it.
	signal.Notify(signals, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	if err := s.StartCommand(); err != nil {
		return cannotRun(name, err)
	}
	go func() {
		for received := range signals {
			if fromKeyboard := received == syscall.SIGINT || received == syscall.SIGQUIT; !fromKeyboard || !inForeground() {
				_ = cmd.Process.Signal(received) // It may have ended already.
			}
		}
	}()
	return statusOf(cmd.Wait())
}

// cannotRun reports a command that does not start, with a shell's status for that.
func cannotRun(name string, err error) error {
	fmt.Fprintf(os.Stderr, "halofs: cannot run %s: %v\n", name, errors.Unwrap(err))
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return exitStatus(127)
	}
	return exitStatus(126)
}

// inForeground says whether the terminal sends Ctrl-C to this process's group, the command included.
func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == unix.Getpgrp()
}

// statusOf turns the result of waiting for a process into the status that a shell would give.
func statusOf(err error) error {
	exited, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status := exited.Sys().(syscall.WaitStatus); status.Signaled() {
		return exitStatus(128 + status.Signal())
	}
	return exitStatus(exited.ExitCode())
}
