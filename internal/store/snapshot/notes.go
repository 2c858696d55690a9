package snapshot

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"github.com/halofs/halofs/internal/store"
)

// Bounds on what one Snapshot knows of chunks, which takes up to 17 MiB.
const (
	maxServed         = 200_000
	maxNotes          = 105_000
	maxListedVersions = 100_000 // also the most keys that a server is asked for, a thousand at a time
	maxListedNames    = 1 << 20
	folderCost        = 8 // in names, for each of the two visits: listing a folder takes several system calls
)

// maxClockSlack allows for chunks that were written a little after the newest one seen, on a clock that is ahead.
const maxClockSlack = time.Minute

var errLimitReached = errors.New("the limit is reached")

// A note is the version that a chunk, a shard or a folder had in the opened state.
type note struct {
	version store.Version
	// late marks a version that was listed after the opening. Its date was old enough, but a
	// file keeps its date when its folder is moved into place, or when cp -p copies it.
	late bool
}

// servedAbsent stands for the checksum of a chunk that was served as absent. Real ones are made odd.
const servedAbsent = 2

// id is the key of a note.
func (w *Watch) id(key string, part int) uint64 {
	return maphash.String(w.seed, key) + uint64(part)*0x9e3779b97f4a7c15
}

func (s *Snapshot) note(id uint64) note {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.notes[id]
}

// addNote notes a version, if there is room. It gives store.ErrChanged if another is known, or none was there.
func (s *Snapshot) addNote(id uint64, now note) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	was, found := s.notes[id]
	if found && !was.version.Same(now.version) || s.served[id] == servedAbsent {
		return store.ErrChanged
	}
	// Only the latest version shows whether a new mode accounts for the next change of status.
	if found || len(s.notes) < maxNotes {
		s.notes[id] = now
	}
	return nil
}

func (s *Snapshot) checksum(id uint64) uint32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served[id]
}

// serve records what is about to be served, if there is room. It gives store.ErrChanged if that differs from what was.
func (s *Snapshot) serve(id uint64, checksum uint32) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if was, found := s.served[id]; found && was != checksum {
		return store.ErrChanged
	}
	if len(s.served) < maxServed {
		s.served[id] = checksum
	}
	return nil
}

// list notes the names and versions below the Watch's folder.
func (w *Watch) list(ctx context.Context) {
	s, limit := w.snapshot, int64(maxListedNames)
	if w.store.Traits().Remote {
		limit = maxListedVersions
	}
	if !s.isOpening() {
		s.listers <- struct{}{}
		defer func() { <-s.listers }()
	}
	if s.listed.Load() >= limit {
		return
	}
	complete := true
	err := w.store.Walk(ctx, w.prefix, func(entry store.Entry) error {
		id, cost := w.id(entry.Key, Whole), int64(1)
		if entry.Folder {
			cost = folderCost
		} else {
			w.names = append(w.names, id)
		}
		if s.listed.Add(cost) > limit {
			return errLimitReached
		}
		hasRoom := s.countSeen() <= maxListedVersions
		if !hasRoom && !entry.Folder {
			return nil
		}
		info, err := entry.Info()
		switch was := s.note(id); {
		case err != nil:
			complete = false // A dangling link may stand for a whole folder.
		case entry.Folder && was != note{} && was.version.Content != info.Version.Content:
			complete = false
		case !w.wasThere(info):
			complete = complete && !entry.Folder // A folder that has changed may have lost names.
		case hasRoom && info.Version.Content != 0 && was == note{}:
			_ = s.addNote(id, note{version: info.Version, late: !s.isOpening()}) // If a read has got in between, its note counts.
		}
		return nil
	})
	slices.Sort(w.names)
	w.complete = complete && err == nil
}

// wasThere reports whether a listed version belongs to the opened state.
func (w *Watch) wasThere(info store.Info) bool {
	if w.snapshot.isOpening() {
		w.followClock(info)
		return true
	}
	return !info.Written.After(w.currentHorizon())
}

// followClock moves the horizon if a file of the opened state was written in the future, by a file server's clock.
func (w *Watch) followClock(info store.Info) {
	if ahead := time.Until(info.Written); ahead > 0 && !w.store.Traits().Remote {
		w.snapshot.mu.Lock()
		defer w.snapshot.mu.Unlock()
		if moved := info.Written.Add(min(ahead, maxClockSlack)); moved.After(w.horizon) {
			w.horizon = moved
		}
	}
}

func (w *Watch) currentHorizon() time.Time {
	if w.store.Traits().Remote {
		return w.snapshot.backdated(w.horizon) // Only a local one moves.
	}
	w.snapshot.mu.Lock()
	defer w.snapshot.mu.Unlock()
	return w.horizon
}

// wasListed says whether the listing has found a key, and whether it has found that there was none.
func (w *Watch) wasListed(key string) (present, absent bool) {
	select {
	case <-w.listed:
		_, present = slices.BinarySearch(w.names, w.id(key, Whole))
		return present, !present && w.complete
	default:
		return false, false
	}
}
