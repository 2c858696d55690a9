package main

import (
	"github.com/spf13/pflag"

	"github.com/halofs/halofs/internal/memory"
)

// memoryFlag is --memory, for every command that decodes data.
type memoryFlag struct{ bytes int64 }

func (m *memoryFlag) register(flags *pflag.FlagSet) {
	flags.Var(m, "memory", "ceiling on decoded data held, such as 2GiB (default: a quarter of what the process may use)")
}

// budget is the flag's value in bytes, or its default.
func (m *memoryFlag) budget() int64 {
	if m.bytes > 0 {
		return m.bytes
	}
	return memory.Available() / 4
}

// apply returns the budget, and holds the whole process close to it.
func (m *memoryFlag) apply() int64 {
	budget := m.budget()
	memory.LimitRuntime(budget)
	return budget
}

func (m *memoryFlag) Set(text string) (err error) {
	m.bytes, err = memory.Parse(text)
	return err
}

func (m *memoryFlag) String() string { return "" }

func (m *memoryFlag) Type() string { return "SIZE" }
