package store

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"
)

// Bounds on a Snapshot's memory, which come to about 12 MiB.
const (
	maxRecords   = 200_000 // chunks whose content is remembered
	maxDamaged   = 1 << 15 // objects that may be repaired
	overflowBits = 1 << 23
)

// skewSlack allows for chunks that were written a little after the newest stamp seen.
const skewSlack = time.Minute

// Snapshot holds a reader to the state that a store had when it was opened.
//
// A chunk that has been served must keep its bytes. Any other must be no newer
// than the opening, unless its stamp or its fingerprint shows the same bytes, or it was
// found damaged and has been repaired since.
// Once maxRecords chunks are on record, further ones are judged by age alone.
type Snapshot struct {
	folder      *folder // nil for other stores, of which no census is taken
	roll        *roll   // nil unless the store is an Enumerator
	seed        maphash.Seed
	ctx         context.Context
	stop        context.CancelFunc
	surveys     sync.WaitGroup
	budget      censusBudget
	printed     atomic.Int64 // bytes read for fingerprints
	serverClock sync.Once

	mu       sync.Mutex // guards the rest
	horizon  time.Time  // the latest stamp that an object of the opened state can have
	watches  map[string]*Watch
	records  map[uint64]record
	overflow []uint64          // a bit for each chunk served with no room for its record
	damaged  map[uint64]repair // by key
}

// record is what was served for one chunk.
type record struct{ version, content uint32 }

// Contents that no chunk's digest equals.
const (
	contentAbsent  = 0
	contentPresent = 2 // an object that is served in parts
)

// repair is the first sound version that followed damage.
type repair struct {
	done    bool
	version uint32
}

// NewSnapshot takes the present moment as the state to keep to.
func NewSnapshot(s Store) *Snapshot {
	snapshot := &Snapshot{
		roll: newRoll(s), seed: maphash.MakeSeed(), horizon: time.Now().Round(0),
		watches: map[string]*Watch{}, records: map[uint64]record{}, damaged: map[uint64]repair{},
	}
	snapshot.ctx, snapshot.stop = context.WithCancel(context.Background())
	if snapshot.folder, _ = s.(*folder); snapshot.folder != nil {
		awaitFileClock(snapshot.horizon)
	}
	return snapshot
}

// Close ends the work in the background.
func (s *Snapshot) Close() {
	s.stop()
	s.surveys.Wait()
}

// Observe takes an object that belongs to the opened state, to learn the store's clock from it.
func (s *Snapshot) Observe(object Object) {
	if object.Read.IsZero() {
		s.observeStamp(object.Modified)
		return
	}
	s.serverClock.Do(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.horizon = object.Read
	})
}

// observeStamp moves the horizon if a stamp lies in the future, which shows that the store's clock is ahead of ours.
func (s *Snapshot) observeStamp(stamp time.Time) {
	if ahead := time.Until(stamp); ahead > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		if stamp = stamp.Add(min(ahead, skewSlack)); stamp.After(s.horizon) {
			s.horizon = stamp
		}
	}
}

func (s *Snapshot) isNew(stamp time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return stamp.After(s.horizon)
}

func (s *Snapshot) id(key string, part int) uint64 {
	return maphash.String(s.seed, key) + uint64(part)*0x9e3779b97f4a7c15
}

// recall returns a chunk's record. Without one, unknown says that the chunk may have been served all the same.
func (s *Snapshot) recall(id uint64) (served record, found, unknown bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	served, found = s.records[id]
	return served, found, !found && s.overflow != nil && s.overflow[id%overflowBits/64]>>(id%64)&1 != 0
}

// remember records what is about to be served, unless it contradicts what was.
func (s *Snapshot) remember(id uint64, now record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch served, found := s.records[id]; {
	case found && served.content != now.content:
		return ErrChanged
	case found || len(s.records) < maxRecords:
		s.records[id] = now
	default:
		if s.overflow == nil {
			s.overflow = make([]uint64, overflowBits/64)
		}
		s.overflow[id%overflowBits/64] |= 1 << (id % 64)
	}
	return nil
}

// claimRepair reports whether this version of an object is the one that mended it.
// fromTheStart says that it was damaged at the opening, whether or not a read has found that.
func (s *Snapshot) claimRepair(key string, version uint32, fromTheStart bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.id(key, Whole)
	state, damaged := s.damaged[id]
	if damaged = damaged || fromTheStart; damaged && !state.done {
		state = repair{done: true, version: version}
		s.damaged[id] = state
	}
	return damaged && state.version == version
}
