// Package snapshot is the only answer to "has the source changed?". What is read through
// it is what the source held when it was opened, or else an error.
//
// A Watch judges a folder of chunks, a File one object that is read in parts, and sweep.go the
// source of a sweep that resumes. Each compares versions wherever it has noted one, and goes by
// an object's age only where it has not. docs/architecture.md has the outline.
package snapshot

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
)

// Opening a source waits until this many versions are noted, or for this long. The rest follow in the background.
const (
	notedWhileOpening = 1000
	openingPatience   = 2 * time.Second
)

// Snapshot is the moment at which a source was opened, and what has been noted of it since.
type Snapshot struct {
	start time.Time
	ctx   context.Context // of the work in the background
	stop  context.CancelFunc
	tasks sync.WaitGroup
	// opening gives a context that ends when the opening stops waiting for notes.
	// Any version that is seen before then belongs to the opened state, whatever its age.
	opening func() (context.Context, context.CancelFunc)
	seen    atomic.Int64  // objects whose versions were asked for in the background
	listed  atomic.Int64  // names that listings have given, against maxListedNames
	listers chan struct{} // bounds the listings that run at once, after the opening
	earlier *atomic.Int64 // as KeepTo has set it, in nanoseconds
	blocks  *blockCache
	watches sync.Map // by store and prefix

	mu     sync.Mutex        // guards the rest, and each Watch's horizon
	notes  map[uint64]note   // by Watch.id
	served map[uint64]uint32 // likewise: the checksum of each chunk that was served, made odd, or servedAbsent
	remote []*File
}

// New takes the present moment as the state to keep to.
func New() *Snapshot {
	s := &Snapshot{
		start: time.Now(), earlier: new(atomic.Int64), listers: make(chan struct{}, 4), blocks: newBlockCache(keptBlockBytes),
		notes: map[uint64]note{}, served: map[uint64]uint32{},
	}
	s.ctx, s.stop = context.WithCancel(store.Uncounted(context.Background()))
	s.opening = sync.OnceValues(func() (context.Context, context.CancelFunc) { return context.WithTimeout(s.ctx, openingPatience) })
	return s
}

// Branch is a New with bounds of its own, to which this one's KeepTo applies too.
func (s *Snapshot) Branch() *Snapshot {
	branch := New()
	branch.earlier = s.earlier
	return branch
}

// Go runs a task in the background, until Close ends its context. What it reads counts as no traffic.
func (s *Snapshot) Go(task func(context.Context)) { s.tasks.Go(func() { task(s.ctx) }) }

// Close ends the work in the background.
func (s *Snapshot) Close() {
	s.stop()
	s.tasks.Wait()
}

// takeNotes starts a task that notes versions, and waits until it or the opening is over. It closes done after the task.
func (s *Snapshot) takeNotes(done chan struct{}, task func(context.Context)) {
	opening, _ := s.opening()
	s.Go(func(ctx context.Context) {
		defer close(done)
		task(ctx)
	})
	select {
	case <-done:
	case <-opening.Done():
	}
}

func (s *Snapshot) isOpening() bool {
	opening, _ := s.opening()
	return opening.Err() == nil
}

// countSeen counts an object that a task has looked at, and gives the total.
func (s *Snapshot) countSeen() int64 {
	seen := s.seen.Add(1)
	if seen == notedWhileOpening {
		_, end := s.opening()
		end()
	}
	return seen
}

// GetSame reads from the version of an object that was read before. It gives store.ErrChanged if the store has another.
func GetSame(ctx context.Context, s store.Getter, key string, r store.Request, was *store.Info) (store.Object, error) {
	r.Want = was
	object, err := s.Get(ctx, key, r)
	if errors.Is(err, store.ErrTruncated) {
		// A shorter object may have taken this one's place.
		if now, err := s.Get(ctx, key, store.Request{Want: was}); err == nil && !was.Version.Same(now.Version) {
			return store.Object{}, store.ErrChanged
		}
	}
	if err == nil && !was.Version.Same(object.Version) {
		buffers.Put(object.Data)
		return store.Object{}, store.ErrChanged
	}
	return object, err
}

// checkAge gives store.ErrChanged if an object was written after the horizon, which is the opening by the store's clock.
func checkAge(info store.Info, horizon time.Time) error {
	inFuture := info.Backdatable && !info.Answered.IsZero() && info.Written.After(info.Answered.Add(time.Second))
	if info.Written.After(horizon) && !inFuture {
		return store.ErrChanged
	}
	return nil
}

// awaitFileClock returns once a file that is written gets a later time than moment, unless that is in the future.
// Files are stamped by a clock that lags by a tick, and by many where a virtual machine's timekeeping core is held up.
func awaitFileClock(moment time.Time) {
	var now unix.Timespec
	for unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) == nil && now.Nano() <= moment.UnixNano() && !moment.Round(0).After(time.Now()) {
		time.Sleep(time.Millisecond)
	}
}
