package sweep

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/planner"
)

// A reach is found by running a job on one sample with a wide halo, and then with narrow ones until one gives the same.

// The halo that the others are compared with starts between the first two widths, and grows to the third.
var (
	rasterWidths = [3]int{16, 256, 1024}
	ringWidths   = [3]int{8, 8, 128}
	levelWidths  = [3]int{8, 64, 256}
)

var errUnbounded = errors.New("the reach has no end")

// A search is for the reach along some dimensions: the grid's, or one other.
type search struct {
	*sampler
	spec    planner.Spec
	owned   nd.Box
	dims    []int
	onCells bool
}

func widened(spec planner.Spec, dims []int, width int) planner.Spec {
	if slices.Contains(spec.Space, dims[0]) {
		spec.Halo = width
		return spec
	}
	along := make([]int, len(spec.Tiles))
	copy(along, spec.Along)
	along[dims[0]], spec.Along = width, along
	return spec
}

// reach returns the narrowest halo, of at least 1, that gives the owned cells their final values.
func (p *sampler) reach(ctx context.Context, spec planner.Spec, owned nd.Box, dims []int) (int, error) {
	_, cellDim := p.plan.CellAxis()
	s := &search{p, spec, owned, dims, dims[0] == cellDim}
	wide, widest := s.widths()
	p.together(func() { s.at(ctx, wide) }, func() { s.at(ctx, 1) })
	if err := s.at(ctx, wide).err; err != nil {
		return 0, err
	}
	for ; ; wide = min(4*wide, widest) {
		reference := s.at(ctx, wide)
		if errors.Is(reference.err, errNoRoom) {
			return 0, errNoRoom
		} else if reference.err != nil {
			return 0, errUnbounded
		}
		isLast := wide == widest || s.covers(reference)
		// A window that is larger than the tile may leave every cell missing, under any narrower halo too.
		if isFlat(reference.values) && p.varied && !isLast && wide < rasterWidths[1] {
			continue
		}
		limit := wide / 2
		if wide == s.edge() {
			limit = wide - 1
		}
		if width := s.settle(ctx, reference, 1, limit, false); width > 0 {
			// The tail of a Gaussian is lost in rounding, but a running mean never gives the same bits.
			return cmp.Or(s.settle(ctx, reference, width, min(limit, 2*width), true), width), nil
		}
		if isLast || ctx.Err() != nil {
			return 0, errUnbounded
		}
	}
}

func (s *search) at(ctx context.Context, width int) trial {
	return s.try(ctx, widened(s.spec, s.dims, width), s.owned)
}

// edge is the width at which the sample holds all there is, or one more would begin a second turn round a seam.
func (s *search) edge() int {
	edge, turn := 0, planner.MaxHalo
	for _, d := range s.dims {
		length, owned := s.spec.Tiles[d].Len(), s.owned[d]
		if edge = max(edge, owned.Start, length-owned.Stop); s.wraps(d) && owned.Len() < length {
			turn = min(turn, (length-owned.Len()-1)/2)
		} else if s.wraps(d) {
			edge = max(edge, length/2)
		}
	}
	return max(min(edge, turn), 2)
}

// widths starts as wide as is cheap: a result that depends on the tile's highest cell shows that only if the halo holds a higher.
func (s *search) widths() (first, widest int) {
	widths := levelWidths
	if s.onCells {
		return ringWidths[0], ringWidths[2]
	} else if len(s.dims) == 2 {
		widths = rasterWidths
	}
	for first = widths[1]; first > widths[0]; first /= 2 {
		spec, shape := widened(s.spec, s.dims, first), s.owned.Shape()
		for d := range shape {
			shape[d] = min(shape[d]+2*spec.Width(d), 2*spec.Tiles[d].Len())
		}
		if nd.Cells(shape) <= cheapCells && 2*s.workspace.of(shape, s.owned.Shape()) <= s.tileRoom {
			break
		}
	}
	return min(first, s.edge()), min(widths[2], s.edge())
}

func (s *search) covers(t trial) bool {
	return s.onCells && t.shape[s.dims[0]] == s.spec.Tiles[s.dims[0]].Len()
}

// settle widens a halo until the owned cells are the reference's, and returns its width, or 0 past limit.
func (s *search) settle(ctx context.Context, reference trial, width, limit int, exactly bool) int {
	for previous := 0; width <= limit && ctx.Err() == nil; {
		depth, _ := s.compare(s.at(ctx, width), reference, exactly)
		if depth == 0 {
			if previous > 0 && (s.covers(s.at(ctx, width)) || s.isLeap(ctx, previous, width, reference, exactly)) {
				return 0
			}
			return width
		}
		// A changed cell that lies depth cells inside needs that much more halo. Where depth is unknown, it is a guess.
		if s.onCells || s.at(ctx, width).err != nil {
			depth = max(width/2, 1)
		}
		previous, width = width, width+depth
	}
	return 0
}

// compare returns how far inside the owned cells the deepest change lies, or 0 if there is none, and the share that has changed.
func (s *search) compare(t, reference trial, exactly bool) (depth int, share float64) {
	if t.err != nil {
		return 1, 0 // The tile may be too small for the program.
	}
	shape := s.owned.Shape()
	strides, count := nd.Strides(shape), 0
	changes(t.values, reference, exactly, func(place int) {
		inside := nd.Cells(shape)
		for _, d := range s.dims {
			i := place / strides[d] % shape[d]
			inside = min(inside, i+1, shape[d]-i)
		}
		depth, count = max(depth, inside), count+1
	})
	return depth, float64(count) / float64(len(t.values))
}

// isLeap reports whether cells all over the sample took their final values at once. Under a true
// reach those at the rim are the last, so some ring only held what the whole tile is scaled by.
func (s *search) isLeap(ctx context.Context, previous, width int, reference trial, exactly bool) bool {
	const allOver = 0.8
	withRim, bare := 1, 1
	for _, d := range s.dims {
		withRim, bare = withRim*(s.owned[d].Len()+2), bare*s.owned[d].Len()
	}
	if narrow := s.at(ctx, 1); s.onCells && narrow.shape != nil {
		withRim = narrow.shape[s.dims[0]]
	}
	if _, share := s.compare(s.at(ctx, previous), reference, exactly); share < allOver || 4*withRim > 7*bare {
		return false
	}
	_, share := s.compare(s.at(ctx, width-1), reference, exactly)
	return share == 0 || share >= allOver
}
