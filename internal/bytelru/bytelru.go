// Package bytelru keeps the values that were used last, within a number of bytes.
package bytelru

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// Cache always keeps its newest value, even if that alone is past the limit.
// It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limit int
	size  func(V) int

	mu      sync.Mutex // guards the rest
	values  *simplelru.LRU[K, V]
	bytes   int
	loading map[K]*load[V]
}

type load[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// New returns an empty cache. size gives a value's bytes, overhead included,
// which must not change while the value is kept.
func New[K comparable, V any](limit int, size func(V) int) *Cache[K, V] {
	c := &Cache[K, V]{limit: limit, size: size, loading: map[K]*load[V]{}}
	c.values, _ = simplelru.NewLRU(math.MaxInt, func(_ K, value V) { c.bytes -= size(value) }) // Fails only for a size below 1.
	return c
}

// Get returns the value of key, if it is kept.
func (c *Cache[K, V]) Get(key K) (V, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values.Get(key)
}

// Add keeps value unless key has one already, and returns the one that is kept.
func (c *Cache[K, V]) Add(key K, value V) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	if kept, ok := c.values.Get(key); ok {
		return kept
	}
	c.values.Add(key, value)
	c.bytes += c.size(value)
	for c.bytes > c.limit && c.values.Len() > 1 {
		c.values.RemoveOldest()
	}
	return value
}

// Load returns the value of key, and calls find for it if it is not kept. Those
// who ask at the same time share one call. A failure is not remembered.
func (c *Cache[K, V]) Load(key K, find func() (V, error)) (V, error) {
	for {
		c.mu.Lock()
		if value, ok := c.values.Get(key); ok {
			c.mu.Unlock()
			return value, nil
		}
		l, running := c.loading[key]
		if !running {
			l = &load[V]{done: make(chan struct{}), err: context.Canceled} // The error stays if find panics.
			c.loading[key] = l
		}
		c.mu.Unlock()
		if !running {
			return c.run(key, l, find)
		}
		<-l.done
		// Another caller's giving up is no reason for this one to.
		if !errors.Is(l.err, context.Canceled) {
			return l.value, l.err
		}
	}
}

func (c *Cache[K, V]) run(key K, l *load[V], find func() (V, error)) (V, error) {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.loading, key)
		close(l.done)
	}()
	l.value, l.err = find()
	if l.err == nil {
		c.Add(key, l.value)
	}
	return l.value, l.err
}

// RemoveIf forgets the value of key if done holds for it, and reports whether
// it did. done runs under the cache's lock.
func (c *Cache[K, V]) RemoveIf(key K, done func(V) bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	value, ok := c.values.Peek(key)
	return ok && done(value) && c.values.Remove(key)
}

// Size returns the number of values kept, and their bytes.
func (c *Cache[K, V]) Size() (values, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.values.Len(), c.bytes
}
