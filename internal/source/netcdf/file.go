package netcdf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/halofs/halofs/dataset/array"
	"github.com/halofs/halofs/internal/option"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/snapshot"
)

// Pool opens the files of one source. Only the most recently used keep
// their parsed metadata; the others get it back when they are read.
type Pool struct {
	appending bool
	parsed    *lru.Cache[*File, parsedVersion]
}

type parsedVersion struct {
	*contents
	version uint64
}

// NewPool returns a pool that keeps the metadata of size files. With appending, the user vouches that they only grow.
func NewPool(size int, appending bool) *Pool {
	parsed, _ := lru.New[*File, parsedVersion](max(size, 1))
	return &Pool{appending: appending, parsed: parsed}
}

// File is one NetCDF file, as it was when it was opened. It is safe for concurrent use.
type File struct {
	name    string
	pool    *Pool
	object  *snapshot.File
	owned   io.Closer  // the store, if it is this file's alone
	parsing sync.Mutex // spares concurrent readers from each parsing the file

	// What the file was when it was opened.
	version    uint64
	definition uint64
	lengths    []int
}

// Open opens one local file. The error wraps ErrNotNetCDF if it is of another format.
func Open(ctx context.Context, path string, traffic *store.Traffic) (array.Source, error) {
	disk := store.Disk(traffic)
	object, err := snapshot.New().OpenFile(ctx, disk, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f, err := NewPool(1, false).Open(ctx, object, path)
	if err != nil {
		return nil, errors.Join(err, disk.Close())
	}
	f.owned = disk
	return f, nil
}

// Open reads the metadata of an object, which messages call name. The error wraps ErrNotNetCDF if it is of another format.
func (p *Pool) Open(ctx context.Context, object *snapshot.File, name string) (*File, error) {
	f := &File{name: name, pool: p, object: object}
	object.MayGrow = p.appending
	err := object.Read(ctx, func(r *snapshot.Reader) error {
		c, err := f.parse(r)
		if err == nil {
			f.version, f.definition, f.lengths = r.Version.Content, c.definition(), c.lengths
			p.parsed.Add(f, parsedVersion{c, f.version})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, f.explain(err))
	}
	return f, nil
}

// Close implements array.Source.
func (f *File) Close() error {
	f.pool.parsed.Remove(f)
	if f.owned != nil {
		return f.owned.Close()
	}
	return nil
}

// read runs work on the file's metadata and bytes, and fails unless they are of the state that was opened.
func (f *File) read(ctx context.Context, work func(*contents, *snapshot.Reader) error) error {
	return f.explain(f.object.Read(ctx, func(r *snapshot.Reader) error {
		c, err := f.contents(r)
		if err != nil {
			return err
		}
		return work(c, r)
	}))
}

func (f *File) explain(err error) error {
	if !errors.Is(err, store.ErrChanged) {
		return err
	}
	f.pool.parsed.Remove(f) // It may have cached the other version's chunk index.
	if f.pool.appending {
		return fmt.Errorf("%w, and not by an append", err)
	}
	return option.Errorf("%w; if records are only ever appended to it, give --appending", err)
}

// contents parses the file again if the pool has dropped it, or it has grown.
func (f *File) contents(r *snapshot.Reader) (*contents, error) {
	f.parsing.Lock()
	defer f.parsing.Unlock()
	if kept, ok := f.pool.parsed.Get(f); ok && kept.version == r.Version.Content {
		return kept.contents, nil
	}
	c, err := f.parse(r)
	noShorter := func(now, then int) bool { return now >= then }
	switch {
	case err == nil && c.definition() == f.definition && slices.EqualFunc(c.lengths, f.lengths, noShorter):
		f.pool.parsed.Add(f, parsedVersion{c, r.Version.Content})
		return c, nil
	case r.Err() != nil || err != nil && r.Version.Content == f.version:
		return nil, err
	}
	return nil, store.ErrChanged
}

// parse fails if any read did. The parser would leave out only the variable that was being read.
func (f *File) parse(r *snapshot.Reader) (*contents, error) {
	var distant func(int64)
	if f.object.IsRemote() {
		distant = r.Expect
	}
	c, err := parse(r, r.Size, distant)
	return c, cmp.Or(r.Err(), err)
}
