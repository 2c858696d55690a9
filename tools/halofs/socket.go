package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/halofs/halofs/internal/memory"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/socket"
)

// newSocketCommand is how the Python package opens a source.
func newSocketCommand() *cobra.Command {
	var flags mountFlags
	var address string
	cmd := &cobra.Command{
		Use:   "socket [flags] SOURCE",
		Short: "Serve a dataset to another program, with no mount",
		Long: `Serve a dataset on a Unix socket, and print its address as a line of JSON. Once standard input has
ended, end with the last connection.`,
		Hidden: true,
		Args:   exactArgs("SOURCE"),
		RunE: func(_ *cobra.Command, args []string) error {
			option.Use(option.Keyword)
			return serveSocket(&flags, args[0], address)
		},
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		option.Use(option.Keyword)
		return errors.New(option.Text(err.Error()))
	})
	cmd.Flags().AddFlagSet(socketFlags(&flags))
	cmd.Flags().StringVar(&address, "address", "", "the socket's `NAME` (default: a random one)")
	return cmd
}

// socketFlags are those of a mount that matter with no files.
func socketFlags(f *mountFlags) *pflag.FlagSet {
	all, kept := pflag.NewFlagSet("", pflag.ContinueOnError), pflag.NewFlagSet("", pflag.ContinueOnError)
	f.register(all)
	all.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "halo" && flag.Name != "allow-other" && flag.Name != "metrics" {
			kept.AddFlag(flag)
		}
	})
	return kept
}

func serveSocket(flags *mountFlags, source, address string) error {
	signal.Ignore(syscall.SIGPIPE) // Other processes may go on after the one that reads the log.
	callerDone, opened := make(chan struct{}), make(chan error, 1)
	go func() {
		_, _ = io.Copy(io.Discard, io.LimitReader(os.Stdin, 1))
		close(callerDone)
	}()
	s, budget := &session{}, flags.memory.apply()
	go func() { opened <- s.open(flags, source, budget) }()
	select {
	case <-callerDone:
		return nil
	case err := <-opened:
		if err != nil {
			return err
		}
	}
	defer s.tree.Close()
	keepSpareThreads()
	server, err := s.tree.Listen(originOf(source, address))
	if err != nil {
		return err
	}
	go memory.CollectOften(nil)
	if err := json.NewEncoder(os.Stdout).Encode(server.Address); err != nil {
		return err
	}
	<-callerDone
	server.CloseWhenUnused()
	return nil
}

// listen gives a mount its socket. The files work without one.
func (s *session) listen(f *mountFlags, source string) {
	var origin socket.Origin
	if f.open == nil {
		origin = originOf(source, "")
	}
	if _, err := s.tree.Listen(origin); err != nil {
		log.Printf("there is no socket for Python: %v", err)
	}
}

// originOf says how `halofs serve socket` would open what this process has.
func originOf(source, address string) socket.Origin {
	origin, wanted := socket.Origin{Address: address}, socketFlags(new(mountFlags))
	origin.Folder, _ = os.Getwd()
	cmd, args, err := newRootCommand().Find(arguments())
	if err != nil {
		return origin
	}
	_ = cmd.Flags().ParseAll(args, func(flag *pflag.Flag, value string) error { // They have been parsed before.
		if wanted.Lookup(flag.Name) != nil {
			origin.Arguments = append(origin.Arguments, "--"+flag.Name+"="+value)
		}
		return nil
	})
	origin.Arguments = append(origin.Arguments, "--", source)
	return origin
}
