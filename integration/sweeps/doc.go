// Package sweeps tests the sweep command with real programs, Slurm and the stored state of earlier releases.
package sweeps
