package main

import (
	"io"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/halofs/halofs/internal/option"
)

// pythonFlags are how the Python package runs a sweep.
type pythonFlags struct {
	isCaller bool
	function int // the descriptor of a socket to the function's process, or 0
}

func (f *pythonFlags) register(flags *pflag.FlagSet) {
	flags.BoolFunc("python", "name options as Python's keywords, and draw a bar on standard output if that is a terminal", func(string) error {
		f.isCaller = true
		option.Use(option.Keyword)
		return nil
	})
	flags.IntVar(&f.function, "function", 0, "the kernel is a function at the other end of the socket with this `DESCRIPTOR`")
	_ = flags.MarkHidden("python")
	_ = flags.MarkHidden("function")
}

// progressTo returns where progress goes. Python reads standard error itself, to raise a failure.
func (f *pythonFlags) progressTo(log io.Writer) io.Writer {
	if f.isCaller && log != io.Discard && term.IsTerminal(int(os.Stdout.Fd())) {
		return os.Stdout
	}
	return log
}
