package store

import (
	"context"
	"hash/crc32"
	"io/fs"
	"path"
	"sync"

	"github.com/halofs/halofs/internal/buffers"
)

// What one Snapshot reads for fingerprints. Each file and folder counts for at least fingerprintCost.
const (
	maxFingerprintBytes  = 128 << 20
	maxFingerprintObject = 16 << 20
	fingerprintCost      = 16 << 10
)

// fingerprints is the checksums that the files of one folder had at the
// opening, by which an unread file is known when it is written again unchanged.
type fingerprints struct {
	snapshot *Snapshot
	done     chan struct{} // closed when files has all that it will

	mu    sync.Mutex // guards files once done is closed
	files map[string]fingerprint
}

type fingerprint struct {
	checksum uint32
	version  string // the latest known to have it
}

// Fingerprint reads the files of watches in the background, in order and within
// a budget, if they are local. It suits files that may be rewritten with the same bytes.
func Fingerprint(watches []*Watch) {
	var tasks []func()
	for _, w := range watches {
		p := &fingerprints{snapshot: w.snapshot, done: make(chan struct{}), files: map[string]fingerprint{}}
		if w.census != nil && w.prints.CompareAndSwap(nil, p) {
			tasks = append(tasks, func() {
				_ = p.take(w.census.top) // Without a fingerprint a file is judged by its age.
				close(p.done)
			})
		}
	}
	if len(tasks) > 0 {
		watches[0].snapshot.surveys.Go(func() {
			for _, task := range tasks {
				task()
			}
		})
	}
}

func (p *fingerprints) take(dir string) error {
	s := p.snapshot
	return s.folder.entries(dir, func(entry fs.DirEntry) error {
		key := path.Join(dir, entry.Name())
		if s.printed.Add(fingerprintCost) > maxFingerprintBytes || s.ctx.Err() != nil {
			return errBudgetSpent
		}
		if entry.IsDir() {
			return p.take(key)
		}
		if object, err := s.folder.read(key, All(maxFingerprintObject)); err == nil {
			defer buffers.Put(object.Data)
			if s.printed.Add(int64(len(object.Data))); !s.isNew(object.Modified) {
				p.files[key] = fingerprint{crc32.Checksum(object.Data, castagnoli), object.Version}
			}
		}
		return nil
	})
}

// match reports whether this version of a file has the bytes that it had at the opening. p may be nil.
func (p *fingerprints) match(ctx context.Context, key, version string) bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	file, known := p.files[key]
	if known && file.version != version {
		object, err := p.snapshot.folder.read(key, All(maxFingerprintObject))
		defer buffers.Put(object.Data)
		if err == nil && crc32.Checksum(object.Data, castagnoli) == file.checksum {
			file.version = object.Version
			p.files[key] = file
		}
	}
	return known && file.version == version
}
