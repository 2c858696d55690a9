//go:build !cgo

package h3

import (
	"errors"

	"github.com/halofs/halofs/planner"
)

// New refuses every level, since this build lacks the H3 library.
func New(int) (planner.Labelled, error) {
	return nil, errors.New("H3 grids need a build with cgo: use the release binary, or build with CGO_ENABLED=1")
}
