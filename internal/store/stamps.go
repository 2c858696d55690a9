package store

import (
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"path"
	"time"

	"golang.org/x/sys/unix"
)

// maxStamps bounds the files of one Snapshot whose status is noted at the opening.
const maxStamps = 1 << 16

// A stamp is a digest of a file's status, without the time of its last change.
// That time moves with a rewrite, but also with chmod, chown and a new hard link.
type stamp struct {
	content uint32 // of its inode, size and time of modification
	access  uint32 // of its mode, owner and number of links
}

// unreadable is the stamp of a dangling link. An empty file does not get it: one
// that is being rewritten is empty for a moment before its time moves.
var unreadable = stamp{}

var stampSeed = maphash.MakeSeed()

func stampOf(stat *unix.Stat_t) stamp {
	if stat.Mode == 0 {
		return unreadable
	}
	return stamp{
		content: uint32(maphash.Comparable(stampSeed, [...]int64{int64(stat.Ino), stat.Size, stat.Mtim.Nano()})) | 1,
		access:  uint32(maphash.Comparable(stampSeed, [...]uint32{stat.Mode, stat.Uid, stat.Gid, uint32(stat.Nlink)})),
	}
}

// takeStamps notes the files below dir that are still as they were at the opening.
func (c *census) takeStamps(dir string) error {
	s := c.snapshot
	return s.folder.entries(dir, func(entry fs.DirEntry) error {
		key := path.Join(dir, entry.Name())
		if s.budget.stamps.Add(1) > maxStamps || s.ctx.Err() != nil {
			return errBudgetSpent
		}
		if entry.IsDir() {
			return c.takeStamps(key)
		}
		var link, file unix.Stat_t
		err := unix.Stat(s.folder.path(key), &file)
		if entry.Type() == fs.ModeSymlink && (err == nil || errors.Is(err, unix.ENOENT)) {
			err = unix.Lstat(s.folder.path(key), &link)
		}
		if err == nil && !s.isNew(time.Unix(0, max(file.Ctim.Nano(), link.Ctim.Nano()))) {
			c.stamps[s.id(key, Whole)] = stampOf(&file)
		}
		return nil
	})
}

// stampAtOpening waits until the stamps are taken. c may be nil.
func (c *census) stampAtOpening(ctx context.Context, key string) (was stamp, known bool) {
	if c == nil {
		return was, false
	}
	select {
	case <-c.stamped:
		was, known = c.stamps[c.snapshot.id(key, Whole)]
	case <-ctx.Done():
	}
	return was, known
}

// explains reports whether a file that now has another stamp has been given only other
// access. With the same access, something else moved its time: a copy that set the old one back.
func (was stamp) explains(now stamp) bool {
	return was.content == now.content && was.access != now.access
}
