package snapshot

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"path"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/store"
)

// Watch judges the chunks below one folder. It is safe for concurrent use.
type Watch struct {
	snapshot *Snapshot
	store    store.Store
	prefix   string
	metadata Metadata
	revision atomic.Pointer[revision]
	looks    singleflight.Group // at the metadata
	seed     maphash.Seed
	horizon  time.Time // the opening, by the store's clock

	listed   chan struct{} // closed when names and complete are final
	names    []uint64      // sorted ids
	complete bool          // names has every key of the opened state
}

// Metadata is the object that gives the chunks their meaning.
type Metadata struct {
	Key  string
	Info store.Info
	// Compare reads it again. It gives store.ErrChanged unless it describes the same array, or a longer one.
	Compare func(context.Context) (longer bool, err error)
}

// revision is the last other version of the metadata that Compare has accepted.
type revision struct {
	version  store.Version
	appended bool
}

// Watch returns the judge of the chunks below prefix, and starts to note their versions.
func (s *Snapshot) Watch(from store.Store, prefix string, metadata Metadata) *Watch {
	w := &Watch{
		snapshot: s, store: from, prefix: prefix, metadata: metadata,
		seed: maphash.MakeSeed(), horizon: metadata.Info.Answered, listed: make(chan struct{}),
	}
	traits := from.Traits()
	if traits.Immutable {
		return w
	}
	if !traits.Remote {
		awaitFileClock(s.start)
		w.horizon = s.start.Round(0)
		w.followClock(metadata.Info)
		if top, err := from.Get(s.ctx, path.Clean(prefix), store.Request{}); err == nil {
			w.followClock(top.Info)
			_ = s.addNote(w.id(path.Clean(prefix), Whole), note{version: top.Version})
		}
	}
	switch earlier, known := s.watches.LoadOrStore([2]any{from, prefix}, w); {
	case known:
		return earlier.(*Watch)
	case traits.Listable:
		s.takeNotes(w.listed, w.list)
	default:
		close(w.listed)
	}
	return w
}

// Get reads a chunk, or the index of a shard, which Admit must then judge.
// It gives store.ErrNotFound only for one that was absent from the opened state too.
func (w *Watch) Get(ctx context.Context, key string, r store.Request) (store.Object, error) {
	if version := w.snapshot.note(w.id(key, Whole)).version; version.Content != 0 {
		r.Want = &store.Info{Version: version}
	}
	object, err := w.store.Get(ctx, key, r)
	if traits := w.store.Traits(); errors.Is(err, store.ErrDenied) && !traits.Immutable && !w.isKnownToExist(key) {
		if !traits.DeniedIsAbsent {
			return object, option.Errorf("%w; if this store has absent chunks, give --denied-is-absent", err)
		}
		err = store.ErrNotFound // Once access itself is lost, the metadata is denied too.
	}
	if errors.Is(err, store.ErrNotFound) && !w.store.Traits().Immutable {
		if err := w.admitAbsent(ctx, key); err != nil {
			return object, err
		}
	}
	return object, err
}

// Whole is the part that stands for all of an object. The chunks of a shard are parts 1 and up.
const Whole = 0

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Admit gives nil if a chunk that decoded soundly belongs to the opened state, and store.ErrChanged
// if it does not. Once it is served, the same bytes are admitted under any version, and no others are.
func (w *Watch) Admit(ctx context.Context, key string, part int, info store.Info, bytes []byte) error {
	if w.store.Traits().Immutable {
		return nil
	}
	s, object, chunk := w.snapshot, w.id(key, Whole), w.id(key, part)
	if s.checksum(chunk) == 0 {
		n := s.note(object)
		if n == (note{}) || n.late {
			if err := w.checkOrigin(ctx, key, info, n.late); err != nil {
				return err
			}
		}
		// The checksum is all that a whole chunk needs from now on. A shard has other chunks.
		if n != (note{}) || part != Whole {
			if err := s.addNote(object, note{version: info.Version}); err != nil {
				return err
			}
		}
	}
	return s.serve(chunk, crc32.Checksum(bytes, castagnoli)|1)
}

// Explain gives the error for a chunk that does not decode: store.ErrChanged if the array was replaced by one of another layout.
func (w *Watch) Explain(ctx context.Context, undecodable error) error {
	if !w.store.Traits().Immutable {
		if _, err := w.checkMetadata(ctx); errors.Is(err, store.ErrChanged) {
			return err
		}
	}
	return undecodable
}

// checkOrigin judges an object that was not noted while the source was opening. The listing has checked the age of one that it noted.
func (w *Watch) checkOrigin(ctx context.Context, key string, info store.Info, noted bool) error {
	present, absent := w.wasListed(key)
	switch {
	case absent:
		return store.ErrChanged
	case noted && present && w.complete && !info.Backdatable:
		return nil // The listing has found every folder as it was.
	case !noted:
		if err := checkAge(info, w.currentHorizon()); err != nil {
			return err
		}
	}
	if !w.store.Traits().Remote {
		if _, err := w.checkFolders(ctx, key); err != nil {
			return err
		}
	}
	if !info.Backdatable {
		return nil
	}
	// A copy that keeps its times shows only in the metadata, which must be asked for after the chunk has come.
	rewritten, err := w.checkMetadata(ctx)
	if rewritten {
		return fmt.Errorf("%s %w", w.metadata.Key, store.ErrChanged)
	}
	return err
}

func (w *Watch) admitAbsent(ctx context.Context, key string) error {
	s, id := w.snapshot, w.id(key, Whole)
	if s.checksum(id) == servedAbsent {
		return nil
	}
	// An array that is being written afresh has its metadata before its chunks.
	doubtful, err := w.checkMetadata(ctx)
	if err == nil && !w.store.Traits().Remote {
		doubtful, err = w.mayBeDeleted(ctx, key)
	}
	if err != nil {
		return err
	}
	if doubtful || w.isKnownToExist(key) {
		return store.ErrChanged
	}
	return s.serve(id, servedAbsent)
}

func (w *Watch) isKnownToExist(key string) bool {
	id := w.id(key, Whole)
	listed, _ := w.wasListed(key)
	return listed || w.snapshot.note(id) != note{} || w.snapshot.checksum(id)&1 != 0
}

// mayBeDeleted is false if the folder of a missing file has kept its entries, or else the listing is sure.
func (w *Watch) mayBeDeleted(ctx context.Context, key string) (bool, error) {
	if _, absent := w.wasListed(key); absent {
		return false, nil
	}
	if untouched, _ := w.checkFolders(ctx, key); untouched {
		return false, nil
	}
	select {
	case <-w.listed:
	case <-ctx.Done():
	}
	_, absent := w.wasListed(key)
	return !absent, ctx.Err()
}

// checkFolders fails if a folder above key may have been replaced, since files that are moved in with their
// folder keep their times. untouched says that the nearest one that exists has the entries that it had.
func (w *Watch) checkFolders(ctx context.Context, key string) (untouched bool, err error) {
	for nearest := true; key != path.Clean(w.prefix); {
		key = path.Dir(key)
		was := w.snapshot.note(w.id(key, Whole)).version
		now, err := w.store.Get(ctx, key, store.Request{})
		if errors.Is(err, store.ErrNotFound) && was.Content == 0 {
			continue
		} else if err != nil && !errors.Is(err, store.ErrNotFound) {
			return false, err
		}
		same := was == now.Version || was.Content == 0 && !now.Written.After(w.currentHorizon())
		if !same && was.Content != now.Version.Content {
			return false, store.ErrChanged
		}
		if nearest {
			untouched, nearest = same, false
		}
	}
	return untouched, nil
}

// checkMetadata fails if the array is gone, or is another one. rewritten says that
// its metadata has been written again, and that no append accounts for that.
func (w *Watch) checkMetadata(ctx context.Context) (rewritten bool, err error) {
	m := &w.metadata
	now, err := w.lookAtMetadata(ctx)
	last := w.revision.Load()
	if err == nil && m.Info.Version.Same(now.Version) {
		return false, nil
	}
	if err == nil && (last == nil || last.version != now.Version) {
		var longer bool
		if longer, err = m.Compare(ctx); err == nil {
			// A longer array with an old date is a copy, and no append.
			last = &revision{now.Version, longer && !now.Written.Before(w.currentHorizon())}
			w.revision.Store(last)
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		return false, fmt.Errorf("the array has vanished, or was unmounted: %s is gone", m.Key)
	}
	return err == nil && !last.appended, err
}

// gathering is how long a request for the metadata is held back, for other chunks that come at about the same time.
const gathering = 2 * time.Millisecond

// lookAtMetadata shares a request to a server only with those who come before it is sent. An earlier one would prove nothing.
func (w *Watch) lookAtMetadata(ctx context.Context) (store.Object, error) {
	request := store.Request{Want: &w.metadata.Info}
	if !w.store.Traits().Remote {
		return w.store.Get(ctx, w.metadata.Key, request)
	}
	select {
	case look := <-w.looks.DoChan("", func() (any, error) {
		time.Sleep(gathering)
		w.looks.Forget("")
		return w.store.Get(context.WithoutCancel(ctx), w.metadata.Key, request)
	}):
		return look.Val.(store.Object), look.Err
	case <-ctx.Done():
		return store.Object{}, ctx.Err()
	}
}
