package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/buffers"
)

// ErrVanished means that the source itself is gone, so that a missing key says nothing.
var ErrVanished = errors.New("has vanished, or was replaced or unmounted")

// openFlags keep a FIFO or a terminal in place of a file from blocking the open.
const openFlags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY

// folder holds no descriptor, so the disk under it can be unmounted.
type folder struct {
	name     string // as the user gave it
	root     string // absolute, with links resolved
	identity identity
	traffic  *Traffic
}

// OpenFolder opens a folder whose files are the objects. It follows symbolic
// links, as data managers such as git-annex and DVC need.
func OpenFolder(name string, traffic *Traffic) (Store, error) {
	root, err := filepath.EvalSymlinks(name)
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		return nil, err
	}
	f := &folder{name: name, root: root, traffic: traffic}
	if f.identity, err = f.identify(""); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

func (f *folder) String() string { return f.name }
func (f *folder) Close() error   { return nil }

func (f *folder) path(key string) string { return f.root + "/" + key }

func checkKey(key string) error {
	if !filepath.IsLocal(key) || path.Clean(key) != key {
		return fmt.Errorf("the key %q is not a path within the source", key)
	}
	return nil
}

func (f *folder) Get(ctx context.Context, key string, span Span) (Object, error) {
	if err := errors.Join(ctx.Err(), checkKey(key)); err != nil {
		return Object{}, err
	}
	object, err := f.read(key, span)
	f.traffic.Add(len(object.Data))
	if errors.Is(err, unix.ENOENT) {
		err = f.whyMissing(key)
	}
	return object, err
}

func (f *folder) read(key string, span Span) (Object, error) {
	name := f.path(key)
	var link, before, after unix.Stat_t
	fd, err := open(name, openFlags|unix.O_NOFOLLOW)
	if errors.Is(err, unix.ELOOP) {
		// A link that is pointed at an older file changes the object too.
		if fd, err = open(name, openFlags); err == nil {
			_ = unix.Lstat(name, &link)
		}
	}
	if err != nil {
		return Object{}, err
	}
	defer func() { _ = unix.Close(fd) }()
	if err := unix.Fstat(fd, &before); err != nil {
		return Object{}, err
	}
	if before.Mode&unix.S_IFMT != unix.S_IFREG {
		return Object{}, errors.New("not a regular file")
	}
	offset, length, err := span.Locate(before.Size)
	if err != nil {
		return Object{}, err
	}
	data := buffers.Borrow(int(length))
	if err = readFull(fd, data, offset); err == nil {
		err = unix.Fstat(fd, &after)
	}
	if err == nil && (after.Mtim != before.Mtim || after.Size != before.Size) {
		err = ErrChanged // Written in place during the read, so the bytes may be of two versions.
	}
	if err != nil {
		buffers.Put(data)
		return Object{}, err
	}
	// The time of the last change of status cannot be set by a copy, unlike that of modification.
	changed := max(before.Ctim.Nano(), link.Ctim.Nano())
	var version [32]byte
	for i, field := range [...]int64{before.Size, before.Mtim.Nano(), changed, int64(before.Ino)} {
		binary.LittleEndian.PutUint64(version[8*i:], uint64(field))
	}
	return Object{Data: data, Version: string(version[:]), Modified: time.Unix(0, changed), stamp: stampOf(&before)}, nil
}

func open(name string, flags int) (int, error) {
	for {
		if fd, err := unix.Open(name, flags, 0); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func readFull(fd int, data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := unix.Pread(fd, data, offset)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return err
		case n == 0:
			return io.ErrUnexpectedEOF
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}

// whyMissing gives ErrNotFound only if no link on the way to key dangles and the store is still there.
func (f *folder) whyMissing(key string) error {
	for ; key != "."; key = path.Dir(key) {
		var stat unix.Stat_t
		err := unix.Lstat(f.path(key), &stat)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err != nil {
			return err
		}
		if stat.Mode&unix.S_IFMT == unix.S_IFLNK && unix.Stat(f.path(key), &stat) != nil {
			return fmt.Errorf("%s is a dangling symbolic link", key)
		}
		break
	}
	if now, err := f.identify(""); err != nil || !now.same(f.identity) {
		return fmt.Errorf("%s %w", f.name, ErrVanished)
	}
	return ErrNotFound
}

func (f *folder) List(ctx context.Context, prefix string) ([]string, error) {
	if prefix != "" {
		if err := checkKey(prefix); err != nil {
			return nil, err
		}
	}
	var names []string
	err := f.entries(prefix, func(entry fs.DirEntry) error {
		if entry.Type() == fs.ModeSymlink {
			// A dangling link is listed, so that an array behind it is refused and not overlooked.
			if target, err := os.Stat(f.path(path.Join(prefix, entry.Name()))); err == nil && !target.IsDir() {
				return nil
			}
		} else if !entry.IsDir() {
			return nil
		}
		names = append(names, entry.Name())
		return ctx.Err()
	})
	f.traffic.Add(0)
	if errors.Is(err, unix.ENOENT) {
		err = f.whyMissing(path.Clean(prefix))
	}
	return names, err
}

// entries visits what a folder holds, a batch at a time, until visit fails.
func (f *folder) entries(key string, visit func(fs.DirEntry) error) error {
	dir, err := os.OpenFile(f.path(key), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	for {
		batch, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := 0; err == nil && i < len(batch); i++ {
			err = visit(batch[i])
		}
		if err != nil {
			return err
		}
	}
}

// identity tells a folder from another that has taken its place.
type identity struct {
	inode   uint64
	changed int64 // nanoseconds; moves whenever an entry is added or removed
}

// same allows either field to move alone, since some network filesystems renumber their inodes.
func (id identity) same(other identity) bool {
	return id.inode == other.inode || id.changed == other.changed
}

// identify fails unless key names a folder.
func (f *folder) identify(key string) (identity, error) {
	var stat unix.Stat_t
	if err := unix.Stat(f.path(key), &stat); err != nil {
		return identity{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return identity{}, unix.ENOTDIR
	}
	return identity{inode: stat.Ino, changed: stat.Ctim.Nano()}, nil
}
