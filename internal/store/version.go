package store

import (
	"encoding/binary"
	"hash/fnv"
	"time"
)

// Version tells one state of an object from another. Its fields are digests, the same in every process.
type Version struct {
	// Content covers a file's inode, size and time of modification, and a folder's inode.
	// On a server it covers the ETag or, without one, the size and Last-Modified.
	Content uint64
	// Status covers the time that also moves when Content does not: a file's last change
	// of status, which no copy can set back, or Last-Modified. It is 0 where unknown.
	Status uint32
	// Access covers a file's mode, owner and number of links, which move Status without a write.
	Access uint32
}

// Same reports whether an object that had version v still has the same bytes, as far as can be told without reading it.
func (v Version) Same(now Version) bool {
	return v.Content == now.Content && (v.Status == now.Status || v.Status == 0 || now.Status == 0 || v.Access != now.Access)
}

// Digest makes a field of a Version, which is never 0.
func Digest(text string, numbers ...int64) uint64 {
	fields := append(make([]byte, 0, 128), text...)
	for _, n := range numbers {
		fields = binary.LittleEndian.AppendUint64(fields, uint64(n))
	}
	hash := fnv.New64a()
	_, _ = hash.Write(fields)
	return (hash.Sum64() ^ hash.Sum64()>>32) | 1
}

// Info is what a store says about an object.
type Info struct {
	Version Version
	Size    int64  // -1 if a server does not say
	ETag    string // as the server spelled it
	// Written is when the key came to hold these bytes, by the store's clock, or zero if unknown.
	// A file system counts the symbolic links on the way to a file, unless Request.Want is set.
	Written time.Time
	// Answered is when a server answered, by the same clock, and never later. It is zero for a file system.
	Answered time.Time
	// Backdatable says that Written is whatever the writer chose, as `cp -p` does on a web server or over sshfs.
	Backdatable bool
}
