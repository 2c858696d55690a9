package tile

import (
	"context"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/dataset"
	"github.com/halofs/halofs/internal/region"
	"github.com/halofs/halofs/planner"
	"github.com/halofs/halofs/views/tree"
)

const (
	// recentTiles is how far out of order the readers of one pass may begin their tiles.
	recentTiles = 64
	// remoteTiles is the tiles to prefetch from a remote source: enough requests at once to hide their latency.
	remoteTiles = 8
)

// A Pass is the reading of a plan's tiles, in any order and by any number of readers.
type Pass struct {
	// Name tells the passes of one Policy apart. Those of one name have the same tiles and variables.
	Name string
	Plan *planner.Plan
	// Variables are read for each tile. The plan is of the first.
	Variables []*dataset.Variable
}

// tileID names a tile by its place in its pass's plan.
type tileID struct {
	pass  string
	place int
}

// PolicyOptions says who reads the tiles.
type PolicyOptions struct {
	NoPrefetch bool
	// Workers is how many tiles the caller itself reads at once, in a single pass. It is 0 where other programs read them.
	Workers int
	// DropFirstPass keeps chunks only once tiles are read again. Fresh memory costs as much as decoding a fast codec.
	DropFirstPass bool
}

// A Policy decides what the cache holds during passes. It decodes ahead of a
// reader that goes in plan order, and lets go of each source chunk once every tile that
// needs it has been read. That chunk is evicted unless it may well be read again. It is safe for concurrent use.
type Policy struct {
	reader        *region.Reader
	ahead         int  // tiles to prefetch
	once          bool // each tile is read once
	dropFirstPass bool

	mu     sync.Mutex // guards the rest, and is taken before the cache's lock
	ledger *ledger
	recent *lru.Cache[tileID, struct{}] // the tiles begun last
	habits *lru.Cache[string, *habits]  // by the name of the pass
	// Programs often open one tile twice, or in two formats. So a finished
	// tile's chunks are only released when another tile begins.
	finished []*Visit
}

// NewPolicy returns a policy for the cache that reader reads ds through.
func NewPolicy(ds *dataset.Dataset, reader *region.Reader, options PolicyOptions) *Policy {
	p := &Policy{reader: reader, ledger: newLedger(), once: options.Workers > 0, dropFirstPass: options.DropFirstPass}
	switch {
	case options.NoPrefetch:
	case ds.Remote:
		p.ahead = max(remoteTiles, options.Workers)
	case options.Workers == 0: // Workers keep the processors busy as it is.
		p.ahead = 1
	}
	p.recent, _ = lru.New[tileID, struct{}](recentTiles) // Fails only for a size below 1.
	p.habits, _ = lru.New[string, *habits](maxPasses)
	return p
}

// A Visit is one reading of one tile. Only the first call of Begin and of Finish counts.
type Visit struct {
	policy *Policy
	pass   Pass
	id     tileID
	chunk  *planner.Chunk

	begun, finished atomic.Bool
	unread          atomic.Int64 // bytes of the contents that watch has returned
}

// Visit prepares to read chunk, which is pass.Plan.Chunk(place).
func (p *Policy) Visit(pass Pass, place int, chunk *planner.Chunk) *Visit {
	return &Visit{policy: p, pass: pass, id: tileID{pass.Name, place}, chunk: chunk}
}

// Begin says that the tile's cells are about to be read.
func (v *Visit) Begin() {
	if v.begun.Swap(true) {
		return
	}
	p := v.policy
	p.mu.Lock()
	p.releaseFinished(v)
	inOrder := p.recent.Contains(tileID{v.id.pass, v.id.place - 1})
	p.habitsOf(v.pass).begin(v.id.place, !inOrder && !p.recent.Contains(tileID{v.id.pass, v.id.place + 1}) && !p.recent.Contains(v.id))
	p.recent.Add(v.id, struct{}{})
	p.mu.Unlock()
	if inOrder && p.ahead > 0 {
		v.prefetch()
	}
}

func (p *Policy) habitsOf(pass Pass) *habits {
	h, ok := p.habits.Get(pass.Name)
	if !ok {
		h = newHabits(pass)
		p.habits.Add(pass.Name, h)
	}
	return h
}

// Finish says that the tile's cells have been read. It does nothing before Begin.
func (v *Visit) Finish() {
	if !v.begun.Load() || v.finished.Swap(true) {
		return
	}
	v.policy.mu.Lock()
	defer v.policy.mu.Unlock()
	v.policy.finished = append(v.policy.finished, v)
}

// Flush releases what the finished tiles leave unneeded, for a caller that begins no more.
func (p *Policy) Flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.releaseFinished(nil)
}

func (p *Policy) releaseFinished(next *Visit) {
	for _, v := range p.finished {
		if next == nil || next.id != v.id {
			v.release(next)
		}
	}
	p.finished = nil
}

func (v *Visit) prefetch() {
	p := v.policy
	v.prefetchTile(v.chunk) // First, so that the tiles ahead never take its room.
	for place := v.id.place + 1; place <= v.id.place+p.ahead && place < v.pass.Plan.Len(); place++ {
		chunk, err := v.pass.Plan.Chunk(place)
		if err != nil {
			return // The tile's own reader meets the error again.
		}
		p.mu.Lock()
		// Another reader may have got there first, and its chunks may be released by now.
		if !p.recent.Contains(tileID{v.id.pass, place}) {
			v.prefetchTile(chunk)
		}
		p.mu.Unlock()
	}
}

func (v *Visit) prefetchTile(chunk *planner.Chunk) {
	for _, variable := range v.pass.Variables {
		v.policy.reader.Region(variable, Align(chunk.Cells, v.pass.Variables[0], variable)).Prefetch()
	}
}

// watch returns cells that begin the visit at their first read. They finish it
// once as many bytes have been read as they hold, since a file's close may come late.
func (v *Visit) watch(cells tree.Content) tree.Content {
	v.unread.Add(cells.Size())
	return tree.Cells(int(cells.Size()), 1, func(ctx context.Context, dst []byte, offset int) error {
		v.Begin()
		err := cells.ReadAt(ctx, dst, int64(offset))
		if err == nil && v.unread.Add(-int64(len(dst))) <= 0 {
			v.Finish()
		}
		return err
	})
}
