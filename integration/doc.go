// Package integration tests halofs through real mounts, with the programs that its users run.
package integration
