package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// A census is paid for in names, of 8 bytes each. A folder costs more, in memory and in system calls.
const (
	maxCensusNames    = 1 << 20 // for one Snapshot
	promptCensusNames = 1 << 13 // are listed before the source opens, the rest in the background
	folderCost        = 32
)

var errBudgetSpent = errors.New("the budget is spent")

// censusBudget is shared by the censuses of one Snapshot.
type censusBudget struct {
	spent      atomic.Int64
	stamps     atomic.Int64
	background sync.Mutex // held by the one census that is listing in the background
}

// census is the names below one array's folder when the source was opened. It
// tells a chunk that was deleted from one that was never written, which a
// folder's time cannot once an append has added to it.
type census struct {
	snapshot *Snapshot
	top      string // "." for the root
	identity identity
	prompt   chan struct{} // closed when the opening need wait no longer
	done     chan struct{} // closed when names and folders are final
	stamped  chan struct{} // closed when stamps is

	inBackground bool
	names        []uint64          // sorted hashes of the keys of files and folders
	folders      map[uint64]listed // by the hash of the key
	stamps       map[uint64]stamp  // likewise
}

type listed struct {
	identity identity
	complete bool // names has all that the folder held at the opening
}

func newCensus(s *Snapshot, prefix string) *census {
	c := &census{
		snapshot: s, top: path.Clean(prefix), folders: map[uint64]listed{}, stamps: map[uint64]stamp{},
		prompt: make(chan struct{}), done: make(chan struct{}), stamped: make(chan struct{}),
	}
	c.identity, _ = s.folder.identify(c.top) // A folder that is gone already fails every later check.
	return c
}

func (c *census) start() {
	c.snapshot.surveys.Go(func() {
		defer close(c.stamped)
		for queue := []string{c.top}; len(queue) > 0 && c.spend(folderCost) == nil; {
			queue = append(queue[1:], c.list(queue[0])...)
		}
		slices.Sort(c.names)
		if c.inBackground {
			c.snapshot.budget.background.Unlock()
		}
		close(c.done)
		_ = c.takeStamps(c.top) // Without a stamp a file is judged by its age.
	})
	select {
	case <-c.prompt:
	case <-c.done:
	}
}

func (c *census) spend(cost int64) error {
	budget := &c.snapshot.budget
	spent := budget.spent.Add(cost)
	if spent > promptCensusNames && !c.inBackground {
		c.inBackground = true
		close(c.prompt)
		budget.background.Lock()
	}
	if spent > maxCensusNames {
		return errBudgetSpent
	}
	return c.snapshot.ctx.Err()
}

// list records one folder and returns those below it.
func (c *census) list(dir string) (below []string) {
	s := c.snapshot
	err := s.folder.entries(dir, func(entry fs.DirEntry) error {
		key := path.Join(dir, entry.Name())
		c.names = append(c.names, s.id(key, Whole))
		if entry.IsDir() && len(below) < maxCensusNames/folderCost {
			below = append(below, key)
		}
		return c.spend(1)
	})
	if now, statErr := s.folder.identify(dir); statErr == nil {
		stamp := time.Unix(0, now.changed)
		s.observeStamp(stamp)
		late := c.inBackground && s.isNew(stamp)
		c.folders[s.id(dir, Whole)] = listed{identity: now, complete: err == nil && !late}
	}
	return below
}

func (c *census) wait(ctx context.Context) error {
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *census) finished() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// inPlace fails if the folder that holds key is not the one that did. Files
// that are moved in with their folder keep their old times.
func (c *census) inPlace(key string) error {
	s := c.snapshot
	dir, was := c.top, c.identity
	if c.finished() {
		if parent, found := c.folders[s.id(path.Dir(key), Whole)]; found {
			dir, was = path.Dir(key), parent.identity
		}
	}
	switch now, err := s.folder.identify(dir); {
	case errors.Is(err, unix.ENOENT) && dir != c.top:
		return ErrChanged
	case err != nil:
		return fmt.Errorf("%s %w", path.Join(s.folder.name, dir), ErrVanished)
	case !now.same(was):
		return ErrChanged
	}
	return nil
}

// wasAbsent fails unless a key that is missing now was missing at the opening.
func (c *census) wasAbsent(ctx context.Context, key string) error {
	s := c.snapshot
	if err := c.inPlace(key); err != nil {
		return err
	}
	if !c.finished() && c.untouched(key) {
		return nil
	}
	if err := c.wait(ctx); err != nil {
		return err
	}
	for name := key; name != c.top && name != "."; name = path.Dir(name) {
		if _, found := slices.BinarySearch(c.names, s.id(name, Whole)); found {
			if name == key {
				return ErrChanged
			}
			break
		}
		if c.folders[s.id(path.Dir(name), Whole)].complete {
			return nil
		}
	}
	if !c.untouched(key) {
		return ErrChanged
	}
	return nil
}

// untouched reports whether the nearest folder above key has kept its entries since the opening.
func (c *census) untouched(key string) bool {
	for key != c.top && key != "." {
		key = path.Dir(key)
		if now, err := c.snapshot.folder.identify(key); err == nil {
			return !c.snapshot.isNew(time.Unix(0, now.changed))
		}
	}
	return false
}

// awaitFileClock returns once a file that is written gets a stamp later than
// moment. Files are stamped by a clock that lags by a tick, and by many
// where a virtual machine's timekeeping core is held up.
func awaitFileClock(moment time.Time) {
	const patience = 2 * time.Second // for a clock that was set back
	var now unix.Timespec
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond) {
		if unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil || now.Nano() > moment.UnixNano() {
			return
		}
	}
}
