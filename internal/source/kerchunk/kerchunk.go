// Package kerchunk reads Kerchunk's JSON references, versions 0 and 1: one file
// that stands in for a Zarr store whose chunks lie inside other files.
//
// https://fsspec.github.io/kerchunk/spec.html
package kerchunk

import (
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/anywhere"
	"github.com/halofs/halofs/internal/store/remote"
	"github.com/halofs/halofs/internal/store/snapshot"
)

// maxFileBytes limits a reference file. Kerchunk's users move to Parquet long before.
const maxFileBytes = 1 << 30

// Is reports whether a path or a URL names a reference file.
func Is(source string) bool {
	name := strings.ToLower(path.Base(remote.Redact(source)))
	for _, suffix := range []string{".gz", ".bz2", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return path.Ext(name) == ".json" && name != "zarr.json"
}

// decompress goes by the first bytes, since a server may have undone what the name says.
func decompress(stored []byte) (_ []byte, err error) {
	var text io.Reader = bytes.NewReader(stored)
	switch string(stored[:min(len(stored), 2)]) {
	case "\x1f\x8b":
		text, err = gzip.NewReader(text)
	case "BZ":
		text = bzip2.NewReader(text)
	case "\x28\xb5":
		text, err = zstd.NewReader(text, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxFileBytes))
	default:
		return stored, nil
	}
	if err == nil {
		stored, err = io.ReadAll(io.LimitReader(text, maxFileBytes+1))
	}
	if len(stored) > maxFileBytes {
		err = fmt.Errorf("it is past the limit of %d bytes", maxFileBytes)
	}
	return stored, err
}

// Store is the store that a reference file describes.
type Store struct {
	store.FolderIndex
	name string
	self *target // the reference file
	refs *references
}

// Open reads the reference file at a path or a URL, and has the snapshot note the versions of the files that it names.
// scheme, such as "s3", is that of the files that it names without one, or "".
func Open(ctx context.Context, opener *anywhere.Opener, location, scheme string) (_ *Store, err error) {
	s := &Store{name: remote.Redact(location), self: &target{location: location}}
	if !s.self.isRemote() {
		if s.self.location, err = filepath.Abs(location); err != nil {
			return nil, err
		}
	}
	file, err := opener.Holder(location).Get(ctx, s.self.location, store.All(maxFileBytes))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.self, err)
	}
	// The file's buffer is left to the collector: it is too large to keep for reuse.
	text, err := decompress(file.Data)
	if err == nil {
		s.refs, err = parse(text, defaultLimits)
	}
	if err == nil {
		err = s.addSchemes(scheme)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.name, err)
	}
	files := make([]*snapshot.File, len(s.refs.targets))
	for i, t := range s.refs.targets {
		if err := s.resolve(ctx, opener, t); err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		t.file = opener.Snapshot.File(opener.Holder(t.location), t.location)
		files[i] = t.file
	}
	opener.Snapshot.NoteFiles(files)
	s.indexFolders()
	return s, nil
}

func (s *Store) indexFolders() {
	s.FolderIndex = store.FolderIndex{}
	for key := range s.refs.entries {
		if end := strings.LastIndexByte(key, '/'); end >= 0 && fs.ValidPath(key[:end]) {
			s.Add(key[:end])
		}
	}
}

// Get reports a key as absent only if the references do not list it.
func (s *Store) Get(ctx context.Context, key string, span store.Request) (store.Object, error) {
	e, ok := s.refs.entries[key]
	if !ok {
		return store.Object{}, store.ErrNotFound
	} else if span.IsEmpty() {
		return store.Object{Info: store.Info{Size: e.length}}, nil
	}
	if e.length != wholeFile {
		offset, length, err := span.Locate(e.length)
		if err != nil {
			return store.Object{}, err
		}
		span = store.Part(e.offset+offset, length)
	}
	if e.target == nil {
		return store.Object{Data: append(buffers.Get(int(span.Length))[:0], s.refs.inline[span.Offset:][:span.Length]...)}, nil
	}
	object, err := e.target.file.Get(ctx, span)
	if errors.Is(err, fs.ErrNotExist) {
		return store.Object{}, fmt.Errorf("%s, which the references name, does not exist", e.target)
	} else if err != nil {
		return store.Object{}, fmt.Errorf("%s: %w", e.target, err)
	}
	return store.Object{Data: object.Data}, nil
}

// Traits says that the store is immutable: a file that changes voids its offsets, and is an error.
func (s *Store) Traits() store.Traits { return store.Traits{Immutable: true, References: true} }

// Remote reports whether some chunks lie behind URLs.
func (s *Store) Remote() bool { return slices.ContainsFunc(s.refs.targets, (*target).isRemote) }

// Files returns the local files that the store reads, the reference file among them.
func (s *Store) Files() []string {
	var files []string
	for _, t := range append([]*target{s.self}, s.refs.targets...) {
		if !t.isRemote() {
			files = append(files, t.location)
		}
	}
	return files
}

func (s *Store) String() string { return s.name }

// Close leaves it to the opener to let go of the files.
func (s *Store) Close() error { return nil }
