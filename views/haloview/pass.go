package haloview

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/halofs/halofs/views/tree"
)

// recentTiles is how far out of order the readers of one pass may begin their tiles.
const recentTiles = 64

type tileID struct {
	folder folderID
	number int
}

// passes follows the reading of tiles. It decodes ahead of a reader that goes in
// plan order, and frees each source chunk once every tile that needs it has been read.
type passes struct {
	ahead  int // tiles to prefetch
	ledger *ledger

	mu     sync.Mutex // taken before the cache's lock
	recent *simplelru.LRU[tileID, struct{}]
	// finished tiles are only crossed off when another one begins, since programs
	// often open one tile twice, or in two formats.
	finished []*visit
}

func newPasses(ahead int) *passes {
	recent, _ := simplelru.NewLRU[tileID, struct{}](recentTiles, nil) // Fails only for a size below 1.
	return &passes{ahead: ahead, ledger: newLedger(), recent: recent}
}

// visit is one open tile. It begins at the first read of its data, and is
// finished after as many bytes as those have or at its close, which may come late.
type visit struct {
	passes *passes
	id     tileID
	tile   tile

	unread          atomic.Int64
	begun, complete atomic.Bool
}

func (p *passes) visit(id tileID, t tile) *visit { return &visit{passes: p, id: id, tile: t} }

// watch returns cells that report their reads to the visit.
func (v *visit) watch(cells tree.Content) tree.Content {
	v.unread.Add(cells.Size())
	return watched{cells, v}
}

type watched struct {
	tree.Content
	visit *visit
}

func (w watched) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	if !w.visit.begun.Swap(true) {
		w.visit.begin()
	}
	err := w.Content.ReadAt(ctx, dst, offset)
	if w.visit.unread.Add(-int64(len(dst))) <= 0 {
		w.visit.finish()
	}
	return err
}

func (v *visit) begin() {
	p := v.passes
	p.mu.Lock()
	finished := slices.DeleteFunc(p.finished, func(other *visit) bool { return other.id == v.id })
	p.finished = nil
	inOrder := p.recent.Contains(tileID{v.id.folder, v.id.number - 1})
	p.recent.Add(v.id, struct{}{})
	p.mu.Unlock()

	for _, done := range finished {
		p.ledger.crossOff(done, v)
	}
	if inOrder && p.ahead > 0 {
		v.prefetch()
	}
}

// prefetch starts with the tile itself, so that those ahead never take its room.
func (v *visit) prefetch() {
	p, t := v.passes, v.tile
	for number := v.id.number; number <= min(v.id.number+p.ahead, t.plan.Len()-1); number++ {
		var err error
		if t.Chunk, err = t.plan.Chunk(number); err != nil {
			return // Its own reader will be told.
		}
		p.mu.Lock()
		// Another reader may have got there first, and its chunks may be released by now.
		if number == v.id.number || !p.recent.Contains(tileID{v.id.folder, number}) {
			for _, variable := range t.variables {
				t.reader.Region(variable, t.selection(variable)).Prefetch()
			}
		}
		p.mu.Unlock()
	}
}

func (v *visit) finish() {
	if !v.begun.Load() || v.complete.Swap(true) {
		return
	}
	v.passes.mu.Lock()
	defer v.passes.mu.Unlock()
	v.passes.finished = append(v.passes.finished, v)
}
