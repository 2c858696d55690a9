// Package store reads objects by key from a folder, a zip or a bucket. It knows
// nothing of what they hold.
package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

var (
	// ErrNotFound means that the store is there and definitely has no such key.
	// It is the only error that may stand for an absent chunk.
	ErrNotFound = errors.New("not found")
	// ErrChanged means that the source was rewritten after it was opened.
	ErrChanged = errors.New("changed since it was opened")
	// ErrGaveUp means that a server kept failing, which says nothing about the object.
	ErrGaveUp = errors.New("gave up")
	// ErrUnlistable means that the store cannot enumerate keys, as plain HTTP cannot.
	ErrUnlistable = errors.New("cannot be listed")
)

// Store is a read-only map from slash-separated keys to bytes, safe for concurrent use.
type Store interface {
	// Get reads part or all of an object.
	Get(ctx context.Context, key string, span Span) (Object, error)
	// List names the folders directly below prefix, which is "" or a key with no final slash.
	List(ctx context.Context, prefix string) ([]string, error)
	// String names the store in messages. It holds no secret.
	String() string
	Close() error
}

// Span is the part of an object to read.
type Span struct {
	Offset int64 // negative counts from the end
	Length int64 // an object that ends sooner is an error, unless Whole is set
	Whole  bool  // read everything, but refuse an object longer than Length before allocating
}

// All is a whole object of at most limit bytes.
func All(limit int64) Span { return Span{Length: limit, Whole: true} }

// Part is length bytes from offset.
func Part(offset, length int64) Span { return Span{Offset: offset, Length: length} }

// Tail is the last length bytes.
func Tail(length int64) Span { return Span{Offset: -length, Length: length} }

// Object is the result of a Get.
type Object struct {
	Data     []byte    // the caller's own, to give to buffers.Put when done
	Version  string    // differs whenever the whole object's content does; "" if the store cannot tell
	Modified time.Time // when the object was written, by the store's clock; zero if unknown
	Read     time.Time // when a server answered, by the same clock; zero for local files

	stamp stamp // of a local file
}

// Traffic counts requests to a source and the bytes that they returned.
type Traffic struct {
	Reads, Bytes atomic.Int64
}

// Add counts one request. A nil Traffic counts nothing.
func (t *Traffic) Add(bytes int) {
	if t != nil {
		t.Reads.Add(1)
		t.Bytes.Add(int64(bytes))
	}
}
