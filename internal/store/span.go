package store

import (
	"errors"
	"fmt"
)

// ErrTruncated means that an object ends before the span that was asked for.
var ErrTruncated = errors.New("truncated")

// Locate returns the bytes that the span picks from an object of the given
// size, or says why the object is too long or too short for it.
func (s Span) Locate(size int64) (offset, length int64, err error) {
	if s.Whole {
		if size > s.Length {
			return 0, 0, fmt.Errorf("%d bytes are past the limit of %d", size, s.Length)
		}
		return 0, size, nil
	}
	offset = s.Offset
	if offset < 0 {
		offset += size
	}
	if offset < 0 || s.Length < 0 || s.Length > size-offset {
		return 0, 0, fmt.Errorf("%w: its %d bytes do not hold %d bytes at offset %d", ErrTruncated, size, s.Length, s.Offset)
	}
	return offset, s.Length, nil
}
