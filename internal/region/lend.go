package region

import (
	"context"

	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// Lend implements tree.Lender, for a region that is one unbroken run of a chunk's cells.
func (r *Region) Lend(ctx context.Context, offset int64, length int) (loan tree.Loan, err error) {
	if r.Size() > int64(r.chunked.variable.ChunkBytes()) {
		return loan, nil
	}
	r.gather(0, nd.Cells(r.shape), func(g *gather) bool {
		dims := g.dims[:len(r.shape)]
		if len(g.pieces) > 1 || !isOneRun(dims) {
			return false
		}
		if follower, _ := ctx.Value(followerKey{}).(*Follower); follower != nil {
			follower.reads(r.chunked, g.keys, length/r.cellSize())
		}
		chunk, release, failure := r.cache.Borrow(ctx, g.keys[0])
		if err = failure; err != nil {
			return false
		}
		if r.chunked.variable.Time != nil {
			g.narrow(dims, r.chunked.Time.Chunk(g.keys[0].Slab), chunk.Levels)
		}
		for _, d := range dims {
			offset += int64(d.Spans[0].From * d.SrcStride * r.cellSize())
		}
		loan = tree.Loan{Data: chunk.Data[offset:][:length], Return: release}
		return false
	})
	return loan, err
}

func isOneRun(dims []nd.Dim) bool {
	for _, d := range dims {
		if len(d.Spans) > 1 || d.Spans[0].Len > 1 && d.SrcStride != d.DstStride {
			return false
		}
	}
	return true
}
