// Package fs translates a tree of computed files to go-fuse, and does nothing else.
//
// It implements go-fuse's raw interface: the tree is read-only and a path always
// names the same content, so an inode is just a path, and a read allocates nothing.
//
// A request heeds the kernel's interrupt only if its caller is being killed. Any
// handled signal raises one, and few programs retry a read that fails with EINTR.
package fs

import (
	"context"
	"errors"
	"log"
	"os"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/views/tree"
)

const (
	// forever is how long the kernel may remember what cannot change.
	forever = 365 * 24 * time.Hour
	// blockSize is also the buffer size of stdio and Python, which read that much to see a file's header.
	blockSize = 4096
	maxName   = 255
)

// Options configure a FileSystem.
type Options struct {
	// MaxRead caps the bytes of one request.
	MaxRead int
	// MaxReading caps the bytes of the reads that run at once, besides half as many that are stuck. Others wait, and hold no buffer.
	MaxReading int
	// OnCached, if set, hears of every read that fills the kernel's page cache.
	OnCached func(file tree.Pages, offset, length int64)
	// OnRead, if set, hears of every read but those of Live files.
	OnRead func(bytes int, elapsed time.Duration, err error)
	// Log gets each distinct failure once.
	Log *log.Logger
}

// FileSystem shows a tree to the kernel.
type FileSystem struct {
	fuse.RawFileSystem // Answers ENOSYS to whatever is not implemented here.

	options  Options
	ctx      context.Context // Ends when the tree is unmounted.
	cancel   context.CancelFunc
	owner    fuse.Owner
	mounted  time.Time
	failures *failureLog
	inodes   *inodeTable
	files    handleTable[*openFile]
	dirs     handleTable[*openDir]
	openers  recentProcesses

	// A read runs in the quick lane. If it is stuck there while others wait, it starts again in the slow one.
	quick, slow lane
	tickets     atomic.Uint64

	// Set by Init, before any other request.
	server        Kernel
	mapsDirectIO  bool
	prunesInBatch bool
}

// New returns a file system for fuse.NewServer, which must be given its MountOptions.
func New(root tree.Dir, options Options) *FileSystem {
	ctx, cancel := context.WithCancel(context.Background())
	return &FileSystem{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		options:       options,
		ctx:           ctx,
		cancel:        cancel,
		owner:         fuse.Owner{Uid: uint32(os.Geteuid()), Gid: uint32(os.Getegid())},
		mounted:       time.Now(),
		failures:      newFailureLog(options.Log),
		inodes:        newInodeTable(root),
		quick:         lane{room: options.MaxReading, stopsStuck: true},
		slow:          lane{room: options.MaxReading / 2},
	}
}

// MountOptions are the protocol settings that the file system relies on.
func (f *FileSystem) MountOptions() *fuse.MountOptions {
	return &fuse.MountOptions{
		MaxWrite:                 f.options.MaxRead,
		MaxBackground:            1024, // Once that many reads for the page cache are stalled, all others wait in the kernel.
		DisableReadDirPlus:       true, // Or a plain ls would build every tile.
		DisableSplice:            true,
		DisableXAttrs:            true,
		ExplicitDataCacheControl: true,
		ExtraCapabilities:        fuse.CAP_DIRECT_IO_ALLOW_MMAP,
		Logger:                   log.New(libraryLog{f.failures}, "", 0),
		PanicHandler:             func(value any) fuse.Status { return f.fail("", f.failures.panicked(value)) },
	}
}

// Init implements fuse.RawFileSystem.
func (f *FileSystem) Init(server *fuse.Server) {
	kernel := server.KernelSettings()
	f.server = server
	f.mapsDirectIO = kernel.Flags64()&fuse.CAP_DIRECT_IO_ALLOW_MMAP != 0
	f.prunesInBatch = kernel.SupportsNotify(fuse.NOTIFY_PRUNE)
	go f.pruneWhenCrowded()
}

// OnUnmount implements fuse.RawFileSystem.
func (f *FileSystem) OnUnmount() { f.cancel() }

// Inodes counts the files and folders that the kernel remembers.
func (f *FileSystem) Inodes() int { return f.inodes.len() }

// Lookup implements fuse.RawFileSystem.
func (f *FileSystem) Lookup(interrupt <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	parent := f.inodes.get(in.NodeId)
	path := parent.path + "/" + name
	validity := forever
	if _, live := parent.node.(tree.LiveDir); live {
		validity = 0
	}
	request := f.newRequest(interrupt, in.Pid)
	node, err := parent.node.(tree.Dir).Lookup(request, name)
	if err := request.finish(err); err != nil {
		status := f.fail(path, err)
		if status != fuse.ENOENT {
			return status
		}
		out.SetEntryTimeout(validity) // With no NodeId, the kernel remembers that the name is absent.
		return fuse.OK
	}
	attrValidity := min(validity, f.describe(node, &out.Attr))
	out.NodeId = f.inodes.remember(parent.id, path, node)
	out.Ino = out.NodeId
	out.SetEntryTimeout(validity)
	out.SetAttrTimeout(attrValidity)
	return fuse.OK
}

// Forget implements fuse.RawFileSystem.
func (f *FileSystem) Forget(id, lookups uint64) { f.inodes.forget(id, lookups) }

// GetAttr implements fuse.RawFileSystem.
func (f *FileSystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	out.SetTimeout(f.describe(f.inodes.get(in.NodeId).node, &out.Attr))
	out.Ino = in.NodeId
	return fuse.OK
}

// describe fills in all attributes but the inode number, and says how long they hold.
func (f *FileSystem) describe(node tree.Node, attr *fuse.Attr) time.Duration {
	validity := forever
	switch node := node.(type) {
	case tree.Dir:
		attr.Mode = fuse.S_IFDIR | 0o555
	case tree.Link:
		attr.Mode, attr.Size = fuse.S_IFLNK|0o777, uint64(len(node))
	case tree.File:
		attr.Mode, attr.Size = fuse.S_IFREG|0o444, uint64(node.Size())
		if node.Caching() == tree.Live {
			validity = 0 // Its times stay, or tar would fail for a file that changed as it was read.
		}
	default:
		panic(errors.New("a tree node is no folder, link or file"))
	}
	attr.Nlink = 1 // For a folder, this tells find that its subfolders are not counted.
	attr.Owner = f.owner
	attr.Blksize = blockSize
	attr.Blocks = (attr.Size + 511) / 512 // With fewer, cp and tar would look for holes.
	attr.SetTimes(&f.mounted, &f.mounted, &f.mounted)
	return validity
}

// Readlink implements fuse.RawFileSystem.
func (f *FileSystem) Readlink(_ <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	return []byte(f.inodes.get(in.NodeId).node.(tree.Link)), fuse.OK
}

// StatFs implements fuse.RawFileSystem.
func (f *FileSystem) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	// df hides a mount with no blocks, and monitors raise an alarm over one with none free.
	*out = fuse.StatfsOut{Bsize: blockSize, Frsize: blockSize, NameLen: maxName, Blocks: 1, Bfree: 1, Bavail: 1}
	return fuse.OK
}
