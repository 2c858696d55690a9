package sweep

import (
	"errors"
	"fmt"

	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/sweep/internal/focal"
)

// Stencil says which cells are a cell's neighbours in space. Where a plan has halos along further dimensions, the
// same cells of the levels within them are neighbours too. The zero Stencil is none, and kernels refuse it.
type Stencil struct {
	shape  string
	radius int
}

const disc, ring = "disc", "ring"

// Disc is every other cell within k rings.
func Disc(k int) Stencil { return Stencil{disc, k} }

// Ring is the cells at exactly k rings.
func Ring(k int) Stencil { return Stencil{ring, k} }

// Halo is the width of a halo that covers the stencil. It is at least 1.
func (s Stencil) Halo() int { return max(s.radius, 1) }

func (s Stencil) String() string {
	if s.shape == "" {
		return "no stencil"
	}
	return fmt.Sprintf("%s %d", s.shape, s.radius)
}

func (s Stencil) check() error {
	switch {
	case s.shape == "":
		return errors.New("the kernel has no Stencil: give it one, such as Disc(1)")
	case s.radius < 0 || s == Ring(0):
		return fmt.Errorf("%s is no neighbourhood: a disc's radius starts at 0 and a ring's at 1", s)
	case s.radius > focal.MaxRadius:
		return fmt.Errorf("%s is past the limit of %d rings for a kernel", s, focal.MaxRadius)
	}
	return nil
}

func (s Stencil) window(spec planner.Spec) (*focal.Window, error) {
	if s.shape == ring {
		return focal.NewWindow(spec, planner.Ring(s.radius), false)
	}
	return focal.NewWindow(spec, planner.Disc(s.radius), true)
}

// listedWindow is for a kernel that visits every cell of it.
func (s Stencil) listedWindow(spec planner.Spec) (*focal.Window, error) {
	w, err := s.window(spec)
	if err == nil && w.Len() > focal.MaxListed {
		return nil, fmt.Errorf("a window of %d cells is past this kernel's limit of %d", w.Len(), focal.MaxListed)
	}
	return w, err
}
