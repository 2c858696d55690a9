package hdf5

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A file keeps this much of its chunk indexes: the paths to the chunks in use.
const (
	nodeCacheBytes = 256 << 10
	nodeOverhead   = 160
)

type nodeKey struct {
	structure
	at   Address
	size uint64
}

// nodeCache holds checked nodes of chunk indexes.
type nodeCache struct {
	mu    sync.Mutex
	nodes *simplelru.LRU[nodeKey, []byte]
	bytes int
}

// node is the fetcher for chunk indexes.
func (f *File) node(s structure, at Address, size uint64) (*cursor, error) {
	key := nodeKey{s, at, size}
	if body, ok := f.nodes.get(key); ok {
		return f.cursor(body), nil
	}
	c, err := f.fetch(s, at, size)
	if err == nil {
		f.nodes.add(key, c.rest)
	}
	return c, err
}

func (cache *nodeCache) get(key nodeKey) ([]byte, bool) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.nodes == nil {
		return nil, false
	}
	return cache.nodes.Get(key)
}

func (cache *nodeCache) add(key nodeKey, body []byte) {
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.nodes == nil {
		cache.nodes, _ = simplelru.NewLRU[nodeKey, []byte](math.MaxInt, nil) // fails only for a size below 1
	}
	if len(body) > nodeCacheBytes/2 || cache.nodes.Contains(key) {
		return
	}
	cache.nodes.Add(key, body)
	for cache.bytes += len(body) + nodeOverhead; cache.bytes > nodeCacheBytes; {
		_, oldest, _ := cache.nodes.RemoveOldest()
		cache.bytes -= len(oldest) + nodeOverhead
	}
}
