// Package tree is the vocabulary of a read-only tree of computed files. Views
// build one, and package fs shows it to the kernel.
package tree

import (
	"context"
	"errors"
	"io"
	"time"
)

// ErrNoEntry means that a folder has no such name. A wrapped one says why.
var ErrNoEntry = errors.New("no such entry")

// Node is a Dir, a File or a Link. A path always names the same content, except
// for a File whose Caching is Live and the entries of a LiveDir. The kernel may
// keep a node for long, so a node holds no decoded data.
type Node any

// Link is a symbolic link's target.
type Link string

// Dir is a folder.
type Dir interface {
	// Lookup finds a name, which List need not show.
	Lookup(ctx context.Context, name string) (Node, error)
	List() Listing
}

// LiveDir marks a folder whose entries come and go, so that nothing caches them.
type LiveDir struct{ Dir }

// Kind is what a listed name is.
type Kind int

// The kinds of node.
const (
	KindFile Kind = iota
	KindDir
	KindLink
)

// Listing is a folder's entries in a fixed order, computed on demand so that a
// folder of millions streams.
type Listing struct {
	Len int
	At  func(i int) (name string, kind Kind)
}

// Caching says how the kernel should treat a file's bytes.
type Caching int

const (
	// Cached files go through the kernel's page cache.
	Cached Caching = iota
	// Streamed files are usually read once in large pieces, so they skip the
	// page cache wherever the kernel can still map such a file.
	Streamed
	// Direct files always skip the page cache, since its read-ahead would decode chunks
	// in vain. Before Linux 6.6 they can be mapped only privately.
	Direct
	// Live files differ from one Open to the next, in size too.
	Live
)

// File is a regular file. Neither Size nor Open decodes data.
type File interface {
	Size() int64
	Caching() Caching
	Open(ctx context.Context, by Opener) (Handle, error)
}

// Handle is an open file. Its reads may run concurrently.
type Handle interface {
	Content
	io.Closer
}

// Opener is who opens a file. The zero Opener suits a caller with no kernel in between.
type Opener struct {
	// Process returns the process that opens the file. It may be nil, and is only valid during Open.
	Process func() Process
	// Pages is the kernel's cache of this file, or nil. It stays usable after Close.
	Pages Pages
}

// Who is the process that opens the file, or nil if that is not known.
func (by Opener) Who() Process {
	if by.Process == nil {
		return nil
	}
	return by.Process()
}

// Process is a reading process. Values for one process are equal.
type Process interface {
	Alive() bool
	// CPUTime is how long its threads have run, or 0 if that is not known.
	CPUTime() time.Duration
}

// Pages is the kernel's cache of one file. Values for one file are equal. The
// methods wait for reads in progress, so they are never called from a read or
// under a lock that a read needs. They do nothing once the kernel has forgotten the file.
type Pages interface {
	// Drop removes the pages that overlap the range.
	Drop(offset, length int64)
	// Store puts the file's true bytes at a page-aligned offset before anyone asks for them.
	Store(offset int64, data []byte)
}

// KindOf says which kind of node n is.
func KindOf(n Node) Kind {
	switch n.(type) {
	case Dir:
		return KindDir
	case Link:
		return KindLink
	}
	return KindFile
}
