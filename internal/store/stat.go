package store

import (
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// devices turns the status of files into Info. It remembers, for each device, whether its file system is a plain one.
type devices struct{ plain sync.Map }

// isPlain is false for the file systems that may make up inode numbers as they go, and
// give the time of modification for that of the last change of status, as sshfs does.
func (d *devices) isPlain(name string, device uint64) bool {
	if plain, ok := d.plain.Load(device); ok {
		return plain.(bool)
	}
	var stat unix.Statfs_t
	if unix.Statfs(name, &stat) != nil {
		return true
	}
	plain := true
	switch uint32(stat.Type) {
	case unix.FUSE_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.MSDOS_SUPER_MAGIC, unix.EXFAT_SUPER_MAGIC:
		plain = false
	}
	d.plain.Store(device, plain)
	return plain
}

func (d *devices) info(name string, stat *unix.Stat_t) Info {
	info := Info{Size: stat.Size, Written: time.Unix(stat.Ctim.Unix()), Backdatable: !d.isPlain(name, stat.Dev)}
	inode := int64(stat.Ino)
	if info.Backdatable {
		inode = 0
	}
	info.Version = Version{
		Content: Digest("", inode, stat.Size, stat.Mtim.Nano()),
		Status:  uint32(Digest("", stat.Ctim.Nano())),
		Access:  uint32(Digest("", int64(stat.Mode), int64(stat.Uid), int64(stat.Gid), int64(stat.Nlink))),
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		info.Version.Content = Digest("", inode)
	}
	return info
}

func (d *devices) fstat(name string, fd int) (Info, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return Info{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return Info{}, errNotRegular
	}
	return d.info(name, &stat), nil
}

func (d *devices) stat(name string, countLinks bool) (Info, error) {
	var stat unix.Stat_t
	err := unix.Lstat(name, &stat)
	isLink := err == nil && stat.Mode&unix.S_IFMT == unix.S_IFLNK
	if isLink {
		err = unix.Stat(name, &stat)
	}
	if err != nil {
		return Info{}, err
	}
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return Info{}, errNotRegular
	}
	info := d.info(name, &stat)
	if isLink && countLinks {
		info.countLinks(name)
	}
	return info, nil
}

// countLinks moves Written up to the newest of the links that the link at name leads
// through, since pointing any of them at an older file changes the object too.
func (info *Info) countLinks(name string) {
	const maxLinks = 40 // as in the kernel
	for names, links := []string{name}, 0; len(names) > 0 && links <= maxLinks; names = names[1:] {
		var link unix.Stat_t
		target, err := os.Readlink(names[0])
		if err != nil || unix.Lstat(names[0], &link) != nil {
			continue
		}
		links++
		if made := time.Unix(link.Ctim.Unix()); made.After(info.Written) {
			info.Written = made
		}
		next := names[0][:strings.LastIndexByte(names[0], '/')]
		if strings.HasPrefix(target, "/") {
			next = ""
		}
		for part := range strings.FieldsFuncSeq(target, func(r rune) bool { return r == '/' }) {
			next += "/" + part
			names = append(names, next)
		}
	}
}
