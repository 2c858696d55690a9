package model

import (
	"errors"
	"os"
	"path/filepath"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// Mounted is the FileSystem at a mountpoint, which another process must serve.
type Mounted string

// Open implements FileSystem.
func (m Mounted) Open(view View) (File, error) {
	file, err := os.Open(filepath.Join(string(m), view.Path))
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &mountedFile{file: file, size: info.Size()}, nil
}

// List implements FileSystem.
func (m Mounted) List(path string) ([]string, error) {
	folder, err := os.Open(filepath.Join(string(m), path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

type mountedFile struct {
	file    *os.File
	size    int64
	mapping []byte // made at the first mapped read
}

func (f *mountedFile) Size() int64 { return f.size }

func (f *mountedFile) Read(dst []byte, offset int64) error {
	_, err := f.file.ReadAt(dst, offset)
	return err
}

func (f *mountedFile) ReadMapped(dst []byte, offset int64) (err error) {
	if f.mapping == nil {
		if f.mapping, err = unix.Mmap(int(f.file.Fd()), 0, int(f.size), unix.PROT_READ, unix.MAP_SHARED); err != nil {
			return err
		}
	}
	src := f.mapping[offset:][:len(dst)]
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = unix.EIO
		}
	}()
	copy(dst, src)
	return nil
}

func (f *mountedFile) Evict() {
	// Both are advice, which the kernel may ignore.
	if f.mapping != nil {
		_ = unix.Madvise(f.mapping, unix.MADV_DONTNEED)
	}
	_ = unix.Fadvise(int(f.file.Fd()), 0, 0, unix.FADV_DONTNEED)
}

func (f *mountedFile) Close() (err error) {
	if f.mapping != nil {
		err = unix.Munmap(f.mapping)
	}
	return errors.Join(err, f.file.Close())
}
