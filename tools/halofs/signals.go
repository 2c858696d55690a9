package main

import (
	"os"
	"os/signal"
	"syscall"
)

// stopping lists the signals that ask a command to stop. Catching a hangup that is ignored would undo nohup.
func stopping() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}

// stopSignals catches the signals that would otherwise end the program and leave a dead mount.
func stopSignals() chan os.Signal {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // Whoever reads the log may go away.
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stopping()...)
	return signals
}
