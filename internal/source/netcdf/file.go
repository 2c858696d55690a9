package netcdf

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/halofs/halofs/internal/store"
)

// A file that changes during each of this many attempts to read it counts as rewritten.
const attempts = 8

// File is one NetCDF file, as it was when it was opened. It is safe for concurrent use.
type File struct {
	path, absolute string
	pool           *Pool
	// What the file was when it was opened.
	definition uint64
	lengths    []int
	size, end  int64
	served     ledger

	mu       sync.Mutex
	accepted stamp // the latest version that agrees with all that was served
	rejected stamp // the latest that does not
	damaged  bool  // a read has failed, so a change may be its repair
	sealed   bool
	closed   bool
}

// Open opens a file that shares the pool. The error wraps ErrNotNetCDF if it is of another format.
func (p *Pool) Open(ctx context.Context, path string) (*File, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &File{path: path, absolute: absolute, pool: p}
	for range attempts {
		if err = ctx.Err(); err != nil {
			break
		}
		if err = f.openFirst(); !errors.Is(err, errBusy) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

var errBusy = fmt.Errorf("%w: it is being written", store.ErrChanged)

func (f *File) openFirst() error {
	s, err := f.pool.openSession(f.absolute)
	if err != nil {
		return err
	}
	defer s.release()
	if err := f.steadily(s, s.parse()); err != nil {
		return err
	}
	f.definition, f.lengths, f.size, f.end, f.accepted = s.definition(), s.lengths, s.stamp.size, s.end, s.stamp
	f.pool.add(f, s)
	return nil
}

// steadily returns the outcome of reading through s, or errBusy if the file has moved on since s
// was opened. A write changes the stamp before it changes the bytes, so this check comes last.
func (f *File) steadily(s *session, outcome error) error {
	now, err := stampAt(f.absolute)
	switch {
	case err != nil:
		return err
	case now != s.stamp:
		return errBusy
	}
	return outcome
}

// Seal declares that the file is complete, so that growth counts as a rewrite too.
func (f *File) Seal() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sealed = true
}

// Close implements array.Source.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.pool.drop(f, nil)
	return nil
}

// read runs work on a version of the file that agrees with all that was served,
// and then record, before any other version can be accepted.
func (f *File) read(ctx context.Context, work func(*session) error, record func()) error {
	for range attempts {
		s, err := f.acquire(ctx)
		if err != nil {
			return err
		}
		if err := f.attempt(ctx, s, work, record); !errors.Is(err, errBusy) {
			return err
		}
		f.pool.drop(f, s)
	}
	return errBusy
}

func (f *File) attempt(ctx context.Context, s *session, work func(*session) error, record func()) error {
	defer s.release()
	failure := work(s)
	if err := f.steadily(s, ctx.Err()); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.accepted != s.stamp:
		return errBusy
	case failure != nil:
		f.damaged = true
		return failure
	}
	record()
	return nil
}

// acquire returns a session on the accepted version, which the caller releases.
func (f *File) acquire(ctx context.Context) (s *session, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, os.ErrClosed
	}
	if s = f.pool.get(f); s != nil {
		return s, nil
	}
	for range attempts {
		if s, err = f.pool.openSession(f.absolute); err != nil {
			return nil, err
		}
		if err = f.steadily(s, f.examine(ctx, s)); err == nil {
			f.accepted = s.stamp
			f.pool.add(f, s)
			return s, nil
		}
		s.release()
		if !errors.Is(err, errBusy) {
			break
		}
	}
	return nil, err
}

// examine parses a new session, and fails unless it can stand for the file as it was opened.
func (f *File) examine(ctx context.Context, s *session) error {
	before, now := f.accepted, s.stamp
	if now == before {
		// An error of the disk can leave a variable out, and then the others have new ids.
		err := s.parse()
		if err == nil && s.definition() != f.definition {
			err = errors.New("its metadata does not read as it did before")
		}
		return err
	}
	if now == f.rejected {
		return store.ErrChanged
	}
	untouched := now.hasContentOf(before)
	mayHaveGrown := now.inode == before.inode && now.size >= before.size && !f.sealed
	agrees := (untouched || mayHaveGrown || f.damaged) && s.parse() == nil && s.definition() == f.definition &&
		covers(s.lengths, f.lengths) && (untouched || f.damaged || f.wasAppendedTo(s))
	if agrees && (!untouched || !f.served.isFull()) {
		agrees = f.served.matches(ctx, s.contents, f.lengths)
	}
	if err := ctx.Err(); err != nil || agrees {
		return err
	}
	f.rejected = now
	return store.ErrChanged
}

// wasAppendedTo reports whether there are more records than at first, or new bytes that the metadata does not count yet.
func (f *File) wasAppendedTo(s *session) bool {
	return !slices.Equal(s.lengths, f.lengths) || s.end == f.end && s.stamp.size > f.size
}

func covers(lengths, earlier []int) bool {
	return slices.EqualFunc(lengths, earlier, func(now, then int) bool { return now >= then })
}
