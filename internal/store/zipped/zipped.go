// Package zipped is the store of the members of a zip.
package zipped

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/halofs/halofs/internal/buffers"
	"github.com/halofs/halofs/internal/store"
	"github.com/halofs/halofs/internal/store/snapshot"
)

const (
	// maxInflation is a little more than deflate can achieve, so a size beyond it is false.
	maxInflation = 1100
	// maxKeptMember bounds the one deflated member that is kept for reads of its parts.
	maxKeptMember = 32 << 20
	maxZipDepth   = 256
)

// archive holds the members to the checksums in the directory that it opened,
// so it keeps showing that state when the zip is appended to.
type archive struct {
	store.FolderIndex
	name    string
	from    store.Store
	file    *snapshot.File
	opened  *snapshot.Reader // reads the zip as it is now
	top     string
	members map[string]*zip.File
	traffic *store.Traffic

	mu       sync.Mutex // guards kept and keptData
	kept     *zip.File
	keptData []byte
}

// Open opens a zip of stored or deflated members, and keeps to it when it is replaced
// or removed. If the members all lie in one top folder, that folder is the store.
func Open(ctx context.Context, name string, traffic *store.Traffic) (store.Store, error) {
	a := &archive{FolderIndex: store.FolderIndex{}, name: name, from: store.HoldingDisk(), traffic: traffic}
	var err error
	if a.file, err = snapshot.New().OpenFile(ctx, a.from, name); err == nil {
		err = a.file.Read(context.WithoutCancel(ctx), a.index)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), a.Close())
	}
	return a, nil
}

func (a *archive) index(opened *snapshot.Reader) error {
	a.opened = opened
	reader, err := zip.NewReader(opened, opened.Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	reader.RegisterDecompressor(zip.Deflate, flate.NewReader)
	a.members = map[string]*zip.File{}
	for _, member := range reader.File {
		// Windows tools write backslashes, and macOS adds files of its own.
		key := path.Clean(strings.TrimLeft(strings.ReplaceAll(member.Name, `\`, "/"), "/"))
		clutter := strings.HasPrefix(key, "__MACOSX/") || path.Base(key) == ".DS_Store"
		if !clutter && !member.Mode().IsDir() && fs.ValidPath(key) && strings.Count(key, "/") < maxZipDepth {
			a.members[key] = member
		}
	}
	for a.enterTopFolder() {
	}
	for key := range a.members {
		a.Add(path.Dir(key))
	}
	return nil
}

// enterTopFolder drops the first part of every key, if they all share it.
func (a *archive) enterTopFolder() bool {
	top, inside := "", map[string]*zip.File{}
	for key, member := range a.members {
		first, rest, nested := strings.Cut(key, "/")
		if !nested || top != "" && first != top {
			return false
		}
		top, inside[rest] = first, member
	}
	a.members, a.top = inside, path.Join(a.top, top)
	return top != ""
}

func (a *archive) Traits() store.Traits { return store.Traits{Immutable: true, Top: a.top} }
func (a *archive) String() string       { return a.name }
func (a *archive) Close() error         { return a.from.Close() }

func (a *archive) Get(ctx context.Context, key string, r store.Request) (store.Object, error) {
	member := a.members[key]
	switch {
	case ctx.Err() != nil:
		return store.Object{}, ctx.Err()
	case member == nil:
		return store.Object{}, store.ErrNotFound
	case !member.Mode().IsRegular():
		return store.Object{}, errors.New("the zip holds a link or a device in place of the file")
	case member.Flags&1 != 0:
		return store.Object{}, errors.New("encrypted zips are not supported")
	case member.Method != zip.Store && member.Method != zip.Deflate:
		return store.Object{}, fmt.Errorf("zip compression method %d is not supported, only stored and deflated members", member.Method)
	case member.CompressedSize64 > uint64(a.opened.Size) || member.UncompressedSize64/maxInflation > member.CompressedSize64,
		member.Method == zip.Store && member.UncompressedSize64 != member.CompressedSize64:
		return store.Object{}, zip.ErrFormat
	case r.IsEmpty() && member.Method == zip.Store:
		return store.Object{Info: store.Info{Size: int64(member.UncompressedSize64)}}, nil
	}
	offset, length, err := r.Locate(int64(member.UncompressedSize64))
	if err != nil {
		return store.Object{}, err
	}
	data := buffers.Borrow(int(length))
	if err := a.read(ctx, member, data, offset); err != nil {
		buffers.Put(data)
		if a.rewritten(ctx) {
			err = store.ErrChanged
		}
		return store.Object{}, err
	}
	return store.Object{Data: data}, nil
}

func (a *archive) rewritten(ctx context.Context) bool {
	return errors.Is(a.file.Read(ctx, func(*snapshot.Reader) error { return nil }), store.ErrChanged)
}

// read verifies the member's checksum, except for part of a stored member of an unchanged zip.
func (a *archive) read(ctx context.Context, member *zip.File, dst []byte, offset int64) error {
	whole := uint64(len(dst)) == member.UncompressedSize64
	if member.Method == zip.Deflate {
		if whole || member.UncompressedSize64 > maxKeptMember {
			return a.stream(ctx, member, dst, offset)
		}
		return a.readKept(ctx, member, dst, offset)
	}
	start, err := member.DataOffset()
	if err == nil {
		_, err = a.opened.ReadAt(dst, start+offset)
	}
	a.traffic.Add(ctx, 1, len(dst))
	switch {
	case err != nil:
		return err
	case whole && crc32.ChecksumIEEE(dst) != member.CRC32:
		return zip.ErrChecksum
	case !whole && a.rewritten(ctx):
		return a.stream(ctx, member, dst, offset)
	}
	return nil
}

// readKept spares a deflated shard from being inflated again for each of its chunks.
func (a *archive) readKept(ctx context.Context, member *zip.File, dst []byte, offset int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kept != member {
		data := make([]byte, member.UncompressedSize64)
		if err := a.stream(ctx, member, data, 0); err != nil {
			return err
		}
		a.kept, a.keptData = member, data
	}
	copy(dst, a.keptData[offset:])
	return nil
}

// stream passes over the whole member, which verifies it, and keeps the part asked for.
func (a *archive) stream(ctx context.Context, member *zip.File, dst []byte, offset int64) error {
	a.traffic.Add(ctx, 1, int(member.CompressedSize64))
	content, err := member.Open()
	if err != nil {
		return err
	}
	if _, err = io.CopyN(io.Discard, content, offset); err == nil {
		_, err = io.ReadFull(content, dst)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return errors.Join(err, content.Close())
}
