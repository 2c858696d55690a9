package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"
)

// profiles are what --cpu-profile and --heap-profile ask of any command, for go tool pprof.
type profiles struct {
	cpuPath, heapPath string
	cpu, heap         *os.File
}

func (p *profiles) register(root *cobra.Command) {
	root.PersistentFlags().StringVar(&p.cpuPath, "cpu-profile", "", "write a CPU profile of the whole run to this `FILE`")
	root.PersistentFlags().StringVar(&p.heapPath, "heap-profile", "", "write a heap profile to this `FILE` at the end")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if wantsDaemon, _ := cmd.Flags().GetBool("daemon"); wantsDaemon && !isDaemon() {
			return nil // The daemon takes them.
		}
		return p.start()
	}
}

func (p *profiles) start() (err error) {
	if p.heapPath != "" {
		if p.heap, err = os.Create(p.heapPath); err != nil {
			return fmt.Errorf("--heap-profile: %w", err)
		}
	}
	if p.cpuPath == "" {
		return nil
	}
	if p.cpu, err = os.Create(p.cpuPath); err != nil {
		return fmt.Errorf("--cpu-profile: %w", err)
	}
	return pprof.StartCPUProfile(p.cpu)
}

func (p *profiles) finish() (err error) {
	if p.cpu != nil {
		pprof.StopCPUProfile()
		err = p.cpu.Close()
	}
	if p.heap != nil {
		// With no collection here, it shows the heap at the last one, when the work was under way.
		err = errors.Join(err, pprof.WriteHeapProfile(p.heap), p.heap.Close())
	}
	return err
}
