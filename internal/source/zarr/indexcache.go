package zarr

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/halofs/halofs/internal/store"
)

const (
	indexCacheBytes    = 8 << 20
	indexEntryOverhead = 256
)

// openShard is a shard's index, which holds for one version of the object only.
type openShard struct {
	index shardIndex   // nil if the shard is absent
	stamp store.Object // without data
}

func (s *openShard) bytes() int { return len(s.index) + indexEntryOverhead }

// indexCache keeps the indexes of one source within indexCacheBytes, or else only the latest.
type indexCache struct {
	loads singleflight.Group

	mu     sync.Mutex // guards shards and bytes
	shards *simplelru.LRU[string, *openShard]
	bytes  int
}

func newIndexCache() *indexCache {
	c := &indexCache{}
	c.shards, _ = simplelru.NewLRU(math.MaxInt, func(_ string, shard *openShard) { c.bytes -= shard.bytes() })
	return c
}

func (c *indexCache) cached(key string) (*openShard, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shards.Get(key)
}

// get loads an index once for all who ask at the same time.
func (c *indexCache) get(ctx context.Context, key string, load func() (*openShard, error)) (*openShard, error) {
	if shard, ok := c.cached(key); ok {
		return shard, nil
	}
	for {
		led := false
		shard, err, _ := c.loads.Do(key, func() (any, error) {
			if shard, ok := c.cached(key); ok {
				return shard, nil
			}
			led = true
			shard, err := load()
			if err == nil {
				c.add(key, shard)
			}
			return shard, err
		})
		// Another reader's giving up is no reason for this one to.
		if led || ctx.Err() != nil || !errors.Is(err, context.Canceled) {
			return shard.(*openShard), err
		}
	}
}

func (c *indexCache) add(key string, shard *openShard) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shards.Add(key, shard)
	for c.bytes += shard.bytes(); c.bytes > indexCacheBytes && c.shards.Len() > 1; {
		c.shards.RemoveOldest()
	}
}

// drop forgets an index, unless a newer one has taken its place.
func (c *indexCache) drop(key string, shard *openShard) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if held, _ := c.shards.Peek(key); held == shard {
		c.shards.Remove(key)
	}
}
