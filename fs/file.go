package fs

import (
	"sync/atomic"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/views/tree"
)

type openFile struct {
	tree.Handle
	path    string
	size    int64
	counted bool
	pages   tree.Pages // nil for a Live file

	read   atomic.Int64 // bytes asked for
	ticket atomic.Uint64
}

// Open implements fuse.RawFileSystem. The mount is read-only, so the kernel refuses writers itself.
func (f *FileSystem) Open(interrupt <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	known := f.inodes.get(in.NodeId)
	file := known.node.(tree.File)
	caching, thread := file.Caching(), int(in.Pid)

	opener := tree.Opener{Process: func() tree.Process { return f.openers.of(thread) }}
	if caching != tree.Live {
		opener.Pages = pages{f, known.path}
	}
	request := f.newRequest(interrupt, in.Pid)
	handle, err := file.Open(request, opener)
	if err := request.finish(err); err != nil {
		return f.fail(known.path, err)
	}
	out.Fh = f.files.add(&openFile{Handle: handle, path: known.path, size: handle.Size(), counted: caching != tree.Live, pages: opener.Pages})
	f.inodes.countOpens(in.NodeId, 1)

	out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE
	if caching == tree.Live || caching == tree.Direct || caching == tree.Streamed && f.mapsDirectIO {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	return fuse.OK
}

// Release implements fuse.RawFileSystem.
func (f *FileSystem) Release(_ <-chan struct{}, in *fuse.ReleaseIn) {
	file := f.files.remove(in.Fh)
	f.inodes.countOpens(in.NodeId, -1)
	if err := file.Close(); err != nil {
		f.failures.report(file.path, err)
	}
}

// Ioctl implements fuse.RawFileSystem, for programs that ask whether a file is a terminal.
func (f *FileSystem) Ioctl(<-chan struct{}, *fuse.IoctlIn, []byte, *fuse.IoctlOut, []byte) fuse.Status {
	return fuse.Status(syscall.ENOTTY)
}

// pages is the kernel's cache of one file. The kernel's refusals need no
// handling: they mean that it has forgotten the file, or will ask for the bytes.
type pages struct {
	fs   *FileSystem
	path string
}

func (p pages) Drop(offset, length int64) {
	if id, ok := p.fs.inodes.find(p.path); ok && length > 0 { // To the kernel, no length means all the rest.
		p.fs.server.InodeNotify(id, offset, length)
	}
}

func (p pages) Store(offset int64, data []byte) {
	if id, ok := p.fs.inodes.find(p.path); ok {
		p.fs.server.InodeNotifyStoreCache(id, offset, data)
	}
}
