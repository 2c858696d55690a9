package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxRoll bounds the keys that one Snapshot asks a server for. A request gives a thousand.
const maxRoll = 100_000

// An Enumerator is a remote Store that may be able to name its objects.
type Enumerator interface {
	// Keys visits every key below prefix, at any depth, with its object's version,
	// until visit fails. It counts as no traffic.
	Keys(ctx context.Context, prefix string, visit func(key, version string) error) error
}

// WriteVersions writes text that differs once any of the first maxRoll objects
// below prefix does. It writes nothing for a store that names no keys.
func WriteVersions(ctx context.Context, out io.Writer, s Store, prefix string) error {
	server, ok := s.(Enumerator)
	if !ok {
		return nil
	}
	count := 0
	err := server.Keys(ctx, prefix, func(key, version string) error {
		if count++; count > maxRoll {
			return errBudgetSpent
		}
		_, err := fmt.Fprintf(out, "%q %q\n", key, version)
		return err
	})
	if errors.Is(err, errBudgetSpent) || errors.Is(err, ErrUnlistable) {
		return nil
	}
	return err
}

// roll is the keys that a server had just after the opening. A server keeps no
// trace of what was deleted, so only this tells such a chunk from an absent one.
type roll struct {
	server Enumerator
	turns  chan struct{} // bounds the listings that run at once

	mu   sync.Mutex
	keys map[uint64]struct{}
}

// newRoll gives nil for a store that names no keys.
func newRoll(s Store) *roll {
	server, ok := s.(Enumerator)
	if !ok {
		return nil
	}
	return &roll{server: server, turns: make(chan struct{}, 4), keys: map[uint64]struct{}{}}
}

// callRoll lists the keys below prefix in the background. Nothing waits for that: a
// listing that is still on its way when a chunk is found missing would not find it either.
func (s *Snapshot) callRoll(prefix string) {
	r := s.roll
	s.surveys.Go(func() {
		r.turns <- struct{}{}
		defer func() { <-r.turns }()
		if r.add() != nil {
			return
		}
		// Whatever is not listed counts as absent, as it does on a server that lists nothing.
		_ = r.server.Keys(s.ctx, prefix, func(key, _ string) error { return r.add(s.id(key, Whole)) })
	})
}

// add fails once the roll is full.
func (r *roll) add(ids ...uint64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.keys) >= maxRoll {
		return errBudgetSpent
	}
	for _, id := range ids {
		r.keys[id] = struct{}{}
	}
	return nil
}

// has is false on a nil roll.
func (r *roll) has(id uint64) bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, listed := r.keys[id]
	return listed
}
