package fs

import (
	"fmt"
	"strings"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/halofs/halofs/views/tree"
)

// openDir is a listing in progress. The kernel reads it one request at a time.
type openDir struct {
	inode
	listing tree.Listing
}

// dots is the number of entries before the listing's own: "." and "..".
const dots = 2

var modes = [...]uint32{tree.KindFile: fuse.S_IFREG, tree.KindDir: fuse.S_IFDIR, tree.KindLink: fuse.S_IFLNK}

// OpenDir implements fuse.RawFileSystem.
func (f *FileSystem) OpenDir(_ <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	out.Fh = f.dirs.add(&openDir{inode: f.inodes.get(in.NodeId)})
	f.inodes.countOpens(in.NodeId, 1)
	return fuse.OK
}

// ReadDir implements fuse.RawFileSystem. An offset is an entry's position, so a seek costs nothing.
func (f *FileSystem) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	dir := f.dirs.get(in.Fh)
	if in.Offset == 0 || dir.listing.At == nil {
		dir.listing = dir.node.(tree.Dir).List()
	}
	for position := in.Offset; position < uint64(dir.listing.Len)+dots; position++ {
		entry := fuse.DirEntry{Mode: fuse.S_IFDIR, Off: position + 1}
		switch position {
		case 0:
			entry.Name, entry.Ino = ".", dir.id
		case 1:
			entry.Name, entry.Ino = "..", max(dir.parent, fuse.FUSE_ROOT_ID)
		default:
			name, kind := dir.listing.At(int(position - dots))
			if !validName(name) { // The kernel would fail the whole listing.
				f.failures.report(dir.path, fmt.Errorf("%.300q cannot be a file's name, and is not listed", name))
				continue
			}
			entry.Name, entry.Mode, entry.Ino = name, modes[kind], f.inodes.number(dir.path+"/"+name)
		}
		if !out.AddDirEntry(entry) {
			break
		}
	}
	return fuse.OK
}

func validName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= maxName && !strings.ContainsAny(name, "/\x00")
}

// ReleaseDir implements fuse.RawFileSystem.
func (f *FileSystem) ReleaseDir(in *fuse.ReleaseIn) {
	f.dirs.remove(in.Fh)
	f.inodes.countOpens(in.NodeId, -1)
}
