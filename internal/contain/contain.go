// Package contain keeps a panic in a goroutine from ending the mount.
package contain

import (
	"fmt"
	"runtime/debug"
)

// Panics returns work with any panic turned into its error.
func Panics(work func() error) func() error {
	return func() (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		return work()
	}
}
