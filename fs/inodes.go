package fs

import (
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/views/tree"
)

// inode is a path that the kernel remembers.
type inode struct {
	id, parent uint64
	path       string // "" for the root, else "/time/U.npy"
	node       tree.Node
	lookups    uint64 // not yet forgotten
	opens      int
	lastUse    uint64 // on the table's clock
}

// inodeTable identifies an inode by its path. Its number is a hash of the path,
// so it is the same whenever the path is looked up. Should two live paths ever
// collide, the second takes the next free number: they are never confused.
type inodeTable struct {
	hash    func(path string) uint64
	crowded chan struct{} // Signals that there are more than maxInodes.

	mu     sync.RWMutex // Never held while calling the tree or the kernel.
	byID   map[uint64]*inode
	byPath map[string]*inode
	clock  uint64
}

func newInodeTable(root tree.Dir) *inodeTable {
	return &inodeTable{
		hash:    xxhash.Sum64String,
		crowded: make(chan struct{}, 1),
		byID:    map[uint64]*inode{fuse.FUSE_ROOT_ID: {id: fuse.FUSE_ROOT_ID, node: root}},
		byPath:  map[string]*inode{},
	}
}

// number is a path's usual inode number. It avoids the reserved ones, and fits a signed integer.
func (t *inodeTable) number(path string) uint64 {
	return t.hash(path)>>2 + fuse.FUSE_ROOT_ID + 1
}

// Number is the inode number that a path such as "/time" has, unless it collides with another.
func (f *FileSystem) Number(path string) uint64 { return f.inodes.number(path) }

// Path is the path of an inode that the kernel holds: "" for the root, else such as "/time".
func (f *FileSystem) Path(id uint64) string { return f.inodes.get(id).path }

// get returns a copy of an inode that the kernel holds.
func (t *inodeTable) get(id uint64) inode {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return *t.byID[id]
}

// find returns the number of a path, if the kernel remembers it.
func (t *inodeTable) find(path string) (id uint64, ok bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if known := t.byPath[path]; known != nil {
		return known.id, true
	}
	return 0, false
}

// remember counts one lookup of a path and returns its number.
func (t *inodeTable) remember(parent uint64, path string, node tree.Node) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.byPath[path]
	if known == nil {
		known = &inode{id: t.number(path), path: path}
		for t.byID[known.id] != nil {
			known.id++
		}
		t.byID[known.id], t.byPath[path] = known, known
	}
	t.clock++
	known.parent, known.node, known.lastUse = parent, node, t.clock
	known.lookups++
	for folder := t.byID[parent]; folder != nil; folder = t.byID[folder.parent] {
		folder.lastUse = t.clock
	}
	if len(t.byPath) > maxInodes {
		select {
		case t.crowded <- struct{}{}:
		default:
		}
	}
	return known.id
}

func (t *inodeTable) forget(id, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	known := t.byID[id]
	if known == nil || id == fuse.FUSE_ROOT_ID {
		return
	}
	if known.lookups -= lookups; known.lookups == 0 {
		delete(t.byID, id)
		delete(t.byPath, known.path)
	}
}

// countOpens adds to the number of open handles on an inode.
func (t *inodeTable) countOpens(id uint64, change int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known := t.byID[id]; known != nil {
		t.clock++
		known.opens += change
		known.lastUse = t.clock
	}
}

func (t *inodeTable) len() int {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return len(t.byPath)
}

// handleTable numbers open files or folders for the kernel.
type handleTable[T any] struct {
	mu   sync.RWMutex
	open map[uint64]T
	last uint64
}

func (t *handleTable[T]) add(value T) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[uint64]T{}
	}
	t.last++
	t.open[t.last] = value
	return t.last
}

func (t *handleTable[T]) get(handle uint64) T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.open[handle]
}

func (t *handleTable[T]) remove(handle uint64) T {
	t.mu.Lock()
	defer t.mu.Unlock()
	value := t.open[handle]
	delete(t.open, handle)
	return value
}
