package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
)

const (
	maxNotedRemoteFiles = 10_000 // each costs a request
	concurrentRequests  = 32
	// A file that grows during each of this many attempts to read it counts as changed.
	readAttempts = 8
)

// File is one object that is read in parts, so that all of them must come from one version. It is safe for concurrent use.
type File struct {
	snapshot *Snapshot
	store    store.Getter
	key      string
	info     atomic.Pointer[store.Info] // nil until a version is noted
	remote   bool
	size     int64                  // at the opening
	check    func(store.Info) error // judges the first version that is seen, in place of its age

	// MayGrow says that the user vouches that the file is only ever appended to,
	// so that Read moves on to any later version that is no shorter.
	MayGrow bool
}

// File returns an object without asking for it. Unless NoteFiles gets there first, its first read judges it by its age.
func (s *Snapshot) File(from store.Getter, key string) *File {
	f := s.LateFile(from, key, nil)
	if f.remote {
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.remote) < maxNotedRemoteFiles {
			s.remote = append(s.remote, f)
		}
	}
	return f
}

// LateFile is a File that only a reader's request has led to, so DigestRemoteFiles does not cover it.
// Its first read judges it by check, or by its age if check is nil.
func (s *Snapshot) LateFile(from store.Getter, key string, check func(store.Info) error) *File {
	return &File{snapshot: s, store: from, key: key, remote: from.Traits().Remote, check: check}
}

// OpenFile keeps to the version that an object has now.
func (s *Snapshot) OpenFile(ctx context.Context, from store.Getter, key string) (*File, error) {
	f := s.File(from, key)
	info, err := f.note(ctx, func() bool { return true })
	if err != nil {
		return nil, err
	}
	f.size = info.Size
	return f, nil
}

// ListedFile keeps to the version that a listing has just given for an object, and so asks for nothing.
func (s *Snapshot) ListedFile(from store.Getter, key string, listed store.Info) *File {
	f := s.File(from, key)
	f.size = listed.Size
	f.info.Store(&listed)
	return f
}

// NoteFiles notes the versions of files in the background, and waits until that or the opening is over.
func (s *Snapshot) NoteFiles(files []*File) {
	awaitFileClock(s.start)
	s.takeNotes(make(chan struct{}), func(ctx context.Context) {
		var requests errgroup.Group
		requests.SetLimit(concurrentRequests)
		remote := 0
		for _, f := range files {
			if f.remote {
				remote++
			}
			if remote > maxNotedRemoteFiles || ctx.Err() != nil {
				break
			}
			requests.Go(func() error {
				if _, err := f.note(ctx, s.isOpening); errors.Is(err, fs.ErrNotExist) && f.remote {
					f.info.CompareAndSwap(nil, &store.Info{}) // What arrives later may bear any date.
				}
				s.countSeen()
				return nil // Its first read meets the error again.
			})
		}
		_ = requests.Wait()
	})
}

// note returns the version that the file is held to, and asks for it if there is none yet.
func (f *File) note(ctx context.Context, isOpening func() bool) (*store.Info, error) {
	if info := f.info.Load(); info != nil {
		return info, nil
	}
	now, err := f.store.Get(ctx, f.key, store.Request{})
	if err != nil {
		return nil, f.explain(nil, err)
	}
	return f.admit(now.Info, isOpening)
}

// admit judges the first version that is seen, and returns the one that the file is then held to.
func (f *File) admit(now store.Info, isOpening func() bool) (_ *store.Info, err error) {
	horizon := f.snapshot.start.Round(0)
	if f.remote {
		horizon = f.snapshot.backdated(now.Answered.Add(time.Second - time.Since(f.snapshot.start))) // A server's clock tells whole seconds.
	} else {
		awaitFileClock(now.Written)
	}
	if f.check != nil {
		err = f.check(now)
	} else if !isOpening() {
		err = checkAge(now, horizon)
	}
	if err != nil {
		return nil, err
	}
	f.info.CompareAndSwap(nil, &now)
	return f.info.Load(), nil
}

func never() bool { return false }

// explain keeps a missing file from passing for an absent chunk.
func (f *File) explain(was *store.Info, err error) error {
	if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if was != nil {
		// If it was moved away, moving it back will change its status.
		away := *was
		away.Version.Status = 0
		f.info.CompareAndSwap(was, &away)
	}
	return fs.ErrNotExist
}

// follow keeps the latest of the versions that are the same, which is the one to compare the next with.
func (f *File) follow(was *store.Info, now store.Version) {
	if was.Version != now {
		latest := *was
		latest.Version = now
		f.info.CompareAndSwap(was, &latest)
	}
}

// Get reads one part. A file that is missing gives fs.ErrNotExist.
func (f *File) Get(ctx context.Context, r store.Request) (store.Object, error) {
	if f.remote && f.info.Load() == nil {
		// A server gives the version with the bytes, which halves the requests where each file holds one chunk.
		object, err := f.store.Get(ctx, f.key, r)
		if err == nil {
			if held, err := f.admit(object.Info, never); err == nil && held.Version.Same(object.Version) {
				return object, nil
			}
			buffers.Put(object.Data)
		} else if !errors.Is(err, store.ErrTruncated) { // A shorter file may have taken its place, as note will tell.
			return store.Object{}, f.explain(nil, err)
		}
	}
	was, err := f.note(ctx, never)
	if err != nil {
		return store.Object{}, err
	}
	object, err := GetSame(ctx, f.store, f.key, r, was)
	if err == nil {
		f.follow(was, object.Version)
	}
	return object, f.explain(was, err)
}

// Size is the file's length when it was opened.
func (f *File) Size() int64 { return f.size }

// IsRemote says that each read waits for a server.
func (f *File) IsRemote() bool { return f.remote }

// ReadAt fills dst or fails.
func (f *File) ReadAt(ctx context.Context, dst []byte, offset int64) error {
	return f.Read(ctx, func(r *Reader) error {
		_, err := r.ReadAt(dst, offset)
		return err
	})
}

// Read runs work, which may read many parts, and gives its error or that of a part, unless the file has changed.
// If the file has grown and may, work runs again on the new version.
func (f *File) Read(ctx context.Context, work func(*Reader) error) error {
	for range readAttempts {
		was, err := f.note(ctx, never)
		if err != nil {
			return err
		}
		r := &Reader{Info: was, ctx: ctx, file: f}
		if f.remote {
			r.held = newBlockCache(heldBlockBytes)
		}
		outcome := cmp.Or(work(r), r.Err())
		changed := errors.Is(r.Err(), store.ErrChanged)
		if f.remote && !changed {
			return outcome // Each answer has said its version.
		}
		// A write changes a file's status before its bytes, so this look comes last.
		now, err := f.store.Get(ctx, f.key, store.Request{Want: was})
		switch {
		case err != nil:
			return f.explain(was, err)
		case was.Version.Same(now.Version) && !changed:
			f.follow(was, now.Version)
			return outcome
		case !f.MayGrow || now.Size < f.size:
			return store.ErrChanged
		}
		grown := now.Info
		f.info.CompareAndSwap(was, &grown)
	}
	return store.ErrChanged
}
