package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sys/unix"

	"github.com/halofs/halofs/internal/buffers"
)

const (
	// openFlags keep a FIFO or a terminal in place of a file from blocking the open.
	openFlags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK | unix.O_NOCTTY
	// maxOpenFiles is how many files a store keeps open for Request.Into.
	maxOpenFiles = 64
)

var errNotRegular = errors.New("not a regular file")

// folder follows symbolic links, as data managers such as git-annex and DVC need.
// It holds descriptors only for Request.Into, so the disk under a Zarr store can be unmounted.
type folder struct {
	name    string // as the user gave it
	root    string // absolute, with a final slash
	anyPath bool   // a key may leave root, or be absolute
	traffic *Traffic
	open    *lru.Cache[string, openFile]
	holds   bool // an open file counts, whatever has become of its name
	devices
}

type openFile struct {
	*os.File
	content uint64 // of its Version when it was opened
}

// OpenFolder opens a folder whose files are the objects.
func OpenFolder(name string, traffic *Traffic) (Store, error) {
	root, err := filepath.EvalSymlinks(name)
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(root + "/"); err != nil {
		return nil, fmt.Errorf("%s: %w", name, errors.Unwrap(err))
	}
	return newFolder(name, root+"/", traffic), nil
}

// Disk is the whole file system, with paths for keys. A relative one starts from what is now the working folder.
func Disk(traffic *Traffic) Store {
	here, _ := os.Getwd()
	f := newFolder(here, here+"/", traffic)
	f.anyPath = true
	return f
}

// HoldingDisk is a Disk for one file, which it keeps to when the file's name is removed or given to another.
func HoldingDisk() Store {
	f := Disk(nil).(*folder)
	f.holds = true
	return f
}

func newFolder(name, root string, traffic *Traffic) *folder {
	// Closing a file lets the reads in progress finish.
	open, _ := lru.NewWithEvict(maxOpenFiles, func(_ string, file openFile) { _ = file.Close() })
	return &folder{name: name, root: root, traffic: traffic, open: open}
}

func (f *folder) Traits() Traits { return Traits{Listable: true} }
func (f *folder) String() string { return f.name }

func (f *folder) Close() error {
	f.open.Purge()
	return nil
}

func (f *folder) path(key string) string {
	if path.IsAbs(key) {
		return key
	}
	return f.root + key
}

func (f *folder) checkKey(key string) error {
	if f.anyPath {
		return nil
	}
	return CheckKey(key)
}

func (f *folder) Get(ctx context.Context, key string, r Request) (object Object, err error) {
	if err := cmp.Or(ctx.Err(), f.checkKey(key)); err != nil {
		return object, err
	}
	switch {
	case r.IsEmpty():
		object.Info, err = f.statKey(key, r)
	case r.Into != nil:
		object.Info, err = f.readInto(key, r)
		f.traffic.Add(ctx, 1, len(r.Into))
	default:
		object, err = f.read(f.path(key), r)
		f.traffic.Add(ctx, 1, len(object.Data))
	}
	if errors.Is(err, unix.ENOENT) {
		err = f.whyMissing(key)
	}
	return object, err
}

func (f *folder) statKey(key string, r Request) (Info, error) {
	if f.holds {
		if file, ok := f.open.Get(key); ok {
			return f.fstat(file.Name(), int(file.Fd()))
		}
	}
	return f.stat(f.path(key), r.Want == nil)
}

func (f *folder) openRegular(name string, countLinks bool) (fd int, info Info, err error) {
	fd, err = open(name, openFlags|unix.O_NOFOLLOW)
	isLink := errors.Is(err, unix.ELOOP)
	if isLink {
		fd, err = open(name, openFlags)
	}
	if err != nil {
		return fd, info, err
	}
	if info, err = f.fstat(name, fd); err != nil {
		_ = unix.Close(fd)
	} else if isLink && countLinks {
		info.countLinks(name)
	}
	return fd, info, err
}

func open(name string, flags int) (int, error) {
	for {
		if fd, err := unix.Open(name, flags, 0); !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// read does without an os.File, which would double the cost of a small chunk.
func (f *folder) read(name string, r Request) (Object, error) {
	fd, before, err := f.openRegular(name, r.Want == nil)
	if err != nil {
		return Object{}, err
	}
	defer func() { _ = unix.Close(fd) }()
	offset, length, err := r.Locate(before.Size)
	if err != nil {
		return Object{}, err
	}
	data := buffers.Borrow(int(length))
	err = readFull(fd, data, offset)
	if after, statErr := f.fstat(name, fd); statErr != nil || !before.Version.Same(after.Version) {
		err = cmp.Or(statErr, ErrChanged) // Written in place during the read, so the bytes may be of two versions.
	}
	if err != nil {
		buffers.Put(data)
		return Object{}, err
	}
	return Object{before, data}, nil
}

func readFull(fd int, data []byte, offset int64) error {
	for len(data) > 0 {
		n, err := unix.Pread(fd, data, offset)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if n <= 0 {
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}

func (f *folder) readInto(key string, r Request) (Info, error) {
	for {
		file, ok := f.open.Get(key)
		if !ok || file.content != r.Want.Version.Content {
			fd, info, err := f.openRegular(f.path(key), false)
			if err != nil {
				return info, err
			}
			file = openFile{os.NewFile(uintptr(fd), f.path(key)), info.Version.Content}
			if file.content != r.Want.Version.Content {
				return info, file.Close()
			}
			f.open.Remove(key)
			if raced, _ := f.open.ContainsOrAdd(key, file); raced {
				_ = file.Close()
			}
		}
		_, err := file.ReadAt(r.Into, r.Offset)
		switch {
		case err == nil:
			return *r.Want, nil
		case errors.Is(err, io.EOF):
			return Info{}, fmt.Errorf("%w: it ends before byte %d", ErrTruncated, r.Offset+r.Length)
		case !errors.Is(err, os.ErrClosed): // That means only that another has taken its place in f.open.
			f.open.Remove(key) // A descriptor can go bad for good, as on NFS.
			return Info{}, errors.Unwrap(err)
		}
	}
}

// whyMissing gives ErrNotFound only if no link on the way to key dangles.
func (f *folder) whyMissing(key string) error {
	for ; key != "." && key != "/"; key = path.Dir(key) {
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
	return ErrNotFound
}

func (f *folder) List(ctx context.Context, prefix string) (names []string, err error) {
	f.traffic.Add(ctx, 1, 0)
	err = f.entries(ctx, path.Clean(prefix), func(key string, isFolder, dangles bool) error {
		// A dangling link is listed, so that an array behind it is refused and not overlooked.
		if isFolder || dangles {
			names = append(names, path.Base(key))
		}
		return nil
	})
	return names, err
}

func (f *folder) Walk(ctx context.Context, prefix string, visit func(Entry) error) error {
	entry := func(key string, isFolder bool) Entry {
		return Entry{key, isFolder, func() (Info, error) { return f.stat(f.path(key), true) }}
	}
	top := entry(path.Clean(prefix), true)
	if err := visit(top); err != nil {
		return err
	}
	err := f.entries(ctx, top.Key, func(key string, isFolder, _ bool) error {
		if isFolder {
			return f.Walk(ctx, key, visit)
		}
		return visit(entry(key, false))
	})
	if err != nil {
		return err
	}
	return visit(top)
}

// entries visits what a folder holds, a batch at a time, until visit fails.
func (f *folder) entries(ctx context.Context, folder string, visit func(key string, isFolder, dangles bool) error) error {
	if err := f.checkKey(folder); err != nil {
		return err
	}
	dir, err := os.OpenFile(f.path(folder), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, unix.ENOENT) {
		return f.whyMissing(folder)
	} else if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	for ctx.Err() == nil {
		batch, err := dir.ReadDir(1024)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i := 0; err == nil && i < len(batch); i++ {
			key, isFolder, dangles := path.Join(folder, batch[i].Name()), batch[i].IsDir(), false
			if batch[i].Type() == fs.ModeSymlink {
				target, err := os.Stat(f.path(key))
				isFolder, dangles = err == nil && target.IsDir(), err != nil
			}
			err = visit(key, isFolder, dangles)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}
