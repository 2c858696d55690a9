package planner

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/contain"
	"github.com/halofs/halofs/nd"
)

// Cost is what one pass over a plan's tiles takes.
type Cost struct {
	Chunks     int
	OwnedCells int
	HaloCells  int
	// SourceChunks counts stored chunks once for each tile that needs them: the
	// number of reads with no cache. ForeignChunks counts those of them that
	// hold none of the tile's owned cells.
	SourceChunks  int
	ForeignChunks int
	// Bytes is the size of all the tiles' cells, and HaloBytes that of their halos.
	Bytes     int
	HaloBytes int
}

// maxCostBytes keeps every total within an int.
const maxCostBytes = 1 << 62

// totals adds up tiles. Over a box of chunks, each total is the product of those of its dimensions.
type totals struct{ cells, owned, sources, ownSources int }

func (t totals) plus(u totals) totals {
	return totals{t.cells + u.cells, t.owned + u.owned, t.sources + u.sources, t.ownSources + u.ownSources}
}

func (t totals) times(u totals) totals {
	return totals{t.cells * u.cells, t.owned * u.owned, t.sources * u.sources, t.ownSources * u.ownSources}
}

func totalsOf(tile, bare extent) totals {
	return totals{tile.length, bare.length, tile.sources, bare.sources}
}

// Cost plans the halos, in parallel and once for all time levels, and adds them up.
func (p *Plan) Cost(ctx context.Context) (Cost, error) {
	var sum totals
	for _, box := range p.boxes() {
		if visited := slices.Max(append(box.Shape(), p.spatial(box).Cells())); visited > MaxCostedChunks {
			return Cost{}, overLimit(fmt.Sprintf("a pass over %d chunks", visited), MaxCostedChunks, "chunks for a cost")
		}
		t, err := p.spatialTotals(ctx, box)
		if err != nil {
			return Cost{}, err
		}
		bytes := product(t.cells, max(p.spec.CellSize, 1))
		for d, chunks := range box {
			if !slices.Contains(p.spec.Space, d) {
				along := p.alongTotals(d, chunks)
				t, bytes = t.times(along), bytes*float64(along.cells)
			}
		}
		if bytes+product(sum.cells, max(p.spec.CellSize, 1)) > maxCostBytes {
			return Cost{}, overLimit("the size of all tiles", maxCostBytes, "bytes")
		}
		sum = sum.plus(t)
	}
	halo := sum.cells - sum.owned
	return Cost{
		Chunks: p.Len(), OwnedCells: sum.owned, HaloCells: halo,
		SourceChunks: sum.sources, ForeignChunks: sum.sources - sum.ownSources,
		Bytes: sum.cells * p.spec.CellSize, HaloBytes: halo * p.spec.CellSize,
	}, nil
}

// boxes covers the plan's chunks with few boxes of chunk indices.
func (p *Plan) boxes() []nd.Box {
	runs := nd.Runs{p.span}
	if p.list != nil {
		runs = nd.RunsOf(slices.Sorted(slices.Values(p.list.numbers)))
	}
	strides := nd.Strides(p.counts)
	var boxes []nd.Box
	for _, run := range runs {
		for run.Len() > 0 {
			// The box is whole along as many trailing dimensions as fit in the run.
			box := nd.Whole(p.counts)
			for d, i := range nd.Unravel(run.Start, p.counts) {
				box[d] = nd.Range{Start: i, Stop: i + 1}
				if run.Start%strides[d] == 0 && strides[d] <= run.Len() {
					box[d].Stop = min(i+run.Len()/strides[d], p.counts[d])
					break
				}
			}
			boxes = append(boxes, box)
			run.Start += box.Cells()
		}
	}
	return boxes
}

func (l *layout) alongTotals(d int, chunks nd.Range) totals {
	var sum totals
	for i := chunks.Start; i < chunks.Stop; i++ {
		sum = sum.plus(totalsOf(l.alongExtent(d, i), l.bareExtent(d, i)))
	}
	return sum
}

// spatialTotals adds up the spatial dimensions of a box of chunks.
func (l *layout) spatialTotals(ctx context.Context, box nd.Box) (totals, error) {
	shape := l.spatial(box).Shape()
	count := nd.Cells(shape)
	shares := make([]totals, min(count, runtime.GOMAXPROCS(0)))
	group, ctx := errgroup.WithContext(ctx)
	for worker := range shares {
		group.Go(contain.Panics(func() error {
			index := box.Start()
			for n := worker; n < count && ctx.Err() == nil; n += len(shares) {
				for k, i := range nd.Unravel(n, shape) {
					d := l.spec.Space[k]
					index[d] = box[d].Start + i
				}
				extents, err := l.extentsAt(index)
				if err != nil {
					return err
				}
				t := totals{1, 1, 1, 1}
				for _, d := range l.spec.Space {
					t = t.times(totalsOf(extents[d], l.bareExtent(d, index[d])))
				}
				shares[worker] = shares[worker].plus(t)
			}
			return ctx.Err()
		}))
	}
	err := group.Wait()
	var sum totals
	for _, share := range shares {
		sum = sum.plus(share)
	}
	return sum, err
}
