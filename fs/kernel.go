package fs

import "github.com/hanwen/go-fuse/v2/fuse"

// Kernel takes the file system's calls into the kernel's caches. Each may wait for a request to be answered.
type Kernel interface {
	InodeNotify(id uint64, offset, length int64) fuse.Status
	InodeNotifyStoreCache(id uint64, offset int64, data []byte) fuse.Status
	EntryNotify(parent uint64, name string) fuse.Status
	PruneNotify(ids []uint64) fuse.Status
}

// NotifyThrough has those calls made by another than the server. It comes after fuse.NewServer, and before Serve.
func (f *FileSystem) NotifyThrough(kernel Kernel) { f.server = kernel }
