package region

import (
	"context"
	"sync/atomic"

	"github.com/halofs/halofs/cache"
	"github.com/halofs/halofs/nd"
	"github.com/halofs/halofs/views/tree"
)

// A Follower stands for a reader whose every read is seen, such as a process that reads a file by
// direct I/O. Its reads move the clocks of the data variables along time, which prefetch the columns
// that it uses and let go of the slabs that it has left. It is safe for concurrent use.
type Follower struct {
	reader  *Reader
	process cache.Reader
	selects bool // each read is a whole selection, and no piece of a file
}

// Follower returns the follower of a process, or of an unknown one for nil. It needs no closing.
func (r *Reader) Follower(process tree.Process) Follower { return Follower{r, process, false} }

// Selector is Follower for a process that asks for whole selections.
func (r *Reader) Selector(process tree.Process) Follower { return Follower{r, process, true} }

// A selection of this many cells from a level or two is a model's step. Fewer may be a station's, whose
// chunks are worth keeping for the next station. Fresh memory costs as much as decoding a fast codec.
const stepCells = 256

// Follow opens content for a reader whose every read is seen. Each Region that a read
// reaches, through any conversions and parts, tells the reader's Follower of its chunks.
func (r *Reader) Follow(content tree.Content, by tree.Opener) tree.Handle {
	return &followed{Content: content, follower: r.Follower(by.Who())}
}

// Context returns a context under which a Region tells f of the chunks that it reads.
func (f Follower) Context(parent context.Context) context.Context {
	return &following{parent, f}
}

// reads says that the reader now reads a number of cells, out of chunks that are distinct and ascend by slab and
// then by column.
func (f Follower) reads(c *chunked, chunks []cache.Key, cells int) {
	if c.window == nil {
		return
	}
	share := float64(cells) / float64(c.levelCells) / float64(len(chunks))
	if f.selects && cells >= stepCells && chunks[len(chunks)-1].Slab-chunks[0].Slab <= 1 {
		share = 0
	}
	// Slabs that lie apart may belong to different clocks.
	for start, i := 0, 1; start < len(chunks); i++ {
		if i == len(chunks) || chunks[i].Slab > chunks[i-1].Slab+1 {
			slabs := nd.Range{Start: chunks[start].Slab, Stop: chunks[i-1].Slab + 1}
			c.window.Touch(cache.Touch{Reader: f.process, Chunks: chunks[start:i], Slabs: slabs, Share: share * float64(i-start)}).Apply()
			start = i
		}
	}
}

type following struct {
	context.Context
	follower Follower
}

type followerKey struct{}

func (f *following) Value(key any) any {
	if key == (followerKey{}) {
		return &f.follower
	}
	return f.Context.Value(key)
}

type followed struct {
	tree.Content
	follower Follower
	last     atomic.Pointer[following] // Most reads have the context of the one before, and then allocate nothing.
}

func (f *followed) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	return f.Content.ReadAt(f.context(ctx), dst, offset)
}

func (f *followed) Lend(ctx context.Context, offset int64, length int) (tree.Loan, error) {
	return tree.Lend(f.context(ctx), f.Content, offset, length)
}

func (f *followed) context(parent context.Context) context.Context {
	last := f.last.Load()
	if last == nil || last.Context != parent {
		last = &following{parent, f.follower}
		f.last.Store(last)
	}
	return last
}

func (*followed) Close() error { return nil }
