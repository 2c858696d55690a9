// Package ranged is what a format of one file needs from where the file lies: its bytes, by range.
package ranged

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/halofs/halofs/internal/buffers"
)

// ErrTruncated means that a file ends before bytes that its format calls for.
var ErrTruncated = errors.New("the file is cut short")

// File is safe for concurrent use.
type File interface {
	Size() int64
	// ReadAt fills dst or fails. The range lies within Size.
	ReadAt(ctx context.Context, dst []byte, offset int64) error
}

// Read returns a range that the file itself has named, and so checks that it is
// there before allocating. The caller may give the bytes to buffers.Put.
func Read(ctx context.Context, file File, offset, length uint64) ([]byte, error) {
	if !holds(file, offset, length) {
		return nil, ErrTruncated
	}
	data := buffers.Borrow(int(length))
	if err := file.ReadAt(ctx, data, int64(offset)); err != nil {
		return nil, err
	}
	return data, nil
}

// Head is the start of a file: enough to tell its format.
func Head(ctx context.Context, file File) ([]byte, error) {
	const headBytes = 1024
	return Read(ctx, file, 0, uint64(min(file.Size(), headBytes)))
}

// IsWebPage recognises, by its head, what a server may give in place of a file.
func IsWebPage(head []byte) bool {
	head = bytes.ToLower(bytes.TrimSpace(head))
	return bytes.HasPrefix(head, []byte("<!doctype html")) || bytes.HasPrefix(head, []byte("<html"))
}

// ReadInto is Read into a buffer.
func ReadInto(ctx context.Context, file File, dst []byte, offset uint64) error {
	if !holds(file, offset, uint64(len(dst))) {
		return ErrTruncated
	}
	return file.ReadAt(ctx, dst, int64(offset))
}

func holds(file File, offset, length uint64) bool {
	size := uint64(file.Size())
	return offset <= size && length <= size-offset
}

// Section is a File on disk or in memory.
type Section struct{ *io.SectionReader }

// ReadAt implements File.
func (s Section) ReadAt(_ context.Context, dst []byte, offset int64) error {
	if n, err := s.SectionReader.ReadAt(dst, offset); n < len(dst) {
		return err
	}
	return nil
}
