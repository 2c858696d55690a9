package fs

import (
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/views/tree"
)

type openFile struct {
	tree.Handle
	path    string
	size    int64
	counted bool
}

// Open implements fuse.RawFileSystem. The mount is read-only, so the kernel refuses writers itself.
func (f *FileSystem) Open(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	known := f.inodes.get(in.NodeId)
	file := known.node.(tree.File)
	caching, thread := file.Caching(), int(in.Pid)

	opener := tree.Opener{Process: func() tree.Process { return processOf(thread) }}
	if caching != tree.Live {
		opener.Pages = pages{f, known.path}
	}
	handle, err := file.Open(f.ctx, opener)
	if err != nil {
		return f.fail(known.path, err)
	}
	out.Fh = f.files.add(&openFile{Handle: handle, path: known.path, size: handle.Size(), counted: caching != tree.Live})
	f.inodes.countOpens(in.NodeId, 1)

	out.OpenFlags = fuse.FOPEN_NOFLUSH | fuse.FOPEN_KEEP_CACHE
	if caching == tree.Live || caching == tree.Direct || caching == tree.Streamed && f.mapsDirectIO {
		out.OpenFlags |= fuse.FOPEN_DIRECT_IO
	}
	return fuse.OK
}

// Read implements fuse.RawFileSystem. The kernel takes a short reply for the end
// of the file, so a read gives all that was asked for or fails.
func (f *FileSystem) Read(_ <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	file, offset := f.files.get(in.Fh), int64(in.Offset)
	data := buffer[:min(max(file.size-offset, 0), int64(in.Size))]
	if len(data) == 0 {
		return newReply(data), fuse.OK
	}
	start := time.Now()
	err := f.readAt(file, data, offset)
	if err != nil {
		data = nil
	}
	if file.counted && f.options.OnRead != nil {
		f.options.OnRead(len(data), time.Since(start), err)
	}
	if err != nil {
		return nil, f.fail(file.path, err)
	}
	return newReply(data), fuse.OK
}

// readAt turns a panic into an error, so that it counts as a failed read.
func (f *FileSystem) readAt(file *openFile, data []byte, offset int64) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = f.failures.panicked(value)
		}
	}()
	return file.ReadAt(f.ctx, data, offset)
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

// reply is fuse.ReadResultData without the allocation.
type reply struct{ data []byte }

var replies = sync.Pool{New: func() any { return new(reply) }}

func newReply(data []byte) *reply {
	r := replies.Get().(*reply)
	r.data = data
	return r
}

func (r *reply) Bytes([]byte) ([]byte, fuse.Status) { return r.data, fuse.OK }

func (r *reply) Size() int { return len(r.data) }

func (r *reply) Done() {
	r.data = nil
	replies.Put(r)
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
