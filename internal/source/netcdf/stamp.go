package netcdf

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// stamp differs between any two versions of a file.
type stamp struct {
	inode             uint64
	size              int64
	modified, changed int64
}

func stampAt(path string) (stamp, error) { return stampOf(os.Stat(path)) }

func stampOf(info fs.FileInfo, err error) (stamp, error) {
	if err != nil {
		return stamp{}, withoutPath(err)
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.Mode().IsRegular() {
		return stamp{}, errors.New("not a regular file")
	}
	return stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}, nil
}

// hasContentOf allows for new permissions or links, which move only the time of the
// last change of status, and for the network filesystems that renumber their inodes.
func (s stamp) hasContentOf(other stamp) bool {
	return s.size == other.size && s.modified == other.modified && (s.inode == other.inode || s.changed == other.changed)
}
