package store

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/halofs/halofs/internal/buffers"
)

const (
	// maxInflation is a little more than deflate can achieve, so a size beyond it is false.
	maxInflation = 1100
	// maxKeptMember bounds the one deflated member that is kept for reads of its parts.
	maxKeptMember = 32 << 20
	maxZipDepth   = 256
)

// archive reads through the descriptor and directory that it opened, so it
// keeps showing that state when the zip is appended to, replaced or removed.
type archive struct {
	name    string
	top     string
	file    *os.File
	opened  os.FileInfo
	members map[string]*zip.File
	folders FolderIndex
	traffic *Traffic

	mu       sync.Mutex // guards kept and keptData
	kept     *zip.File
	keptData []byte
}

// OpenZip opens a zip of stored or deflated members. If they all lie in one top
// folder, that folder is the store.
func OpenZip(name string, traffic *Traffic) (Store, error) {
	file, err := os.OpenFile(name, openFlags, 0)
	if err != nil {
		return nil, err
	}
	a := &archive{name: name, file: file, traffic: traffic}
	if err := a.index(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", name, err), file.Close())
	}
	return a, nil
}

func (a *archive) index() (err error) {
	if a.opened, err = a.file.Stat(); err != nil {
		return err
	}
	if !a.opened.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	reader, err := zip.NewReader(a.file, a.opened.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return err
	}
	reader.RegisterDecompressor(zip.Deflate, flate.NewReader)
	a.members = map[string]*zip.File{}
	for _, member := range reader.File {
		// Windows tools write backslashes, and macOS adds files of its own.
		key := path.Clean(strings.TrimLeft(strings.ReplaceAll(member.Name, `\`, "/"), "/"))
		clutter := strings.HasPrefix(key, "__MACOSX/") || path.Base(key) == ".DS_Store"
		if !clutter && !member.Mode().IsDir() && checkKey(key) == nil && strings.Count(key, "/") < maxZipDepth {
			a.members[key] = member
		}
	}
	for a.enterTopFolder() {
	}
	a.folders = FolderIndex{}
	for key := range a.members {
		a.folders.Add(path.Dir(key))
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

// TopFolder is the folder of the zip that is the store, or "".
func (a *archive) TopFolder() string { return a.top }

func (a *archive) String() string { return a.name }
func (a *archive) Close() error   { return a.file.Close() }

func (a *archive) List(_ context.Context, prefix string) ([]string, error) {
	return a.folders.Below(prefix), nil
}

func (a *archive) Get(ctx context.Context, key string, span Span) (Object, error) {
	member := a.members[key]
	switch {
	case ctx.Err() != nil:
		return Object{}, ctx.Err()
	case member == nil:
		return Object{}, ErrNotFound
	case !member.Mode().IsRegular():
		return Object{}, errors.New("the zip holds a link or a device in place of the file")
	case member.Flags&1 != 0:
		return Object{}, errors.New("encrypted zips are not supported")
	case member.Method != zip.Store && member.Method != zip.Deflate:
		return Object{}, fmt.Errorf("zip compression method %d is not supported, only stored and deflated members", member.Method)
	case member.CompressedSize64 > uint64(a.opened.Size()) || member.UncompressedSize64/maxInflation > member.CompressedSize64,
		member.Method == zip.Store && member.UncompressedSize64 != member.CompressedSize64:
		return Object{}, zip.ErrFormat
	}
	offset, length, err := span.Locate(int64(member.UncompressedSize64))
	if err != nil {
		return Object{}, err
	}
	data := buffers.Borrow(int(length))
	if err := a.read(member, data, offset); err != nil {
		buffers.Put(data)
		if a.rewritten() {
			err = ErrChanged
		}
		return Object{}, err
	}
	return Object{Data: data}, nil
}

func (a *archive) rewritten() bool {
	now, err := a.file.Stat()
	return err == nil && (now.Size() != a.opened.Size() || !now.ModTime().Equal(a.opened.ModTime()))
}

// read verifies the member's checksum, except for part of a stored member of an unchanged zip.
func (a *archive) read(member *zip.File, dst []byte, offset int64) error {
	whole := uint64(len(dst)) == member.UncompressedSize64
	if member.Method == zip.Deflate {
		if whole || member.UncompressedSize64 > maxKeptMember {
			return a.stream(member, dst, offset)
		}
		return a.readKept(member, dst, offset)
	}
	start, err := member.DataOffset()
	if err == nil {
		_, err = a.file.ReadAt(dst, start+offset)
	}
	a.traffic.Add(len(dst))
	switch {
	case err != nil:
		return err
	case whole && crc32.ChecksumIEEE(dst) != member.CRC32:
		return zip.ErrChecksum
	case !whole && a.rewritten():
		return a.stream(member, dst, offset)
	}
	return nil
}

// readKept spares a deflated shard from being inflated again for each of its chunks.
func (a *archive) readKept(member *zip.File, dst []byte, offset int64) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.kept != member {
		data := make([]byte, member.UncompressedSize64)
		if err := a.stream(member, data, 0); err != nil {
			return err
		}
		a.kept, a.keptData = member, data
	}
	copy(dst, a.keptData[offset:])
	return nil
}

// stream passes over the whole member, which verifies it, and keeps the part asked for.
func (a *archive) stream(member *zip.File, dst []byte, offset int64) error {
	a.traffic.Add(int(member.CompressedSize64))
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
