package cache

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halofs/halofs/internal/stall"
)

const chunkSize = 4096

// fakeSource fills each chunk with a byte that names it, and counts the loads.
type fakeSource struct {
	Source
	mu     sync.Mutex
	loads  map[[2]int]int
	before func(slab, column int) error
}

func newSource() *fakeSource {
	s := &fakeSource{loads: map[[2]int]int{}}
	s.Source = Source{
		Counted: true,
		Size:    func(int, int) int { return chunkSize },
		Load: func(_ context.Context, slab, column int, dst []byte) error {
			s.mu.Lock()
			s.loads[[2]int{slab, column}]++
			s.mu.Unlock()
			if s.before != nil {
				if err := s.before(slab, column); err != nil {
					return err
				}
			}
			copy(dst, content(slab, column))
			return nil
		},
	}
	return s
}

func content(slab, column int) []byte { return bytes.Repeat([]byte{byte(slab*7 + column)}, chunkSize) }

func (s *fakeSource) key(slab, column int) Key {
	return Key{Source: &s.Source, Slab: slab, Column: column}
}

func (s *fakeSource) mostLoads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	most := 0
	for _, n := range s.loads {
		most = max(most, n)
	}
	return most
}

func newCache(t *testing.T, chunks int) *Cache {
	c := New(Options{Budget: int64(chunks) * new(Source).Need(chunkSize)})
	t.Cleanup(c.Close)
	return c
}

func read(t *testing.T, c *Cache, key Key) {
	t.Helper()
	err := c.Use(t.Context(), key, func(chunk Chunk) {
		if !bytes.Equal(chunk.Data, content(key.Slab, key.Column)) {
			t.Errorf("chunk %d.%d has another's bytes", key.Slab, key.Column)
		}
	})
	if err != nil {
		t.Error(err)
	}
}

func TestReadersOfOneChunkShareOneLoad(t *testing.T) {
	c, s := newCache(t, 4), newSource()
	const readers = 16
	s.before = func(int, int) error {
		for c.Stats().Misses < readers { // Hold the load until everyone waits for it.
		}
		return nil
	}
	var all sync.WaitGroup
	for range readers {
		all.Go(func() { read(t, c, s.key(1, 2)) })
	}
	all.Wait()
	if got := c.Stats().Decoded; got != 1 {
		t.Errorf("%d loads, want 1", got)
	}
}

func TestLeastRecentlyUsedChunkLeavesFirst(t *testing.T) {
	c, s := newCache(t, 3), newSource()
	for _, column := range []int{0, 1, 2, 0, 3} {
		read(t, c, s.key(0, column))
	}
	for column, want := range []bool{true, false, true, true} {
		if got := c.Peek(s.key(0, column), func(Chunk) {}); got != want {
			t.Errorf("chunk %d resident: %t, want %t", column, got, want)
		}
	}
}

func TestPrefetchEvictsNothing(t *testing.T) {
	c, s := newCache(t, 2), newSource()
	read(t, c, s.key(0, 0))
	c.Prefetch(s.key(0, 1), s.key(0, 2), s.key(0, 3))
	c.Settle()
	if got := c.Stats().Decoded; got != 2 || !c.Peek(s.key(0, 0), func(Chunk) {}) {
		t.Errorf("%d loads, want the chunk that was read and one more", got)
	}
}

func TestFailureIsNotRemembered(t *testing.T) {
	c, s := newCache(t, 2), newSource()
	damage := errors.New("damaged")
	s.before = func(int, int) error { return damage }
	c.Prefetch(s.key(0, 0))
	if err := c.Use(t.Context(), s.key(0, 0), func(Chunk) { t.Error("used a failed chunk") }); !errors.Is(err, damage) {
		t.Errorf("got %v, want the source's error", err)
	}
	c.Settle()
	if got := c.Stats().Resident; got != 0 {
		t.Errorf("%d bytes resident after a failure", got)
	}
	s.before = nil
	read(t, c, s.key(0, 0))
}

func TestReaderOutlivesThePrefetchThatItJoined(t *testing.T) {
	c, s := newCache(t, 2), newSource()
	var calls atomic.Int32
	started := make(chan struct{})
	s.before = func(int, int) error {
		if calls.Add(1) > 1 {
			return nil
		}
		close(started)
		for c.Stats().Misses == 0 {
		}
		return errors.New("a passing fault")
	}
	c.Prefetch(s.key(0, 0))
	<-started
	read(t, c, s.key(0, 0))
}

func TestPanicInALoadIsAnError(t *testing.T) {
	c, s := newCache(t, 2), newSource()
	s.before = func(int, int) error { panic("index out of range") }
	c.Prefetch(s.key(0, 1))
	c.Settle()
	if err := c.Use(t.Context(), s.key(0, 0), func(Chunk) {}); err == nil || !strings.Contains(err.Error(), "index out of range") {
		t.Errorf("got %v, want the panic's cause", err)
	}
}

func TestHungLoadTimesOutAndMayStillArrive(t *testing.T) {
	c, s := newCache(t, 1), newSource()
	c.Patience = 20 * time.Millisecond
	resume := make(chan struct{})
	s.before = func(int, int) error { <-resume; return nil }
	for _, column := range []int{0, 0, 1} { // The last one waits for room.
		if err := c.Use(t.Context(), s.key(0, column), func(Chunk) {}); !errors.Is(err, stall.Err) {
			t.Errorf("got %v, want stall.Err", err)
		}
	}
	c.Patience = time.Minute
	close(resume)
	read(t, c, s.key(0, 0))
	if got := s.mostLoads(); got != 1 {
		t.Errorf("the hung chunk was loaded %d times", got)
	}
}

func TestBudgetHoldsUnderManyReaders(t *testing.T) {
	for _, chunks := range []int{1, 2, 7, 40} {
		c, s := newCache(t, chunks), newSource()
		var all sync.WaitGroup
		for seed := range uint64(64) {
			all.Go(func() {
				random := rand.New(rand.NewPCG(seed, 1))
				for range 100 {
					slab := random.IntN(8)
					keys := []Key{s.key(slab, 0), s.key(slab, 1), s.key(slab, 2)}
					switch random.IntN(5) {
					case 3:
						c.Spare(keys...)
					case 0:
						c.Prefetch(keys...)
					case 1:
						c.Evict(keys...)
					case 2:
						c.Expect(keys)
					}
					read(t, c, keys[random.IntN(3)])
				}
			})
		}
		all.Wait()
		c.Settle()
		if peak := c.Stats().PeakResident; peak > int64(chunks)*chunkSize {
			t.Errorf("a budget of %d chunks held %d bytes", chunks, peak)
		}
		for slab := range 8 {
			c.Evict(s.key(slab, 0), s.key(slab, 1), s.key(slab, 2))
		}
		if c.charged != 0 || c.Stats().Resident != 0 || len(c.slabs) != 0 {
			t.Errorf("an emptied cache is still charged %d bytes", c.charged)
		}
	}
}
