package store

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"hash/maphash"
	"sync/atomic"
	"time"
)

// Watch judges the chunks below one folder. It is safe for concurrent use.
type Watch struct {
	snapshot *Snapshot
	census   *census // nil unless the store is a local folder
	anchor   Anchor
	prints   atomic.Pointer[fingerprints]
}

// Anchor fails if the metadata that gives chunks their meaning no longer holds.
// Otherwise it says when that was written, unless an append accounts for it.
type Anchor func(context.Context) (Object, error)

// Watch returns the judge of the chunks below prefix.
func (s *Snapshot) Watch(prefix string, anchor Anchor) *Watch {
	s.mu.Lock()
	w, known := s.watches[prefix]
	if !known {
		w = &Watch{snapshot: s, anchor: anchor}
		if s.folder != nil {
			w.census = newCensus(s, prefix)
		}
		s.watches[prefix] = w
	}
	s.mu.Unlock()
	if !known && w.census != nil {
		w.census.start()
	} else if !known && s.roll != nil {
		s.callRoll(prefix)
	}
	return w
}

// Whole is the part that stands for all of an object. The chunks of a shard are parts 1 and up.
const Whole = 0

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Admit gives nil if a chunk that decoded soundly belongs to the opened state, and
// ErrChanged if it does not. object.Data is what must stay the same once it is served.
func (w *Watch) Admit(ctx context.Context, key string, part int, object Object) error {
	s := w.snapshot
	id := s.id(key, part)
	now := record{version: uint32(maphash.String(s.seed, object.Version))}
	served, found, unknown := s.recall(id)
	if found && served.version == now.version && object.Version != "" {
		return nil
	}
	now.content = crc32.Checksum(object.Data, castagnoli) | 1
	if found {
		return s.remember(id, now)
	}
	if w.census != nil {
		if err := w.census.inPlace(key); err != nil {
			return err
		}
	}
	if isNew, err := w.isNew(ctx, object); err != nil {
		return err
	} else if isNew {
		was, stamped := w.census.stampAtOpening(ctx, key)
		same := stamped && was.explains(object.stamp) || w.prints.Load().match(ctx, key, object.Version)
		if !same && (unknown || !s.claimRepair(key, now.version, stamped && was == unreadable)) {
			return cmp.Or(ctx.Err(), ErrChanged)
		}
		if _, err := w.anchor(ctx); err != nil {
			return err
		}
	}
	if part != Whole {
		if err := s.remember(s.id(key, Whole), record{content: contentPresent}); err != nil {
			return err
		}
	}
	return s.remember(id, now)
}

// isNew reports whether an object was written after the opening, which one that is stamped in the future was not.
func (w *Watch) isNew(ctx context.Context, object Object) (bool, error) {
	s, stamp := w.snapshot, object.Modified
	switch {
	case !s.isNew(stamp):
		return false, nil
	case w.census != nil:
		// The folders that the census has yet to see may show that the clock is ahead.
		if err := w.census.wait(ctx); err != nil {
			return false, err
		}
	case object.Read.IsZero():
		s.observeStamp(stamp)
	case stamp.After(object.Read.Add(time.Second)):
		return false, nil
	}
	return s.isNew(stamp), nil
}

// AdmitAbsent gives nil if an object that the store does not have was absent from the opened state too.
func (w *Watch) AdmitAbsent(ctx context.Context, key string) error {
	s := w.snapshot
	id := s.id(key, Whole)
	served, found, _ := s.recall(id)
	if found && served.content == contentAbsent {
		return nil
	}
	metadata, err := w.anchor(ctx)
	if err != nil {
		return err
	}
	if w.census == nil {
		// An array that is being written afresh has its metadata before its chunks.
		if afresh, _ := w.isNew(ctx, metadata); afresh || s.roll.has(id) {
			return ErrChanged
		}
	} else if err := w.census.wasAbsent(ctx, key); err != nil {
		return err
	}
	return s.remember(id, record{content: contentAbsent})
}

// Damaged notes that an object could not be read or decoded, so that its next
// sound version counts as a repair.
func (w *Watch) Damaged(key string, cause error) {
	if errors.Is(cause, context.Canceled) || errors.Is(cause, ErrChanged) || errors.Is(cause, ErrVanished) || errors.Is(cause, ErrGaveUp) {
		return
	}
	s := w.snapshot
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.id(key, Whole)
	if _, known := s.damaged[id]; known || len(s.damaged) < maxDamaged {
		s.damaged[id] = repair{}
	}
}
