package diskcache

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/cespare/xxhash/v2"
)

const (
	shards     = 256 // folders of entries, so that making room looks at few of them
	blockBytes = 4096
	// A read waits this long for the lock and for room, and after a failure nothing is written for a pause.
	patience = time.Second
	pause    = 5 * time.Second
	// The cache leaves a twentieth of its disk free, up to this much.
	maxSpare = 1 << 30
	// Each look at a shard evicts one in this many of its entries.
	evictedShare = 16
)

// usage is what the processes know of each shard. It errs only on the high and the old side, and each look at a shard corrects it.
type usage [shards]shard

type shard struct {
	Bytes  int64
	Oldest int64 // when its least recently used entry was used, in nanoseconds
}

func shardName(shard int) string { return fmt.Sprintf("%02x", shard) }

func onDisk(size int64) int64 { return (size + blockBytes - 1) / blockBytes * blockBytes }

// lock opens the usage file, and holds it until it is closed or the process dies.
func (c *Cache) lock(deadline time.Time) (*os.File, error) {
	file, err := c.root.OpenFile("usage", os.O_RDWR|os.O_CREATE, 0o600)
	for err == nil {
		// A blocking call would wait for good on a process that has been stopped.
		if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) && time.Now().Before(deadline) {
			time.Sleep(200 * time.Microsecond)
			err = nil
		}
	}
	_ = file.Close()
	return nil, err
}

// reserve makes room for a file, and creates it at its full size so that it counts from now on. It gives nil if it cannot.
func (c *Cache) reserve(shard int, name string, size int64) *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.resume) {
		return nil
	}
	file, err := c.reserveLocked(shard, name, size)
	if err != nil {
		c.resume = time.Now().Add(pause)
	}
	return file
}

func (c *Cache) reserveLocked(shard int, name string, size int64) (*os.File, error) {
	deadline := time.Now().Add(patience)
	table, err := c.lock(deadline)
	if err != nil {
		return nil, err
	}
	// A child that is being forked shares the descriptor, so closing it would not do.
	defer func() { _ = errors.Join(syscall.Flock(int(table.Fd()), syscall.LOCK_UN), table.Close()) }()
	u := c.readUsage(table)
	fits := c.makeRoom(u, onDisk(size), freeBytes(table), deadline)
	if fits {
		u[shard].Bytes += onDisk(size)
		u[shard].Oldest = cmp.Or(u[shard].Oldest, time.Now().UnixNano())
	}
	fields, _ := binary.Append(nil, binary.LittleEndian, u)
	if _, err := table.WriteAt(binary.LittleEndian.AppendUint64(fields, xxhash.Sum64(fields)), 0); err != nil || !fits {
		return nil, err
	}
	_ = c.root.Mkdir(shardName(shard), 0o700) // As a rule it is there.
	file, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = file.Truncate(size) // The write meets any error again.
	}
	return file, err
}

// readUsage counts every shard afresh if the file is new or damaged.
func (c *Cache) readUsage(table *os.File) *usage {
	u := new(usage)
	size := binary.Size(u)
	text := make([]byte, size+8)
	if _, err := table.ReadAt(text, 0); err == nil && xxhash.Sum64(text[:size]) == binary.LittleEndian.Uint64(text[size:]) {
		_, _ = binary.Decode(text, binary.LittleEndian, u)
		return u
	}
	for i := range u {
		u[i] = c.evict(i, 0)
	}
	return u
}

// freeBytes is how much more of its disk the cache may take. It is negative if it should give some back.
func freeBytes(file *os.File) int64 {
	var disk syscall.Statfs_t
	if syscall.Fstatfs(int(file.Fd()), &disk) != nil || disk.Blocks == 0 {
		return 1 << 60
	}
	unit := uint64(disk.Bsize)
	return int64(disk.Bavail*unit) - int64(min(disk.Blocks*unit/20, maxSpare))
}

func (u *usage) total() (bytes int64) {
	for _, s := range u {
		bytes += s.Bytes
	}
	return bytes
}

// makeRoom evicts what was used longest ago until size more bytes fit.
func (c *Cache) makeRoom(u *usage, size, free int64, deadline time.Time) bool {
	limit := min(c.limit, u.total()+free)
	for size <= limit && u.total()+size > limit && time.Now().Before(deadline) {
		oldest := 0
		for i, s := range u {
			if s.Bytes > 0 && (u[oldest].Bytes == 0 || s.Oldest < u[oldest].Oldest) {
				oldest = i
			}
		}
		u[oldest] = c.evict(oldest, u[oldest].Oldest)
	}
	return u.total()+size <= limit
}

// evict removes the oldest entries of a shard, unless all have been used since a time, and counts the rest.
// The draft of a process that has died is an entry like any other.
func (c *Cache) evict(number int, since int64) (left shard) {
	folder, err := c.root.OpenFile(shardName(number), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return left
	}
	defer folder.Close()
	entries, _ := folder.Readdir(-1)
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	due := len(entries) > 0 && entries[0].ModTime().UnixNano() <= since
	for i, entry := range entries {
		if !due || i > len(entries)/evictedShare || c.root.RemoveAll(shardName(number)+"/"+entry.Name()) != nil {
			left = shard{left.Bytes + onDisk(entry.Size()), cmp.Or(left.Oldest, entry.ModTime().UnixNano())}
		}
	}
	return left
}
