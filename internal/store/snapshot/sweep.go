package snapshot

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/halofs/halofs/internal/store"
)

// A sweep outlives its process, so it stores digests of its source, and compares them when it resumes and finishes.
// They leave out inodes and changes of status, since each node of a cluster may have a copy of its own.
// Stored sweeps hold what this file writes: any change to the text stops them from resuming.

// KeepTo judges the age of objects on servers by the moment when a sweep began, if that is before the opening.
// It covers those that no digest does, such as the chunks of a store that cannot be listed.
func (s *Snapshot) KeepTo(began time.Time) {
	var earlier time.Duration
	if !began.IsZero() {
		earlier = max(s.start.Sub(began)-time.Second, 0) // A server's clock tells whole seconds.
	}
	s.earlier.Store(int64(earlier))
}

// backdated moves a horizon on a server to the moment that KeepTo was given.
func (s *Snapshot) backdated(horizon time.Time) time.Time {
	return horizon.Add(-time.Duration(s.earlier.Load()))
}

// WriteVersions writes the ETags of the first maxListedVersions objects, if the Watch is on a bucket that lists them.
func (w *Watch) WriteVersions(ctx context.Context, out io.Writer) error {
	if traits := w.store.Traits(); !traits.Remote || !traits.Listable {
		return nil
	}
	count := 0
	err := w.store.Walk(store.Uncounted(ctx), w.prefix, func(entry store.Entry) error {
		if count++; count > maxListedVersions {
			return errLimitReached
		}
		info, err := entry.Info()
		if err == nil {
			_, err = fmt.Fprintf(out, "%q %q\n", entry.Key, info.ETag)
		}
		return err
	})
	if errors.Is(err, errLimitReached) || errors.Is(err, store.ErrUnlistable) {
		return nil
	}
	return err
}

// DigestRemoteFiles asks for the present versions of the Files on servers. It gives "" if there are none.
func (s *Snapshot) DigestRemoteFiles(ctx context.Context) (string, error) {
	s.mu.Lock()
	files := s.remote
	s.mu.Unlock()
	if len(files) == 0 {
		return "", nil
	}
	versions := make([]string, len(files))
	requests, ctx := errgroup.WithContext(store.Uncounted(ctx))
	requests.SetLimit(concurrentRequests)
	for i, f := range files {
		requests.Go(func() (err error) {
			versions[i], err = f.PresentVersion(ctx)
			return err
		})
	}
	err := requests.Wait()
	slices.Sort(versions) // Neither the order of the files nor their signed URLs need be the same next time.
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(strings.Join(versions, "\n")))), err
}

// PresentVersion asks a server for the file's version. It gives "" for one that cannot be read, which a sweep may not need.
func (f *File) PresentVersion(ctx context.Context) (string, error) {
	switch now, err := f.store.Get(ctx, f.key, store.Request{}); {
	case errors.Is(err, store.ErrGaveUp) || ctx.Err() != nil:
		return "", cmp.Or(err, ctx.Err())
	case err != nil:
		return "", nil
	case now.Backdatable: // Web servers that share a name need not share ETags.
		return fmt.Sprint(now.Size, now.Written.Unix()), nil
	default:
		return now.ETag, nil
	}
}

// DigestFiles covers the names, sizes and times of modification of the local files at and below roots.
func DigestFiles(roots []string) (string, error) {
	digest := sha256.New()
	err := WalkFiles(roots, func(path string, info fs.FileInfo, _ bool) error {
		if !info.IsDir() {
			_, _ = fmt.Fprintf(digest, "%q %d %d\n", filepath.Base(path), info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return fmt.Sprintf("%.16x", digest.Sum(nil)), err
}

// WalkFiles visits everything at and below roots in a fixed order. It follows a link
// to a folder once, and gives a dangling link as itself.
func WalkFiles(roots []string, visit func(path string, info fs.FileInfo, isLink bool) error) error {
	followed := map[string]bool{}
	var descend func(path string, info fs.FileInfo) error
	walk := func(paths []string) error {
		for batch := range slices.Chunk(paths, statBatch) {
			infos, err := lstatAll(batch)
			for i := 0; i < len(batch) && err == nil; i++ {
				err = descend(batch[i], infos[i])
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	descend = func(path string, info fs.FileInfo) error {
		isLink := info.Mode()&fs.ModeSymlink != 0
		if isLink {
			if target, err := os.Stat(path); err == nil {
				info = target
			}
		}
		if err := visit(path, info, isLink); err != nil || !info.IsDir() {
			return err
		}
		if isLink {
			target, err := filepath.EvalSymlinks(path)
			if err != nil || followed[target] {
				return err
			}
			followed[target] = true
		}
		entries, err := os.ReadDir(path)
		paths := make([]string, len(entries))
		for i, entry := range entries {
			paths[i] = filepath.Join(path, entry.Name())
		}
		return cmp.Or(walk(paths), err)
	}
	return walk(roots)
}

// Files are looked at so many at a time, and by one goroutine for each statShare.
const statBatch, statShare = 2048, 128

// lstatAll overlaps its calls, which take a tenth of a quick sweep on small chunks, and far longer on a file server.
func lstatAll(paths []string) ([]fs.FileInfo, error) {
	infos := make([]fs.FileInfo, len(paths))
	var shares errgroup.Group
	for start := 0; start < len(paths); start += statShare {
		shares.Go(func() (err error) {
			for i := start; i < min(start+statShare, len(paths)) && err == nil; i++ {
				infos[i], err = os.Lstat(paths[i])
			}
			return err
		})
	}
	return infos, shares.Wait()
}
