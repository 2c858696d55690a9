package hdf5

import "github.com/halofs/halofs/internal/bytelru"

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
type nodeCache = bytelru.Cache[nodeKey, []byte]

func newNodeCache() *nodeCache {
	return bytelru.New[nodeKey](nodeCacheBytes, func(body []byte) int { return len(body) + nodeOverhead })
}

// node is the fetcher for chunk indexes.
func (f *File) node(s structure, at Address, size uint64) (*cursor, error) {
	key := nodeKey{s, at, size}
	if body, ok := f.nodes.Get(key); ok {
		return f.cursor(body), nil
	}
	c, err := f.fetch(s, at, size)
	if err == nil && len(c.rest) <= nodeCacheBytes/2 {
		f.nodes.Add(key, c.rest)
	}
	return c, err
}
