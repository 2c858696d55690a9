// Package store reads objects by key and by range, each with its version. It knows nothing
// of what they hold, and leaves it to package snapshot to say whether they have changed.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
)

var (
	// ErrNotFound means that the store definitely has no such key.
	// It is the only error that may stand for an absent chunk.
	ErrNotFound = errors.New("not found")
	// ErrTruncated means that an object ends before the bytes that were asked for.
	ErrTruncated = errors.New("truncated")
	// ErrChanged means that the source was rewritten after it was opened.
	ErrChanged = errors.New("changed since it was opened")
	// ErrGaveUp means that a server kept failing, which says nothing about the object.
	ErrGaveUp = errors.New("gave up")
	// ErrDenied is the fs.ErrPermission that a bucket also gives for an absent key, if it may not be listed.
	ErrDenied = fmt.Errorf("%w", fs.ErrPermission)
	// ErrUnlistable means that the store cannot enumerate keys, as plain HTTP cannot.
	ErrUnlistable = errors.New("cannot be listed")
)

// Getter is a read-only map from keys to bytes, safe for concurrent use.
type Getter interface {
	Get(ctx context.Context, key string, request Request) (Object, error)
	Traits() Traits
}

// Store is a Getter whose keys are slash-separated paths. A prefix is "" or a key with no final slash.
type Store interface {
	Getter
	// List names the folders directly below prefix.
	List(ctx context.Context, prefix string) ([]string, error)
	// Walk visits every object below prefix, at any depth, until visit fails. A file system
	// also visits each folder, prefix included, both before and after what it holds.
	Walk(ctx context.Context, prefix string, visit func(Entry) error) error
	// String names the store in messages. It holds no secret.
	String() string
	Close() error
}

// CheckKey refuses a key that would lead out of a Store.
func CheckKey(key string) error {
	if !fs.ValidPath(key) {
		return fmt.Errorf("the key %q is not a path within the source", key)
	}
	return nil
}

// Traits is what callers may know about a kind of store. A wrapper passes them on.
type Traits struct {
	Remote bool // it is a server, and not a file system
	// Listable says that Walk works, unless the server denies it.
	Listable bool
	// DeniedIsAbsent says that the user vouches that ErrDenied on a chunk stands for ErrNotFound.
	DeniedIsAbsent bool
	// Immutable says that a key gives the same bytes every time, or an error. Its objects need no version.
	Immutable bool
	// References says that the objects may be the chunks of other files, which as a rule are NetCDF.
	References bool
	// Top is the folder of an archive that the keys are relative to, or "".
	Top string
}

// Request is the part of an object to read. The zero Request reads nothing, and so asks
// only for the present Info, which no cache may answer. A file system has one for folders too.
type Request struct {
	Offset int64 // negative counts from the end
	Length int64 // an object that ends sooner is an error, unless Whole is set
	Whole  bool  // read everything, but refuse an object longer than Length before allocating

	// Want is the version that the caller knows. A store that has several at hand, in a cache or
	// on servers that share a name, gives this one if it can. The caller still compares.
	Want *Info
	// Immutable says that this key never gets other bytes, so that a cache need not ask. The answer may lack its Info.
	Immutable bool
	// Into takes the bytes of one of many small reads, and needs Want. A file system then keeps the
	// file open and does not look at it again, so the caller asks for its Info after the last of them.
	Into []byte
}

// All is a whole object of at most limit bytes.
func All(limit int64) Request { return Request{Length: limit, Whole: true} }

// Part is length bytes from offset.
func Part(offset, length int64) Request { return Request{Offset: offset, Length: length} }

// Tail is the last length bytes.
func Tail(length int64) Request { return Request{Offset: -length, Length: length} }

// Into is the bytes from offset that fill dst.
func Into(dst []byte, offset int64) Request {
	return Request{Offset: offset, Length: int64(len(dst)), Into: dst}
}

// IsEmpty reports whether the request is for no bytes.
func (r Request) IsEmpty() bool { return r.Length == 0 && !r.Whole }

// Locate returns the bytes that the request picks from an object of the given
// size, or says why the object is too long or too short for it.
func (r Request) Locate(size int64) (offset, length int64, err error) {
	if r.Whole {
		if size > r.Length {
			return 0, 0, fmt.Errorf("%d bytes are past the limit of %d", size, r.Length)
		}
		return 0, size, nil
	}
	offset = r.Offset
	if offset < 0 {
		offset += size
	}
	if offset < 0 || r.Length < 0 || r.Length > size-offset {
		return 0, 0, fmt.Errorf("%w: its %d bytes do not hold %d bytes at offset %d", ErrTruncated, size, r.Length, r.Offset)
	}
	return offset, r.Length, nil
}

// Object is the result of a Get.
type Object struct {
	Info
	// Data is the caller's own, to give to buffers.Put when done. It is nil if the bytes went to Request.Into.
	Data []byte
}

// Entry is what Walk visits.
type Entry struct {
	Key    string
	Folder bool
	Info   func() (Info, error) // costs a file system a call, so it is left to those who need it
}

// Traffic counts requests to a source and the bytes that they returned.
type Traffic struct {
	Reads, Bytes atomic.Int64
}

type uncountedKey struct{}

// Uncounted marks the requests that no reader has asked for, which Traffic leaves out.
func Uncounted(ctx context.Context) context.Context {
	return context.WithValue(ctx, uncountedKey{}, true)
}

// Add counts requests and bytes. A nil Traffic counts nothing.
func (t *Traffic) Add(ctx context.Context, reads, bytes int) {
	if t != nil && ctx.Value(uncountedKey{}) == nil {
		t.Reads.Add(int64(reads))
		t.Bytes.Add(int64(bytes))
	}
}
