package planner

import (
	"fmt"

	"github.com/halofs/halofs/nd"
)

// Pad is what fills a halo past the end of a dimension. A cell axis has no end, nor has a dimension that wraps.
type Pad int

const (
	// Clip ends the tile with the data.
	Clip Pad = iota
	// PadMissing fills with missing cells. A Chunk picks the same cells as for PadEdge, and its reader blanks them.
	PadMissing
	// PadEdge repeats the last cell: a a | a b c.
	PadEdge
	// PadReflect mirrors about the last cell: c b | a b c.
	PadReflect
)

var padNames = []string{Clip: "none", PadMissing: "missing", PadEdge: "edge", PadReflect: "reflect"}

// ParsePad is the inverse of String.
func ParsePad(name string) (Pad, error) {
	for pad, known := range padNames {
		if name == known {
			return Pad(pad), nil
		}
	}
	return 0, fmt.Errorf("unknown padding %q: use missing, edge, reflect or none", name)
}

func (p Pad) String() string { return padNames[p] }

// source is the index that stands for one past either end.
func (p Pad) source(index, length int) int {
	if p != PadReflect || length == 1 {
		return min(max(index, 0), length-1)
	}
	period := 2 * (length - 1)
	index = max(index, -index) % period
	return min(index, period-index)
}

// widen gives owned indices a halo along a dimension that has ends. local and inside are places in the result.
func (p Pad) widen(owned nd.Range, width, length int) (cells nd.Runs, local, inside nd.Range) {
	wanted := nd.Range{Start: owned.Start - width, Stop: owned.Stop + width}
	present := wanted.Intersect(nd.Range{Stop: length})
	if p == Clip {
		wanted = present
	}
	for i := wanted.Start; i < present.Start; i++ {
		cells = cells.Append(p.source(i, length))
	}
	cells = append(cells, present)
	for i := present.Stop; i < wanted.Stop; i++ {
		cells = cells.Append(p.source(i, length))
	}
	local = nd.Range{Start: owned.Start - wanted.Start, Stop: owned.Stop - wanted.Start}
	return cells, local, nd.Range{Start: present.Start - wanted.Start, Stop: present.Stop - wanted.Start}
}
