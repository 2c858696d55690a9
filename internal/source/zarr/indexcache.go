package zarr

import (
	"github.com/halofs/halofs/internal/bytelru"
	"github.com/halofs/halofs/internal/store"
)

const (
	indexCacheBytes    = 8 << 20
	indexEntryOverhead = 256
)

// openShard is a shard's index, which holds for one version of the object only.
type openShard struct {
	index shardIndex // nil if the shard is absent
	info  store.Info
}

func (s *openShard) bytes() int { return len(s.index) + indexEntryOverhead }

// indexCache keeps the shard indexes of one source, by the shard's key.
type indexCache = bytelru.Cache[string, *openShard]

func newIndexCache() *indexCache { return bytelru.New[string](indexCacheBytes, (*openShard).bytes) }
